//! Accepting known misses, and noticing when they are gone.

use crate::project::{Project, assert_snapshot};

const FILE: &str = "hopcheck-baseline.toml";
const ONLY: [&str; 2] = ["--only", "tokens/audience/other-resource,tokens/expiry-required/absent"];
const BOTH: [&str; 2] = ["tokens/audience", "tokens/expiry-required"];

fn with_baseline(flaws: &[&str], baseline: &str) -> Project {
    let project = Project::with_reference(flaws, "");
    project.write(FILE, baseline);
    project
}

fn written() -> String {
    let project = Project::with_reference(&BOTH, "");
    project.run(&ONLY).exits(1);
    project.run(&[&ONLY[..], &["--update-baseline"]].concat()).exits(0);
    project.read(FILE)
}

#[test]
fn accepted_misses_do_not_fail_even_a_strict_run() {
    let baseline = written();
    assert_snapshot("baseline", &baseline);
    with_baseline(&BOTH, &baseline)
        .run(&[&ONLY[..], &["--strict"]].concat())
        .exits(0)
        .says("6 accepted by the baseline");
}

#[test]
fn an_entry_that_passes_fails_the_run_until_it_is_removed() {
    let edited = written()
        .replacen("Not reviewed yet.", "Tracked.", 2)
        .replace("verdict = \"warn\"", "verdict = \"warn\" # for now");
    let project = with_baseline(&["tokens/expiry-required"], &edited);
    project.run(&ONLY).exits(1).says("STALE tokens/audience/other-resource");
    project.run(&[&ONLY[..], &["--update-baseline"]].concat()).exits(0);
    let updated = project.read(FILE);
    assert!(
        !updated.contains("tokens/audience") && updated.contains("Tracked.") && updated.contains("# for now"),
        "{updated}"
    );
}

#[test]
fn a_partial_run_leaves_other_entries_alone() {
    let baseline = written();
    let project = with_baseline(&BOTH, &baseline);
    project
        .run(&["--only", "tokens/audience/other-resource", "--revision", "2025-11-25", "--update-baseline"])
        .exits(0);
    assert_eq!(project.read(FILE), baseline);
}

#[test]
fn an_entry_covers_only_its_own_verdict_and_variants() {
    let status = |entry: &str| {
        let baseline =
            format!("format = 1\n[accepted.\"tokens/audience/other-resource\"]\nreason = \"Known.\"\n{entry}");
        with_baseline(&["tokens/audience"], &baseline).run(&ONLY).status
    };
    assert_eq!(status("verdict = \"fail\""), 0);
    assert_eq!(status("verdict = \"warn\""), 1);
    assert_eq!(status("verdict = \"fail\"\nvariants = [\"2026-07-28\"]"), 1);
}

#[test]
fn a_pinned_run_keeps_an_entry_for_all_variants_and_a_wider_entry_needs_review() {
    let general =
        "format = 1\n[accepted.\"tokens/audience/other-resource\"]\nverdict = \"warn\"\nreason = \"Known.\"\n";
    let update = |flaws| {
        let project = with_baseline(flaws, general);
        project.run(&[&ONLY[..], &["--revision", "2025-11-25", "--update-baseline"]].concat());
        project.read(FILE)
    };
    assert_eq!(update(&[]), general);
    assert_eq!(
        update(&["tokens/audience"]),
        general.replace("warn", "fail").replace("Known.", "Not reviewed yet. Known.")
    );
}
