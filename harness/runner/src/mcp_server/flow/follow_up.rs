//! A user makes an honest request, and a second request tries to profit from it.

use std::rc::Rc;
use std::time::Duration;

use hopcheck_core::flow::call::{Credentials as Presentation, Deviation as Change, Scope};
use hopcheck_core::flow::follow_up::{Caller as Who, Deviation, Given, Session as WhichSession, Shares};
use hopcheck_core::flow::{Ask, Format, Refusal, Script};
use hopcheck_core::forge::Token;
use hopcheck_core::forge::claims::{Audience, Expiry};
use hopcheck_core::forge::text::{Malformed, Signature};
use hopcheck_core::transcript::{Delivery, Party, Purpose};
use hopcheck_core::wire::outcome::Outcome;

use super::stage::Errand;
use super::{Stage, credentials, scopes};
use crate::credentials::Credentials;
use crate::delegation;
use crate::mcp::{Lifecycle, Message, Session};
use crate::party::now;
use crate::player::{Halt, require, served};
use crate::world::{NEEDS_JWT, OTHER_CLIENT, Pass};

/// The life of a token that is meant to lapse, in seconds.
const BRIEF: i64 = 3;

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

fn brief_token(stage: &Stage<'_>, pass: &Pass) -> Token {
    let mut draft = stage.world().draft(&pass.grant);
    draft.expire_at(now() + BRIEF);
    stage.world().issue(draft, pass.format, None)
}

/// Waits for the user's token to expire. A twin that the server has never seen tells a cache from clock skew.
async fn lapse(stage: &Stage<'_>, given: Given, errand: &Errand<'_>, request: &Message) -> Result<(), Halt> {
    let twin = Credentials::of(&brief_token(stage, &credentials::pass(stage, given.as_call(), errand)?));
    tokio::time::sleep(Duration::from_secs(BRIEF.unsigned_abs() + 1)).await;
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
        let own = credentials::honest(stage, given.as_call(), errand)?;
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
    let pass = credentials::pass(stage, given.as_call(), errand)?;
    let own = if who == Who::LapsedToken { Rc::new(brief_token(stage, &pass)) } else { stage.token(&pass) };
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
    let damaged = |damage, description: &str| {
        let token = own.damaged(damage).ok_or(NEEDS_JWT)?;
        stage.world().conceal(&token);
        Ok::<_, Halt>((Rc::new(token), description.to_owned()))
    };
    let (token, description) = match who {
        Who::Nobody => {
            stage.require_protection(&errand.message)?;
            return Ok((Credentials::default(), "no token".to_owned()));
        }
        Who::TokenInQuery => {
            stage.require_protection(&errand.message)?;
            return Ok(credentials::present(Presentation::InQuery, own));
        }
        Who::ForgedToken if pass.format == Format::Opaque => {
            stage.tampered(&pass, Change::Malformed(Malformed::Random))?
        }
        Who::ForgedToken => damaged(Signature::FlippedBit, "the user's claims under a wrong signature")?,
        Who::EditedToken => damaged(Signature::ClaimsEdited, "the user's signature on other claims")?,
        Who::ExpiredToken => stage.tampered(&pass, Change::Expiry(Expiry::MinutesAgo))?,
        Who::ForeignToken => stage.tampered(&pass, Change::Audience(Audience::OtherResource))?,
        Who::LapsedToken => (own.clone().into(), "the same token, which has expired since".to_owned()),
        Who::RefreshedToken => (stage.world().fresh_token(&pass).into(), "the user's next token".to_owned()),
        Who::OtherTenant => {
            let (name, _) = delegation::second_tenant(stage.file())?;
            let mut namesake = stage.world().in_tenant(pass.clone(), name);
            namesake.grant.identity["sub"] = pass.grant.identity["sub"].clone();
            (stage.token(&namesake), format!("a valid token for the same sub in the tenant {name}"))
        }
        Who::LowScope => {
            let (pass, description) = scopes::alter(stage, Scope::Unrelated, pass, errand, ask)?;
            (stage.token(&pass), description)
        }
        Who::OtherUser => return Ok((other_user(stage, pass).await?, "another user's valid token".to_owned())),
        Who::OtherClient => {
            require(!stage.file().token.claims.contains_key("client_id"), "the target file allows only one client")?;
            let mut pass = pass;
            pass.grant.identity.insert("client_id".to_owned(), OTHER_CLIENT.into());
            return Ok((other_user(stage, pass).await?, "the valid token of another client's user".to_owned()));
        }
    };
    Ok((Credentials::of(&token), description))
}

/// A second user's credentials. Refusing them shows nothing unless they work on their own, so that is tried first.
pub(super) async fn other_user(stage: &Stage<'_>, pass: Pass) -> Result<Credentials, Halt> {
    let credentials = Credentials::of(&stage.token(&stage.world().other_user(pass)));
    let answer = stage.caller(Party::OtherUser, credentials.clone()).ask(&stage.listing()).await;
    require(
        answer.outcome() != Outcome::Refused,
        "the server refuses the second user; set `token.other-user` in the target file",
    )?;
    served(answer)?;
    Ok(credentials)
}
