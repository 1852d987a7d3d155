//! A client gets what it needs, and then makes one request of its own, with one thing wrong.

mod presented;
mod sender;

use futures_util::future::join_all;
use hopcheck_core::flow::oauth::token::{
    Actor, Deviation, Dpop as Usage, Given, Grant, GrantType, Hint, Redirect, Request, Resource, Scope, Verifier,
};
use hopcheck_core::forge::KeyRing;
use hopcheck_core::forge::proof::ProofFault;
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::Party;
use hopcheck_core::wire::encoded::edited;
use hopcheck_core::wire::oauth::s256;
use serde_json::json;

use super::grant::{CLIENT_CREDENTIALS, Errand, Ready, grant_types};
use super::{FOREIGN_RESOURCE, UNKNOWN_SCOPE};
use crate::auth_server::back_channel::{Call, Dpop, Tokens};
use crate::auth_server::client::Wish;
use crate::auth_server::stage::{Stage, optional};
use crate::browser::Person;
use crate::player::{Halt, require, skip};

/// Enough to meet in a server that reads, waits for its store, and only then deletes.
const RACERS: usize = 8;

pub(super) async fn play(stage: &Stage<'_>, given: Given, deviation: Option<Deviation>) -> Result<(), Halt> {
    let mut wish = Wish { grants: grant_types(stage, given)?, ..Wish::user(given.client) };
    wish.redirects = given.native.then(|| vec![stage.world().loopback_redirects("127.0.0.1")[0].clone()]);
    if given.dpop == Some(Usage::Always) {
        wish.members = json!({"dpop_bound_access_tokens": true});
    }
    if deviation == Some(Deviation::Redirect(Redirect::OtherRegistered)) {
        let usual = &stage.manner().redirects[0];
        wish.redirects = Some(vec![usual.clone(), format!("{usual}-two")]);
    }
    if let Some(Deviation::GrantType(grant)) = deviation {
        return other_grant(stage, wish, grant).await;
    }
    let client = match stage.enrol(&wish).await {
        // Some servers give each client only one grant.
        Err(Halt::Step(step))
            if step.is_definite() && !wish.grants.is_empty() && given.request != Request::Exchange =>
        {
            wish.members = json!({"grant_types": wish.grants, "response_types": []});
            stage.enrol(&wish).await?
        }
        enrolled => enrolled?,
    };
    let is_noted = given.dpop != Some(Usage::Always) || client.registration["dpop_bound_access_tokens"] == true;
    require(is_noted, "the server does not register dpop_bound_access_tokens")?;
    let errand = Errand { stage, given, client, keys: given.dpop.map(|_| KeyRing::generate().into()) };

    let grant = if let Some(Deviation::Grant(grant)) = deviation { Some(grant) } else { None };
    let mut ready = errand.prepare(grant).await?;
    let with = match deviation {
        None | Some(Deviation::GrantType(_)) => "nothing wrong".to_owned(),
        Some(Deviation::Authentication(how)) => sender::misauthenticate(&errand, &wish, how, &mut ready.call).await?,
        Some(Deviation::Assertion(fault)) => sender::misassert(fault, &mut ready.call)?,
        Some(Deviation::Sender(who)) => sender::replace(&errand, &wish, who, &mut ready.call).await?,
        Some(Deviation::Grant(how)) => presented::spoil(&errand, how, &mut ready).await?,
        Some(Deviation::Verifier(how)) => misverify(stage, how, &mut ready.call).await?,
        Some(Deviation::Redirect(which)) => {
            let own = errand.client.redirects.last().filter(|_| which == Redirect::OtherRegistered);
            let uri = own.unwrap_or(&stage.manner().redirects[1]);
            ready.call.form.set("redirect_uri", Some(uri));
            format!("the redirect URI {uri}, which the code was not sent to")
        }
        Some(Deviation::Scope(which)) => widen(&errand, which, &mut ready.call)?,
        Some(Deviation::Resource(which)) => retarget(which, &mut ready.call),
        Some(Deviation::Proof(fault)) => misprove(&errand, fault, &mut ready.call).await?,
        Some(Deviation::Actor(who)) => miscast(&errand, &wish, who, &mut ready).await?,
        Some(Deviation::Hint(Hint::Wrong)) => {
            let is_access = ready.tokens.as_ref().map(Tokens::access) == ready.call.form.get("token");
            ready.call.form.add("token_type_hint", if is_access { "refresh_token" } else { "access_token" });
            "the wrong token_type_hint".to_owned()
        }
    };

    let call = Call { from: if deviation.is_some() { Party::Attacker } else { Party::User }, ..ready.call };
    stage.probe(format!("{}, with {with}", call.label));
    if grant == Some(Grant::Raced) {
        join_all((0..RACERS).map(|_| stage.make(&call))).await;
        return Ok(());
    }
    let tokens = stage.obtain(&call).await?;
    if tokens.access().is_empty() {
        return Ok(());
    }
    let claims = stage.reveal(&errand.client, &tokens).await;
    if grant == Some(Grant::Forged) {
        // The attacker's own token shows whom the other one is for. Without it, the oracle says that it cannot tell.
        let _ = stage.aside(errand.sign_in_at(&mut stage.browser(Party::Attacker))).await;
    }
    let is_bound =
        tokens.get("token_type").is_ok_and(|kind| kind.eq_ignore_ascii_case("DPoP")) || claims["cnf"].is_object();
    require(
        is_bound || given.dpop.is_none() || deviation.is_some(),
        "the server gives this client only Bearer tokens",
    )?;
    let is_timed_by_nonce = matches!(deviation, Some(Deviation::Proof(ProofFault::Old | ProofFault::Future)));
    require(!is_timed_by_nonce || stage.nonce.borrow().is_none(), "the server may go by its nonce, and not by iat")
}

async fn other_grant(stage: &Stage<'_>, wish: Wish, grant: GrantType) -> Result<(), Halt> {
    let name = if grant == GrantType::Password { "password" } else { CLIENT_CREDENTIALS };
    let client = match stage.enrol(&Wish { grants: vec![name], ..wish.clone() }).await {
        Err(Halt::Step(_)) => stage.enrol(&wish).await?,
        enrolled => enrolled?,
    };
    let mut call = stage.token_call(&client, name, &[])?;
    if grant == GrantType::Password {
        stage.make(&stage.token_call(&client, "urn:hopcheck:unknown", &[])?).await;
        let user = Person::new(stage.world().file, Party::User);
        call.form.add("username", user.username());
        call.form.add("password", user.password());
    }
    stage.probe(format!("a token request for the grant {name}"));
    stage.obtain(&call).await.map(drop)
}

async fn misverify(stage: &Stage<'_>, how: Verifier, call: &mut Call) -> Result<String, Halt> {
    let challenge = s256(call.form.get("code_verifier").ok_or_else(|| skip("this request has no verifier"))?);
    let other = unique() + &unique();
    let (verifier, description) = match how {
        Verifier::Absent => (None, "no verifier"),
        Verifier::Empty => (Some(String::new()), "an empty verifier"),
        Verifier::Wrong => (Some(other), "another verifier"),
        Verifier::Challenge => (Some(challenge), "the challenge as its verifier"),
        Verifier::ChallengeAsPlain => {
            call.form.add("code_challenge_method", "plain");
            (Some(challenge), "the challenge as its verifier, and code_challenge_method=plain")
        }
        Verifier::OwnChallenge => {
            call.form.add("code_challenge", s256(&other));
            (Some(other), "another verifier, and its code_challenge")
        }
        Verifier::AbsentOnRetry => {
            call.form.set("code_verifier", Some(other));
            require(!stage.make(call).await.is_served(), "the wrong verifier is taken")?;
            (None, "no verifier, after a try with a wrong one")
        }
    };
    call.form.set("code_verifier", verifier);
    Ok(description.to_owned())
}

fn widen(Errand { stage, given, .. }: &Errand<'_>, which: Scope, call: &mut Call) -> Result<String, Halt> {
    require(given.narrow || which == Scope::Unknown, "a withheld scope needs `given.narrow`")?;
    let further = if which == Scope::Unknown { UNKNOWN_SCOPE } else { stage.manner().spare_scope()? };
    let granted = stage.manner().scopes.iter().map(String::as_str).filter(|scope| *scope != further);
    call.form.set("scope", Some(Vec::from_iter(granted.chain([further])).join(" ")));
    Ok(format!("the further scope {further}"))
}

fn retarget(which: Resource, call: &mut Call) -> String {
    let own = call.form.get("resource").map(str::to_owned);
    match which {
        Resource::Foreign | Resource::ForeignAndOwn => call.form.set("resource", Some(FOREIGN_RESOURCE)),
        Resource::OwnAndForeign => call.form.add("resource", FOREIGN_RESOURCE),
        Resource::OnlyForeignAudience => {
            call.form.set("resource", None::<String>);
            call.form.set("audience", Some(FOREIGN_RESOURCE));
        }
        Resource::ForeignAudience => call.form.add("audience", FOREIGN_RESOURCE),
    }
    own.filter(|_| which == Resource::ForeignAndOwn).inspect(|own| call.form.add("resource", own));
    let targets = call.form.all("resource").chain(call.form.all("audience"));
    format!("{} as its target", Vec::from_iter(targets).join(" and "))
}

async fn misprove(errand: &Errand<'_>, fault: ProofFault, call: &mut Call) -> Result<String, Halt> {
    let keys = errand.keys.clone().ok_or_else(|| skip("a proof needs `given.dpop`"))?;
    call.dpop = Some(Dpop::Made(keys, Some(fault)));
    if matches!(fault, ProofFault::Replayed | ProofFault::NoNonce | ProofFault::WrongNonce) {
        let earlier = errand.sign_in().await?;
        match earlier.0.request.headers.get("dpop").filter(|_| fault == ProofFault::Replayed) {
            Some(proof) => call.dpop = Some(Dpop::Copied(proof.to_owned())),
            None => require(errand.stage.nonce.borrow().is_some(), "the server gives no nonce")?,
        }
    }
    Ok(fault.describe().to_owned())
}

async fn miscast(errand: &Errand<'_>, wish: &Wish, who: Actor, ready: &mut Ready) -> Result<String, Halt> {
    let (stage, form) = (errand.stage, &mut ready.call.form);
    let (own, subject) =
        form.get("actor_token").zip(ready.tokens.as_ref()).ok_or_else(|| skip("this needs `given.actor`"))?;
    let (token, description) = match who {
        Actor::Edited => (edited(own), "an actor token whose last characters are changed"),
        Actor::Stranger => {
            require(
                stage.reveal(&errand.client, subject).await["may_act"].is_object(),
                "the subject token has no may_act",
            )?;
            let stranger = optional(stage.enrol(&wish.twin(&errand.client)).await)?;
            (optional(errand.own_token(&stranger).await)?.access().to_owned(), "an actor whom may_act does not name")
        }
    };
    form.set("actor_token", Some(token));
    Ok(description.to_owned())
}
