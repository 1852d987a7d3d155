//! Runs one flow once, as a control or as an attack, and has the oracle rule on it.

use std::time::Duration;

use hopcheck_core::check::Scenario;
use hopcheck_core::flow::{Ask, Flow, Script};
use hopcheck_core::oracle::{self, Evidence, Setting};
use hopcheck_core::report::ScenarioResult;
use hopcheck_core::transcript::{Party, Trial};
use hopcheck_core::{Expect, Ruling};
use tokio::time::Instant;

use crate::Plan;
use crate::flow::{self, Halt, Stage};
use crate::plan::{Entry, Group};
use crate::recorder::{Recorder, Watch};
use crate::results::Scribe;
use crate::survey::{Profile, union};
use crate::world::World;

/// An effect that has not shown after this long, or after three times what the control took, did not happen.
const SHORTEST_WINDOW: Duration = Duration::from_millis(50);

/// What the trials of one group have in common.
pub(super) struct Bench<'a> {
    pub scribe: Scribe<'a>,
    profile: &'a Profile,
    setting: Setting,
}

/// A control that succeeded.
pub(super) struct Control {
    pub trial: Trial,
    pub watch: Watch,
}

impl Control {
    /// Whether the downstream API sees it when the request is carried out.
    pub fn is_witnessed(&self) -> bool {
        self.trial.witnessed(Party::Downstream).is_some()
    }
}

/// A control that did not.
pub(super) struct ControlFailure {
    pub ruling: Ruling,
    pub trial: Trial,
}

impl<'a> Bench<'a> {
    pub fn new(plan: &'a Plan<'a>, world: &'a World<'a>, profile: &'a Profile, group: &'a Group<'a>) -> Self {
        let setting = Setting {
            revision: group.variant.revision,
            resources: union(
                [world.identifier(), group.variant.endpoint.to_string()],
                plan.file.token.audience.clone(),
            ),
            issuer: world.forge().issuer.clone(),
            uses_scopes: !profile.base_scopes.is_empty(),
        };
        Self { scribe: Scribe { plan, world, group }, profile, setting }
    }

    /// Why a scenario is not even tried, if it is not.
    pub fn exemption(&self, scenario: &Scenario) -> Option<Ruling> {
        let (plan, revision) = (self.scribe.plan, self.setting.revision);
        if scenario.flow.is_slow() && !plan.slow {
            Some(Ruling::Skipped("this waits for a token to expire; run with --slow".to_owned()))
        } else if scenario.flow.is_formality() && scenario.standing(revision, &plan.file.implements).is_none() {
            Some(Ruling::Skipped(format!("{} {revision} has no such rule", revision.protocol())))
        } else {
            None
        }
    }

    fn stage<'s>(&'s self, recorder: &'s Recorder<'s>) -> Stage<'s> {
        let Group { variant, operation, .. } = self.scribe.group;
        Stage { recorder, profile: self.profile, variant, operation: operation.map(|(_, operation)| operation) }
    }

    /// Whether the target file promises that the group's request calls downstream.
    fn calls_downstream(&self) -> bool {
        let Scribe { plan, group, .. } = self.scribe;
        let first = plan.file.operations.values().next().filter(|_| group.control.request() == Some(Ask::Default));
        group.operation.map(|(_, operation)| operation).or(first).is_some_and(|operation| operation.calls_downstream)
    }

    pub async fn control(&self) -> Result<Control, ControlFailure> {
        let Scribe { world, group, .. } = self.scribe;
        let witness = &world.parties.witness;
        let mut recorder = Recorder::new(world, Watch::FIRST);
        let started = Instant::now();
        let played = flow::play(&self.stage(&recorder), &group.control).await;

        let answered = witness.mark();
        let is_served = played.is_ok() && oracle::control_failure(&recorder.trial()).is_none();
        let promise = recorder.probed_at().filter(|_| is_served && self.calls_downstream());
        let is_kept = match promise {
            Some(probed) => witness.sees_effect(probed, world.network.patience.limit).await,
            None => true,
        };
        recorder.watch.window = (3 * started.elapsed()).max(SHORTEST_WINDOW);
        if is_kept
            && let Some(probed) = recorder.probed_at()
            && witness.sees_effect(probed, Duration::ZERO).await
        {
            recorder.settle().await;
            recorder.watch.has_late_effects = witness.sees_effect(answered, Duration::ZERO).await;
        }
        let watch = recorder.watch;
        let trial = recorder.finish(true).await;

        let failed = match &played {
            Err(Halt::Step(step)) => Some(&**step),
            _ => oracle::control_failure(&trial),
        };
        let ruling = match (&played, failed) {
            (Err(Halt::Skip(reason)), _) => Ruling::Skipped(reason.clone()),
            (_, Some(step)) if group.control.is_optional() && step.status() != Some(429) => {
                Ruling::Skipped(format!("the server does not offer this: the control's {}", step.account()))
            }
            (_, Some(step)) => Ruling::Unclear(format!("the control failed: {}", step.account())),
            _ if !is_kept => Ruling::Unclear(
                "the control made no request to DOWNSTREAM_URL, although `calls-downstream` is set".to_owned(),
            ),
            _ => return Ok(Control { trial, watch }),
        };
        Err(ControlFailure { ruling, trial })
    }

    /// Plays the control again. Returns what went wrong, if the target no longer serves it.
    pub async fn repeat(&self, control: &Control) -> Option<String> {
        let recorder = Recorder::new(self.scribe.world, control.watch);
        let played = flow::play(&self.stage(&recorder), &self.scribe.group.control).await;
        if control.watch.has_late_effects {
            recorder.settle().await;
        }
        failure(played, &recorder.finish(false).await)
    }

    /// Plays a scenario with its deviation. Effects can be told from its neighbours' only if it `is_alone`.
    pub async fn attack(&self, entry: Entry<'_>, control: &Control, is_alone: bool) -> ScenarioResult {
        let recorder = Recorder::new(self.scribe.world, control.watch);
        let played = flow::play(&self.stage(&recorder), &entry.scenario.flow).await;
        if let Some(probed) = recorder.probed_at().filter(|_| is_alone && control.is_witnessed()) {
            let window = if entry.scenario.expect == Expect::Accept { Duration::ZERO } else { control.watch.window };
            self.scribe.world.parties.witness.sees_effect(probed, window).await;
            if control.watch.has_late_effects {
                recorder.settle().await;
            }
        }
        let trial = recorder.finish(is_alone).await;
        match played {
            Ok(()) => self.judge(entry, control, &trial),
            Err(Halt::Skip(reason)) => self.scribe.bare(entry, &Ruling::Skipped(reason)),
            Err(Halt::Step(step)) => self.scribe.uncontrolled(
                entry,
                &Ruling::Unclear(format!("an honest step failed: {}", step.account())),
                &trial,
            ),
        }
    }

    pub fn judge(&self, entry: Entry<'_>, control: &Control, trial: &Trial) -> ScenarioResult {
        let judgement = {
            let ledger = self.scribe.world.ledger.lock();
            let evidence = Evidence { control: &control.trial, trial, ledger: &ledger, setting: &self.setting };
            oracle::judge(&entry.scenario.flow, entry.scenario.expect, evidence)
        };
        self.scribe.judged(entry, &judgement, trial, &control.trial)
    }
}

/// Whether the target still serves what it served in the survey.
pub(super) async fn is_well(world: &World<'_>, profile: &Profile) -> bool {
    let plainest = Flow::Call(Script { given: Default::default(), deviation: None, rule: None });
    let recorder = Recorder::new(world, Watch { window: SHORTEST_WINDOW, has_late_effects: false });
    let stage = Stage { recorder: &recorder, profile, variant: &profile.variants[profile.proven], operation: None };
    let played = flow::play(&stage, &plainest).await;
    // A late effect of this request must not be laid at the door of the next attack.
    if world.file.operations.values().next().is_some_and(|first| first.calls_downstream) {
        recorder.settle().await;
    }
    failure(played, &recorder.finish(false).await).is_none()
}

/// What went wrong in an honest flow, if anything did.
fn failure(played: Result<(), Halt>, trial: &Trial) -> Option<String> {
    match played {
        Err(Halt::Skip(reason)) => Some(reason),
        Err(Halt::Step(step)) => Some(step.account()),
        Ok(()) => oracle::control_failure(trial).map(|probe| probe.account()),
    }
}
