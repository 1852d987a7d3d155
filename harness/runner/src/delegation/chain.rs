//! The hops behind the target. We cannot know what each expects, so we send it the request that it got before.

use std::sync::Arc;

use hopcheck_core::facts::Leg;
use hopcheck_core::flow::delegation::hop::Inner;
use hopcheck_core::forge::{Grant, Token, svid};
use hopcheck_core::transcript::{Exchange, Goal, Party, Purpose, Request};
use hopcheck_core::wire::jws::Jws;
use serde_json::{Map, Value, json};

use super::Venue;
use super::scene::{Mandate, Scene, second_tenant};
use crate::credentials::Credentials;
use crate::player::{Halt, require, served, skip};
use crate::recorder::exchange;
use crate::world::World;

/// The handoffs after the target, in order.
pub(super) fn legs(world: &World<'_>) -> Vec<Leg> {
    let (forge, stations) = (world.forge(), &world.parties.stations);
    let target = vec![forge.client_id.clone(), svid::TARGET.to_owned()];
    let senders = [target].into_iter().chain(stations.iter().map(|station| vec![station.client_id.clone()]));
    let hops = stations.iter().map(|station| (format!("hop {}", station.name), station.resource.clone()));
    let receivers = hops.chain([("the downstream API".to_owned(), forge.downstream.clone())]);
    receivers.zip(senders).map(|((name, audience), sender)| Leg { name, audience, sender }).collect()
}

/// The request with which a hop was asked to act, and what its token said.
pub(super) struct Echo {
    pub place: String,
    request: Request,
    claims: Map<String, Value>,
}

/// Has the user make the call, and returns what each hop got.
pub(super) async fn overhear<V: Venue>(scene: &Scene<'_, V>, user: &Mandate) -> Result<Vec<Echo>, Halt> {
    require(!scene.file.hops.is_empty(), "list `[hops]` in the target file")?;
    let (witness, patience) = (&scene.world.parties.witness, &scene.world.network.patience);
    let before = witness.mark();
    scene.honestly(&mut scene.venue.client(user.actor(Party::User)), &user.action).await?;
    witness.sees_effect(before, patience.limit).await;
    let seen = witness.since(before);
    let echo = |leg: Leg| {
        let mut requests = seen.iter().map(|seen| &seen.request).filter(|request| leg.receives(&request.url));
        let request = requests.find(|request| !request.is_preamble() && request.access_token().is_some());
        let token = request.and_then(|request| Some((request, Jws::parse(request.access_token()?)?.claims)));
        let Some((request, Value::Object(claims))) = token else {
            return Err(skip(format!("{} got no JWT", leg.name)));
        };
        Ok(Echo { place: leg.name, request: request.clone(), claims })
    };
    legs(scene.world).into_iter().take(scene.file.hops.len()).map(echo).collect()
}

impl Echo {
    /// A new token like the one that the hop got, from the grant behind `origin`, with `changes` to its claims.
    pub fn token(&self, world: &World<'_>, origin: &Token, changes: Map<String, Value>) -> Token {
        let mut identity = self.claims.clone();
        identity.retain(|name, _| !["jti", "iat", "exp"].contains(&name.as_str()));
        identity.get_mut("cnf").into_iter().for_each(|cnf| *cnf = json!({"jkt": world.holder.thumbprint()}));
        identity.extend(changes);
        let mut draft = world.draft(&Grant { identity, ..Grant::bare(world.parties.issuer.algorithms()[0]) });
        draft.claim("exp", self.claims.get("exp").cloned());
        let token = draft.seal();
        world.conceal(&token);
        world.parties.issuer.register_in(origin.id(), &token, None);
        token
    }

    /// Sends the request again, with `token` in place of its own.
    pub async fn send<V>(
        &self,
        scene: &Scene<'_, V>,
        party: Party,
        purpose: Purpose,
        token: Option<&Token>,
    ) -> Arc<Exchange> {
        let credentials =
            Credentials { passport: Some(Default::default()), ..token.map(Credentials::of).unwrap_or_default() };
        let mut request = self.request.clone();
        ["authorization", "dpop", "host", "content-length", "accept-encoding"]
            .iter()
            .for_each(|name| request.headers.remove(name));
        request.headers.0.extend(credentials.headers.0.clone());
        let goal = if request.message().is_null() { Goal::Acknowledgement } else { Goal::Result(0) };
        let mut again = Exchange {
            to: Party::Hop,
            ..exchange(party, purpose, &format!("the request to {}", self.place), request, goal)
        };
        credentials.perform(scene.recorder, &scene.world.network.connection(), &mut again).await;
        scene.recorder.record(again)
    }
}

/// Sends each hop its request with a token that has the fault `inner`, or with a sound one.
pub(super) async fn knock<V: Venue>(scene: &Scene<'_, V>, user: &Mandate, inner: Option<Inner>) -> Result<(), Halt> {
    let (world, file) = (scene.world, scene.file);
    let mut earlier_audience = json!(user.pass.grant.audience);
    for echo in overhear(scene, user).await? {
        let sound = |changes| Some(echo.token(world, &user.token, changes));
        let Some(inner) = inner else {
            scene.recorder.watch_afresh();
            served(echo.send(scene, Party::User, Purpose::Probe, sound(Map::new()).as_ref()).await)?;
            let has_effect = scene.recorder.await_effect(world.network.patience.limit).await;
            require(has_effect, &format!("{} does not carry out a request twice", echo.place))?;
            continue;
        };
        let (token, with) = match inner {
            Inner::Absent => (None, "no token"),
            Inner::EarlierAudience => {
                let audience = std::mem::replace(&mut earlier_audience, json!(echo.claims.get("aud")));
                (sound(Map::from_iter([("aud".to_owned(), audience)])), "a token for the hop before it")
            }
            Inner::OtherTenant => {
                let (name, _) = second_tenant(file)?;
                require(file.tenants[0].has_object_in(user.operation()?), "the operation names nothing of a tenant's")?;
                (
                    sound(file.tenant_claim.iter().map(|claim| (claim.clone(), json!(name))).collect()),
                    "another tenant's token",
                )
            }
        };
        scene.narrate_on(user, &format!("as {} gets it, with {with}", echo.place));
        if scene.is_decided_by(&*echo.send(scene, Party::Attacker, Purpose::Probe, token.as_ref()).await).await {
            break;
        }
    }
    Ok(())
}
