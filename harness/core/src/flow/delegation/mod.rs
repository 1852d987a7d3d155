//! The flows about delegated authority. They name no protocol, so they serve any resource.

pub mod approval;
pub mod audit;
pub mod dpop;
pub mod hop;
pub mod revocation;
pub mod tenant;
pub mod workload;

use std::time::Duration;

use super::agent::{self, stream};
use super::{Flow, Script};
use crate::source::keywords;
use crate::target::{Operation, TargetFile};

keywords! {
    /// Which of the target's nodes get the request under test.
    #[derive(Default)]
    pub enum Reach {
        /// The one that got the honest requests.
        #[default]
        Same = "same",
        /// Each of the others.
        Others = "others",
    }
}

impl Flow {
    /// Whether it is one of these flows.
    pub fn is_delegation(&self) -> bool {
        use Flow::{Approval, Audit, Dpop, Hop, Revocation, Tenant, Workload};
        matches!(self, Tenant(_) | Dpop(_) | Approval(_) | Hop(_) | Workload(_) | Revocation(_) | Audit(_))
    }

    /// Whether it has anything to test in `operation`.
    pub fn concerns(&self, operation: &Operation) -> bool {
        use revocation::During;
        match self {
            Self::Approval(Script { deviation: Some(approval::Deviation::Again(_)), .. }) => operation.single_use,
            Self::Approval(Script { deviation: Some(deviation), .. }) => {
                operation.approval.as_ref().is_some_and(|approval| deviation.suits(approval))
            }
            Self::Approval(_) => operation.approval.is_some(),
            Self::Hop(script) => {
                operation.calls_downstream
                    || script.rule == Some(hop::Rule::NoPassthrough) && script.given == hop::Given::default()
            }
            Self::Revocation(script) => match script.given.during {
                During::Calls => true,
                During::Approval => operation.approval.is_some(),
                During::Hops | During::Task => operation.calls_downstream,
            },
            Self::AgentScheme(_) => operation.skill.is_some(),
            Self::AgentStepUp(_) => !operation.scope.is_empty(),
            _ => true,
        }
    }

    /// What to set when it [`concerns`](Self::concerns) no operation.
    pub fn lacks(&self) -> &'static str {
        match self {
            Self::Approval(Script { deviation: Some(approval::Deviation::Again(_)), .. }) => {
                "give an operation an `approval` and `single-use = true` in the target file"
            }
            Self::Approval(Script { deviation: Some(approval::Deviation::OpenedBy(_)), .. }) => {
                "give an operation `approval = \"url\"` in the target file"
            }
            Self::Approval(_)
            | Self::Revocation(Script { given: revocation::Given { during: revocation::During::Approval }, .. }) => {
                "give an operation a form's answer as its `approval` in the target file"
            }
            Self::AgentScheme(_) => "give an operation a `skill` in the target file",
            Self::AgentStepUp(_) => "give an operation a `scope` in the target file",
            _ => "give an operation `calls-downstream = true` in the target file",
        }
    }

    /// How long it waits, by a limit that `file` states. Such flows wait side by side.
    pub fn wait(&self, file: &TargetFile) -> Option<Duration> {
        match self {
            Self::Approval(Script {
                deviation: Some(approval::Deviation::State(approval::State::Expired)), ..
            }) => file.approval_lifetime,
            Self::Revocation(_) => file.revocation.as_ref().map(|revocation| revocation.limit),
            _ => agent::wait(self, file),
        }
    }

    /// Whether even its control ends before the operation is carried out.
    pub fn may_stop_short(&self, operation: &Operation) -> bool {
        matches!(self, Self::Approval(script) if script.given.declares != approval::Declared::Needed)
            || matches!(self, Self::AgentStepUp(script) if !script.given.authorized)
            || matches!(self, Self::Dpop(_)) && operation.approval.is_some()
    }

    /// Whether its attack has a step that a sound target carries out, with whatever effects that has.
    pub fn acts_honestly_too(&self) -> bool {
        match self {
            Self::Dpop(Script { deviation: Some(deviation), .. }) => deviation.repeats_request(),
            Self::Approval(Script { deviation, .. }) => matches!(deviation, Some(approval::Deviation::Again(_))),
            Self::Hop(Script { deviation, .. }) => {
                matches!(deviation, Some(hop::Deviation::Redirect(_) | hop::Deviation::Token(_)))
            }
            Self::Revocation(_) => true,
            _ => false,
        }
    }

    /// Whether it tests a defence that `file` declares.
    pub(crate) fn is_declared(&self, file: &TargetFile) -> bool {
        match self {
            Self::Visit(script) => script.defence().is_some(),
            Self::Errand(script) => script.defence().is_some_and(|defence| file.defences.contains(&defence)),
            Self::Hop(Script { rule: Some(rule), .. }) => rule.gains() || file.delegation.is_some(),
            Self::Hop(Script { deviation: Some(hop::Deviation::Actors(_)), .. }) => file.delegation.is_some(),
            Self::Approval(Script { deviation: Some(approval::Deviation::GotBy(approval::Party::Actor)), .. }) => {
                file.delegation.is_some()
            }
            Self::AgentStream(script) => script.deviation == Some(stream::Deviation::Token(stream::End::Revoked)),
            Self::Audit(_) => true,
            _ => false,
        }
    }
}

/// Whether the attack, if it works, gets hold of another party's data or authority.
pub(super) fn gains(flow: &Flow) -> bool {
    match flow {
        Flow::Approval(script) => script.deviation.is_some_and(approval::Deviation::gains),
        Flow::Dpop(script) => script.deviation != Some(dpop::Deviation::Token(dpop::Binding::AsBearerWithOwnProof)),
        Flow::Hop(script) => !matches!(script.deviation, Some(hop::Deviation::Actors(_))),
        _ => true,
    }
}

/// Whether the control relies on something that a sound target may lack.
pub(super) fn is_optional(flow: &Flow) -> bool {
    match flow {
        Flow::Dpop(script) => script.given.other_endpoint,
        Flow::Hop(script) => script.given.at_hops || script.given.caller != hop::Caller::User,
        Flow::Revocation(script) => matches!(script.given.during, revocation::During::Hops | revocation::During::Task),
        _ => false,
    }
}
