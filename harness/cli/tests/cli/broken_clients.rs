//! A client's verdict is earned too: no way of breaking down gets it a pass, or costs it more than that trial.

use std::collections::BTreeSet;

use hopcheck_core::Expect;
use hopcheck_core::Verdict::{self, Fail, Inconclusive, Pass, Skipped, Warn};

use crate::project::{HOPCHECK, Project, Run, SNAPSHOTS, assert_snapshot, example};

/// Attacks that a client which validates nothing falls for, and legal forms that it copes with.
const SAMPLE: [&str; 2] = [
    "--only",
    "client/discovery/resource,client/mix-up/missing,client/tokens/legal-forms/long,client/tokens/legal-forms/minimal",
];

fn broken(manner: &str, settings: &str) -> Project {
    Project::launching(&[&example("broken-client"), manner], &format!("role = \"mcp-client\"\n{settings}"))
}

fn played(run: &Run, expect: Expect) -> BTreeSet<Verdict> {
    run.verdicts(|result| result.expect == expect && result.verdict != Skipped)
}

#[test]
fn a_client_that_validates_nothing_falls_for_every_attack_that_needs_validation() {
    let only = "client/discovery/resource,client/discovery/issuer,client/mix-up,client/callback/state,client/pkce";
    let run = broken("naive", "").run(&["--only", only, "--skip", "client/mix-up/swap"]).exits(1);
    assert_eq!(played(&run, Expect::Refuse), [Fail, Warn].into());
}

#[test]
fn each_scenario_that_no_flaw_of_the_reference_trips_is_missed_by_a_broken_client() {
    let matrix = std::fs::read_to_string(format!("{SNAPSHOTS}/kill-matrix-mcp-client.snap")).unwrap();
    let checks =
        matrix.split_once("missed under no flaw").unwrap().1.lines().filter_map(|line| line.trim().split_once(": "));
    let mut untripped: BTreeSet<String> =
        checks.flat_map(|(check, names)| names.split(", ").map(move |name| format!("{check}/{name}"))).collect();
    let only = Vec::from_iter(untripped.iter().cloned()).join(",");
    for manner in ["naive", "sloppy", "picky", "needs-iss"] {
        let results = broken(manner, "").run(&["--only", &only]).report().results;
        untripped.retain(|id| !results.iter().any(|result| result.scenario == *id && result.is_miss()));
    }
    assert_eq!(untripped, BTreeSet::new());
}

#[test]
fn a_client_that_quits_crashes_or_hangs_at_any_step_stops_the_run() {
    for manner in ["quit", "crash", "hang"] {
        for requests in 0..7 {
            let run = broken(&format!("{manner}={requests}"), "start-timeout = 0.3\nreply-timeout = 0.3").run(&[]);
            assert_eq!(run.verdicts(|_| true), [Inconclusive].into(), "{manner} after {requests}");
            run.exits(3).says("STOP");
        }
    }
}

#[test]
fn the_diagnosis_shows_where_the_sign_in_went_wrong() {
    let said = ["quit=0", "quit=5", "wrong-code"].map(|manner| broken(manner, "").run(&[]).exits(3).text);
    assert_snapshot("client-diagnoses", &said.join("\n"));
}

#[test]
fn a_client_that_starts_quitting_after_the_control_passes_no_attack() {
    for requests in 0..9 {
        let only = "client/discovery/resource,client/discovery/issuer,client/mix-up,client/tools/references";
        let run = broken(&format!("quit-later={requests}"), "").run(&["--only", only]);
        assert!(!played(&run, Expect::Refuse).contains(&Pass), "after {requests}:\n{}", run.text);
        assert_ne!(run.status, 0);
    }
}

#[test]
fn a_leak_counts_although_the_client_does_not_wait_for_the_answer() {
    let only = "client/mix-up/iss/unadvertised,client/mix-up/iss/borrowed-endpoint,client/mix-up/iss/dynamic";
    assert_eq!(played(&broken("hasty", "").run(&["--only", only]), Expect::Refuse), [Fail].into());
}

#[test]
fn a_broken_code_flow_stops_the_run_although_client_credentials_work() {
    let script =
        r#"[ -n "$MCP_CONFORMANCE_CONTEXT" ] && exec "$0" reference mcp-client "$2"; exec "$1" wrong-code "$2""#;
    let project =
        Project::launching(&["sh", "-c", script, HOPCHECK, &example("broken-client")], "role = \"mcp-client\"");
    project.run(&[]).exits(3).says("The code is unknown or spent");
}

#[test]
fn a_hang_after_the_deviation_is_no_refusal() {
    let scenario = "client/discovery/issuer/openid,client/registration/refused/stops";
    let run = broken("hang-on-failure", "reply-timeout = 1").run(&["--only", scenario]).says("the client hung");
    assert_eq!(run.verdict("client/registration/refused/stops"), Inconclusive);
    assert_eq!(run.verdict("client/discovery/issuer/openid"), Fail);
}

#[test]
fn clients_that_get_in_each_others_way_are_run_one_at_a_time() {
    let run = broken("exclusive", "").run(&[&SAMPLE[..], &["--jobs", "4"]].concat()).exits(1);
    assert_eq!(played(&run, Expect::Accept), [Pass].into());
    assert_eq!(played(&run, Expect::Refuse), [Fail, Warn].into());
}

#[test]
fn a_client_that_fails_by_chance_is_said_to_and_gets_no_verdict_by_chance() {
    let run = broken("every-third", "").run(&[&SAMPLE[..], &["--jobs", "1"]].concat());
    assert!(!played(&run, Expect::Refuse).contains(&Pass) && !played(&run, Expect::Accept).contains(&Fail));
    run.says("the client does not behave the same each time");
}

#[test]
fn limits_end_a_client_that_does_not() {
    broken("restless", "").run(&[]).exits(3).says("reached the limit of 256 requests");
    broken("flood-events", "").run(&[]).exits(3).says("over the limit of 1000 events");
    broken("bad-event", "").run(&[]).exits(3).says("malformed `open` event: missing field `url`");
}

#[test]
fn a_launched_client_may_log_to_standard_output() {
    broken("log", "").run(&["--only", "client/tokens/legal-forms/long"]).exits(0);
}

#[test]
fn a_resident_that_breaks_down_costs_that_one_trial() {
    for (manner, reason) in [
        ("junk-once=4", "neither a reply nor an event: \"Connecting…\""),
        ("wrong-id-once=4", "answered trial 5 with the id \"0\""),
        ("die-once=4", "exited with status 7 before it replied"),
        ("hang-once=4", "neither made a request nor ended within 2s"),
    ] {
        let project = broken(manner, "resident = true\nstart-timeout = 2");
        let report = project
            .run(&["--only", "client/tokens", "--skip", "client/tokens/legal-forms/form-unless-asked", "--jobs", "1"])
            .exits(3)
            .says(reason)
            .report();
        let others: Vec<_> = report.results.iter().filter(|result| result.verdict != Pass).collect();
        assert!(matches!(others[..], [only] if only.verdict == Inconclusive), "{manner}: {others:#?}");
    }
}

#[test]
fn a_resident_that_breaks_down_in_a_control_gets_a_second_try() {
    broken("die-once=0", "").run(&["--resident", "--only", "client/tokens/legal-forms"]).exits(0);
}

#[test]
fn a_resident_that_only_prints_junk_stops_the_run() {
    broken("junk", "").run(&["--resident"]).exits(3).says("logs to standard error only");
}

#[test]
fn a_resident_that_an_earlier_trial_has_spoilt_passes_nothing_by_that() {
    let run = broken("poisoned", "").run(&[&SAMPLE[..], &["--resident", "--jobs", "1"]].concat()).exits(1);
    assert_eq!(played(&run, Expect::Accept), [Pass].into());
    assert_eq!(played(&run, Expect::Refuse), [Fail, Warn].into());
}

#[test]
fn a_client_that_reports_no_events_has_those_scenarios_skipped() {
    let script = "\"$0\" reference mcp-client \"$1\" >/dev/null";
    let project = Project::launching(&["sh", "-c", script, HOPCHECK], "role = \"mcp-client\"");
    let run =
        project.run(&["--only", "client/discovery/url-scheme,client/elicitation/consent,client/install"]).exits(3);
    assert_eq!(run.verdicts(|_| true), [Skipped].into());
    assert!(run.report().results.iter().all(|result| result.reason.starts_with("the driver reports no")));
}
