//! Runs one flow once, as a control or as an attack, and has the oracle rule on it.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use hopcheck_core::check::Scenario;
use hopcheck_core::flow::{Ask, Flow};
use hopcheck_core::oracle::{self, Evidence, Setting};
use hopcheck_core::report::ScenarioResult;
use hopcheck_core::target::Operation;
use hopcheck_core::transcript::{Exchange, Trial};
use hopcheck_core::{Expect, Ruling};
use tokio::time::Instant;

use crate::Plan;
use crate::plan::{Entry, Group};
use crate::player::{Halt, Player};
use crate::recorder::{Recorder, Watch};
use crate::results::Scribe;
use crate::world::World;

/// A limit in the target file is waited for without `--slow` if it is no longer than this.
const LONGEST_BRISK_WAIT: Duration = Duration::from_secs(30);

/// What the trials of one group have in common.
pub(super) struct Bench<'a, P> {
    pub scribe: Scribe<'a>,
    pub world: &'a World<'a>,
    group: &'a Group<'a>,
    player: &'a P,
    setting: Setting,
    /// Whether its request is known to have all its effects before its answer. Groups with one request share this.
    is_prompt: Rc<Cell<bool>>,
}

/// A control that succeeded.
pub(super) struct Control {
    pub trial: Trial,
    pub watch: Watch,
}

impl Control {
    /// Whether the downstream API sees it when the request is carried out.
    pub fn is_witnessed(&self) -> bool {
        self.trial.is_witnessed()
    }
}

/// A control that did not.
pub(super) struct ControlFailure {
    pub ruling: Ruling,
    pub trial: Trial,
}

impl<'a, P: Player> Bench<'a, P> {
    pub fn new(
        plan: &'a Plan<'a>,
        world: &'a World<'a>,
        player: &'a P,
        group: &'a Group<'a>,
        is_prompt: Rc<Cell<bool>>,
    ) -> Self {
        Self {
            scribe: Scribe { plan, ledger: &world.ledger, revision: group.revision, variant: &group.label },
            world,
            group,
            player,
            is_prompt,
            setting: player.setting(world, &player.variants()[group.variant]),
        }
    }

    /// How many of the group's trials may be under way at once.
    pub fn jobs(&self) -> usize {
        if self.player.has_room(&self.player.variants()[self.group.variant]) { self.scribe.plan.jobs } else { 1 }
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'a>> {
        self.group.entries.iter().copied()
    }

    /// Why a scenario is not even tried, if it is not.
    pub fn exemption(&self, scenario: &Scenario) -> Option<Ruling> {
        let (plan, revision) = (self.scribe.plan, self.setting.revision);
        let needs_operation = scenario.flow.is_per_operation() && !scenario.flow.concerns(&Operation::default());
        let is_long = scenario.flow.wait(plan.file).is_some_and(|wait| wait > LONGEST_BRISK_WAIT);
        if needs_operation && self.group.operation.is_none() {
            Some(Ruling::Skipped(scenario.flow.lacks().to_owned()))
        } else if (scenario.flow.is_slow() || is_long) && !plan.slow {
            Some(Ruling::Skipped("this takes seconds; run with --slow".to_owned()))
        } else if scenario.flow.is_formality() && scenario.standing(revision, plan.file).is_none() {
            Some(Ruling::Skipped(format!("{} {revision} has no such rule", revision.protocol())))
        } else {
            None
        }
    }

    async fn play(&self, recorder: &Recorder<'_>, flow: &Flow) -> Result<(), Halt> {
        let group = self.group;
        // Unboxed, the futures of all flows would be part of each frame above this one.
        Box::pin(self.player.play(recorder, &self.player.variants()[group.variant], group.operation, flow)).await
    }

    pub async fn control(&self) -> Result<Control, ControlFailure> {
        let flow = &self.group.control;
        let mut recorder = Recorder::new(self.world, Watch::FIRST);
        let started = Instant::now();
        let played = self.play(&recorder, flow).await;
        let has_worked = played.is_ok() && oracle::unserved_probe(&recorder.trial()).is_none();
        let is_promised = has_worked && self.promises_effect();
        recorder.calibrate(started, is_promised, &self.is_prompt).await;

        let control = Control { watch: recorder.watch, trial: recorder.finish(true).await };
        let ruling = match (played, oracle::unserved_probe(&control.trial)) {
            (Err(Halt::Skip(reason)), _) => Ruling::Skipped(reason),
            (Err(Halt::Trouble(reason)), _) => Ruling::Unclear(reason),
            (Err(Halt::Step(step)), _) => oracle::failed_control(flow, &step),
            (Ok(()), Some(probe)) => oracle::failed_control(flow, probe),
            (Ok(()), None) if is_promised && !control.is_witnessed() => Ruling::Unclear(
                "the control made no request to DOWNSTREAM_URL, although `calls-downstream` is set".to_owned(),
            ),
            (Ok(()), None) => return Ok(control),
        };
        Err(ControlFailure { ruling, trial: control.trial })
    }

    /// Whether the target file says that the group's request calls downstream.
    fn promises_effect(&self) -> bool {
        let (plan, group) = (self.scribe.plan, self.group);
        let first = plan.file.default_operation().filter(|_| group.control.request() == Some(Ask::Default));
        group
            .operation
            .or(first)
            .is_some_and(|operation| operation.calls_downstream && !group.control.may_stop_short(operation))
    }

    /// Plays the control again. Returns what went wrong, if the target no longer serves it.
    pub async fn repeat(&self, control: &Control) -> Option<String> {
        let recorder = Recorder::new(self.world, control.watch);
        let played = self.play(&recorder, &self.group.control).await;
        if control.watch.has_late_effects {
            recorder.let_finish().await;
        }
        failure(played, &recorder.finish(false).await)
    }

    /// Plays a scenario with its deviation. Effects can be told from its neighbours' only if it `is_alone`.
    pub async fn attack(&self, entry: Entry<'_>, control: &Control, is_alone: bool) -> ScenarioResult {
        let recorder = Recorder::against(self.world, control.watch, &control.trial);
        if is_alone {
            recorder.take_floor().await;
        }
        let played = self.play(&recorder, &entry.scenario.flow).await;
        if is_alone && control.is_witnessed() {
            let is_brief = entry.scenario.expect == Expect::Accept && !control.watch.has_late_effects;
            let has_effect = recorder.await_effect(if is_brief { Duration::ZERO } else { control.watch.window }).await;
            if has_effect && control.watch.has_late_effects {
                recorder.settle().await;
            }
        }
        let trial = recorder.finish(is_alone).await;
        match played {
            Ok(()) => self.judge(entry, control, &trial),
            Err(Halt::Skip(reason)) => self.scribe.bare(entry, &Ruling::Skipped(reason)),
            Err(halt) => {
                let ruling = Ruling::Unclear(format!("an honest step failed: {}", halt.account()));
                self.scribe.uncontrolled(entry, &ruling, &trial)
            }
        }
    }

    pub fn judge(&self, entry: Entry<'_>, control: &Control, trial: &Trial) -> ScenarioResult {
        let judgement = {
            let ledger = self.world.ledger.lock();
            let (flow, setting) = (&entry.scenario.flow, &self.setting);
            let (file, operation) = (self.world.file, self.group.operation);
            oracle::judge(
                entry.scenario.expect,
                Evidence { flow, control: &control.trial, trial, ledger: &ledger, setting, file, operation },
            )
        };
        let probe = control.trial.probe().filter(|_| entry.scenario.flow.deviates());
        self.scribe.judged(entry, &judgement, trial, probe.map(Exchange::summary))
    }
}

/// What went wrong in an honest flow, if anything did.
pub(super) fn failure(played: Result<(), Halt>, trial: &Trial) -> Option<String> {
    match played {
        Err(halt) => Some(halt.account()),
        Ok(()) => oracle::unserved_probe(trial).map(|probe| probe.account()),
    }
}
