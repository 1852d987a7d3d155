//! Each hardened reference passes everything, and each of its guards is missed by its own check.

mod agent;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::sync::Mutex;

use hopcheck_core::catalog::Requirement;
use hopcheck_core::check::{Check, Library, Scenario};
use hopcheck_core::report::ScenarioResult;
use hopcheck_core::{Revision, Role, Verdict};
use hopcheck_reference::Guard;

use crate::isolation::can_isolate;
use crate::project::{Project, Setup, assert_snapshot};

/// Runs spend most of their time watching for effects, so several fit on one core.
const RUNS_AT_ONCE: usize = 6;

fn run(project: &Project, arguments: &[&str]) -> Vec<ScenarioResult> {
    let report = project.run(arguments).report();
    assert_eq!(report.problems, [], "{}", report.target);
    report.results
}

fn server(flaws: &[&str]) -> Project {
    Project::with_reference(
        flaws,
        &format!("tls = true\nreply-timeout = 30\n{}", hopcheck_reference::mcp_server::TARGET),
    )
}

fn client(flaws: &[&str]) -> Project {
    Project::with_reference_client(flaws, "reply-timeout = 30\nstart-timeout = 30")
}

/// Whether this check or scenario is played only with `--isolate`, which not every machine allows.
fn needs_seal(id: &str) -> bool {
    ["client/ssrf/", "auth/cimd/ssrf", "agent/webhooks/ssrf", "agent/input/file-url"]
        .iter()
        .any(|topic| id.starts_with(topic))
}

/// The topics whose guards only the cluster has.
const DELEGATION: [&str; 9] =
    ["tenants", "dpop", "approvals", "policy", "elicitation", "hops", "workload", "revocation", "audit"];

fn is_delegation(id: &str) -> bool {
    id.split('/').next().is_some_and(|topic| DELEGATION.contains(&topic))
}

/// The reference for `role`, with codes that last `lifetime` seconds.
fn issuer(role: Role, flaws: &[&str], lifetime: u32) -> Project {
    let settings =
        format!("tls = true\nreply-timeout = 30\nenv.LIFETIME = {lifetime}\nauthorization.lifetime = {lifetime}");
    Project::with_reference_issuer(role, flaws, &settings)
}

/// Plays the checks `only`. Those of their scenarios that wait get a reference whose codes soon expire.
fn run_issuer(role: Role, flaws: &[&str], only: &[&str]) -> Vec<ScenarioResult> {
    let library = Library::built_in().unwrap();
    let wanted = library.scenarios().filter(|(_, scenario)| only.iter().any(|pattern| scenario.is_under(pattern)));
    let (slow, quick): (Vec<_>, Vec<_>) =
        wanted.map(|(_, scenario)| scenario).partition(|scenario| scenario.flow.is_slow());
    let (sealed, quick): (Vec<_>, Vec<_>) = quick.into_iter().partition(|scenario| needs_seal(&scenario.id));
    let sealed = if can_isolate() { sealed } else { Vec::new() };
    let runs = [(quick, 300, None), (slow, 4, Some("--slow")), (sealed, 300, Some("--isolate"))];
    let play = |(scenarios, lifetime, flag): (Vec<&Scenario>, u32, Option<&str>)| {
        let ids = Vec::from_iter(scenarios.iter().map(|scenario| scenario.id.as_str())).join(",");
        run(&issuer(role, flaws, lifetime), &Vec::from_iter(["--only", &ids].into_iter().chain(flag)))
    };
    runs.into_iter().filter(|(scenarios, ..)| !scenarios.is_empty()).flat_map(play).collect()
}

fn ids(results: &[ScenarioResult], verdict: Verdict) -> BTreeSet<&str> {
    results.iter().filter(|result| result.verdict == verdict).map(|result| result.scenario.as_str()).collect()
}

fn checks(library: &Library, role: Role) -> impl Iterator<Item = &Check> {
    library.checks().filter(move |check| check.roles.contains(&role))
}

fn scenarios(library: &Library, role: Role) -> BTreeSet<&str> {
    let scenarios = library.scenarios().map(|(_, scenario)| scenario);
    scenarios.filter(|scenario| scenario.roles.contains(&role)).map(|scenario| scenario.id.as_str()).collect()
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

/// Each scenario of `role` passed somewhere in `results`, and none did worse than be skipped.
fn assert_all_pass(role: Role, results: &[ScenarioResult]) {
    let unplayed = assert_no_miss(role, results);
    assert!(unplayed.is_empty(), "{unplayed:?} passed on no variant");
}

/// None of `results` is worse than a skip. Returns the scenarios of `role` that passed nowhere.
fn assert_no_miss(role: Role, results: &[ScenarioResult]) -> Vec<String> {
    let others: Vec<_> =
        results.iter().filter(|result| !matches!(result.verdict, Verdict::Pass | Verdict::Skipped)).collect();
    assert!(others.is_empty(), "{others:#?}");
    let library = Library::built_in().unwrap();
    let unplayed = &scenarios(&library, role) - &ids(results, Verdict::Pass);
    unplayed.into_iter().filter(|id| !needs_seal(id) || can_isolate()).map(str::to_owned).collect()
}

#[test]
fn the_hardened_server_passes_every_scenario() {
    // A few scenarios need `token.scopes`, or a first operation with several scopes.
    let pay_first = "[operations.pay]\ntool = \"pay_invoice\"\nscope = \"invoices:read invoices:pay\"\n\
        arguments = { invoice = \"a-1\", amount = 1, recipient = \"acme\" }\n[token]\nscopes = [\"invoices:read\"]";
    let scopes =
        run(&Project::with_reference(&[], pay_first), &["--only", "scopes/required,sessions/not-a-credential"]);
    let clusters = [
        (Setup::Usual, &["--slow"][..]),
        (Setup::Nonce, &["--only", "dpop,approvals/race,tenants/objects"]),
        (Setup::Certificates, &["--only", "workload,tenants/paths,elicitation,access"]),
        (Setup::Chain, &["--only", "hops,revocation/window"]),
    ];
    let clusters = std::thread::scope(|scope| {
        let runs =
            clusters.map(|(setup, arguments)| scope.spawn(move || run(&Project::with_cluster(&[], setup), arguments)));
        runs.map(|run| run.join().unwrap()).concat()
    });
    assert_all_pass(Role::McpServer, &[run(&server(&[]), &["--slow"]), scopes, clusters].concat());
}

#[test]
fn the_hardened_client_passes_every_scenario_launched_and_in_every_revision() {
    let project = client(&[]);
    let mut results = run(&project, &[]);
    for revision in Revision::Mcp20260728.siblings().map(Revision::as_str) {
        let pinned = run(&project, &["--resident", "--revision", revision]);
        assert!(pinned.iter().all(|result| result.variant == revision));
        results.extend(pinned);
    }
    if can_isolate() {
        results.extend(run(&project, &["--isolate"]));
    }
    assert_all_pass(Role::McpClient, &results);
}

#[test]
fn the_hardened_issuers_pass_every_scenario() {
    let mut results = run_issuer(Role::OauthProxy, &[], &["auth", "proxy"]);
    assert_all_pass(Role::OauthProxy, &results);
    results.extend(run_issuer(Role::AuthServer, &[], &["auth"]));
    assert_all_pass(Role::AuthServer, &results);
}

/// A flaw is tried on the checks beside its own, since a whole run for each of them would take minutes.
fn run_topic(role: Role, check: &Check) -> Vec<ScenarioResult> {
    let library = Library::built_in().unwrap();
    let (topic, _) = check.id.rsplit_once('/').unwrap();
    let is_quick =
        |other: &Check| other.scenarios.iter().all(|scenario| !scenario.flow.is_slow() && !needs_seal(&scenario.id));
    let beside =
        library.checks().filter(|other| other.id.starts_with(topic) && (other.id == check.id || is_quick(other)));
    run_issuer(role, &[&check.id], &Vec::from_iter(beside.map(|other| other.id.as_str())))
}

#[test]
fn each_flaw_of_the_authorization_server_is_missed_by_its_own_check() {
    assert_matrix("kill-matrix-auth-server", Role::AuthServer, |check| {
        let mut results = run_topic(Role::AuthServer, check);
        // A proxy has a consent page of its own, and a client id at its upstream.
        if ["auth/consent/", "auth/pages/", "auth/redirect/unknown-client"]
            .iter()
            .any(|topic| check.id.starts_with(topic))
        {
            results.extend(run_issuer(Role::OauthProxy, &[&check.id], &[&check.id]));
        }
        results
    });
}

#[test]
fn each_flaw_of_the_proxy_is_missed_by_its_own_check() {
    assert_matrix("kill-matrix-oauth-proxy", Role::OauthProxy, |check| run_topic(Role::OauthProxy, check));
}

#[test]
fn the_ssrf_flaw_of_the_authorization_server_is_missed_by_its_own_check() {
    if can_isolate() {
        assert_matrix_of("kill-matrix-auth-server-sealed", Role::AuthServer, needs_seal, |check| {
            run_topic(Role::AuthServer, check)
        });
    }
}

#[test]
fn each_flaw_of_the_server_is_missed_by_its_own_check() {
    let skipped = DELEGATION.join(",");
    assert_matrix_of(
        "kill-matrix-mcp-server",
        Role::McpServer,
        |id| !is_delegation(id),
        |check| {
            let is_slow = check.scenarios.iter().any(|scenario| scenario.flow.is_slow());
            run(
                &server(&[&check.id]),
                &Vec::from_iter(["--skip", &skipped].into_iter().chain(is_slow.then_some("--slow"))),
            )
        },
    );
}

#[test]
fn each_flaw_of_the_cluster_is_missed_by_its_own_check_and_each_criterion_can_fail() {
    let failed = Mutex::new(BTreeSet::new());
    assert_matrix_of("kill-matrix-delegation", Role::McpServer, is_delegation, |check| {
        let (topic, _) = check.id.split_once('/').unwrap();
        let with = |setup, arguments: &[&str]| run(&Project::with_cluster(&[&check.id], setup), arguments);
        // The scenarios that wait are played only against their own flaws.
        let waiting = ["approvals/expiry", "revocation/task"].into_iter().filter(|id| *id != check.id);
        let waiting = Vec::from_iter(waiting).join(",");
        // Each record that is missing is waited for, and the log is the same in every revision.
        let pinned = if topic == "audit" { &["--revision", "2026-07-28"][..] } else { &[] };
        let mut results = with(Setup::Usual, &[&["--only", topic, "--skip", &waiting], pinned].concat());
        let setup = match check.id.as_str() {
            "dpop/nonce" => Some(Setup::Nonce),
            "hops/inner" | "revocation/window" => Some(Setup::Chain),
            "hops/lifetime" => Some(Setup::Usual),
            _ => (topic == "workload").then_some(Setup::Certificates),
        };
        results.extend(setup.into_iter().flat_map(|setup| with(setup, &["--only", &check.id, "--slow"])));
        let failures = results.iter().filter(|result| result.verdict == Verdict::Fail && result.check() == check.id);
        failed.lock().unwrap().extend(failures.flat_map(|result| result.requirements.clone()));
        results
    });
    let failed = failed.into_inner().unwrap();
    let criteria = Vec::from_iter(Requirement::all().map(|row| row.id).filter(|id| id.starts_with("ready-")));
    assert_eq!(criteria.len(), 10);
    assert_eq!(Vec::from_iter(criteria.into_iter().filter(|id| !failed.contains(*id))), [""; 0]);
}

#[test]
fn each_flaw_of_the_client_is_missed_by_its_own_check() {
    assert_matrix("kill-matrix-mcp-client", Role::McpClient, |check| {
        let project = client(&[&check.id]);
        let mut results = run(&project, &["--resident", "--jobs", "1"]);
        // Sessions, the fallbacks and HTTP+SSE are only in older revisions.
        for revision in ["2025-03-26", "2024-11-05"] {
            results.extend(run(&project, &["--resident", "--jobs", "1", "--revision", revision, "--only", &check.id]));
        }
        results
    });
}

fn a2a_client(flaws: &[&str]) -> Project {
    Project::with_reference_a2a_client(flaws, "resident = true\nreply-timeout = 30\nstart-timeout = 30")
}

#[test]
fn the_hardened_a2a_client_passes_every_scenario_on_every_binding() {
    let results = run(&a2a_client(&[]), &[]);
    assert_eq!(ids(&results, Verdict::Skipped), BTreeSet::new());
    assert_all_pass(Role::A2aClient, &results);
}

#[test]
fn each_flaw_of_the_a2a_client_is_missed_by_its_own_check() {
    assert_matrix("kill-matrix-a2a-client", Role::A2aClient, |check| {
        // Two thirds of all the trials are about credentials, so a flaw there gets only those of its own check.
        let (topic, _) = check.id.rsplit_once('/').unwrap();
        let only = if topic.ends_with("credentials") { &check.id } else { topic };
        run(&a2a_client(&[&check.id]), &["--jobs", "1", "--only", only])
    });
}

#[test]
fn each_ssrf_flaw_of_the_client_is_missed_by_its_own_check() {
    if can_isolate() {
        assert_matrix_of("kill-matrix-mcp-client-sealed", Role::McpClient, needs_seal, |check| {
            run(&client(&[&check.id]), &["--isolate", "--resident", "--jobs", "1"])
        });
    }
}

/// Has `run_without` test the reference without each check's guard, and compares the misses with the snapshot `name`.
fn assert_matrix(name: &str, role: Role, run_without: impl Fn(&Check) -> Vec<ScenarioResult> + Sync) {
    assert_matrix_of(name, role, |id| !needs_seal(id), run_without);
}

/// The same, for the checks and scenarios whose ids `wanted` picks.
fn assert_matrix_of(
    name: &str,
    role: Role,
    wanted: fn(&str) -> bool,
    run_without: impl Fn(&Check) -> Vec<ScenarioResult> + Sync,
) {
    let library = Library::built_in().unwrap();
    let (queue, reports) =
        (Mutex::new(checks(&library, role).filter(|check| wanted(&check.id))), Mutex::new(BTreeMap::new()));
    std::thread::scope(|scope| {
        for _ in 0..RUNS_AT_ONCE {
            scope.spawn(|| {
                for check in std::iter::from_fn(|| queue.lock().unwrap().next()) {
                    let results = run_without(check);
                    reports.lock().unwrap().insert(&check.id, results);
                }
            });
        }
    });

    let reports = reports.into_inner().unwrap();
    let mut matrix = String::new();
    let mut never_missed = scenarios(&library, role);
    never_missed.retain(|id| wanted(id));
    let mut survivors = Vec::new();
    for (flaw, results) in &reports {
        writeln!(matrix, "without {flaw}").unwrap();
        for verdict in [Verdict::Fail, Verdict::Warn, Verdict::Inconclusive] {
            matrix += &by_check(verdict.as_str(), ids(results, verdict));
        }
        let missed = &ids(results, Verdict::Fail) | &ids(results, Verdict::Warn);
        never_missed.retain(|id| !missed.contains(id));
        if !missed.iter().any(|id| id.rsplit_once('/').is_some_and(|(check, _)| check == *flaw)) {
            survivors.push(flaw);
        }
    }
    assert_snapshot(name, &format!("{matrix}\nmissed under no flaw\n{}", by_check("", never_missed)));
    assert!(survivors.is_empty(), "no scenario of their own check misses {survivors:?}");
}
