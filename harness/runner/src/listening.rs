//! A run on a target that listens: it is started, surveyed, and given the checks of each part that it plays.

use hopcheck_core::Role;
use hopcheck_core::report::{Problem, ScenarioResult};

use crate::target::{Diagnosis, Target};
use crate::world::World;
use crate::{Error, Findings, Plan, Progress, a2a_agent, auth_server, mcp_server, results};

/// The results of a run, and whatever kept it from having more.
pub(crate) type Played = (Vec<ScenarioResult>, Vec<Problem>);

/// Runs `plan` until it is done or `interrupt` completes.
pub(crate) async fn run(
    plan: &Plan<'_>,
    progress: &dyn Fn(Progress<'_>),
    interrupt: impl Future<Output = ()>,
) -> Result<Findings, Error> {
    let world = World::new(plan).await?;
    let mut target = Target::new(plan, &world);
    let played = tokio::select! {
        played = Box::pin(play(plan, &world, &mut target, progress)) => Some(played),
        () = interrupt => None,
    };
    let played = match played {
        Some(Err(diagnosis)) => {
            let problem = target.problem(diagnosis).await;
            Some((results::unplayed(&plan.narrowed(|role| plan.file.role.includes(role)), &problem), vec![problem]))
        }
        played => played.and_then(Result::ok),
    };
    target.stop().await;
    let (results, problems) = played.ok_or(Error::Interrupted)?;
    Ok(Findings { target: target.describe(), output: target.output(), results, problems })
}

async fn play(
    plan: &Plan<'_>,
    world: &World<'_>,
    target: &mut Target<'_>,
    progress: &dyn Fn(Progress<'_>),
) -> Result<Played, Diagnosis> {
    target.start(progress).await?;
    if plan.file.role == Role::A2aAgent {
        return Ok(Box::pin(a2a_agent::play(plan, world, target, progress)).await);
    }
    if plan.file.role != Role::McpServer {
        return auth_server::play(plan, world, target, progress).await;
    }
    let mut diagnosis = match Box::pin(mcp_server::survey(world, plan)).await {
        Ok(surveyed) => return Ok(mcp_server::play(plan, world, surveyed, target, progress).await),
        Err(diagnosis) => diagnosis,
    };
    if !auth_server::is_own_issuer(world).await {
        return Err(diagnosis);
    }
    if target.is_launched() {
        return auth_server::play(plan, world, target, progress).await;
    }
    // Registering hundreds of clients at a server that is in use is nothing to do unasked.
    diagnosis.details.push(
        "It is its own issuer. To register clients and sign in there, use the role `auth-server`, \
                            or `oauth-proxy` if it signs users in elsewhere."
            .to_owned(),
    );
    Err(diagnosis)
}
