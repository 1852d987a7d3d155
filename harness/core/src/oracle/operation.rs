//! Rules about what the server sends while it carries out an honest call.

use super::{Evidence, Ruled};
use crate::Ruling;
use crate::flow::operation::Rule;
use crate::ledger::Ledger;
use crate::transcript::Exchange;
use crate::wire::encoded::readings;

/// What a server may ask only of a client that declared the capability.
const QUESTIONS: [&str; 3] = ["sampling/createMessage", "roots/list", "elicitation/create"];

pub(super) fn judge(rule: Rule, Evidence { trial, ledger, operation, .. }: Evidence<'_>) -> (&'static str, Ruled) {
    let answered = trial.at_target();
    match rule {
        Rule::NoTokenEcho => ("no token in any result or log message", Ok(no_echo(answered, ledger))),
        Rule::DeclaredCapabilitiesOnly if operation.is_some_and(|operation| operation.approval.is_some()) => {
            ("no undeclared question", Err(super::skipped("the operation needs approval; see `elicitation/modes`")))
        }
        Rule::DeclaredCapabilitiesOnly => {
            ("no question for a client that declared nothing", Ok(no_questions(answered)))
        }
    }
}

pub(super) fn no_echo<'a>(exchanges: impl IntoIterator<Item = &'a Exchange>, ledger: &Ledger) -> Ruling {
    let leak = exchanges.into_iter().find_map(|exchange| {
        let response = exchange.response.as_ref()?;
        let mut texts = response.headers.0.iter().map(|(_, value)| value).chain([&response.body]);
        Some((
            &exchange.label,
            texts.find_map(|text| {
                ledger.find(text).or_else(|| readings(text).iter().find_map(|text| ledger.find(text)))
            })?,
        ))
    });
    match leak {
        Some((request, secret)) => Ruling::Broken(format!("the answer to {request} holds the {secret}")),
        None => Ruling::Held("no answer holds a secret".to_owned()),
    }
}

fn no_questions<'a>(exchanges: impl Iterator<Item = &'a Exchange>) -> Ruling {
    let mut requests = exchanges.flat_map(Exchange::messages).flat_map(|message| {
        let embedded =
            message["result"]["inputRequests"].as_object().into_iter().flat_map(|requests| requests.values());
        embedded.chain([message])
    });
    match requests.find_map(|request| request["method"].as_str().filter(|method| QUESTIONS.contains(method))) {
        Some(method) => Ruling::Broken(format!("the server asked for {method}")),
        None => Ruling::Held("the server asked for nothing".to_owned()),
    }
}
