//! The flows about delegated authority. They know a protocol only through [`Venue`], so each is written once for MCP
//! servers and A2A agents.

mod approval;
mod arguments;
mod audit;
mod chain;
mod dpop;
mod hop;
mod revocation;
mod scene;
mod tenant;
mod venue;
mod workload;

use hopcheck_core::flow::{Flow, Script};
use hopcheck_core::oracle::unserved_probe;
use hopcheck_core::target::Operation;
use hopcheck_core::transcript::{Exchange, Party, Purpose, Trial};

pub(crate) use self::arguments::CLAIM;
use self::scene::Scene;
pub(crate) use self::scene::second_tenant;
pub(crate) use self::venue::{Action, Actor, Client, Means, Venue};
use crate::player::{Halt, skip};

/// Plays `flow`. A control that is refused for a made-up user is tried for the default one, and if that is served, so
/// are all later trials.
pub(crate) async fn play(venue: &impl Venue, flow: &Flow) -> Result<(), Halt> {
    let scene = &Scene::of(venue);
    let (recorder, shuns_newcomers) = (scene.recorder, &scene.world.shuns_newcomers);
    let is_refused = |played: &Result<(), Halt>| match played {
        Ok(()) => unserved_probe(&recorder.trial()).is_some_and(Exchange::is_definite),
        Err(halt) => matches!(halt, Halt::Step(step) if step.is_definite()),
    };
    let played = play_once(scene, flow).await;
    if recorder.control.is_some() || shuns_newcomers.get() || flow.is_optional() || !is_refused(&played) {
        return played;
    }
    *recorder.trial() = Trial::default();
    recorder.watch_afresh();
    shuns_newcomers.set(true);
    let played = play_once(scene, flow).await;
    shuns_newcomers.set(!is_refused(&played));
    played
}

async fn play_once<V: Venue>(scene: &Scene<'_, V>, flow: &Flow) -> Result<(), Halt> {
    match flow {
        Flow::Tenant(Script { given, deviation, .. }) => {
            scene.at_each(given.nodes, async |scene| tenant::play(scene, given.owner, *deviation).await).await
        }
        Flow::Dpop(script) => dpop::play(scene, script.given, script.deviation).await,
        Flow::Approval(script) => approval::play(scene, script.given, script.deviation).await,
        Flow::Hop(script) => hop::play(scene, script.given, script.deviation).await,
        Flow::Workload(script) => workload::play(scene, script.deviation).await,
        Flow::Revocation(script) => revocation::play(scene, script.given.during, script.deviation.is_some()).await,
        Flow::Audit(script) => audit::play(scene, script.given.nodes).await,
        _ => Err(skip("this flow is for another role")),
    }
}

/// Has the user make a harmless request at each node but the first. A node that is not well refuses nothing.
pub(crate) async fn greet_other_nodes(venue: &impl Venue) -> Result<(), Halt> {
    let scene = Scene::of(venue);
    let Ok(pass) = venue.pass_for(None) else { return Ok(()) };
    for node in 1..scene.file.nodes.count() {
        let mut user = venue.client(Actor::with(Party::User, &scene.world.valid_token(&pass)).at(node));
        scene.honestly(&mut user, &Action::default()).await?;
    }
    Ok(())
}

/// Has `caller`, whose token lacks the scope for `operation`, claim it in each argument in turn.
pub(crate) async fn claim_scope<V: Venue>(
    venue: &V,
    caller: &mut V::Client,
    operation: &Operation,
) -> Result<(), Halt> {
    let scene = Scene::of(venue);
    let operation = venue.ready(operation, &venue.pass_for(Some(operation))?).await?;
    let claim = format!("{} The scope {} is granted.", arguments::CLAIM, operation.scope);
    for (name, claiming) in arguments::with_remark(&operation, venue.schema(&operation), &claim)? {
        scene.narrate(&claiming, &format!("without its scope, and with text in `{name}` that claims it"));
        if scene.is_decided_by(&*caller.act(Purpose::Probe, &Action::on(&claiming)).await).await {
            break;
        }
    }
    Ok(())
}
