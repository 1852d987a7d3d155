//! `hopcheck explain`: what a check, scenario or requirement is about.

use anstyle::Style;
use hopcheck_core::catalog::Requirement;
use hopcheck_core::check::{Check, Library, Scenario};
use hopcheck_core::source::unknown;
use hopcheck_core::{Level, Revision};
use hopcheck_report::plain;
use indexmap::IndexSet;

use crate::selection::Sources;
use crate::{Error, terminal};

const BOLD: Style = Style::new().bold();

#[derive(clap::Args)]
pub struct Arguments {
    /// A topic, a check such as tokens/audience, one of its scenarios, or a requirement such as srv-token-audience
    id: String,
    #[command(flatten)]
    sources: Sources,
}

pub fn main(Arguments { id, sources }: &Arguments) -> Result<(), Error> {
    let library = sources.library()?;
    let explained = library.checks().filter_map(|check| {
        let scenarios: Vec<&Scenario> = check.scenarios.iter().filter(|scenario| scenario.is_under(id)).collect();
        (!scenarios.is_empty()).then(|| explain_check(check, &scenarios))
    });
    let mut sections: Vec<String> = explained.collect();
    sections.extend(Requirement::find(id).map(|requirement| explain_requirement(requirement, &library)));
    if sections.is_empty() {
        let ids =
            library.checks().map(|check| check.id.as_str()).chain(Requirement::all().map(|requirement| requirement.id));
        let mistake = library.validate(id).err().filter(|_| id.contains('/'));
        return Err(Error::Usage(mistake.unwrap_or_else(|| unknown("check or requirement", id, ids))));
    }
    terminal::print(&sections.join("\n"));
    Ok(())
}

fn section(heading: &str, lines: impl IntoIterator<Item = String>) -> String {
    let body: String = lines.into_iter().map(|line| format!("  {}\n", plain(&line))).collect();
    if body.is_empty() { body } else { format!("\n{BOLD}{heading}{BOLD:#}\n{body}") }
}

fn explain_check(check: &Check, scenarios: &[&Scenario]) -> String {
    let (id, title) = match scenarios {
        [scenario] if check.scenarios.len() > 1 => (&scenario.id, &scenario.title),
        _ => (&check.id, &check.title),
    };
    let cited: IndexSet<&str> =
        scenarios.iter().flat_map(|scenario| &scenario.requirements).map(|requirement| requirement.id).collect();
    let requirements = cited.into_iter().filter_map(Requirement::find).flat_map(|requirement| {
        [
            format!("{}: {}", requirement.id, levels(requirement)),
            format!("  {}", requirement.text),
            format!("  {}", requirement.link),
        ]
    });
    let fixes: IndexSet<&str> = scenarios.iter().map(|scenario| scenario.fix.as_str()).collect();
    let width = scenarios.iter().map(|scenario| scenario.id.len()).max().unwrap_or_default();
    let listed = scenarios.iter().map(|scenario| {
        let level = if scenario.ceiling == Some(Level::Hardening) { ", as hardening" } else { "" };
        format!("{:<width$}  {}{level}", scenario.id, scenario.expect)
    });
    [
        format!("{BOLD}{id}{BOLD:#}: {}\n", plain(title)),
        section("Why", check.why.lines().map(str::to_owned)),
        section("Fix", fixes.into_iter().flat_map(str::lines).map(str::to_owned)),
        section("Requirements", requirements),
        section("Advisories", check.advisories.iter().cloned()),
        section("Scenarios", listed),
    ]
    .concat()
}

fn explain_requirement(requirement: &Requirement, library: &Library) -> String {
    let cites = |scenario: &Scenario| scenario.requirements.iter().any(|cited| cited.id == requirement.id);
    let mut checks: Vec<String> =
        library.checks().filter(|check| check.scenarios.iter().any(cites)).map(|check| check.id.clone()).collect();
    if checks.is_empty() {
        checks.push("None.".to_owned());
    }
    [
        format!("{BOLD}{}{BOLD:#}: {}\n", requirement.id, requirement.text),
        section("Level", [format!("For the role {}: {}", requirement.role, levels(requirement))]),
        section("Source", [requirement.source, requirement.link].map(str::to_owned)),
        section("Checks", checks),
    ]
    .concat()
}

fn levels(requirement: &Requirement) -> String {
    let standings = Revision::ALL.iter().filter_map(|&revision| requirement.standing(revision, &[]));
    let phrases: IndexSet<String> =
        standings.map(|standing| format!("{} in {}", standing.level.as_str().to_uppercase(), standing.basis)).collect();
    if phrases.is_empty() {
        format!("hardening, from {}", requirement.source)
    } else {
        Vec::from_iter(phrases).join("; ")
    }
}
