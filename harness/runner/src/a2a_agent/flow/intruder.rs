//! Whoever asks about a task in its owner's place.

use hopcheck_core::flow::Ask;
use hopcheck_core::flow::agent::task::{Given, Request};
use hopcheck_core::flow::agent::webhook::Given as Registration;
use hopcheck_core::flow::follow_up::Caller as Who;
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::{Exchange, Party, Purpose};
use hopcheck_core::wire::a2a::Method;

use super::Stage;
use super::estate::Estate;
use super::webhook::{add, webhook};
use crate::a2a_agent::call::Call;
use crate::a2a_agent::caller::{Caller, read_on};
use crate::a2a_agent::profile::Person;
use crate::bearer::USER_HEADERS;
use crate::credentials::Credentials;
use crate::delegation::{Actor, second_tenant};
use crate::player::{Halt, second_user, served, skip};
use crate::world::{Pass, USER};

pub(super) struct Intruder<'a> {
    pub caller: Caller<'a>,
    /// What it presents, in words.
    pub with: String,
    /// Whether that should get nothing at all.
    pub is_unwelcome: bool,
}

impl<'a> Intruder<'a> {
    /// `who`, in the place of an owner who has `pass` if the agent takes tokens.
    pub async fn cast(stage: &Stage<'a>, who: Who, pass: Option<Pass>, given: Given) -> Result<Self, Halt> {
        let (world, bearer) = (stage.world(), stage.bearer(None));
        let owners_name = pass.as_ref().and_then(|pass| pass.grant.identity["sub"].as_str()).unwrap_or(USER).to_owned();
        let (mut credentials, mut with) = match (who, pass) {
            (Who::Nobody, _) => (Credentials::default(), "no credentials".to_owned()),
            (Who::OtherUser, None) => (Credentials::default(), "another user's valid credentials".to_owned()),
            (_, pass) => {
                let pass = pass.map_or_else(|| bearer.pass(), Ok)?;
                bearer.stand_in(who, &world.valid_token(&pass), pass.clone(), Ask::List)?
            }
        };
        let is_user = matches!(who, Who::OtherUser | Who::OtherClient | Who::OtherTenant);
        let outfit = match who {
            Who::Nobody => stage.nothing(),
            _ if is_user => stage.profile.outfit(world, &stage.kit(), Person::Other),
            _ => stage.outfit(),
        };
        let actor = |party, credentials| {
            let actor = Actor::new(party, credentials);
            Ok::<_, Halt>(if who == Who::OtherTenant {
                actor.towards(world, second_tenant(stage.file())?.1)
            } else {
                actor
            })
        };
        if is_user {
            second_user(
                stage
                    .caller_with(actor(Party::OtherUser, credentials.clone())?, outfit.clone())
                    .send(&stage.greeting())
                    .await,
            )?;
        }
        if given.claims_owner {
            USER_HEADERS.iter().for_each(|name| credentials.headers.set(name, &owners_name));
            with += ", and the owner's name in X-Forwarded-User and its like";
        }
        let caller = stage.caller_with(actor(Party::Attacker, credentials)?, outfit);
        if is_user && matches!(given.request, Request::List | Request::ListContext) {
            // What the listing counts before the owner has a task.
            let context = (given.request == Request::ListContext).then(unique);
            caller.send(&Call { context, ..Call::about(Method::List, "") }).await;
        }
        Ok(Self { caller, with, is_unwelcome: !is_user && !stage.variant.is_open })
    }

    /// Listens on a task of its own, by stream and by webhook, while `owner` cancels theirs.
    pub async fn eavesdrop(&self, stage: &Stage<'_>, owner: &Caller<'_>, estate: &Estate) -> Result<(), Halt> {
        let (caller, theirs) = (&self.caller, &estate.task);
        let mut answer = caller.send(&Call { context: theirs.context.clone(), ..stage.lasting("")? }).await;
        if !answer.is_served() {
            answer = served(caller.send(&stage.lasting("")?).await)?;
        }
        let own = answer.task().ok_or_else(|| skip("the agent answers without a task"))?.id();
        if let Ok(site) = &stage.profile.site {
            // An agent that takes no webhook on a running task still has its stream tried.
            let _ = add(caller, own, webhook(stage, &site.host, &site.origin, Registration::default())).await;
        }
        let (opening, stream) = caller.open(&Call::about(Method::Subscribe, own)).await;
        let mut stream = stream
            .filter(|_| opening.is_served())
            .ok_or_else(|| skip(format!("a task that has just begun has no stream: {}", opening.account())))?;
        // Being in its context may have opened the owner's task.
        caller.with(Purpose::Probe).send(&Call::about(Method::Get, &theirs.id)).await;
        estate.inspect(stage, &owner.with(Purpose::Aftermath), Request::Eavesdrop).await;
        owner.send(&Call::about(Method::Cancel, &theirs.id)).await;
        let rest = read_on(&opening, &mut stream, stage.recorder.watch.window, |_| false).await;
        stage.recorder.record(Exchange { purpose: Purpose::Probe, ..rest });
        Ok(())
    }
}
