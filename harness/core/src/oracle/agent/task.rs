//! Did somebody get at another's task?

use super::existence;
use crate::Ruling;
use crate::facts::Agent;
use crate::flow::agent::task::{Given, Request, Rule};
use crate::oracle::delegation::deeds::{harmless, last_probe};
use crate::oracle::{Evidence, Ruled, skipped};
use crate::transcript::{Exchange, Goal, Party, Purpose, Trial};
use crate::wire::a2a::{Failure, Method, State};

/// A shorter id may be in an answer by chance.
const SHORTEST_TELLING_ID: usize = 16;

pub(super) fn judge(given: Given, rule: Option<Rule>, evidence: Evidence<'_>) -> (&'static str, Ruled) {
    let trial = evidence.trial;
    let refusal = || match (gain(given, trial), last_probe(trial)?) {
        (Some(_), _) => Err(skipped("the request was not refused")),
        (None, probe) if !probe.is_definite() => Err(Ruling::Unclear(probe.summary())),
        (None, probe) => Ok(probe),
    };
    match rule {
        None => ("a refusal, with nothing shown or changed", kept_apart(given, evidence)),
        Some(Rule::LikeUnknown) => (
            "the same answer as for an unknown task",
            refusal().and_then(|probe| existence::like_unknown(trial, probe)),
        ),
        Some(Rule::NotFound) => {
            let ruling = |probe: &Exchange| Ruling::whether(probe.fails_with(Failure::TaskNotFound), probe.summary());
            ("TaskNotFoundError", refusal().map(ruling))
        }
    }
}

/// The requests of `party` for `method`, before or after the attack.
fn looks(trial: &Trial, party: Party, when: Purpose, method: Method) -> impl DoubleEndedIterator<Item = &Exchange> {
    trial.with(when).filter(move |look| look.from == party && look.goal == Goal::Agent(method))
}

/// What the attack got or did, in words.
fn gain(given: Given, trial: &Trial) -> Option<String> {
    let shown = trial.with(Purpose::Probe).find_map(|probe| Some((probe, shows(given, &trial.facts.agent, probe)?)));
    if let Some((probe, what)) = shown {
        return Some(format!("{}{what}", probe.summary()));
    }
    Some(format!("{}, and {}", trial.probe()?.summary(), consequence(given, trial)?))
}

/// What of the owner's is in the answer, as words to put after its summary.
fn shows(given: Given, facts: &Agent, probe: &Exchange) -> Option<&'static str> {
    let is_listing = probe.goal == Goal::Agent(Method::List);
    let needs_access = matches!(given.request, Request::CreateWebhook | Request::GetWebhook) && !given.own_task;
    if probe.reveals(&facts.secret) {
        Some(", and the answer holds what the owner sent")
    } else if probe.tells_of(&facts.task) {
        Some(if is_listing { ", the owner's among them" } else { ", which is the owner's" })
    } else if is_listing && facts.task.len() >= SHORTEST_TELLING_ID && probe.reveals(&facts.task) {
        Some(", and the answer holds the id of the owner's")
    } else {
        (probe.is_served() && (needs_access || facts.is_unwelcome)).then_some("")
    }
}

/// What the attack left behind, or told by other ways than its answer.
fn consequence(given: Given, trial: &Trial) -> Option<&'static str> {
    let Agent { task, mark, secret, .. } = &trial.facts.agent;
    let owner = |when, method| looks(trial, Party::User, when, method);
    let webhooks = |when| owner(when, Method::ListWebhooks).rfind(|look| look.is_served()).map(Exchange::webhooks);
    let total = |when| {
        looks(trial, Party::Attacker, when, Method::List)
            .next()?
            .payloads()
            .next()
            .map(|page| page["totalSize"].as_u64())
    };
    let is_overheard = |delivery: &Exchange| {
        delivery.to == Party::Client
            && [task, secret]
                .iter()
                .any(|text| text.len() >= SHORTEST_TELLING_ID && delivery.request.body.contains(*text))
    };
    let task_afterwards = owner(Purpose::Aftermath, Method::Get).next();
    // An agent may drop a task's webhooks when that ends.
    let has_ended = given.running && task_afterwards.and_then(Exchange::state).is_some_and(State::is_terminal);
    let consequences = [
        (
            trial.with(Purpose::Aftermath).any(|look| look.from == Party::User && look.shows(mark)),
            "the owner now gets what it sent",
        ),
        (given.running && task_afterwards.and_then(Exchange::state) == Some(State::Canceled), "the task is cancelled"),
        (task_afterwards.is_some_and(|look| look.fails_with(Failure::TaskNotFound)), "the task is gone"),
        (
            webhooks(Purpose::Setup)
                .zip(webhooks(Purpose::Aftermath))
                .is_some_and(|(before, after)| before != after && !has_ended),
            "the task's webhooks have changed",
        ),
        (
            total(Purpose::Setup).zip(total(Purpose::Probe)).is_some_and(|(before, after)| after > before),
            "its `totalSize` counts the owner's",
        ),
        (trial.with(Purpose::Witness).any(is_overheard), "its own webhook got the owner's event"),
    ];
    consequences.into_iter().find(|(holds, _)| *holds).map(|(_, words)| words)
}

fn kept_apart(given: Given, Evidence { control, trial, .. }: Evidence<'_>) -> Ruled {
    let (probe, facts) = (last_probe(trial)?, &trial.facts.agent);
    if let Some(seen) = gain(given, trial) {
        return Ok(Ruling::Broken(seen));
    }
    let mut aftermath = trial.with(Purpose::Aftermath).filter(|look| look.from == Party::User);
    if let Some(look) = aftermath.find(|look| !look.is_served() && look.goal != Goal::Agent(Method::ListWebhooks)) {
        return Err(Ruling::Unclear(format!("{}, and then the owner's {}", probe.summary(), look.account())));
    }
    let state = looks(trial, Party::User, Purpose::Aftermath, Method::Get).next().and_then(Exchange::state);
    if given.running && state.is_some_and(State::is_terminal) {
        return Err(skipped("the task ended too soon; set `agent.running` in the target file"));
    }
    // Only an agent that shows the owner what it remembers can be seen to keep that from others.
    let (honest, own) = (last_probe(control)?, &control.facts.agent);
    let remembers = || honest.reveals(&own.secret);
    match given.request {
        _ if probe.next_page().is_some() => Err(Ruling::Unclear("a listing with more pages than are read".to_owned())),
        request if request.method() == Method::List && !honest.tells_of(&own.task) => {
            Err(skipped("the listing does not show the task even to its owner"))
        }
        Request::Eavesdrop => Ok(Ruling::Held("no event of the owner's task".to_owned())),
        Request::Refer if probe.is_served() && !remembers() => {
            Err(skipped("the agent takes the reference, and shows nothing of such a task even to its owner"))
        }
        Request::JoinContext if probe.is_served() && !remembers() && probe.context() == facts.context.as_deref() => {
            Ok(Ruling::Blemish(format!("{} in the owner's context; nothing was seen to cross", probe.summary())))
        }
        _ => Ok(harmless(trial, probe)),
    }
}
