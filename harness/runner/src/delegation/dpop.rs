//! The default request, with a token that is bound to a key.

use hopcheck_core::flow::delegation::Reach;
use hopcheck_core::flow::delegation::dpop::{Binding, Deviation, Form, Given, Hash, Replay};
use hopcheck_core::forge::proof::{ProofFault, symmetric_key};
use hopcheck_core::transcript::{Party, Purpose};
use hopcheck_core::wire::jws::Jws;
use hopcheck_core::wire::oauth::s256;
use serde_json::json;
use url::Position;

use super::scene::{Mandate, Scene};
use super::{Action, Actor, Client, Means, Venue};
use crate::credentials::{Credentials, Prover};
use crate::player::{Halt, require, skip};

/// A gap between looking a proof up and storing it does not show in every race.
const HEATS: usize = 3;

pub(super) async fn play<V: Venue>(
    scene: &Scene<'_, V>,
    given: Given,
    deviation: Option<Deviation>,
) -> Result<(), Halt> {
    require(scene.file.dpop, "set `dpop = true` in the target file")?;
    let operation = if given.each_operation { scene.venue.turn() } else { scene.file.default_operation() };
    let mut user = scene.mandate(scene.venue.pass_for(operation)?, operation).await?;
    if given.each_operation {
        user.operation()?;
    }
    if matches!(deviation, Some(Deviation::Form(Form::Query) | Deviation::Replay(Replay::OtherQuery))) {
        scene.venue.require(Means::Urls)?;
    }
    // A question shows that the proof was taken, and answering it would need another.
    user.action = user.action.unanswered();
    let how = match deviation {
        Some(Deviation::Replay(Replay::Raced)) => return race(scene, &user, given.nodes).await,
        Some(Deviation::Replay(how)) => return replay(scene, &user, given, how).await,
        Some(Deviation::Proof(ProofFault::Replayed)) => return replay(scene, &user, given, Replay::SameRequest).await,
        how => how,
    };
    for node in scene.nodes(given.nodes)? {
        let mut actor = user.actor(if how.is_some() { Party::Attacker } else { Party::User });
        let with = how.map_or(Ok("a sound proof"), |how| deviate(scene, &user, how, &mut actor.credentials))?;
        scene.narrate_on(&user, &format!("with {with}"));
        let mut caller = client(scene, actor, given, node)?;
        let is_decided =
            if matches!(how, None | Some(Deviation::Form(_) | Deviation::Proof(ProofFault::UpperCaseScheme))) {
                !caller.act(Purpose::Probe, &user.action).await.is_served()
            } else {
                scene.impersonate(&user, caller, client(scene, user.actor(Party::User), given, node)?).await?
            };
        if is_decided {
            break;
        }
    }
    Ok(())
}

fn client<V: Venue>(scene: &Scene<'_, V>, actor: Actor, given: Given, node: usize) -> Result<V::Client, Halt> {
    if given.other_endpoint {
        return scene.venue.client_elsewhere(actor).ok_or_else(|| skip("the target has one endpoint"));
    }
    Ok(scene.client_at(actor, node))
}

/// Changes `credentials` as `deviation` says, and describes them.
fn deviate<V>(
    scene: &Scene<'_, V>,
    user: &Mandate,
    deviation: Deviation,
    credentials: &mut Credentials,
) -> Result<&'static str, Halt> {
    let (world, sound) = (scene.world, Prover::of(&user.token));
    let with_confirmation = |is_left_out: bool| {
        let mut pass = user.pass.clone();
        pass.unbind("jkt");
        if !is_left_out {
            pass.grant.identity.entry("cnf").or_insert(json!({}));
        }
        world.fresh_token(&pass)
    };
    let (prover, with) = match deviation {
        // A token for the usual key would be refused for that, whatever the server thinks of the algorithm.
        Deviation::Proof(fault @ ProofFault::Symmetric) => {
            let mut pass = user.pass.clone();
            pass.grant.identity["cnf"]["jkt"] = s256(&symmetric_key().to_string()).into();
            *credentials = Credentials::of(&world.fresh_token(&pass));
            (credentials.prover.take().map(|prover| Prover { fault: Some(fault), ..prover }), fault.describe())
        }
        Deviation::Proof(fault) => {
            let needs_nonce = matches!(fault, ProofFault::NoNonce | ProofFault::WrongNonce);
            require(!needs_nonce || world.holder.has_nonce(), "the server gives no nonce")?;
            (Some(Prover { fault: Some(fault), ..sound }), fault.describe())
        }
        Deviation::Hash(Hash::Absent) => (Some(Prover::default()), "a proof with no ath"),
        Deviation::Hash(Hash::OtherToken) => {
            (Some(Prover::of(&world.fresh_token(&user.pass))), "a proof for another token")
        }
        Deviation::Token(Binding::AsBearer) => {
            *credentials = Credentials::under("Bearer", &user.token);
            (None, "the bound token as Bearer, and no proof")
        }
        Deviation::Token(Binding::AsBearerWithProof) => {
            *credentials = Credentials::under("Bearer", &user.token);
            (
                Some(Prover { fault: Some(ProofFault::OtherKey), ..sound }),
                "the bound token as Bearer, and another key's proof",
            )
        }
        Deviation::Token(Binding::AsBearerWithOwnProof) => {
            *credentials = Credentials::under("Bearer", &user.token);
            (Some(sound), "the bound token as Bearer, and a sound proof")
        }
        Deviation::Token(Binding::Unbound) => {
            *credentials = Credentials::under("Bearer", &with_confirmation(true));
            (None, "a token that is bound to no key, as Bearer")
        }
        Deviation::Token(binding @ (Binding::UnboundWithProof | Binding::EmptyConfirmation)) => {
            *credentials = Credentials::under("DPoP", &with_confirmation(binding == Binding::UnboundWithProof));
            return Ok("a token that is bound to no key, and a sound proof");
        }
        Deviation::Form(Form::LowerCaseScheme) => {
            *credentials = Credentials::under("dpop", &user.token);
            return Ok("the scheme `dpop`");
        }
        Deviation::Form(Form::Query) => {
            credentials.query = other_query();
            return Ok("a query, which the proof's htu leaves out");
        }
        Deviation::Replay(_) => return Err(skip("a replay is a sequence of its own")),
    };
    credentials.prover = prover;
    Ok(with)
}

fn other_query() -> Vec<(String, String)> {
    vec![("hopcheck".to_owned(), "1".to_owned())]
}

/// The user makes the request, and whoever saw it sends its proof again.
async fn replay<V: Venue>(scene: &Scene<'_, V>, user: &Mandate, given: Given, how: Replay) -> Result<(), Halt> {
    let first = if how == Replay::OtherRequest { &Action::default() } else { &user.action };
    require(how != Replay::OtherRequest || user.action.operation.is_some(), "name an operation in the target file")?;
    for node in scene.nodes(given.nodes)? {
        scene.recorder.watch_afresh();
        // The thief's session is opened first and honestly, so that nothing but the proof stands in the way.
        let mut thief = client(scene, user.actor(Party::Attacker), given, node)?;
        scene.honestly(&mut thief, &Action::default()).await?;
        let mut holder = scene.client_at(user.actor(Party::User), 0);
        let seen = scene.honestly(&mut holder, first).await?;
        if how == Replay::OtherRequest {
            scene.honestly(&mut holder, first).await?;
        }
        let proof = seen.request.headers.get("dpop").unwrap_or_default();

        let credentials = thief.credentials();
        let id = Jws::parse(proof).and_then(|proof| Some(proof.claims["jti"].as_str()?.to_owned()));
        let ready_made = Some(proof.to_owned()).filter(|_| how != Replay::Resigned);
        credentials.prover = Some(Prover { id, ready_made, ..Prover::of(&user.token) });
        credentials.query.extend(other_query().into_iter().filter(|_| how == Replay::OtherQuery));
        let place = match how {
            _ if given.other_endpoint => " at another endpoint".to_owned(),
            _ if node > 0 => format!(" at node {}", node + 1),
            Replay::OtherRequest => " with another request".to_owned(),
            Replay::OtherQuery => " with a query added".to_owned(),
            Replay::Resigned => " under another signature".to_owned(),
            Replay::SameRequest | Replay::Raced => String::new(),
        };
        scene.narrate_on(user, &format!("with a used proof{place}"));
        let answer = thief.act(Purpose::Probe, &user.action).await;
        if answer.is_served() || !answer.is_definite() {
            break;
        }
    }
    Ok(())
}

async fn race<V: Venue>(scene: &Scene<'_, V>, user: &Mandate, reach: Reach) -> Result<(), Halt> {
    let mut racers = scene.racers(&user.actor(Party::Attacker), reach).await?;
    let place = if reach == Reach::Same { "one node" } else { "all nodes" };
    scene.narrate_on(user, &format!("with one proof, {} times at once on {place}", racers.len()));
    for _ in 0..HEATS {
        scene.discard_probes();
        let url = racers[0].url()[..Position::AfterPath].to_owned();
        let ready_made = scene.world.holder.prove(&Prover::of(&user.token), 0, "POST", &url).pop();
        for racer in &mut racers {
            racer.credentials().prover = Some(Prover { ready_made: ready_made.clone(), ..Prover::default() });
        }
        let answers = scene.race(&mut racers, &user.action).await;
        // Where each use changes the nonce, another heat might begin with a stale one.
        let is_settled =
            answers.iter().filter(|answer| answer.is_served()).count() != 1 || scene.world.holder.nonce_rotates();
        if is_settled || answers.iter().any(|answer| !answer.is_definite()) {
            break;
        }
    }
    Ok(())
}
