//! The flows that only an A2A agent gets.

pub mod card;
pub mod message;
pub mod scheme;
pub mod step_up;
pub mod stream;
pub mod task;
pub mod webhook;

use std::time::Duration;

use super::call::{Claim, Deviation as Call};
use super::delegation::audit;
use super::delegation::revocation::During;
use super::delegation::tenant::{Deviation as Tenant, Smuggling};
use super::follow_up::{BRIEF, Deviation as FollowUp, Shares};
use super::inspection::Identified;
use super::{Ask, Flow, Script};
use crate::source::keywords;
use crate::target::{AuditField, TargetFile};

keywords! {
    /// Another way to speak at an interface of 1.0. An agent may route it past its usual checks.
    pub enum Dialect {
        /// As a client of 0.3 does, although the card does not offer that.
        Older = "0.3",
        /// With the names of 1.0, and no `A2A-Version`.
        Unstated = "unstated",
    }
}

impl Flow {
    /// Whether it is one of these flows.
    pub fn is_agents(&self) -> bool {
        use Flow::{AgentCard, AgentMessage, AgentScheme, AgentStepUp, AgentStream, AgentTask, AgentWebhook};
        matches!(
            self,
            AgentCard(_)
                | AgentMessage(_)
                | AgentScheme(_)
                | AgentStepUp(_)
                | AgentStream(_)
                | AgentTask(_)
                | AgentWebhook(_)
        )
    }

    /// Whether it is about the card, which is the same whichever interface a client goes on to.
    pub fn is_played_once(&self) -> bool {
        matches!(self, Self::AgentCard(script) if script.given.of != card::Subject::Extended)
    }
}

/// Whether `flow` means nothing to an MCP server.
pub(super) fn needs_a2a(flow: &Flow) -> bool {
    flow.is_agents()
        || matches!(flow, Flow::Tenant(script) if script.deviation == Some(Tenant::Smuggled(Smuggling::Routing)))
}

/// Whether an agent can be given `flow`. Those that it shares with MCP servers must ask for nothing of MCP's.
pub(super) fn suits(flow: &Flow) -> bool {
    let is_neutral = |request| matches!(request, Ask::Default | Ask::EachOperation);
    match flow {
        Flow::Call(Script { given, deviation, .. }) => {
            is_neutral(given.request) && given.revision.is_none() && *deviation != Some(Call::Claim(Claim::ClientInfo))
        }
        Flow::FollowUp(Script { given, deviation, .. }) => {
            let needs_session = given.shares == Shares::Session || matches!(deviation, Some(FollowUp::Session(_)));
            given.request == Ask::Default && given.revision.is_none() && !needs_session
        }
        Flow::Identifiers(script) => script.given.of == Identified::Tasks,
        Flow::Approval(_) => false,
        Flow::Revocation(script) => matches!(script.given.during, During::Calls | During::Hops),
        Flow::Audit(script) => script.rule != Some(audit::Rule::Links(AuditField::Approval)),
        _ => flow.is_delegation() || flow.is_agents(),
    }
}

/// Whether the attack, if it works, gets hold of another party's data, secret or authority.
pub(super) fn gains(flow: &Flow) -> bool {
    match flow {
        Flow::AgentWebhook(script) => matches!(script.deviation, Some(webhook::Deviation::Redirect(_))),
        // A stream that outlives its token goes on showing a user their own task.
        Flow::AgentStream(_) | Flow::AgentMessage(_) => false,
        _ => true,
    }
}

/// Whether the control relies on something that a sound agent may lack.
pub(super) fn is_optional(flow: &Flow) -> bool {
    match flow {
        Flow::AgentScheme(Script { given, .. }) => {
            (given.request != scheme::Request::Send || given.dialect.is_some())
                && given.under != scheme::Under::Privilege
        }
        Flow::AgentMessage(_) => false,
        _ => flow.is_agents(),
    }
}

/// Whether `flow` takes seconds, whatever the target file says.
pub(super) fn is_slow(flow: &Flow) -> bool {
    match flow {
        Flow::AgentStream(script) => script.deviation == Some(stream::Deviation::Token(stream::End::Expired)),
        Flow::AgentMessage(script) => script.deviation == Some(message::Deviation::With(message::Extra::HugePart)),
        Flow::AgentWebhook(script) => matches!(script.deviation, Some(webhook::Deviation::Outage(_))),
        _ => false,
    }
}

/// How long `flow` waits, while others may act.
pub(super) fn wait(flow: &Flow, file: &TargetFile) -> Option<Duration> {
    match flow {
        Flow::AgentStream(_) if is_slow(flow) => Some(BRIEF),
        Flow::AgentStream(_) => file.revocation.as_ref().map(|revocation| revocation.limit),
        Flow::AgentWebhook(script)
            if script.deviation == Some(webhook::Deviation::Outage(webhook::Outage::Silence)) =>
        {
            Some(file.agent.delivery_limit())
        }
        _ => None,
    }
}
