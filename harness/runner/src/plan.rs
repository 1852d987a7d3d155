//! What to run, and how scenarios are grouped around the controls that they share.

use std::path::Path;
use std::time::Duration;

use hopcheck_core::check::{Check, Scenario};
use hopcheck_core::flow::Flow;
use hopcheck_core::target::{Operation, TargetFile};
use hopcheck_core::{Revision, Role};
use indexmap::IndexMap;

use crate::{Isolation, Sealed};

/// One run.
#[derive(Debug, Clone)]
pub struct Plan<'a> {
    /// The target.
    pub file: &'a TargetFile,
    /// The folder that the target runs in, and that its file's paths are relative to.
    pub folder: &'a Path,
    /// The scenarios to play, of which the target gets those for the parts that it turns out to play.
    pub scenarios: Vec<(&'a Check, &'a Scenario)>,
    /// The one revision to speak. Without it, the newest of each lifecycle that the target serves.
    pub revision: Option<Revision>,
    /// How many trials may be under way at once.
    pub jobs: usize,
    /// Whether to play the scenarios that wait for time to pass.
    pub slow: bool,
    /// Whether to keep the transcripts of passes too.
    pub verbose: bool,
    /// How long to wait for a target that the user starts.
    pub wait: Option<Duration>,
    /// Hosts that may be contacted when the target names them, each with or without a port.
    pub allowed_hosts: &'a [String],
    /// Whether the run is in the sealed network.
    pub isolation: Isolation,
}

/// A scenario, and the place of its result in the report.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub place: usize,
    pub scenario: &'a Scenario,
}

/// Scenarios that share one control.
#[derive(Debug)]
pub(crate) struct Group<'a> {
    /// The index of its variant.
    pub variant: usize,
    /// What its results have as their `variant`.
    pub label: String,
    pub revision: Revision,
    pub operation: Option<&'a Operation>,
    pub control: Flow,
    pub entries: Vec<Entry<'a>>,
}

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

impl<'a> Plan<'a> {
    /// How many trials to run at once, unless the user says. Each of a client's keeps a process busy, and a server's
    /// mostly wait.
    pub fn default_jobs(role: Role) -> usize {
        const MOST: usize = 8;
        if role.is_client() { cores().min(MOST) } else { MOST }
    }

    /// Proof that the run is in the sealed network, or the reason to skip a scenario that needs it.
    pub fn sealed(&self) -> Result<Sealed, String> {
        self.isolation.sealed()
    }

    /// The same run, with only the checks for the roles that `wanted` picks.
    pub(crate) fn narrowed(&self, wanted: impl Fn(Role) -> bool) -> Self {
        let mut plan = self.clone();
        plan.scenarios.retain(|(_, scenario)| scenario.roles.iter().any(|role| wanted(*role)));
        plan
    }

    /// Every scenario on every variant, and on every operation where it asks for that.
    pub(crate) fn groups(&self, variants: Vec<(String, Revision)>) -> Vec<Group<'a>> {
        let mut groups = IndexMap::new();
        let mut place = 0;
        for &(_, scenario) in &self.scenarios {
            let flow = &scenario.flow;
            let named =
                self.file.operations.iter().filter(|(_, named)| flow.is_per_operation() && flow.concerns(named));
            let named = Vec::from_iter(named.map(Some));
            let operations = if named.is_empty() { &[None] } else { &named[..] };
            for (variant, (name, revision)) in variants.iter().enumerate() {
                let name = match (flow.is_played_once(), variant) {
                    (false, _) => name,
                    (true, 0) => &revision.to_string(),
                    (true, _) => break,
                };
                for operation in operations {
                    let label = operation.map_or_else(|| name.clone(), |(operation, _)| format!("{name} {operation}"));
                    let (operation, control) = (operation.map(|(_, operation)| operation), scenario.flow.control());
                    let group = groups.entry((label.clone(), control.clone()));
                    let group = group.or_insert(Group {
                        variant,
                        label,
                        revision: *revision,
                        operation,
                        control,
                        entries: Vec::new(),
                    });
                    group.entries.push(Entry { place, scenario });
                    place += 1;
                }
            }
        }
        groups.into_values().collect()
    }
}
