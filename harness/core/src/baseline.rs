//! The baseline: misses that a project has accepted, each with its reason.

use std::collections::{BTreeSet, HashSet};

use indexmap::IndexMap;
use serde::Deserialize;
use toml_edit::{Array, DocumentMut, Item, Table};

use crate::Verdict;
use crate::check::Library;
use crate::report::{Baselined, Report, ScenarioResult};
use crate::source::{FileError, Source, unknown};

const FORMAT: u32 = 1;
const UNREVIEWED: &str = "Not reviewed yet. ";
const EMPTY: &str = "\
# Misses that hopcheck accepts. Give each its reason. An entry whose scenario passes fails the run.
format = 1
";

/// A baseline file.
#[derive(Debug, Clone)]
pub struct Baseline {
    text: String,
    accepted: IndexMap<String, Entry>,
}

#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BaselineFile {
    #[serde(rename = "format")]
    _format: u32,
    #[serde(default)]
    accepted: IndexMap<String, Entry>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct Entry {
    /// A `warn` does not excuse the same scenario once it fails.
    verdict: Verdict,
    /// With `None`, every variant.
    variants: Option<BTreeSet<String>>,
    reason: String,
}

impl Entry {
    fn covers(&self, result: &ScenarioResult) -> bool {
        self.variants.as_ref().is_none_or(|variants| variants.contains(&result.variant))
    }

    fn accepts(&self, result: &ScenarioResult) -> bool {
        self.covers(result) && (result.verdict == Verdict::Warn || result.verdict == self.verdict)
    }
}

impl Default for Baseline {
    fn default() -> Self {
        Self { text: EMPTY.to_owned(), accepted: IndexMap::new() }
    }
}

impl Baseline {
    /// Reads a baseline whose entries name scenarios of `library`.
    pub fn parse(source: Source<'_>, library: &Library) -> Result<Self, FileError> {
        let Versioned { format } = source.parse()?;
        if format != FORMAT {
            return Err(
                source.error_at(&["format"], format!("this hopcheck reads baseline format {FORMAT}, not {format}"))
            );
        }
        let BaselineFile { accepted, .. } = source.parse()?;
        for (id, entry) in &accepted {
            if library.scenario(id).is_none() {
                let ids = library.scenarios().map(|(_, scenario)| scenario.id.as_str());
                return Err(source.error_at(&["accepted", id], unknown("scenario", id, ids)));
            }
            if !matches!(entry.verdict, Verdict::Fail | Verdict::Warn) {
                return Err(source.error_at(&["accepted", id, "verdict"], "only `fail` and `warn` can be accepted"));
            }
            if entry.reason.trim().is_empty() {
                return Err(source.error_at(&["accepted", id, "reason"], "say why this miss is accepted"));
            }
        }
        Ok(Self { text: source.text.to_owned(), accepted })
    }

    /// Marks the results that it accepts, and those that it is stale about.
    pub fn apply(&self, report: &mut Report) {
        for result in &mut report.results {
            let entry = self.accepted.get(&result.scenario).filter(|entry| entry.covers(result));
            result.baseline = entry.and_then(|entry| match result.verdict {
                Verdict::Pass => Some(Baselined::Stale),
                _ => entry.accepts(result).then(|| Baselined::Accepted { reason: entry.reason.clone() }),
            });
        }
    }

    /// The file's text once it accepts exactly the misses in `report`.
    /// Reasons and comments stay, and so does whatever it says about scenarios and variants that were not judged.
    /// `is_pinned` says that the run left out revisions which the target may speak.
    pub fn updated(&self, report: &Report, is_pinned: bool) -> String {
        let unsettled = report.results.iter().filter(|result| result.verdict == Verdict::Inconclusive);
        let unsettled: HashSet<&str> = unsettled.map(|result| result.scenario.as_str()).collect();
        let mut judged: IndexMap<&str, Vec<&ScenarioResult>> = IndexMap::new();
        for result in report.results.iter().filter(|result| result.is_miss() || result.verdict == Verdict::Pass) {
            judged.entry(&result.scenario).or_default().push(result);
        }
        let mut document: DocumentMut = self.text.parse().expect("the text was parsed before");
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let accepted = document.entry("accepted").or_insert(Item::Table(implicit));
        for (id, results) in judged {
            let is_partial = is_pinned || !report.problems.is_empty() || unsettled.contains(id);
            self.update(accepted, id, &results, is_partial);
        }
        document.to_string()
    }

    fn update(&self, accepted: &mut Item, id: &str, results: &[&ScenarioResult], is_partial: bool) {
        let old = self.accepted.get(id);
        let misses: Vec<&ScenarioResult> = results.iter().copied().filter(|result| result.is_miss()).collect();
        // An entry for every variant can be narrowed only by a run that judged them all.
        let stays_general =
            old.is_some_and(|old| old.variants.is_none()) && (is_partial || misses.len() == results.len());
        let mut variants = old.and_then(|old| old.variants.clone()).unwrap_or_default();
        variants.retain(|variant| results.iter().all(|result| result.variant != *variant));
        let unjudged = old.filter(|_| !variants.is_empty() || stays_general && is_partial).map(|old| old.verdict);
        variants.extend(misses.iter().map(|miss| miss.variant.clone()));

        // `Fail` sorts before `Warn`.
        let Some(verdict) = misses.iter().map(|miss| miss.verdict).chain(unjudged).min() else {
            accepted.as_table_like_mut().map(|table| table.remove(id));
            return;
        };
        if old.is_none() {
            accepted[id] = Item::Table(Table::new());
        }
        set(&mut accepted[id]["verdict"], verdict.as_str().into());
        if !stays_general {
            set(&mut accepted[id]["variants"], Array::from_iter(variants).into());
        }
        // A reason that was written for less must not pass for a review of more.
        if let Some(new) = misses.iter().find(|miss| !old.is_some_and(|old| old.accepts(miss))) {
            let reason = old
                .map_or_else(|| format!("The target misses: {}.", new.title), |old| old.reason.replace(UNREVIEWED, ""));
            set(&mut accepted[id]["reason"], format!("{UNREVIEWED}{reason}").into());
        }
    }
}

/// Replaces a value, and keeps the comment beside it.
fn set(item: &mut Item, mut new: toml_edit::Value) {
    if let Some(old) = item.as_value() {
        *new.decor_mut() = old.decor().clone();
    }
    *item = Item::Value(new);
}
