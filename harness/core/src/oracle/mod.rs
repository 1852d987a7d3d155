//! Oracles: pure functions from the evidence to a [`Ruling`].

mod access;
mod agent;
pub mod client;
mod control;
mod delegation;
mod discovery;
pub mod errand;
mod identifiers;
mod listing;
pub mod oauth;
mod operation;
mod refusal;
#[cfg(test)]
mod tests;
mod tripwire;

pub use access::withholds;
pub use agent::telling_word;
pub use control::{failed_control, unserved_probe};
pub use delegation::{got_through, is_deed};
pub use discovery::{CHALLENGED, METADATA, is_loopback, resource_metadata};
pub use tripwire::TRIPPED_BY_REQUEST;

use crate::flow::{Flow, Script};
use crate::ledger::Ledger;
use crate::target::{Operation, TargetFile};
use crate::transcript::Trial;
use crate::{Expect, Revision, Ruling};

/// All that an oracle may look at.
#[derive(Debug, Clone, Copy)]
pub struct Evidence<'a> {
    /// What was played.
    pub flow: &'a Flow,
    /// The flow without its deviation, which succeeded.
    pub control: &'a Trial,
    /// The flow with its deviation. For a flow that has none, the control again.
    pub trial: &'a Trial,
    /// The secrets that were issued.
    pub ledger: &'a Ledger,
    /// How the target was set up.
    pub setting: &'a Setting,
    /// What its target file declares.
    pub file: &'a TargetFile,
    /// The operation whose turn it was, in a scenario that runs on each.
    pub operation: Option<&'a Operation>,
}

/// What the target was told, or was seen to need before the trials began.
#[derive(Debug, Clone)]
pub struct Setting {
    /// The revision that it is speaking.
    pub revision: Revision,
    /// The identifiers that it goes by.
    pub resources: Vec<String>,
    /// The issuer that it trusts, or is.
    pub issuer: String,
    /// Whether any request needs a scope.
    pub uses_scopes: bool,
    /// The metadata of a target that issues tokens, or `null`.
    pub metadata: serde_json::Value,
    /// The RFCs that it declares or advertises.
    pub implements: Vec<String>,
}

/// A ruling, and what it was measured against.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Judgement {
    /// What a sound target would have done.
    pub expected: &'static str,
    /// What this one did.
    pub ruling: Ruling,
}

/// A result with which a rule can stop early, by `?`, when there is nothing for it to judge.
type Ruled = Result<Ruling, Ruling>;

fn skipped(reason: impl Into<String>) -> Ruling {
    Ruling::Skipped(reason.into())
}

/// Rules on one scenario.
pub fn judge(expect: Expect, evidence: Evidence<'_>) -> Judgement {
    let (expected, ruled) = match evidence.flow {
        flow if flow.is_oauth() => oauth::judge(expect, evidence),
        flow if flow.is_agents() => agent::judge(expect, evidence),
        flow if flow.is_delegation() => delegation::judge(expect, evidence),
        Flow::Call(Script { rule: Some(rule), .. })
        | Flow::FollowUp(Script { rule: Some(rule), .. })
        | Flow::Transport(Script { rule: Some(rule), .. }) => refusal::judge(*rule, evidence),
        Flow::Operation(Script { rule: Some(rule), .. }) => operation::judge(*rule, evidence),
        Flow::Discovery(Script { rule: Some(rule), .. }) => discovery::judge(*rule, evidence),
        Flow::Listing(Script { rule: Some(rule), .. }) => listing::judge(*rule, evidence),
        Flow::Identifiers(Script { rule: Some(rule), .. }) => identifiers::judge(*rule, &evidence.trial.identifiers),
        Flow::Exposure(_) => ("no connection at any other address", access::unexposed(evidence.trial)),
        _ => access::judge(expect, evidence),
    };
    let (Ok(ruling) | Err(ruling)) = ruled;
    Judgement { expected, ruling }
}
