//! What a flow has to work with: the users, their credentials, and the tasks that they can start.

use std::time::Duration;

use hopcheck_core::Revision;
use hopcheck_core::card::{Capabilities, Requirement};
use hopcheck_core::flow::agent::Dialect;
use hopcheck_core::flow::oauth::document::Internal;
use hopcheck_core::ledger::unique;
use hopcheck_core::target::{Operation, TargetFile};
use hopcheck_core::transcript::{Delivery, Party};
use hopcheck_core::wire::a2a::{Method, State};

use crate::a2a_agent::call::{Call, Webhook};
use crate::a2a_agent::caller::Caller;
use crate::a2a_agent::kit::{Kit, Outfit};
use crate::a2a_agent::profile::{Person, Profile, Variant};
use crate::bearer::Bearer;
use crate::credentials::Credentials;
use crate::delegation::Actor;
use crate::party::Tripwire;
use crate::player::{Halt, require, served, skip};
use crate::recorder::Recorder;
use crate::world::World;

/// How long an agent gets for what it does in its own time: to start or end a task, or to deliver an event.
pub(super) const MOMENT: Duration = Duration::from_secs(1);
pub(super) const NO_TASKS: &str =
    "the agent answers without a task; set `agent.message` in the target file to text that makes one";

/// One trial's view of the run.
#[derive(Clone, Copy)]
pub(in crate::a2a_agent) struct Stage<'a> {
    pub recorder: &'a Recorder<'a>,
    pub profile: &'a Profile,
    pub variant: &'a Variant,
    /// The operation whose turn it is, in a scenario that runs on each.
    pub operation: Option<&'a Operation>,
}

/// A task that a user has started.
#[derive(Debug, Clone, Default)]
pub(super) struct Started {
    pub id: String,
    pub context: Option<String>,
    /// The id of the message that started it.
    pub message: String,
    pub state: Option<State>,
}

impl<'a> Stage<'a> {
    pub fn world(&self) -> &'a World<'a> {
        self.recorder.world
    }

    pub fn file(&self) -> &'a TargetFile {
        self.world().file
    }

    /// Puts what the trial tries into words, for the report.
    pub(super) fn narrate(&self, method: Method, how: &str) {
        self.recorder.trial().sent = format!("{} {how}", self.variant.endpoint.name(method));
    }

    /// The tokens for a request, which `operation` is behind if any is.
    pub(super) fn bearer(&self, operation: Option<&'a Operation>) -> Bearer<'a> {
        Bearer {
            recorder: self.recorder,
            admission: &self.profile.admission,
            endpoint: &self.variant.endpoint.url,
            operation,
            is_verified: self.variant.verifies_tokens || operation.is_some_and(Operation::is_guarded),
        }
    }

    /// What the card demands for the `skill` of the operation whose turn it is.
    pub(super) fn skill_requirements(&self) -> &'a [Requirement] {
        let skills = self.profile.card.iter().flat_map(|card| &card.skills);
        let id = self.operation.and_then(|operation| operation.skill.as_ref());
        skills.into_iter().find(|skill| Some(&skill.id) == id).map_or(&[], |skill| &skill.requirements)
    }

    /// The usual kit, with whatever more that skill needs.
    pub(super) fn kit(&self) -> Kit {
        let own =
            self.skill_requirements().iter().find_map(|requirement| Kit::of(self.profile.card.as_ref()?, requirement));
        self.profile.kit().joined(&own.unwrap_or_default())
    }

    /// What the user presents beside a token.
    pub fn outfit(&self) -> Outfit {
        self.profile.outfit(self.world(), &self.kit(), Person::User)
    }

    /// What somebody with no credentials presents. Where a certificate is needed, TLS may refuse them.
    pub(super) fn nothing(&self) -> Outfit {
        if self.kit().certificate {
            self.recorder.trial().delivery = Delivery::Handshake;
        }
        Outfit::bare()
    }

    pub fn caller_with(&self, actor: Actor, outfit: Outfit) -> Caller<'a> {
        let extensions = self.profile.card.as_ref().map_or(&[][..], |card| &card.capabilities.required_extensions);
        Caller::new(self.recorder, self.variant.endpoint.clone(), extensions, actor, outfit)
    }

    pub fn caller(&self, party: Party, credentials: Credentials) -> Caller<'a> {
        self.caller_with(Actor::new(party, credentials), self.outfit())
    }

    pub fn user(&self) -> Caller<'a> {
        self.caller(Party::User, self.bearer(None).usual())
    }

    /// The harmless message.
    pub fn greeting(&self) -> Call {
        Call::saying(self.file().agent.message(), !self.profile.habits.takes_long())
    }

    /// The same, holding `mark`: in its words too, if the agent takes more of those.
    pub(super) fn greeting_with(&self, mark: &str) -> Call {
        let call = self.greeting().marked(mark);
        if self.profile.habits.takes_remark { call.remarking(mark) } else { call }
    }

    /// The same, whose answer has the task's result unless that would take too long.
    pub(super) fn question_with(&self, mark: &str) -> Call {
        let mut call = self.greeting_with(mark);
        call.message.blocks = !self.profile.habits.is_endless;
        call
    }

    /// The request that most scenarios make: the first operation, or else the harmless message.
    pub fn default_call(&self) -> Call {
        self.file().default_operation().map_or_else(|| self.greeting(), Call::operation)
    }

    /// A message that holds `mark`, whose task goes on for a while.
    pub(super) fn lasting(&self, mark: &str) -> Result<Call, Halt> {
        match (&self.file().agent.running, self.profile.habits.state) {
            (Some(text), _) => Ok(Call::saying(text, false).marked(mark)),
            (None, Some(state)) if !state.is_terminal() => Ok(self.greeting_with(mark)),
            (None, _) => Err(skip("set `agent.running` in the target file to text that keeps a task running")),
        }
    }

    /// Has `owner` start a task, which is at work if it is to be `running` and has ended if not.
    pub(super) async fn start(&self, owner: &Caller<'_>, mark: &str, running: bool) -> Result<Started, Halt> {
        if let Some(silence) = &self.profile.habits.silence {
            return Err(Halt::Trouble(silence.clone()));
        }
        let call = if running { self.lasting(mark)? } else { self.greeting_with(mark) };
        let answer = served(owner.send(&call).await)?;
        let task = answer.task().ok_or_else(|| skip(NO_TASKS))?;
        let is_ready = |state: State| if running { state != State::Submitted } else { state.is_terminal() };
        let mut state = task.state();
        if !state.is_some_and(is_ready) {
            if !running {
                // Some agents cannot cancel a task that they have not begun.
                owner.watch(task.id(), MOMENT, |state| state != State::Submitted).await;
                owner.send(&Call::about(Method::Cancel, task.id())).await;
            }
            state = served(self.recorder.record(owner.watch(task.id(), MOMENT, is_ready).await))?.state();
        }
        match (running, state.is_some_and(State::is_terminal)) {
            (true, true) => Err(skip("the task ended too soon; set `agent.running` in the target file")),
            (false, false) => {
                Err(skip("the task neither ends nor can be cancelled; set `agent.message` in the target file"))
            }
            _ => Ok(Started {
                id: task.id().to_owned(),
                context: answer.context().map(str::to_owned),
                message: call.message.id.clone(),
                state,
            }),
        }
    }

    /// A webhook at the user's site, which has `secret` in its URL too.
    pub(super) fn webhook(&self, secret: &str) -> Result<Webhook, Halt> {
        let site = self.profile.site.as_ref().map_err(skip)?;
        Ok(Webhook {
            id: unique(),
            url: format!("{}/{secret}", site.origin),
            secret: secret.to_owned(),
            is_token: true,
        })
    }

    /// A tripwire at `place`, and the origin that leads to it.
    pub(super) async fn tripwire(&self, place: Internal) -> Result<(Tripwire, String), Halt> {
        Tripwire::at(&self.world().parties, self.profile.sealed.clone(), place).await.map_err(skip)
    }

    /// Skips the scenario unless the card offers `method`, and this version has it.
    pub(super) fn require_method(&self, method: Method) -> Result<(), Halt> {
        let offers = |capability: fn(&Capabilities) -> bool, name: &str| {
            let is_offered = self.profile.card.as_ref().is_some_and(|card| capability(&card.capabilities));
            require(is_offered, &format!("the card does not offer `{name}`"))
        };
        match method {
            Method::Stream | Method::Subscribe => offers(|offered| offered.streaming, "streaming"),
            Method::ExtendedCard => offers(|offered| offered.extended_card, "extendedAgentCard"),
            Method::List => self.require_current(),
            _ => Ok(()),
        }
    }

    pub(super) fn require_current(&self) -> Result<(), Halt> {
        require(self.variant.endpoint.version != Revision::A2a03, "this applies only to A2A 1.0")
    }

    pub(super) fn require_urls(&self) -> Result<(), Halt> {
        require(!self.variant.endpoint.is_grpc(), "gRPC has no path or query to vary")
    }

    /// Skips an attack without credentials where it could show nothing that `access/no-token` does not.
    pub(super) fn require_protection(&self) -> Result<(), Halt> {
        let is_guarded = self.operation.is_some_and(Operation::is_guarded);
        require(!self.variant.is_open || is_guarded, "the agent needs no credentials")
    }

    /// This variant, spoken to in `dialect` if there is one.
    pub(super) fn in_dialect(&self, dialect: Option<Dialect>) -> Result<Variant, Halt> {
        let Some(dialect) = dialect else { return Ok(self.variant.clone()) };
        self.require_current()?;
        Ok(Variant { endpoint: self.variant.endpoint.in_dialect(dialect), ..self.variant.clone() })
    }
}
