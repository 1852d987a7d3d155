//! What a run on delegation measures, and what it says when part of the target is not in order.

use hopcheck_core::Verdict::{Fail, Inconclusive, Pass, Skipped, Warn};
use hopcheck_core::measures::ReplayProtection;

use crate::project::{Project, Setup};

const NEWEST: [&str; 2] = ["--revision", "2026-07-28"];

fn cluster(flaws: &[&str]) -> Project {
    Project::with_cluster(flaws, Setup::Usual)
}

fn only(checks: &str) -> Vec<&str> {
    [&["--only", checks], &NEWEST[..]].concat()
}

#[test]
fn the_report_says_how_far_replay_protection_reaches() {
    let cases = [
        (cluster(&[]), ReplayProtection::ClusterWide, "cluster-wide"),
        (cluster(&["dpop/cluster"]), ReplayProtection::PerNode, "per node"),
        (cluster(&["dpop/race"]), ReplayProtection::Partial, "partial"),
        (cluster(&["dpop/replay"]), ReplayProtection::None, "none"),
        (cluster(&["dpop/cluster"]).edited("nodes = 2", "nodes = 1"), ReplayProtection::OneNode, "holds on one node"),
    ];
    for (project, reach, words) in cases {
        let run = project.run(&only("dpop/replay,dpop/race,dpop/cluster")).says(&format!("replay protection: {words}"));
        assert_eq!(run.report().measures.replay_protection, Some(reach));
    }
}

#[test]
fn revocation_is_measured_at_each_node_and_hop() {
    let windows =
        |flaws| Project::with_cluster(flaws, Setup::Chain).run(&only("revocation/window")).report().measures.revocation;
    let [sound, flawed] = [windows(&[]), windows(&["revocation/window"])];
    for windows in [&sound, &flawed] {
        let mut places = Vec::from_iter(windows.iter().map(|window| window.place.as_str()));
        places.sort_unstable();
        assert_eq!(places, ["hop second", "node 1", "node 2"]);
    }
    assert!(sound.iter().all(|window| window.first_refused.is_some() && window.last_served < Some(1000)), "{sound:?}");
    assert!(
        flawed.iter().all(|window| window.first_refused.is_none() && window.last_served >= Some(1000)),
        "{flawed:?}"
    );
}

#[test]
fn an_attack_that_two_defences_stop_fails_without_both() {
    let cases = [
        ("dpop/replay/other-endpoint", ["dpop/replay", "dpop/request"]),
        ("tenants/smuggling/host", ["tenants/smuggling", "transport/host"]),
        ("workload/proof/foreign", ["workload/proof", "workload/domain"]),
        ("workload/alone/no-token", ["access/no-token", "tenants/claim"]),
    ];
    for (scenario, flaws) in cases {
        let verdicts = cluster(&flaws).run(&["--only", scenario]).verdicts(|result| result.verdict != Skipped);
        assert_eq!(verdicts, [Fail].into(), "{scenario}");
    }
}

#[test]
fn a_long_limit_is_waited_for_only_when_asked() {
    let run = cluster(&[]).edited("limit = 1", "limit = 600").run(&only("revocation/window")).says("run with --slow");
    assert_eq!(run.verdicts(|_| true), [Skipped].into());
}

#[test]
fn an_operation_that_fails_its_control_is_reported_once_with_the_answer() {
    let project = cluster(&[]).edited("\nconfirm = true", "\nconfirmed = true");
    let run = project.run(&only("approvals/arguments,approvals/single-use,hops/passthrough/any-part")).exits(3);
    assert_eq!(run.verdicts(|result| result.variant.ends_with(" pay")), [Inconclusive].into());
    assert_eq!(run.text.matches("????").count(), 1, "{}", run.text);
    run.says("the control failed: tools/call pay_invoice got");
}

#[test]
fn a_declared_defence_fails_where_an_undeclared_one_warns() {
    let declared = cluster(&["hops/subject"]);
    assert_eq!(declared.run(&only("hops/subject/user")).verdict("hops/subject/user"), Fail);
    let undeclared = declared.edited("[delegation]\nmax-depth = 2", "");
    assert_eq!(undeclared.run(&only("hops/subject/user")).verdict("hops/subject/user"), Warn);
}

#[test]
fn a_short_life_in_the_file_is_one_that_the_issuer_keeps_to() {
    let project = cluster(&[]).edited("max-depth = 2", "max-depth = 2\ntoken-lifetime = 60");
    assert_eq!(project.run(&only("hops/lifetime/short")).verdict("hops/lifetime/short"), Pass);
}

#[test]
fn a_log_that_is_not_there_is_named() {
    let run =
        cluster(&[]).with_one_operation().edited("audit.jsonl", "other.jsonl").run(&only("audit/record/user")).exits(3);
    assert_eq!(run.says("other.jsonl cannot be read").verdicts(|_| true), [Inconclusive].into());
}

#[cfg(unix)]
#[test]
fn a_line_of_the_log_that_cannot_be_read_is_named_and_proves_nothing() {
    let script = r#"while sleep 0.002; do echo '{"torn' >> "$STATE_DIR/audit.jsonl"; done & exec "$@""#;
    let launcher = format!("command = [\"sh\", \"-c\", {}, \"sh\", ", serde_json::json!(script));
    let project = cluster(&["audit/record"]).with_one_operation().edited("command = [", &launcher);
    let run = project.run(&only("audit/record/policy,audit/record/readable")).says("is not a JSON object");
    assert_eq!([run.verdict("audit/record/policy"), run.verdict("audit/record/readable")], [Inconclusive, Warn]);
}

#[cfg(unix)]
#[test]
fn a_node_that_does_not_start_is_named() {
    let script = r#"case "$RESOURCE" in *:"$PORT"/*) exec "$@";; *) exit 5;; esac"#;
    let launcher = format!("command = [\"sh\", \"-c\", {}, \"sh\", ", serde_json::json!(script));
    let run = cluster(&[]).edited("command = [", &launcher).run(&only("dpop/cluster")).exits(3);
    assert_eq!(run.says("node 2 exited with status 5").verdicts(|_| true), [Inconclusive].into());
}
