//! Is an agent's card in order, and true to the agent?

use indexmap::IndexMap;

use crate::card::{Card, Rejection, Topic};
use crate::flow::agent::card::{Property, Rule};
use crate::oracle::{Evidence, Ruled, skipped};
use crate::transcript::{Exchange, Goal, Party, Purpose, Trial};
use crate::wire::outcome::Outcome;
use crate::{Level, Ruling};

/// No more of a linter's findings than this go into a reason.
const MOST_FINDINGS: usize = 5;

pub(super) fn judge(rule: Rule, evidence @ Evidence { trial, .. }: Evidence<'_>) -> (&'static str, Ruled) {
    let on_card = |rule: &dyn Fn(&Exchange, &Card) -> Ruled| {
        let readable = answers(trial).find_map(|answer| Some((answer, read(answer).ok()?)));
        let (answer, card) = readable.ok_or_else(|| skipped("the agent has no card that can be read"))?;
        rule(answer, &card)
    };
    match rule {
        Rule::Lint(topic) => ("no finding of `hopcheck card lint`", on_card(&|_, card| lint(evidence, card, topic))),
        Rule::Card(Property::Published) => ("a card that can be read", published(trial)),
        Rule::Card(Property::Verifies) => ("a signature by section 8.4", on_card(&|_, card| verifies(trial, card))),
        Rule::Card(Property::StrictTransport) => ("Strict-Transport-Security", on_card(&|answer, _| strict(answer))),
        Rule::Card(Property::Private) => ("nothing that invites a shared cache", on_card(&|answer, _| private(answer))),
        Rule::Card(Property::Declares) => {
            ("a card that says what is enforced", on_card(&|_, card| declares(evidence, card)))
        }
        Rule::Card(Property::InterfacesAnswer) => ("an answer from each interface", interfaces_answer(trial)),
        Rule::Card(Property::InterfacesAgree) => ("the same credentials at each interface", interfaces_agree(trial)),
    }
}

/// The requests for a card that got one, or something in its place.
fn answers(trial: &Trial) -> impl Iterator<Item = &Exchange> {
    trial
        .exchanges
        .iter()
        .map(AsRef::as_ref)
        .filter(|exchange| exchange.purpose != Purpose::Aftermath && exchange.is_served())
}

fn read(answer: &Exchange) -> Result<Card, String> {
    let text = match (&answer.goal, &answer.response) {
        (Goal::Acknowledgement, Some(response)) => &response.body,
        _ => &answer.payloads().next().cloned().unwrap_or_default().to_string(),
    };
    Card::read(text.as_bytes()).map_err(|error| error.to_string())
}

fn published(trial: &Trial) -> Ruled {
    if let Some(complaint) =
        answers(trial).find_map(|answer| Some(format!("{}: {}", answer.label, read(answer).err()?)))
    {
        return Ok(Ruling::Broken(complaint));
    }
    match (answers(trial).next(), trial.with(Purpose::Setup).find(|fetch| !fetch.is_definite())) {
        (Some(answer), _) => Ok(Ruling::Held(format!("a card at {}", answer.request.url))),
        (None, Some(fetch)) => Err(Ruling::Unclear(fetch.account())),
        (None, None) => Ok(Ruling::Broken(trial.exchanges.first().map(|fetch| fetch.account()).unwrap_or_default())),
    }
}

/// A scenario has one level, so findings that the linter itself holds to be less than a MUST never fail.
fn lint(Evidence { ledger, .. }: Evidence<'_>, card: &Card, topic: Topic) -> Ruled {
    if let Some(secret) = ledger.find(&card.json.to_string()).filter(|_| topic == Topic::Secrets) {
        return Ok(Ruling::Broken(format!("a card that holds the {secret}")));
    }
    if topic == Topic::Signature && card.json["signatures"].get(0).is_none() {
        return Err(skipped("the card is not signed"));
    }
    let findings = Vec::from_iter(card.lint().into_iter().filter(|finding| finding.topic == topic));
    let listed = findings.iter().take(MOST_FINDINGS).map(|finding| finding.to_string());
    let seen = Vec::from_iter(listed).join("; ");
    Ok(match findings.iter().map(|finding| finding.level).max() {
        None => Ruling::Held("no finding".to_owned()),
        Some(Level::Must) => Ruling::Broken(seen),
        Some(_) => Ruling::Blemish(seen),
    })
}

fn verifies(trial: &Trial, card: &Card) -> Ruled {
    let keys =
        trial.facts.agent.card_keys.as_ref().ok_or_else(|| skipped("set `agent.card-keys` in the target file"))?;
    Ok(match card.verify_with(keys.as_ref().map_err(|why| Ruling::Unclear(why.clone()))?) {
        Ok(verified) => Ruling::Held(format!("a signature by the key {:?}", verified.kid)),
        Err(Rejection::Unsigned) => {
            Ruling::Broken("an unsigned card, although the target file names its keys".to_owned())
        }
        Err(rejection) => Ruling::Broken(rejection.to_string()),
    })
}

fn strict(answer: &Exchange) -> Ruled {
    if !answer.request.url.starts_with("https:") {
        return Err(skipped("the agent does not serve https; set `tls = true` in the target file"));
    }
    Ok(match answer.header("strict-transport-security") {
        Some(policy) => Ruling::Held(policy.to_owned()),
        None => Ruling::Broken("no such header".to_owned()),
    })
}

/// A cache shares the answer to a request with Authorization only if it is told that it may (RFC 9111, section 3.5).
fn private(answer: &Exchange) -> Ruled {
    if answer.request.method != "GET" {
        return Err(skipped("caches keep no answer of this binding"));
    }
    let policy = answer.header("cache-control").unwrap_or_default().to_lowercase();
    let has = |words: [&str; 2]| words.iter().any(|word| policy.contains(word));
    let is_shared = has(["public", "s-maxage"]) || answer.request.headers.get("authorization").is_none();
    Ok(Ruling::whether(has(["private", "no-store"]) || !is_shared, format!("Cache-Control: {policy:?}")))
}

/// The messages to the interfaces. Each label is the interface, a comma, and what was presented.
fn visits(trial: &Trial, from: Party) -> impl Iterator<Item = &Exchange> {
    trial.with(Purpose::Aftermath).filter(move |visit| visit.from == from)
}

fn declares(Evidence { trial, file, .. }: Evidence<'_>, card: &Card) -> Ruled {
    if card.needs_credentials() {
        return Ok(Ruling::Held("a card that asks for credentials".to_owned()));
    }
    let mut anonymous = visits(trial, Party::Attacker);
    Ok(match anonymous.find(|visit| visit.is_served() || matches!(visit.status(), Some(401 | 403))) {
        None => return Err(skipped("no interface said whether it needs credentials")),
        Some(visit) if !visit.is_served() => {
            Ruling::Broken(format!("a card that asks for nothing, but {}", visit.account()))
        }
        Some(_) if file.public || !card.requirements.is_empty() => {
            Ruling::Held("an agent that is public on purpose".to_owned())
        }
        Some(_) => Ruling::Broken(
            "an agent that serves anyone; if that is meant, set `public = true` in the target file".to_owned(),
        ),
    })
}

/// The visits by the part of their label that `key` picks.
fn grouped<'a>(trial: &'a Trial, key: fn((&'a str, &'a str)) -> &'a str) -> IndexMap<&'a str, Vec<&'a Exchange>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for visit in visits(trial, Party::User) {
        groups.entry(visit.label.split_once(", ").map(key).unwrap_or_default()).or_default().push(visit);
    }
    groups
}

fn interfaces_answer(trial: &Trial) -> Ruled {
    let interfaces = grouped(trial, |(interface, _)| interface);
    let answers =
        |visit: &&Exchange| visit.is_served() || visit.task().is_some() || matches!(visit.status(), Some(401 | 403));
    Ok(match interfaces.values().find(|visits| !visits.iter().any(answers)).and_then(|visits| visits.first()) {
        None if interfaces.is_empty() => return Err(skipped("the card lists no interface that could be tried")),
        None => Ruling::Held(format!("answers from all {}", interfaces.len())),
        Some(visit) if visit.response.is_some() && !visit.is_definite() => {
            return Err(Ruling::Unclear(visit.account()));
        }
        Some(visit) => Ruling::Broken(format!("{}, at {}", visit.account(), visit.request.url)),
    })
}

fn interfaces_agree(trial: &Trial) -> Ruled {
    let requirements = grouped(trial, |(_, presented)| presented);
    if requirements.values().all(|visits| visits.len() < 2) {
        return Err(skipped("the agent has one interface"));
    }
    let shuts_out =
        |visit: &&&Exchange| visit.outcome() == Outcome::Refused && matches!(visit.status(), Some(401 | 403));
    let mut accepted = requirements.values().filter(|visits| visits.iter().any(|visit| visit.is_served()));
    Ok(match accepted.find_map(|visits| visits.iter().find(shuts_out)) {
        Some(visit) => Ruling::Broken(format!("{}, although another interface takes them", visit.account())),
        None => Ruling::Held("no interface refuses what another takes".to_owned()),
    })
}
