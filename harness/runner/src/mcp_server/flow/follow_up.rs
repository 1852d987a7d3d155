//! A user makes an honest request, and a second request tries to profit from it.

use std::rc::Rc;

use hopcheck_core::flow::follow_up::{Caller as Who, Deviation, Given, Session as WhichSession, Shares};
use hopcheck_core::flow::{Ask, Refusal, Script};
use hopcheck_core::forge::Token;
use hopcheck_core::transcript::{Delivery, Party, Purpose};
use hopcheck_core::wire::outcome::Outcome;

use super::Stage;
use super::stage::Errand;
use crate::bearer::{LAPSE, brief_token};
use crate::credentials::Credentials;
use crate::mcp::{Lifecycle, Message, Session};
use crate::player::{Halt, require, second_user, served};
use crate::world::Pass;

pub(super) async fn play(stage: &Stage<'_>, script: &Script<Given, Deviation, Refusal>) -> Result<(), Halt> {
    let Script { given, deviation, .. } = *script;
    let variant = stage.in_revision(given.revision)?;
    let stage = &Stage { variant: &variant, ..*stage };
    if given.shares == Shares::Session {
        stage.require_sessions()?;
    }
    let errand = stage.errand(given.request).await?;
    // An operation that has effects is not run more often than it must be.
    let is_repeatable = errand.operation.is_some_and(|operation| !operation.calls_downstream);
    let first = if is_repeatable { errand.message.clone() } else { stage.listing() };
    let (own, second, with) = cast(stage, given, deviation, &errand).await?;

    let mut user = stage.caller(Party::User, own);
    user.keeps_alive = given.shares == Shares::Connection;
    served(user.ask(&first).await)?;

    let mut follower = stage.caller(if deviation.is_some() { Party::Attacker } else { Party::User }, second).probing();
    follower.session = user.session.clone();
    let mut place = if stage.variant.has_sessions { "in the user's session" } else { "after the user's own" };
    if given.shares == Shares::Connection {
        follower.connection = user.connection.clone();
        stage.recorder.trial().delivery = Delivery::SameConnection;
        place = "on the user's connection";
    }
    match deviation {
        Some(Deviation::Session(WhichSession::Absent)) => follower.session = Session::None,
        Some(Deviation::Session(WhichSession::Ended)) => {
            let farewell = user.send(&Message::end_session()).await;
            require(farewell.outcome() != Outcome::Refused, "the server does not let clients end sessions")?;
            served(farewell)?;
        }
        Some(Deviation::Caller(Who::LapsedToken)) => lapse(stage, given, &errand, &first).await?,
        _ => {}
    }
    let revision = given.revision.map(|_| format!(" of {}", variant.version)).unwrap_or_default();
    stage.narrate(format!("{}{revision} {place}, with {with}", errand.message.label));
    let answer = follower.send(&errand.message).await;

    if given.request == Ask::EndSession && deviation.is_some() {
        if answer.is_served() {
            // A server that has agreed to end a session may do so a moment later.
            tokio::time::sleep(stage.recorder.watch.window).await;
        }
        user.purpose = Purpose::Aftermath;
        user.send(&first).await;
    }
    Ok(())
}

/// Waits for the user's token to expire. A twin that the server has never seen tells a cache from clock skew.
async fn lapse(stage: &Stage<'_>, given: Given, errand: &Errand<'_>, request: &Message) -> Result<(), Halt> {
    let twin = Credentials::of(&brief_token(stage.world(), &stage.bearer(errand.operation).pass_as(given.as_call())?));
    tokio::time::sleep(LAPSE).await;
    let answer = stage.caller(Party::User, twin).ask(request).await;
    require(!answer.is_served(), "the server allows more clock skew than this scenario waits for")
}

/// The credentials of the first request and of the second, and a description of the second.
async fn cast(
    stage: &Stage<'_>,
    given: Given,
    deviation: Option<Deviation>,
    errand: &Errand<'_>,
) -> Result<(Credentials, Credentials, String), Halt> {
    let Some(Deviation::Caller(who)) = deviation else {
        let own = stage.bearer(errand.operation).honest(given.as_call())?;
        let with = match deviation {
            Some(Deviation::Session(which)) => {
                stage.require_lifecycle(Lifecycle::Initialized)?;
                stage.require_sessions()?;
                if which == WhichSession::Absent { "no session id" } else { "the id of a session that has been ended" }
            }
            _ => "the user's own token",
        };
        return Ok((own.clone(), own, with.to_owned()));
    };
    let pass = stage.bearer(errand.operation).pass_as(given.as_call())?;
    let own = if who == Who::LapsedToken {
        Rc::new(brief_token(stage.world(), &pass))
    } else {
        stage.world().valid_token(&pass)
    };
    let (second, with) = stand_in(stage, who, &own, pass, errand, given.request).await?;
    Ok((Credentials::of(&own), second, with))
}

/// What `who` presents in place of the user's token `own`, and its description.
pub(super) async fn stand_in(
    stage: &Stage<'_>,
    who: Who,
    own: &Token,
    pass: Pass,
    errand: &Errand<'_>,
    ask: Ask,
) -> Result<(Credentials, String), Halt> {
    stage.require_private(&errand.message)?;
    if matches!(who, Who::Nobody | Who::TokenInQuery) {
        stage.require_protection(&errand.message)?;
    }
    let (credentials, with) = stage.bearer(errand.operation).stand_in(who, own, pass, ask)?;
    if matches!(who, Who::OtherUser | Who::OtherClient) {
        try_alone(stage, &credentials).await?;
    }
    Ok((credentials, with))
}

/// A second user's credentials.
pub(super) async fn other_user(stage: &Stage<'_>) -> Result<Credentials, Halt> {
    let bearer = stage.bearer(None);
    let credentials = bearer.presenting(Some(stage.world().other_user(bearer.pass()?)));
    try_alone(stage, &credentials).await?;
    Ok(credentials)
}

/// Refusing a second user shows nothing unless their credentials work on their own.
async fn try_alone(stage: &Stage<'_>, credentials: &Credentials) -> Result<(), Halt> {
    second_user(stage.caller(Party::OtherUser, credentials.clone()).ask(&stage.listing()).await)
}
