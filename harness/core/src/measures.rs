//! What a run measured, beside its verdicts.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::Verdict;
use crate::facts::Window;
use crate::flow::delegation::Reach;
use crate::flow::delegation::dpop::{Deviation, Replay};
use crate::flow::{Flow, Script};
use crate::report::ScenarioResult;
use crate::source::keywords;

keywords! {
    /// How far a used DPoP proof is known to be used.
    pub enum ReplayProtection {
        /// A node takes it again.
        None = "none",
        /// A node refuses it as a rule, but not in a race or in some other form.
        Partial = "partial",
        /// The node that saw it refuses it, and another takes it.
        PerNode = "per-node",
        /// The node that saw it refuses it, and no other was tried.
        OneNode = "one-node",
        /// Every node refuses it, in a race too.
        ClusterWide = "cluster-wide",
    }
}

/// Each is left out unless its scenarios settle it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Measures {
    /// How far protection against replay reaches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay_protection: Option<ReplayProtection>,
    /// The longest that a revoked grant kept working at each place.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub revocation: Vec<Window>,
}

impl Measures {
    /// Those that `results` show, each of which comes with its flow.
    pub fn of<'a>(results: impl Iterator<Item = (&'a Flow, &'a ScenarioResult)> + Clone) -> Self {
        let mut longest = IndexMap::<&str, &Window>::new();
        let decided = results.clone().filter(|(_, result)| matches!(result.verdict, Verdict::Pass | Verdict::Fail));
        for window in decided.flat_map(|(_, result)| &result.detail).flat_map(|detail| &detail.windows) {
            let length = |window: &Window| (window.first_refused.is_none(), window.last_served, window.first_refused);
            let known = longest.entry(&window.place).or_insert(window);
            *known = std::cmp::max_by_key(*known, window, |window| length(window));
        }
        Self { replay_protection: replay_protection(results), revocation: longest.into_values().cloned().collect() }
    }

    /// Those of `self`, and of `other` where it has none.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        if self == Self::default() { other } else { self }
    }
}

fn replay_protection<'a>(
    results: impl Iterator<Item = (&'a Flow, &'a ScenarioResult)> + Clone,
) -> Option<ReplayProtection> {
    let verdicts = |is_wanted: &dyn Fn(Reach, Replay) -> bool| {
        let is_replay = |flow: &Flow| matches!(flow, Flow::Dpop(Script { given, deviation: Some(Deviation::Replay(how)), .. }) if is_wanted(given.nodes, *how));
        let verdicts = results.clone().filter(|(flow, _)| is_replay(flow)).map(|(_, result)| result.verdict);
        BTreeSet::from_iter(verdicts.filter(|verdict| *verdict != Verdict::Skipped))
    };
    let plain = verdicts(&|reach, how| (reach, how) == (Reach::Same, Replay::SameRequest));
    let (same, others) = (verdicts(&|reach, _| reach == Reach::Same), verdicts(&|reach, _| reach == Reach::Others));
    let was_raced = !verdicts(&|reach, how| (reach, how) == (Reach::Others, Replay::Raced)).is_empty();
    let [holds, fails] = [Verdict::Pass, Verdict::Fail].map(|verdict| BTreeSet::from([verdict]));
    Some(match () {
        () if plain == fails => ReplayProtection::None,
        () if same.contains(&Verdict::Fail) => ReplayProtection::Partial,
        () if plain.is_empty() || same != holds => return None,
        () if others.contains(&Verdict::Fail) => ReplayProtection::PerNode,
        () if others.is_empty() => ReplayProtection::OneNode,
        () if others == holds && was_raced => ReplayProtection::ClusterWide,
        () => return None,
    })
}
