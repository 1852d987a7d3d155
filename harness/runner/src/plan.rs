//! What to run, and how scenarios are grouped around the controls that they share.

use std::path::Path;
use std::time::Duration;

use hopcheck_core::Revision;
use hopcheck_core::check::{Check, Scenario};
use hopcheck_core::flow::Flow;
use hopcheck_core::target::{Operation, TargetFile};
use indexmap::IndexMap;

use crate::mcp::Variant;

/// One run.
#[derive(Debug, Clone)]
pub struct Plan<'a> {
    /// The target.
    pub file: &'a TargetFile,
    /// The folder that the target runs in, and that its file's paths are relative to.
    pub folder: &'a Path,
    /// The scenarios to play.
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
}

/// A scenario, and the place of its result in the report.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub place: usize,
    pub check: &'a Check,
    pub scenario: &'a Scenario,
}

/// Scenarios that share one control.
#[derive(Debug)]
pub(crate) struct Group<'a> {
    pub variant: &'a Variant,
    pub operation: Option<(&'a str, &'a Operation)>,
    pub control: Flow,
    pub entries: Vec<Entry<'a>>,
}

impl<'a> Plan<'a> {
    /// Every scenario on every variant, and on every operation where it asks for that.
    pub(crate) fn groups(&self, variants: &'a [Variant]) -> Vec<Group<'a>> {
        let named: Vec<_> =
            self.file.operations.iter().map(|(name, operation)| Some((name.as_str(), operation))).collect();
        let mut groups = IndexMap::new();
        let mut places = 0..;
        for &(check, scenario) in &self.scenarios {
            let operations = if scenario.flow.is_per_operation() && !named.is_empty() { &named[..] } else { &[None] };
            let pairs =
                variants.iter().flat_map(|variant| operations.iter().map(move |operation| (variant, *operation)));
            for ((variant, operation), place) in pairs.zip(&mut places) {
                let control = scenario.flow.control();
                let key = (variant.revision, operation.map(|(name, _)| name), control.clone());
                let group = groups.entry(key).or_insert(Group { variant, operation, control, entries: Vec::new() });
                group.entries.push(Entry { place, check, scenario });
            }
        }
        groups.into_values().collect()
    }
}
