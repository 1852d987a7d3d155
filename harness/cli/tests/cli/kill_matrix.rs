//! The hardened reference passes everything, and each of its guards is missed by its own check.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::Mutex;

use hopcheck_core::Verdict;
use hopcheck_core::check::Library;
use hopcheck_core::report::Report;
use hopcheck_reference::Guard;

use crate::project::{Project, assert_snapshot};

/// Runs spend most of their time watching for effects, so several fit on one core.
const RUNS_AT_ONCE: usize = 6;

fn run(flaws: &[&str], slow: bool) -> Report {
    let project = Project::with_reference(
        flaws,
        &format!("tls = true\nreply-timeout = 30\n{}", hopcheck_reference::mcp_server::TARGET),
    );
    let report = project.run(if slow { &["--slow"] } else { &[] }).report();
    assert_eq!(report.problems, [], "without {flaws:?}");
    report
}

fn ids(report: &Report, verdict: Verdict) -> BTreeSet<&str> {
    report.results.iter().filter(|result| result.verdict == verdict).map(|result| result.scenario.as_str()).collect()
}

/// One line for each check, with the names of its scenarios that are among `ids`.
fn by_check<'a>(label: &str, ids: impl IntoIterator<Item = &'a str>) -> String {
    let mut checks: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (check, name) in ids.into_iter().filter_map(|id| id.rsplit_once('/')) {
        checks.entry(check).or_default().push(name);
    }
    checks.iter().map(|(check, names)| format!("  {label:<12} {check}: {}\n", names.join(", "))).collect()
}

#[test]
fn each_check_has_one_guard() {
    let library = Library::built_in().unwrap();
    let checks: BTreeSet<&str> = library.checks().map(|check| check.id.as_str()).collect();
    assert_eq!(checks, Guard::ALL.iter().map(|guard| guard.check()).collect());
}

#[test]
fn the_hardened_reference_passes_every_scenario() {
    let report = run(&[], true);
    let others: Vec<_> =
        report.results.iter().filter(|result| !matches!(result.verdict, Verdict::Pass | Verdict::Skipped)).collect();
    assert!(others.is_empty(), "{others:#?}");
    let library = Library::built_in().unwrap();
    // A few scenarios need `token.scopes`, or a first operation with several scopes.
    let pay_first = "[operations.pay]\ntool = \"pay_invoice\"\nscope = \"invoices:read invoices:pay\"\n\
        arguments = { invoice = \"a-1\", amount = 1, recipient = \"acme\" }\n[token]\nscopes = [\"invoices:read\"]";
    let scopes = Project::with_reference(&[], pay_first)
        .run(&["--only", "scopes/required,sessions/not-a-credential", "--strict"])
        .exits(0)
        .report();
    let passed = &ids(&report, Verdict::Pass) | &ids(&scopes, Verdict::Pass);
    let unplayed: Vec<_> =
        library.scenarios().map(|(_, scenario)| &scenario.id).filter(|id| !passed.contains(id.as_str())).collect();
    assert!(unplayed.is_empty(), "{unplayed:?} passed on no variant");
}

#[test]
fn each_flaw_is_missed_by_its_own_check() {
    let library = Library::built_in().unwrap();
    let (queue, reports) = (Mutex::new(library.checks()), Mutex::new(BTreeMap::new()));
    std::thread::scope(|scope| {
        for _ in 0..RUNS_AT_ONCE {
            scope.spawn(|| {
                for check in std::iter::from_fn(|| queue.lock().unwrap().next()) {
                    let report = run(&[&check.id], check.scenarios.iter().any(|scenario| scenario.flow.is_slow()));
                    reports.lock().unwrap().insert(&check.id, report);
                }
            });
        }
    });

    let reports = reports.into_inner().unwrap();
    let mut matrix = String::new();
    let mut never_missed: BTreeSet<&str> = library.scenarios().map(|(_, scenario)| scenario.id.as_str()).collect();
    let mut survivors = Vec::new();
    for (flaw, report) in &reports {
        writeln!(matrix, "without {flaw}").unwrap();
        for verdict in [Verdict::Fail, Verdict::Warn, Verdict::Inconclusive] {
            matrix += &by_check(verdict.as_str(), ids(report, verdict));
        }
        let missed = &ids(report, Verdict::Fail) | &ids(report, Verdict::Warn);
        never_missed.retain(|id| !missed.contains(id));
        if !missed.iter().any(|id| id.rsplit_once('/').is_some_and(|(check, _)| check == *flaw)) {
            survivors.push(flaw);
        }
    }
    assert_snapshot("kill-matrix", &format!("{matrix}\nmissed under no flaw\n{}", by_check("", never_missed)));
    assert!(survivors.is_empty(), "no scenario of their own check misses {survivors:?}");
}
