//! An MCP server as the flows about delegation see it.

use std::sync::Arc;

use hopcheck_core::target::Operation;
use hopcheck_core::transcript::{Exchange, Purpose};
use serde_json::{Value, json};
use url::Url;

use super::Stage;
use super::state::supports_tasks;
use crate::credentials::Credentials;
use crate::delegation::{Action, Actor, Client, Venue};
use crate::mcp::{Caller, Lifecycle, Message, Session, Variant};
use crate::player::{Halt, require};
use crate::recorder::Recorder;
use crate::world::Pass;

impl<'a> Stage<'a> {
    fn client_in(&self, variant: &'a Variant, Actor { party, credentials, route, path, .. }: Actor) -> Caller<'a> {
        let mut caller = Caller::new(self.recorder, variant, party, credentials);
        caller.connection = self.world().network.connection_by(&route);
        path.as_deref().inspect(|path| caller.endpoint.set_path(path));
        caller
    }
}

impl<'a> Venue for Stage<'a> {
    type Client = Caller<'a>;

    fn recorder(&self) -> &Recorder<'_> {
        self.recorder
    }

    fn turn(&self) -> Option<&Operation> {
        self.operation
    }

    fn pass_for(&self, operation: Option<&Operation>) -> Result<Pass, Halt> {
        require(self.world().holdings().is_none(), "this needs a server that takes our issuer's tokens")?;
        self.bearer(operation).pass()
    }

    fn base_scopes(&self) -> &[String] {
        &self.profile.admission.base_scopes
    }

    fn schema(&self, operation: &Operation) -> &Value {
        let tool = operation.tool.as_ref().and_then(|name| self.variant.tools.get(name));
        tool.map_or(&Value::Null, |tool| &tool["inputSchema"])
    }

    fn has_sessions(&self) -> bool {
        self.variant.has_sessions
    }

    fn require_retries(&self) -> Result<(), Halt> {
        self.require_lifecycle(Lifecycle::Stateless)
    }

    fn require_task(&self, operation: &Operation) -> Result<(), Halt> {
        self.require_tasks()?;
        require(supports_tasks(self.variant, operation), "the tool does not run as a task")
    }

    async fn ready(&self, operation: &Operation, owner: &Pass) -> Result<Operation, Halt> {
        Box::pin(self.make_ready(operation, Some(owner))).await
    }

    fn client(&self, actor: Actor) -> Caller<'a> {
        self.client_in(self.variant, actor)
    }

    fn client_elsewhere(&self, actor: Actor) -> Option<Caller<'a>> {
        let other = self.profile.variants.iter().find(|other| other.endpoint != self.variant.endpoint)?;
        Some(self.client_in(other, actor))
    }
}

impl Client for Caller<'_> {
    fn credentials(&mut self) -> &mut Credentials {
        &mut self.credentials
    }

    fn url(&self) -> &Url {
        if let Session::Stream(session) = &self.session { &session.endpoint } else { &self.endpoint }
    }

    async fn open(&mut self) -> Result<(), Arc<Exchange>> {
        self.purpose = Purpose::Setup;
        Box::pin(self.connect()).await
    }

    async fn act(&mut self, purpose: Purpose, action: &Action) -> Arc<Exchange> {
        let mut message = match &action.operation {
            Some(operation) => Message::operation(operation),
            None => Message::plain(self.variant.listing),
        };
        message.elicits = action.declares.modes(message.approval.as_ref());
        message.answering = action.answering.clone();
        for (name, value) in &action.metadata {
            message.params["_meta"][name] = value.clone();
        }
        if action.as_task {
            (message.params["task"], message.marker) = (json!({"ttl": 60_000}), None);
        }
        message.path.clone_from(&action.path);
        let message =
            action.headers.0.iter().fold(message, |message, (name, value)| message.with_header(name, Some(value)));
        (self.purpose, self.elicits) = (purpose, message.elicits);
        Box::pin(self.ask(&message)).await
    }
}
