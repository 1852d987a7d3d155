//! What a run measured, beside its verdicts.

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
        /// The node that saw it refuses it, and another takes it.
        PerNode = "per-node",
        /// The node that saw it refuses it, and no other was tried.
        OneNode = "one-node",
        /// Every node refuses it, in a race too.
        ClusterWide = "cluster-wide",
    }
}

/// Each is left out if its scenarios did not run.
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
        for window in results.clone().flat_map(|(_, result)| &result.detail).flat_map(|detail| &detail.windows) {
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
    let verdicts = |reach: Reach, how: Replay| {
        let is_wanted = |flow: &Flow| {
            matches!(flow, Flow::Dpop(Script { given, deviation: Some(Deviation::Replay(replay)), .. })
                if (given.nodes, *replay, given.other_endpoint) == (reach, how, false))
        };
        let verdicts = results.clone().filter(|(flow, _)| is_wanted(flow)).map(|(_, result)| result.verdict);
        Vec::from_iter(verdicts.filter(|verdict| *verdict != Verdict::Skipped))
    };
    let same = verdicts(Reach::Same, Replay::SameRequest);
    let others = [Replay::SameRequest, Replay::Raced].map(|how| verdicts(Reach::Others, how));
    let holds =
        |verdicts: &Vec<Verdict>| !verdicts.is_empty() && verdicts.iter().all(|verdict| *verdict == Verdict::Pass);
    match (holds(&same), others.concat()) {
        (false, _) => same.contains(&Verdict::Fail).then_some(ReplayProtection::None),
        (true, across) if across.contains(&Verdict::Fail) => Some(ReplayProtection::PerNode),
        (true, _) if others.iter().all(holds) => Some(ReplayProtection::ClusterWide),
        (true, _) => Some(ReplayProtection::OneNode),
    }
}
