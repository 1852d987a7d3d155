//! The baseline: misses that a project has accepted, each with its reason.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::Deserialize;
use toml_edit::{Array, DocumentMut, Item, Table, value};

use crate::Verdict;
use crate::check::Library;
use crate::report::{Baselined, Report, ScenarioResult};
use crate::source::{FileError, Source, unknown};

const FORMAT: u32 = 1;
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
            result.baseline = entry.and_then(|entry| match (result.verdict, entry.verdict) {
                (Verdict::Pass, _) => Some(Baselined::Stale),
                (Verdict::Warn, _) | (Verdict::Fail, Verdict::Fail) => {
                    Some(Baselined::Accepted { reason: entry.reason.clone() })
                }
                _ => None,
            });
        }
    }

    /// The file's text once it accepts exactly the misses in `report`.
    /// Reasons and comments stay, and so does whatever it says about scenarios and variants that were not judged.
    pub fn updated(&self, report: &Report) -> String {
        let mut judged: IndexMap<&str, Vec<&ScenarioResult>> = IndexMap::new();
        for result in report.results.iter().filter(|result| result.is_miss() || result.verdict == Verdict::Pass) {
            judged.entry(&result.scenario).or_default().push(result);
        }
        let mut document: DocumentMut = self.text.parse().expect("the text was parsed before");
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let accepted = document.entry("accepted").or_insert(Item::Table(implicit));
        for (id, results) in judged {
            self.update(accepted, id, &results);
        }
        document.to_string()
    }

    fn update(&self, accepted: &mut Item, id: &str, results: &[&ScenarioResult]) {
        let old = self.accepted.get(id);
        let misses: Vec<&ScenarioResult> = results.iter().copied().filter(|result| result.is_miss()).collect();
        if old.is_some_and(|old| old.variants.is_none()) && misses.len() == results.len() {
            if misses.iter().any(|miss| miss.verdict == Verdict::Fail) {
                set(&mut accepted[id]["verdict"], Verdict::Fail.as_str().into());
            }
            return;
        }
        let mut variants = old.and_then(|old| old.variants.clone()).unwrap_or_default();
        variants.retain(|variant| results.iter().all(|result| result.variant != *variant));
        let unjudged = old.filter(|_| !variants.is_empty()).map(|old| old.verdict);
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
        set(&mut accepted[id]["variants"], Array::from_iter(variants).into());
        if let (None, Some(miss)) = (old, misses.first()) {
            accepted[id]["reason"] = value(format!("Not reviewed yet. The target misses: {}.", miss.title));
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
