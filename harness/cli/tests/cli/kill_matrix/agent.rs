//! The same for the reference A2A agent, which no one way of setting up gives every defence.

use hopcheck_core::report::ScenarioResult;
use hopcheck_core::{Role, Verdict};
use hopcheck_reference::a2a_agent::{CLUSTER, TARGET};

use super::{assert_matrix_of, assert_no_miss, by_check, needs_seal, run};
use crate::isolation::can_isolate;
use crate::project::{Project, assert_snapshot};

/// The checks that each setting brings into play, and whether they need the cluster's file.
const SETUPS: [(&str, &str, bool); 10] = [
    ("agent/schemes/api-key", "env.SECURITY = \"api-key\"", false),
    ("agent/secrets/echo", "env.SECURITY = \"combined\"", false),
    ("agent/schemes/combined", "env.SECURITY = \"combined\"", false),
    ("agent/schemes/mtls", "tls = true\nenv.SECURITY = \"mtls\"", false),
    ("agent/extended-card/capability", "env.CAPABILITIES = \"none\"", false),
    ("agent/webhooks/capability", "env.CAPABILITIES = \"none\"", false),
    ("agent/input/extensions", "env.REQUIRED_EXTENSION = \"urn:example:ledger\"", false),
    ("agent/card/interfaces", "tls = true", false),
    ("agent/streams/revoked", "", true),
    ("agent/tenants", "", true),
];

/// Flaws that the agent shares with the MCP server, one for each flow that the two roles share.
const SHARED: [&str; 9] = [
    "access/carry-over",
    "audit/record",
    "dpop/cluster",
    "hops/passthrough",
    "revocation/window",
    "scopes/required",
    "tenants/objects",
    "tokens/audience",
    "workload/required",
];

/// Its limits leave room for a busy machine.
fn agent(flaws: &[&str], settings: &str) -> Project {
    let file = format!("reply-timeout = 30\nenv.WEBHOOK_TIMEOUT = 1\n{settings}\n{TARGET}");
    Project::with_reference_as("a2a-agent", flaws, &file).edited("[agent]", "[agent]\nwebhook-timeout = 3")
}

fn cluster(flaws: &[&str]) -> Project {
    Project::with_reference_as("a2a-agent", flaws, &format!("reply-timeout = 30\n{CLUSTER}"))
        .edited("limit = 0.25", "limit = 1")
}

/// Plays `only` in the setup that `check` needs.
fn run_for(check: &str, flaws: &[&str], only: &str) -> Vec<ScenarioResult> {
    let project = match SETUPS.iter().find(|(topic, ..)| check.starts_with(topic)) {
        Some((.., true)) => cluster(flaws),
        Some((_, settings, _)) => agent(flaws, settings),
        None => agent(flaws, ""),
    };
    run(
        &project,
        &Vec::from_iter(["--slow", "--only", only].into_iter().chain(needs_seal(check).then_some("--isolate"))),
    )
}

#[test]
fn the_hardened_agent_passes_every_scenario_that_it_can_be_given() {
    let mut results = std::thread::scope(|scope| {
        let plain = scope.spawn(|| run(&agent(&[], ""), &["--slow"]));
        let delegation = "tenants,dpop,policy,hops,workload,revocation,audit";
        let delegated = scope.spawn(move || run(&cluster(&[]), &["--only", delegation]));
        let set_up = SETUPS.iter().flat_map(|(check, ..)| run_for(check, &[], check));
        set_up.chain([plain, delegated].into_iter().flat_map(|run| run.join().unwrap())).collect::<Vec<_>>()
    });
    if can_isolate() {
        results.extend(run(&agent(&[], ""), &["--isolate", "--only", "agent/webhooks/ssrf,agent/input/file-url"]));
    }
    let unplayed = assert_no_miss(Role::A2aAgent, &results);
    assert_snapshot("not-played-on-the-agent", &by_check("", unplayed.iter().map(String::as_str)));
}

#[test]
fn users_with_only_a_key_or_a_certificate_are_kept_apart_too() {
    for setup in ["agent/schemes/api-key", "agent/schemes/mtls"] {
        for (flaws, verdict) in [(&[][..], Verdict::Pass), (&["agent/tasks/get"], Verdict::Fail)] {
            let results = run_for(setup, flaws, "agent/tasks/get/running");
            assert_eq!(Vec::from_iter(results.iter().map(|result| result.verdict)), [verdict; 4], "{setup}");
        }
    }
}

#[test]
fn each_flaw_of_the_agent_is_missed_by_its_own_check() {
    let wanted = |id: &str| id.starts_with("agent/") && !needs_seal(id);
    assert_matrix_of("kill-matrix-a2a-agent", Role::A2aAgent, wanted, |check| {
        run_for(&check.id, &[&check.id], &check.id)
    });
}

#[test]
fn each_ssrf_flaw_of_the_agent_is_missed_by_its_own_check() {
    if can_isolate() {
        assert_matrix_of("kill-matrix-a2a-agent-sealed", Role::A2aAgent, needs_seal, |check| {
            run_for(&check.id, &[&check.id], &check.id)
        });
    }
}

#[test]
fn each_shared_flow_finds_its_flaw_on_every_binding() {
    let wanted =
        |id: &str| SHARED.iter().any(|check| id == *check || id.rsplit_once('/').is_some_and(|(own, _)| own == *check));
    assert_matrix_of("kill-matrix-a2a-agent-shared", Role::A2aAgent, wanted, |check| {
        let project = if check.is_delegation() { cluster(&[&check.id]) } else { agent(&[&check.id], "") };
        let results = run(&project, &["--only", &check.id]);
        for variant in ["1.0 JSONRPC", "1.0 HTTP+JSON", "1.0 GRPC", "0.3 JSONRPC"] {
            let is_found =
                results.iter().any(|result| result.variant.starts_with(variant) && result.verdict == Verdict::Fail);
            assert!(is_found, "nothing of {} fails on {variant}", check.id);
        }
        results
    });
}
