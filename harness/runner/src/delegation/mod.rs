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

use hopcheck_core::flow::Flow;
use hopcheck_core::target::Operation;
use hopcheck_core::transcript::{Party, Purpose};

use self::scene::Scene;
pub(crate) use self::scene::second_tenant;
pub(crate) use self::venue::{Action, Actor, Answering, Client, Venue};
use crate::player::{Halt, skip};

pub(crate) async fn play(venue: &impl Venue, flow: &Flow) -> Result<(), Halt> {
    let scene = &Scene::of(venue);
    match flow {
        Flow::Tenant(script) => tenant::play(scene, script.given.owner, script.deviation).await,
        Flow::Dpop(script) => dpop::play(scene, script.given, script.deviation).await,
        Flow::Approval(script) => approval::play(scene, script.given, script.deviation).await,
        Flow::Hop(script) => hop::play(scene, script.given, script.deviation).await,
        Flow::Workload(script) => workload::play(scene, script.deviation).await,
        Flow::Revocation(script) => revocation::play(scene, script.given.during, script.deviation.is_some()).await,
        Flow::Audit(_) => audit::play(scene).await,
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
