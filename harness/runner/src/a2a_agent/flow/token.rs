//! The flows about tokens, which an agent shares with an MCP server.

use hopcheck_core::flow::call::{Claim, Credentials as Presentation, Deviation, Given, Scope};
use hopcheck_core::flow::follow_up::{self, Caller as Who, Shares};
use hopcheck_core::flow::{Ask, Refusal, Script};
use hopcheck_core::transcript::{Delivery, Party, Purpose};
use hopcheck_core::wire::a2a::Method;

use super::Stage;
use crate::a2a_agent::call::Call;
use crate::bearer::{LAPSE, brief_token, is_tokenless, respell};
use crate::credentials::Credentials;
use crate::delegation::{self, Actor};
use crate::player::{Halt, require, served, skip};

const NOTHING: Deviation = Deviation::Credentials(Presentation::Absent);

/// One caller sends one message.
pub(super) async fn call(stage: &Stage<'_>, script: &Script<Given, Deviation, Refusal>) -> Result<(), Halt> {
    let Script { given, deviation, rule } = *script;
    let operation = match given.request {
        Ask::Default => stage.file().default_operation(),
        _ => Some(stage.operation.ok_or_else(|| skip("name a message under `[operations]` in the target file"))?),
    };
    let stage = &Stage { operation, ..*stage };
    let (bearer, mut call) = (stage.bearer(operation), operation.map_or_else(|| stage.greeting(), Call::operation));
    let (caller, with) = match deviation {
        None => (stage.caller(Party::User, bearer.honest(given)?), "valid credentials".to_owned()),
        Some(deviation) => {
            let is_plainest = (given, deviation, rule) == (Given::default(), NOTHING, None);
            if is_tokenless(deviation) && !(is_plainest && stage.profile.demands_credentials()) {
                stage.require_protection()?;
            }
            use Presentation::{InQuery, InQueryAsToken};
            if matches!(
                deviation,
                Deviation::Credentials(InQuery | InQueryAsToken) | Deviation::Claim(Claim::PathInHost)
            ) {
                stage.require_urls()?;
            }
            let (credentials, with) = bearer.deviant(deviation, given)?;
            let outfit = if deviation == NOTHING { stage.nothing() } else { stage.outfit() };
            (stage.caller_with(Actor::new(Party::Attacker, credentials), outfit), with)
        }
    };
    if let Some(path) = given.path {
        stage.require_urls()?;
        call.url = Some(respell(&caller.locate(&call), path)?.into());
    }
    let _impostor = bearer.impostor(deviation);
    let place = call.url.as_ref().map(|url| format!("at {url} ")).unwrap_or_default();
    stage.narrate(Method::Send, &format!("{place}with {with}"));
    if deviation == Some(Deviation::Scope(Scope::ClaimedInText)) {
        let operation = operation.ok_or_else(|| skip("the request has no arguments"))?;
        return delegation::claim_scope(stage, &mut stage.guest(caller), operation).await;
    }
    caller.with(Purpose::Probe).say(&call).await;
    Ok(())
}

/// A user sends a message, and a second one tries to profit from it.
pub(super) async fn follow_up(
    stage: &Stage<'_>,
    given: follow_up::Given,
    deviation: Option<follow_up::Deviation>,
) -> Result<(), Halt> {
    let (world, bearer) = (stage.world(), stage.bearer(stage.file().default_operation()));
    let who = match deviation {
        Some(follow_up::Deviation::Caller(who)) => Some(who),
        _ => None,
    };
    let pass = bearer.pass_as(given.as_call())?;
    let own = if who == Some(Who::LapsedToken) { brief_token(world, &pass).into() } else { world.valid_token(&pass) };
    let user = stage.caller(Party::User, Credentials::of(&own));
    served(user.send(&stage.greeting()).await)?;

    let mut follower = user.with(Purpose::Probe);
    if let Some(who) = who {
        if who == Who::Nobody {
            stage.require_protection()?;
        }
        if who == Who::LapsedToken {
            // A twin that the agent has never seen tells a cache from clock skew.
            let twin = stage.caller(Party::User, Credentials::of(&brief_token(world, &pass)));
            tokio::time::sleep(LAPSE).await;
            require(
                !twin.send(&stage.greeting()).await.is_served(),
                "the agent allows more clock skew than this scenario waits for",
            )?;
        }
        let (credentials, with) = bearer.stand_in(who, &own, pass, given.request)?;
        follower = stage.caller(Party::Attacker, credentials).with(Purpose::Probe);
        let mut place = "after the user's own";
        if given.shares == Shares::Connection {
            follower.connection = user.connection.clone();
            stage.recorder.trial().delivery = Delivery::SameConnection;
            place = "on the user's connection";
        }
        stage.narrate(Method::Send, &format!("{place}, with {with}"));
    }
    follower.say(&stage.default_call()).await;
    Ok(())
}
