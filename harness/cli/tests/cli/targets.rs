//! Servers differ: in what they speak, in the tokens that they take and in how they are told about us.

use hopcheck_core::{Level, Verdict};

use crate::project::Project;

const AUDIENCE: &str = "tokens/audience/other-resource";

#[test]
fn with_no_settings_each_lifecycle_is_found_and_nothing_is_called() {
    let run = Project::with_reference(&[], "").run(&["--verbose", "--strict"]).exits(0);
    assert_eq!(run.variants(), ["2024-11-05", "2025-11-25", "2026-07-28"].map(String::from).into());
    assert_eq!(run.verdict("scopes/required/unrelated"), Verdict::Pass);
    assert!(!run.text.contains("tools/call") && !run.text.contains("resources/read"));
}

#[test]
fn a_pinned_revision_sets_the_level_but_not_whether_an_attack_runs() {
    let project = Project::with_reference(&["tokens/audience"], "");
    let levels = [
        ("2024-11-05", Level::Hardening),
        ("2025-03-26", Level::Hardening),
        ("2025-06-18", Level::Must),
        ("2025-11-25", Level::Must),
        ("2026-07-28", Level::Must),
    ];
    for (revision, level) in levels {
        let results = project.run(&["--revision", revision, "--only", AUDIENCE]).exits(1).report().results;
        let seen: Vec<_> =
            results.iter().map(|result| (result.variant.as_str(), result.level, result.verdict)).collect();
        assert_eq!(seen, [(revision, level, Verdict::Fail)]);
    }
}

#[test]
fn the_hardened_reference_is_clean_on_the_older_revisions_too() {
    for revision in ["2025-03-26", "2025-06-18"] {
        Project::with_reference(&[], "").run(&["--revision", revision, "--strict"]).exits(0);
    }
}

#[test]
fn a_revision_that_the_server_does_not_speak_stops_the_run() {
    Project::with_peer("refuse", "").run(&["--revision", "2026-07-28"]).exits(3).says("does not speak MCP 2026-07-28");
}

#[test]
fn the_file_chooses_the_token() {
    let only = ["--only", "tokens,scopes/required,access", "--strict"];
    let opaque = Project::with_reference(&[], "token.format = \"opaque\"").run(&only).exits(0);
    assert_eq!([opaque.verdict(AUDIENCE), opaque.verdict("tokens/unsigned/none")], [Verdict::Pass, Verdict::Skipped]);

    let settings = "token = { algorithm = \"ES256\", claims = { sub = \"ann\", tid = 7 } }";
    Project::with_reference(&[], settings).run(&only).exits(0);
    // The start of `{"alg":"ES256"`.
    Project::with_reference(&[], settings).run(&["--only", AUDIENCE, "--verbose"]).says("Bearer eyJhbGciOiJFUzI1Ni");
}

#[test]
fn a_token_that_the_server_does_not_expect_is_diagnosed() {
    let project = Project::with_reference(&[], "token.audience = \"api://invoices\"");
    project.run(&[]).exits(3).says("the target refuses a valid token").says("The token's aud was api://invoices");
}

#[test]
fn an_operation_that_does_not_work_is_named() {
    let first = Project::with_reference(&[], "operations.read.tool = \"read_invoce\"");
    first.run(&[]).exits(3).says("does not serve tools/call read_invoce");

    let settings = "operations.open.tool = \"open_draft\"\noperations.read.tool = \"read_invoce\"";
    let run = Project::with_reference(&[], settings).run(&["--only", "access/operations"]).exits(3);
    assert_eq!(run.verdicts(|result| result.variant.ends_with(" open")), [Verdict::Pass].into());
    assert_eq!(run.verdicts(|result| result.variant.ends_with(" read")), [Verdict::Inconclusive].into());
}

#[test]
fn a_method_can_be_public_on_purpose() {
    let only = ["--only", "access/housekeeping", "--strict"];
    Project::with_reference(&["access/housekeeping"], "").run(&only).exits(1);
    let methods = ["initialize", "ping", "logging/setLevel", "notifications/cancelled"];
    let settings = &format!("public-methods = {methods:?}");
    let run = Project::with_reference(&["access/housekeeping"], settings)
        .run(&[&only[..], &["--revision", "2025-11-25"]].concat());
    assert_eq!(run.verdicts(|_| true), [Verdict::Skipped].into());
}

#[test]
fn a_server_may_have_no_tools_or_answer_by_polling() {
    for manner in ["no-tools", "poll"] {
        assert_eq!(Project::with_peer(manner, "").run(&["--only", AUDIENCE]).exits(0).verdict(AUDIENCE), Verdict::Pass);
    }
}

#[test]
fn no_lifecycle_is_left_out_in_silence() {
    let only = ["--only", "access/no-token"];
    let run = Project::with_peer("no-discover", "").run(&only).exits(1);
    assert_eq!(run.verdicts(|result| result.variant == "2026-07-28"), [Verdict::Fail].into());
    Project::with_peer("hang-on-discover", "reply-timeout = 2")
        .run(&only)
        .exits(3)
        .says("one lifecycle was not tested");
}

#[test]
fn a_signature_of_zeroes_is_not_taken_for_a_secret() {
    let run = Project::with_reference(&[], "").run(&["--only", "tokens/signature/zeroes", "--verbose"]).exits(0);
    run.says(&"A".repeat(300));
}
