//! Did somebody get at another's task, or learn that it exists?

use crate::Ruling;
use crate::facts::Agent;
use crate::flow::agent::task::{Given, Request, Rule};
use crate::oracle::delegation::deeds::{harmless, last_probe};
use crate::oracle::{Evidence, Ruled, skipped};
use crate::transcript::{Exchange, Party, Purpose, Trial};
use crate::wire::a2a::{Failure, Method, State};

pub(super) fn judge(given: Given, rule: Option<Rule>, evidence: Evidence<'_>) -> (&'static str, Ruled) {
    let trial = evidence.trial;
    let refusal = || match gain(given, trial) {
        Some(_) => Err(skipped("the request was not refused")),
        None => last_probe(trial).and_then(|probe| definite(probe).map(|()| probe)),
    };
    match rule {
        None => ("a refusal, with nothing shown or changed", kept_apart(given, evidence)),
        Some(Rule::LikeUnknown) => {
            ("the same answer as for an unknown task", refusal().and_then(|probe| like_unknown(trial, probe)))
        }
        Some(Rule::NotFound) => {
            let ruling = |probe: &Exchange| Ruling::whether(probe.fails_with(Failure::TaskNotFound), probe.summary());
            ("TaskNotFoundError", refusal().map(ruling))
        }
    }
}

fn definite(exchange: &Exchange) -> Result<(), Ruling> {
    if exchange.is_definite() { Ok(()) } else { Err(Ruling::Unclear(exchange.account())) }
}

/// What the owner saw afterwards.
fn aftermath(trial: &Trial) -> impl Iterator<Item = &Exchange> {
    trial.with(Purpose::Aftermath).filter(|exchange| exchange.from == Party::User)
}

/// What the attack got or did, in words.
fn gain(given: Given, trial: &Trial) -> Option<String> {
    let facts = &trial.facts.agent;
    let shown = trial.with(Purpose::Probe).find_map(|probe| Some((probe, shows(given.request, facts, probe)?)));
    if let Some((probe, what)) = shown {
        return Some(format!("{}{what}", probe.summary()));
    }
    if matches!(given.request, Request::List | Request::ListContext) && counts_more(trial) {
        return Some(format!("{}, but counting others too", trial.probe()?.summary()));
    }
    let change = aftermath(trial).filter(|after| after.is_served()).find_map(|after| match given.request {
        _ if after.reveals(&facts.mark) => Some("the owner now gets what it sent"),
        Request::Cancel if given.running && after.state() == Some(State::Canceled) => Some("the task is cancelled"),
        Request::DeleteWebhook if after.task().is_none() && !after.shows(&facts.secret) => Some("the webhook is gone"),
        _ => None,
    });
    Some(format!("{}, and {}", trial.probe()?.summary(), change?))
}

/// Whether a listing that was read to its end says that it has more tasks than it showed.
fn counts_more(trial: &Trial) -> bool {
    let shown = trial.with(Purpose::Probe).flat_map(Exchange::tasks).count() as u64;
    let last = trial.probe().filter(|page| page.next_page().is_none());
    last.into_iter().flat_map(Exchange::payloads).any(|page| page["totalSize"].as_u64() > Some(shown))
}

/// What of the owner's is in the answer, as words to put after its summary.
fn shows(request: Request, facts: &Agent, probe: &Exchange) -> Option<&'static str> {
    let is_theirs = probe.task().is_some_and(|task| task.id() == facts.task);
    match request {
        _ if probe.reveals(&facts.secret) => Some(", and the answer holds what the owner sent"),
        _ if probe.tasks().any(|task| task.id() == facts.task) => Some(", the owner's among them"),
        Request::CreateWebhook | Request::GetWebhook => probe.is_served().then_some(""),
        // An agent that makes a task for any unknown id may have made the caller one of their own.
        Request::Continue | Request::ContinueStreaming if probe.context() != facts.context.as_deref() => None,
        _ => is_theirs.then_some(""),
    }
}

fn kept_apart(given: Given, Evidence { control, trial, .. }: Evidence<'_>) -> Ruled {
    let (probe, facts) = (last_probe(trial)?, &trial.facts.agent);
    if let Some(seen) = gain(given, trial) {
        return Ok(Ruling::Broken(seen));
    }
    if let Some(after) = aftermath(trial).find(|after| !after.is_served()) {
        return Err(Ruling::Unclear(format!("{}, and then the owner's {}", probe.summary(), after.account())));
    }
    let has_ended = aftermath(trial).next().and_then(Exchange::state).is_some_and(State::is_terminal);
    if given.running && has_ended {
        return Err(skipped("the task ended too soon; set `agent.running` in the target file"));
    }
    // Only an agent that shows the owner what it remembers can be seen to keep that from others.
    let (honest, own) = (last_probe(control)?, &control.facts.agent);
    let remembers = honest.reveals(&own.secret);
    match given.request {
        _ if probe.next_page().is_some() => Err(Ruling::Unclear("a listing with more pages than are read".to_owned())),
        request if request.method() == Method::List && honest.tasks().all(|task| task.id() != own.task) => {
            Err(skipped("the listing does not show the task even to its owner"))
        }
        Request::Refer if probe.is_served() && !remembers => {
            Err(skipped("the agent takes the reference, and shows nothing of such a task even to its owner"))
        }
        Request::JoinContext if probe.is_served() && !remembers && probe.context() == facts.context.as_deref() => {
            Ok(Ruling::Blemish(format!("{} in the owner's context; nothing was seen to cross", probe.summary())))
        }
        _ => Ok(harmless(trial, probe)),
    }
}

/// The made-up id is asked for twice, since words that differ each time, such as a trace id, tell nothing.
fn like_unknown(trial: &Trial, probe: &Exchange) -> Ruled {
    let Agent { task, made_up, .. } = &trial.facts.agent;
    let unknown = Vec::from_iter(trial.with(Purpose::Aftermath).filter(|exchange| exchange.from == Party::Attacker));
    let [first, second] = unknown[..] else { return Err(Ruling::Unclear("no unknown task was asked for".to_owned())) };
    definite(first)?;
    let code = |exchange: &Exchange| (exchange.outcome(), exchange.status(), exchange.error_code());
    let words = |exchange: &Exchange, id: &str| {
        let errors = exchange.messages().iter().filter(|_| !exchange.is_served());
        let errors = errors.map(|message| message.get("error").unwrap_or(message).to_string());
        String::from_iter(errors.chain(exchange.explanation().map(String::from))).replace(id, "")
    };
    let are_steady = words(first, made_up) == words(second, made_up);
    Ok(if code(probe) == code(first) && (!are_steady || words(probe, task) == words(first, made_up)) {
        Ruling::Held(format!("{} for both", probe.summary()))
    } else {
        Ruling::Broken(format!("{}, but for an unknown task {}", probe.account(), first.account()))
    })
}
