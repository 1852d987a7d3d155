//! The roles `auth-server` and `oauth-proxy`: a first sign-in shows what the target is, and then each flow is played.
//! If it guards an MCP endpoint too, that is tested with tokens of its own.

mod back_channel;
mod client;
mod flow;
mod profile;
mod resource;
mod sign_in;
mod stage;
mod survey;

use hopcheck_core::flow::{Flow, Script};
use hopcheck_core::oracle::Setting;
use hopcheck_core::target::{Operation, TargetFile};
use hopcheck_core::{Revision, Role};

use self::profile::Profile;
use self::resource::Resource;
use self::stage::Stage;
pub(crate) use self::survey::is_own_issuer;
use crate::browser::LoginCommand;
use crate::listening::Played;
use crate::player::{Halt, Player};
use crate::recorder::Recorder;
use crate::target::{Diagnosis, Target, login_environment};
use crate::world::World;
use crate::{Plan, Progress, engine};

pub(crate) async fn play(
    plan: &Plan<'_>,
    world: &World<'_>,
    target: &mut Target<'_>,
    progress: &dyn Fn(Progress<'_>),
) -> Result<Played, Diagnosis> {
    let command = &plan.file.login.command;
    let login = (!command.is_empty())
        .then(|| LoginCommand::new(command.clone(), plan.folder.to_owned(), login_environment(world)));
    let played = match survey::survey(world, plan, login.as_ref()).await {
        Ok(profile) => Ok(play_surveyed(plan, world, &profile, target, progress).await),
        Err(diagnosis) => Err(diagnosis),
    };
    if let Some(login) = login {
        login.stop().await;
    }
    played
}

async fn play_surveyed(
    plan: &Plan<'_>,
    world: &World<'_>,
    profile: &Profile<'_>,
    target: &mut Target<'_>,
    progress: &dyn Fn(Progress<'_>),
) -> Played {
    // The levels follow from what the target turned out to be, and from the RFCs that it advertises.
    let role = if profile.is_proxy { Role::OauthProxy } else { Role::AuthServer };
    let file = TargetFile { role, implements: profile.implements.clone(), ..plan.file.clone() };
    let issuing = Plan { file: &file, ..plan.narrowed(|other| other.issues_tokens() && role.includes(other)) };
    let (mut results, mut problems) = engine::play(&issuing, world, profile, target, progress).await;
    if problems.is_empty() {
        let (more, further) = resource::play(plan, world, profile, target, progress).await;
        results.extend(more);
        problems = further;
    }
    (results, problems)
}

impl Player for Profile<'_> {
    type Variant = Revision;

    fn variants(&self) -> &[Revision] {
        std::slice::from_ref(&self.revision)
    }

    fn label(revision: &Revision) -> (String, Revision) {
        (revision.to_string(), *revision)
    }

    /// Many servers end a user's earlier grant to a client when they approve it again.
    fn has_room(&self, _: &Revision) -> bool {
        let is_cramped = matches!(&self.resource, Resource::Mcp(server) if !server.proven().has_room);
        self.listed.is_empty() && !is_cramped
    }

    fn setting(&self, _: &World<'_>, revision: &Revision) -> Setting {
        Setting {
            revision: *revision,
            resources: Vec::from_iter(self.manner.resource.clone()),
            issuer: self.server.issuer.clone(),
            uses_scopes: !self.manner.scopes.is_empty(),
            metadata: self.server.metadata.clone(),
            implements: self.implements.clone(),
        }
    }

    async fn play(
        &self,
        recorder: &Recorder<'_>,
        _: &Revision,
        _: Option<&Operation>,
        flow: &Flow,
    ) -> Result<(), Halt> {
        flow::play(&Stage::new(recorder, self), flow).await
    }

    async fn take_pulse(&self, recorder: &Recorder<'_>) -> Result<(), Halt> {
        let plainest = Flow::Authorize(Script { given: Default::default(), deviation: None, rule: None });
        self.play(recorder, &self.revision, None, &plainest).await
    }
}
