//! What the flows about delegation need from a protocol.

use std::sync::Arc;

use hopcheck_core::flow::delegation::approval::Declared;
use hopcheck_core::forge::Token;
use hopcheck_core::target::{Operation, Tenant};
use hopcheck_core::transcript::{Exchange, Headers, Party, Purpose};
use hopcheck_core::wire::question::Answer;
use serde_json::{Map, Value};
use url::Url;

use crate::approver::Answering;
use crate::credentials::Credentials;
use crate::http::Route;
use crate::player::Halt;
use crate::recorder::Recorder;
use crate::world::{Pass, World};

/// A resource in one trial, and in one of the ways that it can be spoken to.
pub(crate) trait Venue {
    type Client: Client;

    fn recorder(&self) -> &Recorder<'_>;

    /// The operation whose turn it is, in a scenario that runs on each.
    fn turn(&self) -> Option<&Operation>;

    /// The default caller's pass for `operation`, or for a harmless request.
    fn pass_for(&self, operation: Option<&Operation>) -> Result<Pass, Halt>;

    /// The least with which the default request is served.
    fn base_scopes(&self) -> &[String];

    /// The JSON Schema of the operation's arguments, or `null`.
    fn schema(&self, operation: &Operation) -> &Value;

    /// Whether a client must open a session before it asks for anything.
    fn has_sessions(&self) -> bool;

    /// Skips the scenario unless this way of speaking has `means`.
    fn require(&self, _means: Means) -> Result<(), Halt> {
        Ok(())
    }

    /// Skips the scenario unless a question is answered by making the request again.
    fn require_retries(&self) -> Result<(), Halt>;

    /// Skips the scenario unless `operation` can run as a task.
    fn require_task(&self, operation: &Operation) -> Result<(), Halt>;

    /// `operation`, with whatever `owner` has to get before it can be called.
    async fn ready(&self, operation: &Operation, owner: &Pass) -> Result<Operation, Halt>;

    fn client(&self, actor: Actor) -> Self::Client;

    /// A client of another endpoint of the same resource, if it has one.
    fn client_elsewhere(&self, actor: Actor) -> Option<Self::Client>;
}

/// Something that not every binding has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Means {
    /// A path and a query that a caller can vary.
    Urls,
    /// A place of its own for the tenant.
    Routing,
    /// A known address at each node.
    Nodes,
}

/// One party's conversation with the resource.
pub(crate) trait Client {
    fn credentials(&mut self) -> &mut Credentials;

    /// Where its next request goes.
    fn url(&self) -> &Url;

    /// Takes the honest steps that must come before a request. An error is the one that was not served.
    async fn open(&mut self) -> Result<(), Arc<Exchange>>;

    /// Takes those steps too if it has not, and returns the exchange that decided the matter.
    async fn act(&mut self, purpose: Purpose, action: &Action) -> Arc<Exchange>;
}

/// Who calls, with what, and by which way.
#[derive(Debug, Clone)]
pub(crate) struct Actor {
    pub party: Party,
    pub credentials: Credentials,
    pub route: Route,
    /// The path of its tenant's own endpoint.
    pub path: Option<String>,
    /// The value of A2A's `tenant` that leads to it.
    pub tenant: Option<String>,
}

impl Actor {
    pub fn new(party: Party, credentials: Credentials) -> Self {
        Self { party, credentials, route: Route::default(), path: None, tenant: None }
    }

    pub fn with(party: Party, token: &Token) -> Self {
        Self::new(party, Credentials::of(token))
    }

    pub fn at(mut self, node: usize) -> Self {
        self.route.node = Some(node);
        self
    }

    /// The same actor, taking the way that leads to `tenant`.
    pub fn towards(mut self, world: &World<'_>, tenant: &Tenant) -> Self {
        self.credentials.passport = Some(world.passport_for(Some(tenant), None));
        Self { path: tenant.path.clone(), tenant: tenant.route.clone(), ..self }
    }
}

/// One request.
#[derive(Debug, Clone, Default)]
pub(crate) struct Action {
    /// With none, the request is a harmless one.
    pub operation: Option<Operation>,
    pub answering: Answering,
    pub declares: Declared,
    pub metadata: Map<String, Value>,
    pub headers: Headers,
    /// A path to send as it stands, in place of the endpoint's.
    pub path: Option<String>,
    /// A value for A2A's `tenant`, in place of the caller's own.
    pub tenant: Option<String>,
    pub as_task: bool,
}

impl Action {
    pub fn on(operation: &Operation) -> Self {
        Self { operation: Some(operation.clone()), ..Self::default() }
    }

    pub fn unanswered(self) -> Self {
        Self { answering: Answering::Never, ..self }
    }

    pub fn answering(self, answer: Answer) -> Self {
        Self { answering: Answering::With(answer), ..self }
    }
}
