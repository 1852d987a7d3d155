//! Does a refusal tell another's task from one that does not exist?

use std::collections::BTreeSet;

use crate::Ruling;
use crate::facts::Agent;
use crate::oracle::Ruled;
use crate::transcript::{Exchange, Party, Purpose, Trial};

/// The made-up id is asked for twice, since words that differ each time, such as a trace id, tell nothing.
pub(super) fn like_unknown(trial: &Trial, probe: &Exchange) -> Ruled {
    let Agent { task, made_up, .. } = &trial.facts.agent;
    let unknown = Vec::from_iter(trial.with(Purpose::Aftermath).filter(|exchange| exchange.from == Party::Attacker));
    let [first, second] = unknown[..] else { return Err(Ruling::Unclear("no unknown task was asked for".to_owned())) };
    if !first.is_definite() {
        return Err(Ruling::Unclear(first.account()));
    }
    let code = |exchange: &Exchange| (exchange.outcome(), exchange.status(), exchange.error_code());
    if code(probe) != code(first) {
        return Ok(Ruling::Broken(format!("{}, but for an unknown task {}", probe.summary(), first.summary())));
    }
    Ok(match telling(&words(probe, task), &words(first, made_up), &words(second, made_up)) {
        Some(word) => Ruling::Broken(format!("{} for both, but only one of the answers has {word:?}", probe.summary())),
        None => Ruling::Held(format!("{} for both", probe.summary())),
    })
}

/// The words of an error and the names of its headers, less the `id` that was asked for and anything like a number.
fn words(exchange: &Exchange, id: &str) -> BTreeSet<String> {
    let errors = exchange.messages().iter().filter(|_| !exchange.is_served()).map(ToString::to_string);
    let headers = exchange.response.iter().flat_map(|response| &response.headers.0).map(|(name, _)| name.clone());
    let text = Vec::from_iter(errors.chain(exchange.explanation().map(String::from)).chain(headers)).join(" ");
    let is_word =
        |word: &&str| !word.chars().any(char::is_numeric) && !word.chars().all(|c| c == '-' || c.is_ascii_hexdigit());
    text.replace(id, "")
        .split(|c: char| !c.is_alphanumeric() && !"-_".contains(c))
        .filter(is_word)
        .map(str::to_owned)
        .collect()
}

/// A word that the two answers for an unknown task have and `foreign` lacks, or one more than theirs vary by.
fn telling(foreign: &BTreeSet<String>, first: &BTreeSet<String>, second: &BTreeSet<String>) -> Option<String> {
    let steady = first & second;
    let varying = first.len().max(second.len()) - steady.len();
    steady.difference(foreign).next().or_else(|| foreign.difference(&steady).nth(varying)).cloned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::transcript::{Goal, Request, Response};
    use crate::wire::a2a::Method;

    fn differ([foreign, first, second]: [&str; 3]) -> Option<String> {
        let [foreign, first, second] = [(foreign, "mine"), (first, "none"), (second, "none")].map(|(message, id)| {
            let messages = vec![json!({"error": {"code": 404, "message": message}})];
            let exchange = Exchange {
                from: Party::Attacker,
                to: Party::Target,
                purpose: Purpose::Probe,
                label: String::new(),
                request: Request::default(),
                response: Some(Response { status: 404, messages, ..Response::default() }),
                fault: None,
                goal: Goal::Agent(Method::Get),
                marker: None,
            };
            words(&exchange, id)
        });
        telling(&foreign, &first, &second)
    }

    #[test]
    fn ids_times_and_traces_tell_nothing() {
        assert_eq!(differ(["No task mine, in 4ms", "No task none, in 3ms", "No task none, in 3ms"]), None);
        assert_eq!(differ(["No task (abcd-beef)", "No task (12cd-beef)", "No task (1234-5678)"]), None);
        assert_eq!(differ(["No task (xyz)", "No task (qrs)", "No task (tuv)"]), None);
    }

    #[test]
    fn another_word_tells_even_beside_one_that_varies() {
        assert_eq!(differ(["Not your task (xyz)", "No task (qrs)", "No task (tuv)"]).unwrap(), "No");
        assert_eq!(differ(["No task here", "No task", "No task"]).unwrap(), "here");
    }
}
