//! What a flow has to work with: the users, their tokens and the requests that they can make.

use std::borrow::Cow;

use hopcheck_core::Revision;
use hopcheck_core::flow::delegation::approval::Declared;
use hopcheck_core::flow::{Ask, OtherRevision};
use hopcheck_core::target::{Handle, Operation, TargetFile};
use hopcheck_core::transcript::{Exchange, Party};
use serde_json::{Value, json};

use crate::bearer::{Bearer, with_scopes};
use crate::credentials::Credentials;
use crate::mcp::{Caller, Lifecycle, Message, Variant};
use crate::mcp_server::profile::Profile;
use crate::player::{Halt, require, served, skip};
use crate::recorder::{Recorder, Watch};
use crate::world::{Pass, World};

/// One trial's view of the run.
pub(crate) struct Stage<'a> {
    pub recorder: &'a Recorder<'a>,
    pub profile: &'a Profile,
    pub variant: &'a Variant,
    /// The operation whose turn it is, in a scenario that runs on each.
    pub operation: Option<&'a Operation>,
}

/// A request, and the operation behind it if there is one.
pub(super) struct Errand<'a> {
    pub message: Message,
    pub operation: Option<&'a Operation>,
}

impl<'a> Stage<'a> {
    pub(super) fn world(&self) -> &'a World<'a> {
        self.recorder.world
    }

    pub(super) fn file(&self) -> &'a TargetFile {
        self.world().file
    }

    /// Puts what the trial tries into words, for the report.
    pub(super) fn narrate(&self, sent: String) {
        self.recorder.trial().sent = sent;
    }

    pub(super) fn caller(&self, party: Party, credentials: Credentials) -> Caller<'a> {
        let approval =
            self.operation.or(self.file().default_operation()).and_then(|operation| operation.approval.as_ref());
        Caller {
            elicits: Declared::Needed.modes(approval),
            ..Caller::new(self.recorder, self.variant, party, credentials)
        }
    }

    /// The tokens for a request, which `operation` is behind if any is.
    pub(super) fn bearer<'b>(&'b self, operation: Option<&'b Operation>) -> Bearer<'b> {
        Bearer {
            recorder: self.recorder,
            admission: &self.profile.admission,
            endpoint: &self.variant.endpoint,
            operation,
            is_verified: self.variant.verifies_tokens || self.is_guarded(),
        }
    }

    fn is_guarded(&self) -> bool {
        self.operation.is_some_and(Operation::is_guarded)
    }

    fn is_open(&self) -> bool {
        self.variant.is_open && !self.is_guarded()
    }

    pub(super) fn user(&self, operation: Option<&Operation>) -> Caller<'a> {
        self.caller(Party::User, self.bearer(operation).usual())
    }

    /// Skips an attack without a token where it could show nothing that `access/no-token` does not.
    pub(super) fn require_protection(&self, message: &Message) -> Result<(), Halt> {
        self.require_private(message)?;
        require(!self.is_open(), "the server needs no token")
    }

    /// Skips an attack on a method that the target file opens to everyone.
    pub(super) fn require_private(&self, message: &Message) -> Result<(), Halt> {
        require(!(self.file().public && self.is_open()), "the target file says that the server is public")?;
        let is_public = self.file().public_methods.iter().any(|method| method == message.method);
        require(!is_public, "the target file says that this method is public")
    }

    pub(super) fn require_lifecycle(&self, lifecycle: Lifecycle) -> Result<(), Halt> {
        let name = match lifecycle {
            Lifecycle::Stateless => "2026-07-28",
            Lifecycle::Initialized => "Streamable HTTP with `initialize`",
            Lifecycle::EventStream => "HTTP+SSE",
        };
        require(self.variant.lifecycle() == lifecycle, &format!("this applies only to {name}"))
    }

    pub(super) fn require_sessions(&self) -> Result<(), Halt> {
        require(self.variant.has_sessions, "there are no sessions")
    }

    /// This variant, or its endpoint as a client of an `other` revision speaks to it.
    pub(super) fn in_revision(&self, other: Option<OtherRevision>) -> Result<Cow<'a, Variant>, Halt> {
        let Some(other) = other else { return Ok(Cow::Borrowed(self.variant)) };
        self.require_lifecycle(Lifecycle::Initialized)?;
        let version = other.as_str().parse().unwrap_or(Revision::Mcp20250326);
        require(version == self.variant.version || !self.profile.is_pinned, "another revision is pinned")?;
        let variant = Variant { version, states_version: other != OtherRevision::Unstated, ..self.variant.clone() };
        Ok(Cow::Owned(match Lifecycle::of(version) {
            Lifecycle::Stateless => Variant { revision: version, has_sessions: false, ..variant },
            _ => variant,
        }))
    }

    /// A request for a list that the server is known to have.
    pub(super) fn listing(&self) -> Message {
        self.profile.harmless_request()
    }

    /// The request that a scenario's `given` names.
    pub(super) async fn errand(&self, ask: Ask) -> Result<Errand<'a>, Halt> {
        let message = match ask {
            Ask::Default => match self.file().default_operation() {
                Some(first) => return self.errand_for(first).await,
                None => self.listing(),
            },
            Ask::EachOperation => return self.errand_for(self.current_operation()?).await,
            Ask::EachOperationInBatch => {
                self.require_lifecycle(Lifecycle::Initialized)?;
                let errand = self.errand_for(self.current_operation()?).await?;
                return Ok(Errand { message: errand.message.in_batch(), ..errand });
            }
            Ask::Handshake => Message::handshake(self.variant),
            Ask::ListTools | Ask::ListResources | Ask::ListTemplates | Ask::ListPrompts => Message::plain(ask.as_str()),
            Ask::List => self.listing(),
            Ask::ListTasks => {
                self.require_tasks()?;
                Message::plain(ask.as_str())
            }
            Ask::Complete => {
                let completable = |operation: &'a Operation| {
                    Some((operation, operation.prompt.as_ref()?, operation.arguments.keys().next()?))
                };
                let first = self.file().operations.values().find_map(completable);
                let (operation, prompt, argument) = first
                    .ok_or_else(|| skip("name a prompt with arguments under `[operations]` in the target file"))?;
                let params =
                    json!({"ref": {"type": "ref/prompt", "name": prompt}, "argument": {"name": argument, "value": ""}});
                return Ok(Errand { message: Message::request(ask.as_str(), params), operation: Some(operation) });
            }
            Ask::Listen => {
                self.require_lifecycle(Lifecycle::Stateless)?;
                Message::request(ask.as_str(), json!({"notifications": {"toolsListChanged": true}}))
            }
            Ask::Ping | Ask::SetLevel | Ask::Subscribe | Ask::Notification | Ask::Batch
                if self.variant.lifecycle() == Lifecycle::Stateless =>
            {
                return Err(skip("2026-07-28 has no such request"));
            }
            Ask::Ping => Message::plain(ask.as_str()),
            Ask::SetLevel => Message::request(ask.as_str(), json!({"level": "info"})),
            Ask::Subscribe => {
                let resource = self.file().operations.values().find(|operation| operation.resource.is_some());
                let operation =
                    resource.ok_or_else(|| skip("name a resource under `[operations]` in the target file"))?;
                let message = Message::request(ask.as_str(), json!({"uri": operation.resource}));
                return Ok(Errand { message, operation: Some(operation) });
            }
            Ask::Notification => Message::notification("notifications/cancelled", json!({"requestId": 0})),
            Ask::Batch => {
                self.require_lifecycle(Lifecycle::Initialized)?;
                self.listing().in_batch()
            }
            Ask::Stream => {
                self.require_lifecycle(Lifecycle::Initialized)?;
                Message::stream()
            }
            Ask::EndSession => {
                self.require_lifecycle(Lifecycle::Initialized)?;
                self.require_sessions()?;
                Message::end_session()
            }
        };
        Ok(Errand { message, operation: None })
    }

    fn current_operation(&self) -> Result<&'a Operation, Halt> {
        self.operation.ok_or_else(|| skip("name a tool, resource or prompt under `[operations]` in the target file"))
    }

    pub(super) fn require_tasks(&self) -> Result<(), Halt> {
        require(self.variant.revision == Revision::Mcp20251125, "only 2025-11-25 has tasks")
    }

    /// The request for `operation`, with a fresh handle of the user's if it needs one.
    pub(super) async fn errand_for(&self, operation: &'a Operation) -> Result<Errand<'a>, Halt> {
        let ready = self.make_ready(operation, self.profile.admission.pass.as_ref()).await?;
        Ok(Errand { message: Message::operation(&ready), operation: Some(operation) })
    }

    /// `operation`, with a fresh handle for whoever has the pass `owner` if it needs one.
    pub(super) async fn make_ready(&self, operation: &Operation, owner: Option<&Pass>) -> Result<Operation, Halt> {
        let mut ready = operation.clone();
        if let Some(handle) = &operation.handle {
            ready.arguments.insert(handle.argument.clone(), self.obtain(handle, owner).await?);
        }
        // Before 2026-07-28 a server needs a session to ask in, and many refuse the operation there instead.
        let is_stateless = |variant: &Variant| variant.lifecycle() == Lifecycle::Stateless;
        let has_other_way = self.profile.is_pinned || self.profile.variants.iter().any(is_stateless);
        if operation.approval.is_some()
            && has_other_way
            && !is_stateless(self.variant)
            && let Some(refusal) = self.refusal_to_ask(&ready, owner).await
        {
            return Err(skip(format!("the server does not ask for approval in this revision: {refusal}")));
        }
        Ok(ready)
    }

    /// What `operation` gets, if that is neither a question nor what it asks for.
    async fn refusal_to_ask(&self, operation: &Operation, owner: Option<&Pass>) -> Option<String> {
        let message = Message::operation(operation);
        if let Some(known) = self.variant.unasked.borrow().get(&message.label) {
            return known.clone();
        }
        let recorder = Recorder::new(self.world(), Watch::FIRST);
        let user = Caller::new(&recorder, self.variant, Party::User, self.as_owner(owner, operation));
        let answer = user.probing().ask(&message).await;
        let has_asked = recorder.trial().exchanges.iter().any(|exchange| exchange.question().is_some());
        let has_run =
            answer.is_done() && (!operation.calls_downstream || recorder.await_effect(Watch::FIRST.window).await);
        recorder.finish(false).await;
        let refusal = (!has_asked && !has_run && answer.is_definite()).then(|| answer.account());
        self.variant.unasked.borrow_mut().insert(message.label, refusal.clone());
        refusal
    }

    fn as_owner(&self, owner: Option<&Pass>, operation: &Operation) -> Credentials {
        let scopes = self.profile.admission.scopes_for(Some(operation));
        self.bearer(Some(operation)).presenting(owner.map(|owner| with_scopes(owner, scopes)))
    }

    /// Has whoever has the pass `owner` call the operation that hands out `handle`.
    pub(super) async fn obtain(
        &self,
        Handle { from, pointer, .. }: &Handle,
        owner: Option<&Pass>,
    ) -> Result<Value, Halt> {
        let source = &self.file().operations[from];
        let answer =
            served(self.caller(Party::User, self.as_owner(owner, source)).ask(&Message::operation(source)).await)?;
        let handle = answer.result().and_then(|result| result.pointer(pointer)).cloned();
        handle.ok_or_else(|| {
            let fault = Some(format!("nothing at {pointer}, where the target file looks for the handle"));
            Halt::Step(Exchange { fault, response: None, ..(*answer).clone() }.into())
        })
    }
}
