//! The `mcp-server` role: a survey of the server, and the flows that are then played against it.

mod flow;
mod profile;
mod survey;

use hopcheck_core::flow::{Flow, Script};
use hopcheck_core::oracle::Setting;
use hopcheck_core::target::Operation;
use hopcheck_core::{Revision, Role};

use self::flow::Stage;
pub(crate) use self::flow::WELL_KNOWN;
pub(crate) use self::profile::Profile;
pub(crate) use self::survey::{look_around, survey};
use crate::bearer::union;
use crate::listening::Played;
use crate::mcp::Variant;
use crate::player::{Halt, Player};
use crate::recorder::Recorder;
use crate::target::{Diagnosis, Target};
use crate::world::World;
use crate::{Plan, Progress, delegation, engine};

/// Plays the MCP-server scenarios of `plan`. `gaps` are what the survey could not get an answer to.
pub(crate) async fn play(
    plan: &Plan<'_>,
    world: &World<'_>,
    (profile, gaps): (Profile, Vec<Diagnosis>),
    target: &mut Target<'_>,
    progress: &dyn Fn(Progress<'_>),
) -> Played {
    let plan = plan.narrowed(|role| role == Role::McpServer);
    let (results, mut problems) = engine::play(&plan, world, &profile, target, progress).await;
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
        (variant.revision.to_string(), variant.revision)
    }

    fn has_room(&self, variant: &Variant) -> bool {
        variant.has_room
    }

    fn setting(&self, world: &World<'_>, variant: &Variant) -> Setting {
        Setting {
            revision: variant.revision,
            resources: union([world.identifier(), variant.endpoint.to_string()], world.file.token.audience.clone()),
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
        let stage = Stage { recorder, profile: self, variant: &self.proven, operation: None };
        delegation::greet_other_nodes(&stage).await?;
        flow::play(&stage, &plainest).await
    }
}
