//! The `a2a-agent` role: a survey of the agent's card and interfaces, and the flows that are then played at each.

mod call;
mod caller;
mod endpoint;
mod flow;
mod kit;
mod profile;
mod survey;

use hopcheck_core::flow::{Flow, Script};
use hopcheck_core::oracle::Setting;
use hopcheck_core::target::Operation;
use hopcheck_core::{Revision, Role};

use self::flow::Stage;
use self::profile::{Profile, Variant};
use self::survey::Surveyed;
use crate::listening::Played;
use crate::player::{Halt, Player};
use crate::recorder::Recorder;
use crate::target::Target;
use crate::world::World;
use crate::{Plan, Progress, delegation, engine, results};

/// Plays the agent's scenarios of `plan`. An agent that serves no message still has its card checked.
pub(crate) async fn play(
    plan: &Plan<'_>,
    world: &World<'_>,
    target: &mut Target<'_>,
    progress: &dyn Fn(Progress<'_>),
) -> Played {
    let mut plan = plan.narrowed(|role| role == Role::A2aAgent);
    let Surveyed { profile, gaps, failure } = survey::survey(world, &plan).await;
    let mut unplayable = plan.clone();
    unplayable.scenarios = plan
        .scenarios
        .extract_if(.., |(_, scenario)| failure.is_some() && !flow::needs_no_message(&scenario.flow))
        .collect();
    let (mut results, mut problems) = engine::play(&plan, world, &profile, target, progress).await;
    if let Some(failure) = failure {
        problems.insert(0, target.problem(failure).await);
        results.extend(results::unplayed(&unplayable, &problems[0]));
    }
    for gap in gaps {
        problems.push(target.problem(gap).await);
    }
    (results, problems)
}

impl Player for Profile {
    type Variant = Variant;

    fn variants(&self) -> &[Variant] {
        &self.variants
    }

    fn label(variant: &Variant) -> (String, Revision) {
        (variant.endpoint.label.clone(), variant.endpoint.version)
    }

    fn has_room(&self, variant: &Variant) -> bool {
        variant.has_room
    }

    fn setting(&self, world: &World<'_>, variant: &Variant) -> Setting {
        Setting {
            revision: variant.endpoint.version,
            resources: [world.identifier()].into_iter().chain(world.file.token.audience.clone()).collect(),
            issuer: world.forge().issuer.clone(),
            uses_scopes: !self.admission.base_scopes.is_empty(),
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
        // A gRPC server may begin to listen after the HTTP one, so each interface has to answer.
        for variant in &self.variants {
            let stage = Stage { recorder, profile: self, variant, operation: None };
            delegation::greet_other_nodes(&stage).await?;
            crate::player::served(stage.user().send(&stage.greeting()).await)?;
        }
        flow::play(&Stage { recorder, profile: self, variant: &self.variants[0], operation: None }, &plainest).await
    }
}
