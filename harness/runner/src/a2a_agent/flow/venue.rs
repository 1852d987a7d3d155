//! An agent as the flows about delegation see it.

use std::sync::Arc;

use hopcheck_core::target::Operation;
use hopcheck_core::transcript::{Exchange, Purpose};
use serde_json::Value;
use url::{Position, Url};

use super::Stage;
use crate::a2a_agent::call::Call;
use crate::a2a_agent::caller::Caller;
use crate::credentials::Credentials;
use crate::delegation::{Action, Actor, Client, Means, Venue};
use crate::player::{Halt, require, skip};
use crate::recorder::Recorder;
use crate::world::Pass;

/// A caller, and the stage that knows its harmless message.
pub(crate) struct Guest<'a> {
    stage: Stage<'a>,
    caller: Caller<'a>,
}

impl<'a> Stage<'a> {
    pub(super) fn guest(&self, caller: Caller<'a>) -> Guest<'a> {
        Guest { stage: *self, caller }
    }
}

impl<'a> Venue for Stage<'a> {
    type Client = Guest<'a>;

    fn recorder(&self) -> &Recorder<'_> {
        self.recorder
    }

    fn turn(&self) -> Option<&Operation> {
        self.operation
    }

    fn pass_for(&self, operation: Option<&Operation>) -> Result<Pass, Halt> {
        self.bearer(operation).pass()
    }

    fn base_scopes(&self) -> &[String] {
        &self.profile.admission.base_scopes
    }

    fn schema(&self, _: &Operation) -> &Value {
        &Value::Null
    }

    fn has_sessions(&self) -> bool {
        false
    }

    fn require(&self, means: Means) -> Result<(), Halt> {
        let (world, endpoint) = (self.world(), &self.variant.endpoint);
        match means {
            Means::Urls => self.require_urls(),
            Means::Routing => self.require_current(),
            Means::Nodes => {
                let is_known = if endpoint.is_grpc() {
                    !world.network.grpc_nodes.is_empty()
                } else {
                    endpoint.url.port() == world.resource.port()
                };
                require(is_known, "the nodes' addresses are not those of this interface")
            }
        }
    }

    fn require_retries(&self) -> Result<(), Halt> {
        Err(skip("A2A has no approvals of its own"))
    }

    fn require_task(&self, _: &Operation) -> Result<(), Halt> {
        Err(skip("an agent's operation is always waited for"))
    }

    async fn ready(&self, operation: &Operation, _: &Pass) -> Result<Operation, Halt> {
        Ok(operation.clone())
    }

    fn client(&self, actor: Actor) -> Guest<'a> {
        self.guest(self.caller_with(actor, self.outfit()))
    }

    fn client_elsewhere(&self, actor: Actor) -> Option<Guest<'a>> {
        let variant = self.profile.variants.iter().find(|other| other.endpoint.url != self.variant.endpoint.url)?;
        Some(Stage { variant, ..*self }.client(actor))
    }
}

impl Client for Guest<'_> {
    fn credentials(&mut self) -> &mut Credentials {
        &mut self.caller.credentials
    }

    fn url(&self) -> &Url {
        &self.caller.inbox
    }

    async fn open(&mut self) -> Result<(), Arc<Exchange>> {
        Ok(())
    }

    async fn act(&mut self, purpose: Purpose, action: &Action) -> Arc<Exchange> {
        let mut call = action.operation.as_ref().map_or_else(|| self.stage.greeting(), Call::operation);
        call.message.metadata.clone_from(&action.metadata);
        call.url = action.path.as_ref().map(|path| format!("{}{path}", &self.caller.inbox[..Position::BeforePath]));
        (call.headers, call.tenant) = (action.headers.clone(), action.tenant.clone());
        Box::pin(self.caller.with(purpose).say(&call)).await
    }
}
