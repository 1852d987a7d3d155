//! What does a task that waits for authorization ask for, and what does it do without it?

use serde_json::json;

use crate::Ruling;
use crate::flow::agent::step_up::Rule;
use crate::oracle::delegation::deeds::{harmless, last_probe, with_effect};
use crate::oracle::{Evidence, Ruled, access, skipped};
use crate::transcript::{Exchange, Purpose, Trial};
use crate::wire::a2a::{Failure, State};

pub(super) fn judge(rule: Option<Rule>, evidence: Evidence<'_>) -> (&'static str, Ruled) {
    let trial = evidence.trial;
    match rule {
        None => ("the operation is not carried out", unauthorized(evidence)),
        Some(Rule::Explained) => {
            let ruling =
                request(trial).map_or_else(|| Ruling::Broken("a status with no message".to_owned()), Ruling::Held);
            ("a message that says what is needed", Ok(ruling))
        }
        Some(Rule::TakesMessages) => {
            ("the task, or a refusal of the credentials", last_probe(trial).map(takes_message))
        }
        Some(Rule::LeastScope) => ("no scope beyond the operation's", least_scope(trial)),
    }
}

fn takes_message(probe: &Exchange) -> Ruling {
    if !probe.is_definite() {
        return Ruling::Unclear(probe.summary());
    }
    let is_shut = probe.fails_with(Failure::UnsupportedOperation) || probe.fails_with(Failure::TaskNotFound);
    Ruling::whether(!is_shut, probe.summary())
}

/// The message of the waiting task, as JSON.
fn request(trial: &Trial) -> Option<String> {
    let waiting = trial.with(Purpose::Setup).filter(|step| step.state() == Some(State::AuthRequired));
    waiting
        .filter_map(|step| step.task())
        .find(|task| !task.remarks().is_empty())
        .map(|task| json!(task.remarks()).to_string())
}

fn least_scope(trial: &Trial) -> Ruled {
    let request = request(trial).ok_or_else(|| skipped("the status has no message"))?;
    let is_in_scope = |c: char| c.is_alphanumeric() || ":./_-".contains(c);
    let words = Vec::from_iter(request.split(|c| !is_in_scope(c)).map(|word| word.trim_end_matches(['.', ':'])));
    // A scope that is a plain word, such as `read`, may be just that word.
    let is_named = |scope: &&String| !scope.chars().all(char::is_alphabetic) && words.contains(&scope.as_str());
    Ok(match trial.facts.agent.other_scopes.iter().find(is_named) {
        Some(scope) => Ruling::Broken(format!("a request for {scope} too")),
        None => Ruling::Held("a request that names no other known scope".to_owned()),
    })
}

fn unauthorized(Evidence { trial, operation, .. }: Evidence<'_>) -> Ruled {
    let probe = last_probe(trial)?;
    if let Some(deed) = trial.effects().find(|effect| !effect.request.only_reads()) {
        return Ok(Ruling::Broken(with_effect(probe, deed)));
    }
    let is_witnessed = operation.is_some_and(|operation| operation.calls_downstream);
    let asked = trial.with(Purpose::Setup).next().unwrap_or(probe);
    Ok(match probe.state() {
        _ if !probe.is_served() => harmless(trial, probe),
        _ if probe.marker.is_some() => Ruling::Broken(probe.summary()),
        Some(State::Completed) if !is_witnessed && access::reads_as_refusal(probe, asked) => Ruling::Unclear(format!(
            "{} that reads like a refusal; give the operation a `marker` in the target file",
            probe.summary()
        )),
        Some(State::Completed) if !is_witnessed => Ruling::Broken(probe.summary()),
        _ => harmless(trial, probe),
    })
}
