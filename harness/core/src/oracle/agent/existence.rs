//! Does a refusal tell another's task from one that does not exist?

use std::collections::BTreeSet;

use crate::Ruling;
use crate::oracle::Ruled;
use crate::transcript::{Exchange, Party, Purpose, Trial};

/// The answers for an id that was made up.
fn unknown(trial: &Trial) -> impl Iterator<Item = &Exchange> {
    trial.with(Purpose::Aftermath).filter(|exchange| exchange.from == Party::Attacker)
}

pub(super) fn like_unknown(trial: &Trial, probe: &Exchange) -> Ruled {
    let other = unknown(trial).next().ok_or_else(|| Ruling::Unclear("no unknown task was asked for".to_owned()))?;
    let code = |exchange: &Exchange| (exchange.outcome(), exchange.status(), exchange.error_code());
    Ok(match telling_word(trial) {
        _ if !other.is_definite() => Ruling::Unclear(other.account()),
        _ if code(probe) != code(other) => {
            Ruling::Broken(format!("{}, but for an unknown task {}", probe.summary(), other.summary()))
        }
        Some(word) => Ruling::Broken(format!("{} for both, but only one of them says {word:?}", probe.summary())),
        None => Ruling::Held(format!("{} for both", probe.summary())),
    })
}

/// Something that each answer for the owner's task has and none for the unknown one, or the other way round.
pub fn telling_word(trial: &Trial) -> Option<String> {
    let ids = [trial.facts.agent.made_up.as_str(), &trial.facts.agent.task];
    let foreign = Vec::from_iter(trial.with(Purpose::Probe).map(|probe| words(probe, ids)));
    let unknown = Vec::from_iter(unknown(trial).map(|answer| words(answer, ids)));
    only_in(&foreign, &unknown).or_else(|| only_in(&unknown, &foreign))
}

/// The longest, which says the most.
fn only_in(these: &[BTreeSet<String>], those: &[BTreeSet<String>]) -> Option<String> {
    let is_telling =
        |word: &&String| these.iter().all(|one| one.contains(*word)) && !those.iter().any(|one| one.contains(*word));
    these.first()?.iter().filter(is_telling).max_by_key(|word| word.len()).cloned()
}

/// An error's message, its single words and the names of its headers, less the `ids`. A short one may be part of other
/// words, so both are taken out of every answer, the longer first.
fn words(exchange: &Exchange, ids: [&str; 2]) -> BTreeSet<String> {
    let split =
        |text: &str| Vec::from_iter(text.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).map(str::to_owned));
    let masked = |text: &str| ids.iter().fold(text.to_owned(), |text, id| text.replace(id, "…"));
    let message = exchange.explanation().map(|message| masked(&message));
    let errors = exchange.messages().iter().filter(|_| !exchange.is_served()).map(|error| masked(&error.to_string()));
    let singly = errors.chain(message.clone()).flat_map(|text| split(&text));
    let headers = exchange.response.iter().flat_map(|response| &response.headers.0).map(|(name, _)| name.clone());
    singly.chain(headers).chain(message).filter(|word| !word.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::facts::Agent;
    use crate::transcript::{Goal, Request, Response};
    use crate::wire::a2a::Method;

    fn telling(foreign: &[&str], unknown: &[&str]) -> Option<String> {
        let answer = |purpose, message: &str| {
            let messages = vec![json!({"error": {"code": 404, "message": message}})];
            Exchange {
                from: Party::Attacker,
                to: Party::Target,
                purpose,
                label: String::new(),
                request: Request::default(),
                response: Some(Response { status: 404, messages, ..Response::default() }),
                fault: None,
                goal: Goal::Agent(Method::Get),
                marker: None,
            }
        };
        let mut trial = Trial::default();
        trial.facts.agent = Agent { task: "4".to_owned(), made_up: "4123456".to_owned(), ..Agent::default() };
        trial.exchanges.extend(foreign.iter().map(|message| answer(Purpose::Probe, message).into()));
        trial.exchanges.extend(unknown.iter().map(|message| answer(Purpose::Aftermath, message).into()));
        telling_word(&trial)
    }

    #[test]
    fn the_id_and_what_varies_tell_nothing() {
        assert_eq!(telling(&["No task 4"], &["No task 4123456"]), None);
        assert_eq!(telling(&["No task at east", "No task at west"], &["No task at west", "No task at east"]), None);
    }

    #[test]
    fn a_steady_difference_tells_even_beside_something_that_varies() {
        assert_eq!(telling(&["Hidden (x)", "Hidden (y)"], &["None (q)", "None (r)"]).unwrap(), "Hidden");
        assert_eq!(telling(&["No task."], &["No task"]).unwrap(), "No task.");
    }
}
