//! The result model. Every reporter reads this and nothing else.

use serde::{Deserialize, Serialize};

use crate::facts::Window;
use crate::measures::Measures;
use crate::transcript::Exchange;
use crate::{Expect, Level, Role, Verdict};

/// The version of the JSON report.
pub const FORMAT: u32 = 1;

/// All that one run found.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    /// Always [`FORMAT`].
    pub format: u32,
    /// The version of hopcheck that wrote it.
    pub hopcheck: String,
    /// What the target is. Only a report on several targets has several.
    pub roles: Vec<Role>,
    /// The target's command or URL, or one on each line for several.
    pub target: String,
    /// How long the run took.
    pub milliseconds: u64,
    /// What stopped the run, or went wrong outside any one scenario.
    pub problems: Vec<Problem>,
    /// The end of what a launched target printed.
    pub output: String,
    /// What it measured.
    #[serde(default)]
    pub measures: Measures,
    /// One result for each scenario and variant.
    pub results: Vec<ScenarioResult>,
}

/// Something that kept scenarios from being judged.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// What happened, in one line.
    pub summary: String,
    /// What was seen, and what to try.
    pub details: Vec<String>,
    /// The end of what the target printed.
    pub output: String,
}

/// The verdict on one scenario in one variant.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ScenarioResult {
    /// The scenario's id.
    pub scenario: String,
    /// What a sound target does.
    pub title: String,
    /// The catalog rows that it tests.
    pub requirements: Vec<String>,
    /// The revision, and after a space the operation if the scenario runs on each.
    pub variant: String,
    /// How firmly the rule binds in that revision.
    pub level: Level,
    /// What sets the level, such as `MCP 2025-06-18 and later`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub basis: String,
    /// What the scenario asks of the target.
    pub expect: Expect,
    /// What came of it.
    pub verdict: Verdict,
    /// What was seen.
    pub reason: String,
    /// The story of the trial, if there was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Detail>,
    /// What the baseline says about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baselined>,
}

/// What a reader needs to understand a verdict and act on it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Detail {
    /// What was tried.
    pub sent: String,
    /// What a sound target would have done.
    pub expected: String,
    /// What the control got.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub control: Option<String>,
    /// What to change, after a miss.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub fix: String,
    /// The end of what the target printed, if it crashed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
    /// How long a revoked grant kept working at each place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub windows: Vec<Window>,
    /// The wire exchange, without secrets. A pass has one only in a verbose run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub transcript: Vec<Exchange>,
}

/// A result's standing in the baseline.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", tag = "state")]
pub enum Baselined {
    /// The miss is known.
    Accepted {
        /// Why it is accepted.
        reason: String,
    },
    /// The baseline lists a miss, but the scenario passed.
    Stale,
}

/// How a run ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Conclusion {
    /// Nothing failed.
    Clean,
    /// Something failed, or a baselined scenario passed.
    Failed,
    /// Nothing failed, but something was inconclusive or nothing ran.
    Incomplete,
}

impl ScenarioResult {
    /// The id of its scenario's check.
    pub fn check(&self) -> &str {
        self.scenario.rsplit_once('/').map_or("", |(check, _)| check)
    }

    /// Whether the target missed the rule.
    pub fn is_miss(&self) -> bool {
        matches!(self.verdict, Verdict::Fail | Verdict::Warn)
    }

    /// Whether it fails the run. Warnings do only when `strict`.
    pub fn fails_run(&self, strict: bool) -> bool {
        match self.baseline {
            Some(Baselined::Stale) => true,
            Some(Baselined::Accepted { .. }) => false,
            None => self.verdict == Verdict::Fail || strict && self.verdict == Verdict::Warn,
        }
    }
}

impl Report {
    /// One report on this target and then on `other`.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        self.roles.extend(other.roles);
        self.target = format!("{}\n{}", self.target, other.target);
        self.milliseconds += other.milliseconds;
        self.problems.extend(other.problems);
        self.output += &other.output;
        self.measures = self.measures.or(other.measures);
        self.results.extend(other.results);
        self
    }

    /// Its roles in words.
    pub fn subject(&self) -> String {
        Vec::from_iter(self.roles.iter().map(|role| role.as_str())).join(" and ")
    }

    /// How the run ends.
    pub fn conclusion(&self, strict: bool) -> Conclusion {
        let any = |verdict| self.results.iter().any(|result| result.verdict == verdict);
        let nothing_ran = self.results.iter().all(|result| result.verdict == Verdict::Skipped);
        if self.results.iter().any(|result| result.fails_run(strict)) {
            Conclusion::Failed
        } else if any(Verdict::Inconclusive) || nothing_ran || !self.problems.is_empty() {
            Conclusion::Incomplete
        } else {
            Conclusion::Clean
        }
    }
}
