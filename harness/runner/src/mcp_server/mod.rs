//! The `mcp-server` role: a survey of the server, and the flows that are then played against it.

mod flow;
mod profile;
mod survey;

use hopcheck_core::Revision;
use hopcheck_core::flow::{Flow, Script};
use hopcheck_core::oracle::Setting;
use hopcheck_core::report::{Problem, ScenarioResult};
use hopcheck_core::target::Operation;

use self::flow::Stage;
use self::profile::{Profile, union};
use self::survey::survey;
use crate::mcp::Variant;
use crate::player::{Halt, Player};
use crate::recorder::Recorder;
use crate::target::Target;
use crate::world::World;
use crate::{Error, Findings, Plan, Progress, engine, results};

/// Runs `plan` until it is done or `interrupt` completes.
pub(crate) async fn run(
    plan: &Plan<'_>,
    progress: &dyn Fn(Progress<'_>),
    interrupt: impl Future<Output = ()>,
) -> Result<Findings, Error> {
    let world = World::new(plan).await?;
    let mut target = Target::new(plan, &world);
    let played = tokio::select! {
        played = play(plan, &world, &mut target, progress) => Some(played),
        () = interrupt => None,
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
) -> (Vec<ScenarioResult>, Vec<Problem>) {
    let surveyed = async {
        target.start(progress).await?;
        survey(world, plan).await
    };
    match surveyed.await {
        Ok((profile, gaps)) => {
            let (results, mut problems) = engine::play(plan, world, &profile, target, progress).await;
            for gap in gaps {
                problems.push(target.problem(gap).await);
            }
            (results, problems)
        }
        Err(diagnosis) => {
            let problem = target.problem(diagnosis).await;
            (results::unplayed(plan, &problem), vec![problem])
        }
    }
}

impl Player for Profile {
    type Variant = Variant;

    fn variants(&self) -> &[Variant] {
        &self.variants
    }

    fn label(variant: &Variant) -> (String, Revision) {
        (variant.revision.to_string(), variant.revision)
    }

    fn has_room(variant: &Variant) -> bool {
        variant.has_room
    }

    fn setting(&self, world: &World<'_>, variant: &Variant) -> Setting {
        Setting {
            revision: variant.revision,
            resources: union([world.identifier(), variant.endpoint.to_string()], world.file.token.audience.clone()),
            issuer: world.forge().issuer.clone(),
            uses_scopes: !self.base_scopes.is_empty(),
            metadata: serde_json::Value::Null,
            implements: world.file.implements.clone(),
        }
    }

    async fn play(
        &self,
        recorder: &Recorder<'_>,
        variant: &Variant,
        operation: Option<&Operation>,
        flow: &Flow,
    ) -> Result<(), Halt> {
        flow::play(&Stage { recorder, profile: self, variant, operation }, flow).await
    }

    async fn take_pulse(&self, recorder: &Recorder<'_>) -> Result<(), Halt> {
        let plainest = Flow::Call(Script { given: Default::default(), deviation: None, rule: None });
        self.play(recorder, &self.proven, None, &plainest).await
    }
}
