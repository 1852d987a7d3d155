//! What a control that did not work says about its scenarios.

use crate::Ruling;
use crate::flow::Flow;
use crate::transcript::{Exchange, Goal, Trial};

/// The probe of an honest trial, if it was not served.
pub fn unserved_probe(trial: &Trial) -> Option<&Exchange> {
    trial.probe().filter(|probe| !probe.is_served())
}

/// The ruling on the scenarios of `flow`, whose honest `step` was not served.
///
/// Where a sound target may lack what the flow needs, any definite answer is a skip: there is nothing to attack.
/// Silence is no such answer, except that many servers hold back a stream's head until they have an event for it.
pub fn failed_control(flow: &Flow, step: &Exchange) -> Ruling {
    let is_definite = step.status() != Some(429) && (step.fault.is_none() || step.goal == Goal::Stream);
    if !(flow.is_optional() && is_definite) {
        return Ruling::Unclear(format!("the control failed: {}", step.account()));
    }
    let advice = if step.status() == Some(403) && !flow.is_oauth() {
        "; if it needs a scope, add that to `token.scopes` in the target file"
    } else {
        ""
    };
    Ruling::Skipped(format!("this does not work even honestly: {}{advice}", step.account()))
}
