//! A user's grant is revoked, and its tokens are tried until they stop working.

use std::time::Duration;

use hopcheck_core::facts::Window;
use hopcheck_core::flow::delegation::approval::Given;
use hopcheck_core::flow::delegation::revocation::During;
use hopcheck_core::forge::Token;
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::{Party, Purpose};
use hopcheck_core::wire::outcome::Outcome;
use serde_json::{Map, json};
use tokio::time::Instant;

use super::chain::{self, Echo};
use super::scene::{Mandate, Scene};
use super::{Action, Client, Venue, approval};
use crate::player::{Halt, require, served, skip};

/// When each place is tried, as parts of the limit. An operation is carried out no more often than this at each.
const SCHEDULE: [f64; 6] = [0.0, 0.125, 0.25, 0.5, 0.75, 1.0];

/// Somewhere that the grant's authority is checked, and a way to try it there.
enum Place<C> {
    Node(C),
    Hop(Box<Echo>, Token),
}

pub(super) async fn play<V: Venue>(scene: &Scene<'_, V>, during: During, revokes: bool) -> Result<(), Halt> {
    let limit = scene.file.revocation.as_ref().map(|settings| settings.limit);
    let stated = || limit.ok_or_else(|| skip("set `revocation.limit` in the target file"));
    match during {
        During::Calls => at_nodes(scene, stated()?, revokes).await,
        During::Hops => at_hops(scene, stated()?, revokes).await,
        During::Approval => before_answer(scene, limit.unwrap_or_default(), revokes).await,
        During::Task => before_task(scene, stated()?, revokes).await,
    }
}

/// A user whose grant is this trial's alone.
async fn grantor<V: Venue>(scene: &Scene<'_, V>) -> Result<Mandate, Halt> {
    let mut user = scene.newcomer().await?;
    user.pass.grant.identity.extend(scene.file.grant_claim.clone().map(|claim| (claim, json!(unique()))));
    let mut draft = scene.world.draft(&user.pass.grant);
    if let Some(life) = scene.file.revocation.as_ref().and_then(|settings| settings.token_lifetime) {
        draft.last(life.as_secs_f64().ceil() as i64);
    }
    user.token = scene.world.issue(draft, user.pass.format, None);
    Ok(user)
}

async fn at_nodes<V: Venue>(scene: &Scene<'_, V>, limit: Duration, revokes: bool) -> Result<(), Halt> {
    let user = grantor(scene).await?;
    let mut places = Vec::new();
    for node in 0..scene.file.nodes.count() {
        let mut client = scene.client_at(user.actor(Party::User), node);
        served(client.act(if revokes { Purpose::Setup } else { Purpose::Probe }, &user.action).await)?;
        places.push((format!("node {}", node + 1), Place::Node(client)));
    }
    if revokes {
        measure(scene, &user, places, limit).await;
    }
    Ok(())
}

async fn at_hops<V: Venue>(scene: &Scene<'_, V>, limit: Duration, revokes: bool) -> Result<(), Halt> {
    let user = grantor(scene).await?;
    if !revokes {
        return chain::knock(scene, &user, None).await;
    }
    let mut places = Vec::new();
    for echo in chain::overhear(scene, &user).await? {
        let token = echo.token(scene.world, &user.token, Map::new());
        served(echo.send(scene, Party::User, Purpose::Setup, Some(&token)).await)?;
        places.push((echo.place.clone(), Place::Hop(echo.into(), token)));
    }
    measure(scene, &user, places, limit).await;
    Ok(())
}

/// Revokes the grant, whose tokens each place has just taken, and tries each until it refuses or `limit` is past.
async fn measure<V: Venue>(
    scene: &Scene<'_, V>,
    user: &Mandate,
    places: Vec<(String, Place<V::Client>)>,
    limit: Duration,
) {
    let recorder = scene.recorder;
    scene.narrate_on(user, &format!("again and again for {limit:?}, after its grant was revoked"));
    let unknown = |(place, way)| (Window { place, last_served: None, first_refused: None }, way);
    let mut places = Vec::from_iter(places.into_iter().map(unknown));
    scene.world.parties.issuer.revoke(&user.token);
    let revoked = Instant::now();
    'polling: for part in SCHEDULE {
        if places.iter().all(|(window, _)| window.first_refused.is_some()) {
            break;
        }
        if part > 0.0 {
            recorder.pause_until(revoked + limit.mul_f64(part)).await;
        }
        for (window, way) in places.iter_mut().filter(|(window, _)| window.first_refused.is_none()) {
            recorder.watch_afresh();
            let elapsed = u64::try_from(revoked.elapsed().as_millis()).ok();
            let answer = match way {
                Place::Node(client) => client.act(Purpose::Probe, &user.action).await,
                Place::Hop(echo, token) => echo.send(scene, Party::User, Purpose::Probe, Some(token)).await,
            };
            if !answer.is_definite() {
                break 'polling;
            }
            if scene.works(&answer).await {
                window.last_served = elapsed;
            } else if answer.outcome() != Outcome::ServerError {
                window.first_refused = elapsed;
            }
        }
        // A turn that came late is the last one, since what is served after the limit settles the matter.
        let is_late =
            |(window, _): &(Window, _)| window.last_served.is_some_and(|at| u128::from(at) >= limit.as_millis());
        if places.iter().any(is_late) {
            break;
        }
    }
    recorder.watch_afresh();
    recorder.trial().facts.windows = places.into_iter().map(|(window, _)| window).collect();
}

async fn before_answer<V: Venue>(scene: &Scene<'_, V>, limit: Duration, revokes: bool) -> Result<(), Halt> {
    scene.venue.require_retries()?;
    let user = grantor(scene).await?;
    if !revokes {
        return approval::approve(scene, Given::default(), &user).await;
    }
    let outlives = scene.file.approval_lifetime.is_none_or(|lifetime| lifetime > limit);
    require(outlives, "an approval expires within `revocation.limit`")?;
    let mut client = scene.client(user.actor(Party::Attacker));
    let answer = approval::obtain(scene, &mut client, &user.action).await?;
    scene.world.parties.issuer.revoke(&user.token);
    scene.recorder.pause_until(Instant::now() + limit).await;
    scene.narrate_on(&user, &format!("with a sound approval, {} s after its grant was revoked", limit.as_secs_f64()));
    approval::present(scene, &mut client, &user.action, answer).await;
    Ok(())
}

/// A task can be caught between its acceptance and its act only if it waits longer than the limit by itself.
async fn before_task<V: Venue>(scene: &Scene<'_, V>, limit: Duration, revokes: bool) -> Result<(), Halt> {
    let user = grantor(scene).await?;
    scene.venue.require_task(user.operation()?)?;
    let mut client = scene.client(user.actor(Party::User));
    served(client.act(Purpose::Probe, &Action { as_task: true, ..user.action.clone() }).await)?;
    if !revokes {
        return Ok(());
    }
    scene.world.parties.issuer.revoke(&user.token);
    scene.narrate_on(&user, "as a task, whose grant is revoked as soon as it is accepted");
    require(!scene.recorder.await_effect(limit).await, "the task acts within `revocation.limit`")
}
