//! The report for a person at a terminal. It holds colour codes, for the caller's stream to keep or strip.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use hopcheck_core::measures::{Measures, ReplayProtection};
use hopcheck_core::report::{Baselined, Problem, Report, ScenarioResult};
use hopcheck_core::{Level, Verdict};
use indexmap::{IndexMap, IndexSet};

use crate::text::{plain, quoted, transcript};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const INDENT: &str = "      ";
/// The lines of a target's output that are shown with a crash or a diagnosis.
const OUTPUT_LINES: usize = 40;

/// How to print a report.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Whether to show every result, with its wire exchange.
    pub verbose: bool,
    /// The command that plays one scenario again, if there is one.
    pub again: Option<&'a dyn Fn(&str) -> String>,
}

/// Everything worth reading, ending with the failures and the totals.
pub fn render(report: &Report, options: Options<'_>) -> String {
    let mut text = String::new();
    write_all(&mut text, report, options).expect("writing to a string cannot fail");
    text
}

/// One scenario's results, which have the same verdict and differ only in their variants.
pub fn block(results: &[&ScenarioResult], options: Options<'_>) -> String {
    let mut text = String::new();
    write_block(&mut text, results, options).expect("writing to a string cannot fail");
    text
}

fn grouped<'a, K: std::hash::Hash + Eq>(
    results: impl IntoIterator<Item = &'a ScenarioResult>,
    key: impl Fn(&'a ScenarioResult) -> K,
) -> impl Iterator<Item = Vec<&'a ScenarioResult>> {
    let mut groups: IndexMap<K, Vec<&ScenarioResult>> = IndexMap::new();
    for result in results {
        groups.entry(key(result)).or_default().push(result);
    }
    groups.into_values()
}

fn write_all(out: &mut String, report: &Report, options: Options<'_>) -> fmt::Result {
    let with = |verdict| report.results.iter().filter(move |result| result.verdict == verdict);
    if options.verbose {
        if report.problems.is_empty() && !report.output.is_empty() {
            writeln!(out, "{BOLD}The target's output{BOLD:#}\n{}", quoted(&format!("{INDENT}| "), &report.output))?;
        }
        for result in [Verdict::Skipped, Verdict::Pass, Verdict::Inconclusive].into_iter().flat_map(with) {
            write_block(out, &[result], options)?;
        }
    } else {
        write_hints(out, report)?;
        // One cause, such as a failed control, often leaves many scenarios inconclusive. It is told once.
        let played = with(Verdict::Inconclusive).filter(|result| result.detail.is_some() || report.problems.is_empty());
        for results in grouped(played, |result| &result.reason) {
            write_block(out, &results, options)?;
        }
    }
    let misses = [Verdict::Warn, Verdict::Fail]
        .into_iter()
        .flat_map(with)
        .filter(|miss| options.verbose || miss.baseline.is_none());
    for results in grouped(misses, |miss| (&miss.scenario, miss.verdict, options.verbose.then_some(&miss.variant))) {
        write_block(out, &results, options)?;
    }
    for results in grouped(report.results.iter().filter(|result| result.baseline == Some(Baselined::Stale)), |result| {
        &result.scenario
    }) {
        let style = colour(Verdict::Fail);
        writeln!(out, "{style}STALE{style:#} {BOLD}{}{BOLD:#}", results[0].scenario)?;
        writeln!(
            out,
            "{INDENT}This passes on {}. Remove it from the baseline, or run with --update-baseline.\n",
            variants(&results)
        )?;
    }
    report.problems.iter().try_for_each(|problem| write_problem(out, problem))?;
    writeln!(out, "{}", totals(report))
}

/// Says what would bring skipped scenarios into play.
fn write_hints(out: &mut String, report: &Report) -> fmt::Result {
    let names_setting =
        |result: &&ScenarioResult| result.reason.contains(" in the target file") || result.reason.contains(" --");
    let hinted = report.results.iter().filter(|result| result.verdict == Verdict::Skipped).filter(names_setting);
    let mut lines = grouped(hinted, |result| &result.reason).peekable();
    let has_lines = lines.peek().is_some();
    for results in lines {
        let count = results.iter().map(|result| &result.scenario).collect::<IndexSet<_>>().len();
        writeln!(
            out,
            "{DIM}SKIP  {count:>3} {:<9}  {}{DIM:#}",
            if count == 1 { "scenario" } else { "scenarios" },
            plain(&results[0].reason)
        )?;
    }
    if has_lines { writeln!(out) } else { Ok(()) }
}

fn colour(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Pass => AnsiColor::Green.on_default().bold(),
        Verdict::Fail => AnsiColor::Red.on_default().bold(),
        Verdict::Warn => AnsiColor::Yellow.on_default().bold(),
        Verdict::Inconclusive => AnsiColor::Magenta.on_default().bold(),
        Verdict::Skipped => DIM,
    }
}

fn variants(results: &[&ScenarioResult]) -> String {
    let variants: IndexSet<&str> = results.iter().map(|result| result.variant.as_str()).collect();
    plain(&Vec::from_iter(variants).join(", "))
}

fn write_block(out: &mut String, results: &[&ScenarioResult], options: Options<'_>) -> fmt::Result {
    let Some(result) = results.first() else { return Ok(()) };
    let style = colour(result.verdict);
    let word = match result.verdict {
        Verdict::Pass => "PASS",
        Verdict::Fail => "FAIL",
        Verdict::Warn => "WARN",
        Verdict::Inconclusive => "????",
        Verdict::Skipped => "SKIP",
    };
    let level = match result.level {
        Level::Hardening => "hardening".to_owned(),
        level => format!("{}, {}", level.as_str().to_uppercase(), result.basis),
    };
    if result.verdict == Verdict::Skipped && result.detail.is_none() {
        return writeln!(
            out,
            "{style}{word}  {} on {}: {}{style:#}",
            result.scenario,
            variants(results),
            plain(&result.reason)
        );
    }
    writeln!(out, "{style}{word}{style:#}  {BOLD}{:<59}{BOLD:#} {level}", result.scenario)?;
    writeln!(out, "{INDENT}{}", plain(&result.title))?;

    let mut line = |label: &str, text: &str| {
        if text.is_empty() { Ok(()) } else { writeln!(out, "{INDENT}{DIM}{label:<9}{DIM:#} {}", plain(text)) }
    };
    let empty = Default::default();
    let detail = result.detail.as_ref().unwrap_or(&empty);
    line("sent", &detail.sent)?;
    line("expected", &detail.expected)?;
    let control = detail.control.as_ref().map(|control| format!("        (the control got {control})"));
    line("got", &(result.reason.clone() + &control.unwrap_or_default()))?;
    line("on", &variants(results))?;
    let others: IndexSet<&str> =
        results.iter().map(|other| other.scenario.as_str()).filter(|other| *other != result.scenario).collect();
    if result.verdict == Verdict::Inconclusive {
        let likewise = if others.is_empty() {
            String::new()
        } else {
            format!(", and so are {} more for the same reason", others.len())
        };
        line("verdict", &format!("inconclusive{likewise}"))?;
    }
    line("fix", &detail.fix)?;
    if let Some(Baselined::Accepted { reason }) = &result.baseline {
        line("accepted", reason)?;
    }
    if let Some(again) = options.again.filter(|_| !options.verbose) {
        line("again", &again(&result.scenario))?;
    }
    write_output(out, &detail.output)?;
    if options.verbose {
        out.push_str(&transcript(INDENT, &detail.transcript));
    }
    writeln!(out)
}

fn write_output(out: &mut String, output: &str) -> fmt::Result {
    let output = output.trim_end();
    let start = output.rmatch_indices('\n').nth(OUTPUT_LINES - 1).map_or(0, |(newline, _)| newline + 1);
    if !output.is_empty() {
        write!(
            out,
            "{INDENT}{DIM}The target's output ends with:{DIM:#}\n{}",
            quoted(&format!("{INDENT}| "), &output[start..])
        )?;
    }
    Ok(())
}

fn write_problem(out: &mut String, Problem { summary, details, output }: &Problem) -> fmt::Result {
    let style = colour(Verdict::Inconclusive);
    writeln!(out, "{style}STOP{style:#}  {BOLD}{}{BOLD:#}", plain(summary))?;
    details.iter().try_for_each(|detail| writeln!(out, "{INDENT}{}", plain(detail)))?;
    write_output(out, output)?;
    writeln!(out)
}

/// What was tested, what was measured and how it came out.
pub fn totals(report: &Report) -> String {
    let count =
        |wanted: &dyn Fn(&ScenarioResult) -> bool| report.results.iter().filter(|result| wanted(result)).count();
    let of = |verdict| count(&|result| result.verdict == verdict && result.baseline.is_none());
    let accepted = count(&|result| matches!(result.baseline, Some(Baselined::Accepted { .. })));
    let stale = count(&|result| result.baseline == Some(Baselined::Stale));
    let tallies = [
        (of(Verdict::Pass), "passed", Verdict::Pass),
        (of(Verdict::Fail), "failed", Verdict::Fail),
        (of(Verdict::Warn), "warned", Verdict::Warn),
        (of(Verdict::Inconclusive), "inconclusive", Verdict::Inconclusive),
        (stale, "stale in the baseline", Verdict::Fail),
        (accepted, "accepted by the baseline", Verdict::Skipped),
        (of(Verdict::Skipped), "skipped", Verdict::Skipped),
    ];
    let shown = tallies.iter().filter(|(count, word, _)| *count > 0 || ["passed", "failed"].contains(word));
    let shown = shown.map(|&(count, word, verdict)| {
        let style = if count > 0 { colour(verdict) } else { Style::new() };
        format!("{style}{count} {word}{style:#}")
    });
    let revisions: IndexSet<&str> = report
        .results
        .iter()
        .filter_map(|result| result.variant.split(' ').next())
        .filter(|revision| *revision != "unknown")
        .collect();
    let spoken =
        if revisions.is_empty() { String::new() } else { format!(" on {}", Vec::from_iter(revisions).join(", ")) };
    let seconds = std::time::Duration::from_millis(report.milliseconds).as_secs_f64();
    let (subject, measured) = (report.subject(), measures(&report.measures));
    format!("{BOLD}{subject}{BOLD:#}{spoken}, in {seconds:.1} s\n{measured}{}", shown.collect::<Vec<_>>().join(", "))
}

/// A line for each thing that was measured.
fn measures(Measures { replay_protection, revocation }: &Measures) -> String {
    let reach = replay_protection.map(|reach| match reach {
        ReplayProtection::None => "none",
        ReplayProtection::PerNode => "per node",
        ReplayProtection::OneNode => "holds on one node; no other was tried",
        ReplayProtection::ClusterWide => "cluster-wide",
    });
    let windows = Vec::from_iter(revocation.iter().map(ToString::to_string)).join(", ");
    let lines = [
        ("DPoP replay protection", reach),
        ("A revoked grant kept working", Some(windows.as_str()).filter(|text| !text.is_empty())),
    ];
    lines.into_iter().filter_map(|(what, found)| Some(format!("{what}: {}\n", plain(found?)))).collect()
}
