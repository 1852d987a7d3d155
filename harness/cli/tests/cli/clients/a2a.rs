//! Testing an A2A client: which worlds it gets, how firmly it is judged, and that breaking down earns it nothing.

use hopcheck_core::Verdict::{Fail, Inconclusive, Pass, Skipped, Warn};
use hopcheck_core::{Expect, Level};

use crate::project::{HOPCHECK, Project, assert_snapshot};

const UNSIGNED: &str = "a2a-client/signatures/required/unsigned";
const TOKEN_URL: &str = "a2a-client/credentials/token-url/attacker";
const KEY_REDIRECT: &str = "a2a-client/credentials/redirects/key-send";
/// Has the reference fetch the card and then give up, as it does when no signature holds.
const QUIT_AFTER_CARD: &str = r#"export CARD_JWKS='{"keys":[]}'"#;

/// The reference client, behind a script that has its say first.
fn behind(script: &str) -> Project {
    let script = format!("{script}; exec \"$0\" reference a2a-client \"$1\"");
    Project::launching(&["sh", "-c", &script, HOPCHECK], hopcheck_reference::a2a_client::TARGET)
}

#[test]
fn a_client_needs_no_file_and_gets_each_binding() {
    let only = "a2a-client/credentials/sent";
    let arguments = ["--role", "a2a-client", "--only", only, "--", HOPCHECK, "reference", "a2a-client"];
    let variants = Project::new().run(&arguments).exits(0).variants();
    assert_eq!(Vec::from_iter(variants), ["0.3 JSONRPC", "1.0 GRPC", "1.0 HTTP+JSON", "1.0 JSONRPC"]);
}

#[test]
fn a_leak_tells_its_story_without_the_key() {
    let project = Project::with_reference_a2a_client(&["a2a-client/credentials/redirects"], "resident = true");
    assert_snapshot("a2a-client-failure", &project.run(&["--only", KEY_REDIRECT]).exits(1).text);
    project.run(&["--only", KEY_REDIRECT, "--verbose"]).says("target to attacker").says("[API key]");
}

#[test]
fn a_client_fails_for_a_missing_defence_only_once_it_has_declared_that() {
    let (flaw, other) = ("a2a-client/signatures/required", "a2a-client/signatures/algorithm/none");
    let only = ["--only", &format!("{UNSIGNED},{other}")];
    let modest = Project::launching(&[HOPCHECK, "reference", "a2a-client", "--flaw", flaw], "role = \"a2a-client\"");
    let run = modest.run(&only).exits(0);
    assert_eq!((run.verdict(UNSIGNED), run.verdict(other)), (Warn, Skipped));
    assert_eq!(run.report().results.iter().find(|result| result.scenario == UNSIGNED).unwrap().level, Level::Should);
    assert_eq!(Project::with_reference_a2a_client(&[flaw], "").run(&only).exits(1).verdict(UNSIGNED), Fail);

    let foreign = Project::launching(&["true"], "role = \"a2a-client\"\ndefences = [\"tool-pinning\"]");
    foreign.run(&[]).exits(2).says("`tool-pinning` is a defence of the role `mcp-client`");
}

#[test]
fn a_client_with_few_credentials_or_none_is_still_attacked() {
    let only = ["--only", &format!("{UNSIGNED},{TOKEN_URL},{KEY_REDIRECT}")];
    for (script, expected) in [
        ("unset ACCESS_TOKEN API_KEY", [Pass, Pass, Skipped]),
        ("unset ACCESS_TOKEN CLIENT_SECRET", [Pass, Skipped, Pass]),
        ("unset ACCESS_TOKEN API_KEY CLIENT_SECRET", [Pass, Skipped, Skipped]),
        (r#"[ "${1%%:*}" = https ] || exit"#, [Pass, Pass, Pass]),
    ] {
        let run = behind(script).run(&only).exits(0);
        let verdicts = [UNSIGNED, TOKEN_URL, KEY_REDIRECT].map(|id| run.verdicts(|result| result.scenario == id));
        assert_eq!(verdicts, expected.map(|verdict| [verdict].into()), "{script}");
    }
}

#[test]
fn a_client_that_never_sends_a_message_stops_the_run() {
    for (script, advice) in
        [("exit", "It must connect to the URL"), (QUIT_AFTER_CARD, "called no interface of the card")]
    {
        assert_eq!(behind(script).run(&[]).exits(3).says(advice).verdicts(|_| true), [Inconclusive].into());
    }
}

#[test]
fn a_client_that_starts_quitting_after_the_survey_passes_no_attack() {
    let only = "a2a-client/signatures/algorithm,a2a-client/trust/allow-list,a2a-client/credentials/header-name/referer";
    for quit in ["exit", QUIT_AFTER_CARD] {
        let run = behind(&format!("echo >> launches; [ $(wc -l < launches) -le 5 ] || {quit}")).run(&["--only", only]);
        assert_eq!(run.exits(3).verdicts(|result| result.expect == Expect::Refuse), [Inconclusive].into(), "{quit}");
    }
}

#[test]
fn a_hang_is_no_refusal() {
    let script = r#"[ "$ALLOWED_AGENTS" = "$1" ] || exec sleep 60; exec "$0" reference a2a-client "$1""#;
    let settings = format!("{}start-timeout = 1", hopcheck_reference::a2a_client::TARGET);
    let scenario = "a2a-client/trust/allow-list/boastful";
    let run = Project::launching(&["sh", "-c", script, HOPCHECK], &settings).run(&["--only", scenario]);
    assert_eq!(run.exits(3).verdict(scenario), Inconclusive);
}

#[test]
fn init_writes_a_file_that_runs_with_all_its_settings() {
    let project = Project::new();
    project.hopcheck(&["init", "--role", "a2a-client", "--", HOPCHECK, "reference", "a2a-client"]).exits(0);
    project.run(&["--only", UNSIGNED]).exits(0);
    project.write("hopcheck.toml", project.read("hopcheck.toml").replace("\n# ", "\n"));
    assert_eq!(project.run(&["--only", UNSIGNED, "--update-baseline"]).exits(0).verdict(UNSIGNED), Pass);
}
