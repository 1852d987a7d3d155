//! The parameters that a check file can give each flow. The sequences themselves are in the runner.

pub mod agent;
pub mod call;
mod defence;
pub mod delegation;
pub mod errand;
pub mod follow_up;
pub mod inspection;
pub mod oauth;
pub mod operation;
mod refusal;
mod request;
pub mod state;
pub mod transport;
pub mod visit;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::defence::Defence;
use self::delegation::{approval, audit, dpop, hop, revocation, tenant, workload};
pub use self::refusal::Refusal;
pub use self::request::{Ask, Format, OtherRevision};
use crate::{Expect, Level, Role};

/// A flow's parameters in one scenario.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Script<Given, Deviation, Rule> {
    /// What the control and the attack have in common.
    pub given: Given,
    /// What only the attack has.
    pub deviation: Option<Deviation>,
    /// What to look for, where the question is not whether the request was served.
    pub rule: Option<Rule>,
}

impl<Given: Serialize, Deviation, Rule> Script<Given, Deviation, Rule> {
    /// `sent`, and then its settings as a check file has them, such as `(given client = "dynamic", tls = true)`.
    pub fn story(&self, sent: &str) -> String {
        let given = json!(self.given);
        let set = given
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !matches!(value, Value::Null | Value::Bool(false)));
        let settings = Vec::from_iter(set.map(|(name, value)| format!("{name} = {value}")));
        if settings.is_empty() { sent.to_owned() } else { format!("{sent} (given {})", settings.join(", ")) }
    }
}

/// The `given` of a flow that needs none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

/// The deviation or rule of a flow that has none.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
pub enum Never {}

/// A flow's table in a check file. Flattening would cost errors their place, so it lists the overrides again.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(crate) struct Table<Given: Default, Deviation, Rule> {
    #[serde(default)]
    given: Given,
    deviation: Option<Deviation>,
    rule: Option<Rule>,
    expect: Option<Expect>,
    title: Option<String>,
    fix: Option<String>,
    requirements: Option<Vec<String>>,
    level: Option<Level>,
}

/// What a scenario may say differently from its check.
pub(crate) struct Overrides {
    pub expect: Option<Expect>,
    pub title: Option<String>,
    pub fix: Option<String>,
    pub requirements: Option<Vec<String>>,
    pub level: Option<Level>,
}

macro_rules! flows {
    ($($(#[$meta:meta])* $variant:ident = $name:literal ($given:ty, $deviation:ty, $rule:ty),)+) => {
        /// A sequence, with its parameters.
        #[derive(Debug, Clone, PartialEq, Eq, Hash)]
        pub enum Flow {
            $($(#[$meta])* $variant(Script<$given, $deviation, $rule>),)+
        }

        #[derive(Deserialize)]
        pub(crate) enum FlowTable {
            $(#[serde(rename = $name)] $variant(Table<$given, $deviation, $rule>),)+
        }

        impl FlowTable {
            pub(crate) fn split(self) -> (Flow, Overrides) {
                match self {
                    $(Self::$variant(Table { given, deviation, rule, expect, title, fix, requirements, level }) => (
                        Flow::$variant(Script { given, deviation, rule }),
                        Overrides { expect, title, fix, requirements, level },
                    ),)+
                }
            }
        }

        impl Flow {
            /// Its name in check files.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)+
                }
            }

            /// The same flow and `given`, and nothing else. Scenarios whose controls are equal share one.
            pub fn control(&self) -> Self {
                match self {
                    $(Self::$variant(script) => Self::$variant(Script { deviation: None, rule: None, ..*script }),)+
                }
            }

            /// Whether it has a deviation. One that has none is judged on its control's transcript.
            pub fn deviates(&self) -> bool {
                match self {
                    $(Self::$variant(script) => script.deviation.is_some(),)+
                }
            }

            fn has_rule(&self) -> bool {
                match self {
                    $(Self::$variant(script) => script.rule.is_some(),)+
                }
            }
        }
    };
}

flows! {
    /// One caller makes one request, with the same credentials from the handshake on.
    Call = "call" (call::Given, call::Deviation, Refusal),
    /// A user makes an honest request, and a second request tries to profit from it.
    FollowUp = "follow-up" (follow_up::Given, follow_up::Deviation, Refusal),
    /// A request with a valid token and one wrong header.
    Transport = "transport" (transport::Given, transport::Deviation, Refusal),
    /// Each named operation, with a valid token.
    Operation = "operation" (Nothing, operation::Deviation, operation::Rule),
    /// A user gets a state handle, and somebody presents it.
    Handle = "handle" (Nothing, state::Deviation, Never),
    /// A user starts a task, and somebody asks about it.
    Task = "task" (state::TaskGiven, state::Deviation, Never),
    /// A user's stream is resumed.
    Resume = "resume" (Nothing, state::ResumeDeviation, Never),
    /// A user makes a request over HTTP+SSE, while somebody else has a stream open too.
    Neighbour = "neighbour" (Nothing, state::NeighbourDeviation, Never),
    /// A client with no token looks for the resource metadata.
    Discovery = "discovery" (Nothing, Never, inspection::Discovery),
    /// Two users list what the server offers.
    Listing = "listing" (Nothing, Never, inspection::Listing),
    /// A user collects several identifiers.
    Identifiers = "identifiers" (inspection::IdentifiersGiven, Never, inspection::Identifiers),
    /// A client tries the server's port at another loopback address.
    Exposure = "exposure" (Nothing, Never, inspection::Exposure),
    /// A tenant reads its own objects, and somebody else asks for the same.
    Tenant = "tenant" (tenant::Given, tenant::Deviation, Never),
    /// The default request, with a token that is bound to a key.
    Dpop = "dpop" (dpop::Given, dpop::Deviation, dpop::Rule),
    /// The target asks its user about an operation, and somebody comes back with an answer.
    Approval = "approval" (approval::Given, approval::Deviation, approval::Rule),
    /// A user's call makes the target call the next hop.
    Hop = "hop" (hop::Given, hop::Deviation, hop::Rule),
    /// The default request, from a workload with an identity of its own.
    Workload = "workload" (Nothing, workload::Deviation, Never),
    /// A user's grant is revoked, and its tokens are tried until they stop working.
    Revocation = "revocation" (revocation::Given, revocation::Deviation, Never),
    /// A user makes calls, and the target's log is read.
    Audit = "audit" (audit::Given, Never, audit::Rule),
    /// A client visits a world of its own, signs in and calls the tools.
    Visit = "visit" (visit::Given, visit::Deviation, visit::Rule),
    /// A client reads an agent's card, and sends it a message.
    Errand = "errand" (errand::Given, errand::Deviation, errand::Rule),
    /// A client reads an authorization server's metadata.
    IssuerMetadata = "issuer-metadata" (Nothing, Never, oauth::metadata::Rule),
    /// A client registers, its user signs in and approves it, and it redeems the code.
    Authorize = "authorize" (oauth::authorize::Given, oauth::authorize::Deviation, oauth::authorize::Rule),
    /// A client makes one request of its own to an authorization server.
    Token = "token" (oauth::token::Given, oauth::token::Deviation, oauth::token::Rule),
    /// A client gets its tokens, something happens, and one of them is used.
    TokenUse = "token-use" (oauth::token_use::Given, oauth::token_use::Deviation, Never),
    /// A client registers itself, and its user signs in.
    Registration = "registration" (Nothing, oauth::registration::Deviation, Never),
    /// A client that has a metadata document has its user sign in.
    Document = "document" (Nothing, oauth::document::Deviation, Never),
    /// An attacker with a client of their own sets a trap for a user who is signed in.
    Deputy = "deputy" (oauth::deputy::Given, oauth::deputy::Deviation, Never),
    /// A client reads an agent's card.
    AgentCard = "agent-card" (agent::card::Given, Never, agent::card::Rule),
    /// One caller makes one request of an agent, under the security schemes that its card declares.
    AgentScheme = "agent-scheme" (agent::scheme::Given, agent::scheme::Deviation, Never),
    /// A user with valid credentials sends an agent one message.
    AgentMessage = "agent-message" (Nothing, agent::message::Deviation, agent::message::Rule),
    /// A user starts a task at an agent, and somebody else asks about it.
    AgentTask = "agent-task" (agent::task::Given, state::Deviation, agent::task::Rule),
    /// A user registers a webhook, and their task has an event.
    AgentWebhook = "agent-webhook" (agent::webhook::Given, agent::webhook::Deviation, agent::webhook::Rule),
    /// A user subscribes to their task, and some time later it has an event.
    AgentStream = "agent-stream" (Nothing, agent::stream::Deviation, Never),
    /// A user asks for an operation without its scope, and the task waits for authorization.
    AgentStepUp = "agent-step-up" (agent::step_up::Given, agent::step_up::Deviation, agent::step_up::Rule),
}

impl Flow {
    /// Whether it can be played against a target of this `role`.
    pub(crate) fn suits(&self, role: Role) -> bool {
        if role == Role::A2aAgent || agent::needs_a2a(self) {
            return role == Role::A2aAgent && agent::suits(self);
        }
        if matches!(self, Self::Errand(_)) || role == Role::A2aClient {
            return matches!(self, Self::Errand(_)) && role == Role::A2aClient;
        }
        matches!(self, Self::Visit(_)) == (role == Role::McpClient) && self.is_oauth() == role.issues_tokens()
    }

    pub(crate) fn expectation(&self, written: Option<Expect>) -> Result<Expect, &'static str> {
        let is_harmless = matches!(self, Self::Visit(script) if script.harm().is_none())
            || matches!(self, Self::Errand(script) if script.harm().is_none());
        match (self.deviates(), self.has_rule(), written) {
            (true, ..) if matches!(self, Self::Visit(script) if script.given.tour) => Err("a `tour` has no deviation"),
            (true, true, _) if self.is_delegation() && !matches!(self, Self::Dpop(_)) => {
                Err("this flow takes a `deviation` or a `rule`, not both")
            }
            (false, true, _) if matches!(self, Self::AgentTask(_)) => Err("this `rule` is about a `deviation`"),
            (false, false, _) => Err("a scenario needs a `deviation` or a `rule`"),
            (_, true, None | Some(Expect::Observe)) => Ok(Expect::Observe),
            (_, true, Some(_)) => Err("a scenario with a `rule` can only `observe`"),
            (true, false, Some(Expect::Observe)) => Err("there is no `rule` to observe"),
            (true, false, Some(Expect::Refuse)) if is_harmless => Err("this deviation is no attack"),
            (true, false, None) if is_harmless => Ok(Expect::Accept),
            (true, false, written) => Ok(written.unwrap_or(Expect::Refuse)),
        }
    }

    /// Whether its deviation, if it is served, gets hold of another party's data or authority.
    pub(crate) fn gains(&self) -> bool {
        let is_housekeeping =
            matches!(self.request(), Some(Ask::Handshake | Ask::Ping | Ask::SetLevel | Ask::Notification));
        let gains = match self {
            Self::Call(script) => script.deviation.is_some_and(call::Deviation::gains),
            Self::FollowUp(script) => {
                matches!(script.deviation, Some(follow_up::Deviation::Caller(who)) if who.gains())
            }
            Self::Operation(script) => matches!(script.deviation, Some(operation::Deviation::Traversal(_))),
            flow if flow.is_delegation() => delegation::gains(flow),
            Self::Resume(script) => {
                script.deviation != Some(state::ResumeDeviation::Replay(state::Replay::LaterStream))
            }
            Self::Handle(_) | Self::Task(_) | Self::Neighbour(_) => true,
            Self::Visit(script) => script.gains(),
            flow if flow.is_agents() => agent::gains(flow),
            Self::Errand(script) => script.gains(),
            flow => oauth::gains(flow),
        };
        gains && !is_housekeeping
    }

    /// Whether its deviation leaves the caller with a token that the issuer stands behind.
    pub(crate) fn has_valid_token(&self) -> bool {
        use follow_up::Caller::{LowScope, OtherClient, OtherTenant, OtherUser, RefreshedToken};
        let caller = match self {
            Self::Call(script) => return matches!(script.deviation, None | Some(call::Deviation::Scope(_))),
            Self::Dpop(script) => return script.deviation.is_none(),
            Self::Workload(script) => return script.deviation.is_none(),
            Self::FollowUp(Script { deviation: Some(follow_up::Deviation::Caller(caller)), .. })
            | Self::Handle(Script { deviation: Some(state::Deviation::Caller(caller)), .. })
            | Self::Task(Script { deviation: Some(state::Deviation::Caller(caller)), .. }) => caller,
            Self::AgentScheme(script) => return script.given.under == agent::scheme::Under::Skill,
            _ => return true,
        };
        matches!(caller, LowScope | OtherUser | OtherClient | OtherTenant | RefreshedToken)
    }

    /// Whether it is played once for each operation that the target file names.
    pub fn is_per_operation(&self) -> bool {
        matches!(self, Self::Operation(_) | Self::AgentStepUp(_))
            || matches!(self, Self::AgentScheme(script) if script.given.under == agent::scheme::Under::Skill)
            || matches!(self, Self::Dpop(script) if script.given.each_operation)
            || self.is_delegation() && !matches!(self, Self::Dpop(_) | Self::Workload(_))
            || matches!(self.request(), Some(Ask::EachOperation | Ask::EachOperationInBatch))
    }

    /// The request that its `given` names, if it names one.
    pub fn request(&self) -> Option<Ask> {
        match self {
            Self::Call(script) => Some(script.given.request),
            Self::FollowUp(script) => Some(script.given.request),
            Self::Transport(script) => Some(script.given.request),
            _ => None,
        }
    }

    /// Whether its control relies on something that a sound target may lack, so that a failed control is a skip.
    pub fn is_optional(&self) -> bool {
        let by_given = match self {
            Self::Call(Script { given, .. }) => *given != call::Given { request: given.request, ..Default::default() },
            Self::FollowUp(Script { given, .. }) => given.format.is_some() || given.revision.is_some(),
            Self::Task(_) | Self::Resume(_) => true,
            flow => oauth::is_optional(flow) || delegation::is_optional(flow) || agent::is_optional(flow),
        };
        by_given || !matches!(self.request(), None | Some(Ask::Default | Ask::EachOperation))
    }

    /// Whether its rule is about a form of words, which means nothing in a revision that does not ask for it.
    pub fn is_formality(&self) -> bool {
        self.has_rule() && matches!(self, Self::Call(_) | Self::FollowUp(_) | Self::Transport(_) | Self::Discovery(_))
    }

    /// Whether it has to wait for time to pass, or takes long for another reason.
    pub fn is_slow(&self) -> bool {
        let lapsed = Some(follow_up::Deviation::Caller(follow_up::Caller::LapsedToken));
        matches!(self, Self::FollowUp(script) if script.deviation == lapsed)
            || matches!(self, Self::Hop(script) if script.given.after == Some(hop::Earlier::Lapsed))
            || agent::is_slow(self)
            || oauth::is_slow(self)
    }

    /// Whether another trial beside it would spoil it, or be spoilt.
    pub fn is_exclusive(&self) -> bool {
        let impostor = Some(call::Deviation::Introspection(call::Introspection::UntrustedCertificate));
        matches!(self, Self::Neighbour(_) | Self::AgentStepUp(_))
            || matches!(self, Self::Revocation(script) if script.given.during == revocation::During::Task)
            || matches!(self, Self::Call(script) if script.deviation == impostor)
    }
}
