//! Testing a client: what it is told, and what the user is.

mod a2a;

use hopcheck_core::Verdict::{Fail, Pass, Skipped};

use crate::project::{HOPCHECK, Project, assert_snapshot};

const MIX_UP: &str = "client/mix-up/iss/advertised";

#[test]
fn a_failure_tells_its_story_without_the_secrets() {
    let project = Project::with_reference_client(&["client/mix-up/iss"], "");
    assert_snapshot("client-failure", &project.run(&["--only", MIX_UP, "--resident"]).exits(1).text);
    let run = project.run(&["--only", MIX_UP, "--verbose"]).says("target to attacker").says("code=[code]");
    assert_eq!(run.verdict(MIX_UP), Fail);
}

#[test]
fn a_client_needs_no_file() {
    let arguments = ["--role", "mcp-client", "--only", MIX_UP, "--", HOPCHECK, "reference", "mcp-client"];
    assert_eq!(Project::new().run(&arguments).exits(0).verdict(MIX_UP), Pass);
    assert_eq!(Project::new().run(&[&["--resident"], &arguments[..]].concat()).exits(0).verdict(MIX_UP), Pass);
}

#[test]
fn a_defence_is_tested_once_it_is_declared_and_must_then_hold() {
    let (flaw, scenario) = ("client/elicitation/secrets", "client/elicitation/secrets/password");
    let undeclared =
        Project::launching(&[HOPCHECK, "reference", "mcp-client", "--flaw", flaw], "role = \"mcp-client\"");
    assert_eq!(undeclared.run(&["--only", flaw]).says("add \"secret-forms\" to `defences`").verdict(scenario), Skipped);
    assert_eq!(Project::with_reference_client(&[flaw], "").run(&["--only", flaw]).exits(1).verdict(scenario), Fail);
}

/// The reference client, behind a script that has its say first.
fn behind(script: &str, settings: &str) -> Project {
    let script = format!("{script}; exec \"$0\" reference mcp-client \"$1\"");
    Project::launching(&["sh", "-c", &script, HOPCHECK], &format!("role = \"mcp-client\"\n{settings}"))
}

#[test]
fn variables_are_mapped_and_none_of_ours_is_inherited() {
    let project = behind(
        r#"[ "$MINE" = "$STATE_DIR/x" ] && [ -z "$(ls -A "$STATE_DIR")$USER_DECLINES$MCP_CONFORMANCE_CONTEXT" ] || exit"#,
        "env.MINE = \"{state_dir}/x\"",
    );
    let mut command = project.command(&["run", "--only", MIX_UP]);
    command.env("USER_DECLINES", "tool").env("MCP_CONFORMANCE_CONTEXT", "{}");
    project.finished(command.output().unwrap()).exits(0);
}

#[test]
fn a_client_that_can_sign_in_in_only_one_way_is_still_attacked() {
    for (condition, scenario) in [
        (r#"[ "${1%%:*}" = https ]"#, MIX_UP),
        (r#"[ "$MCP_CONFORMANCE_SCENARIO" = auth/pre-registration ]"#, MIX_UP),
        (r#"[ "$MCP_CONFORMANCE_SCENARIO" = auth/client-credentials-jwt ]"#, "client/discovery/resource/other-port"),
    ] {
        let run = behind(&format!("{condition} || exit"), "").run(&["--only", scenario]).exits(0);
        assert_eq!(run.verdict(scenario), Pass, "{condition}");
    }
}

#[test]
fn a_client_that_cannot_be_launched_is_told_so() {
    let project = Project::launching(&["node client.js"], "role = \"mcp-client\"");
    for arguments in [&[][..], &["--resident"]] {
        project.run(arguments).exits(3).says("cannot launch \"node client.js\"");
    }
}

#[test]
fn flags_for_the_other_role_are_refused() {
    let project = Project::new();
    project.run(&["--role", "mcp-server", "--resident", "--", "true"]).exits(2).says("only a client can be resident");
    project.run(&["--role", "mcp-client", "--url", "http://127.0.0.1:1"]).exits(2).says("a client has no URL");
}

#[test]
fn init_writes_a_file_that_runs_with_all_its_settings() {
    let project = Project::new();
    project.hopcheck(&["init", "--role", "mcp-client", "--", HOPCHECK, "reference", "mcp-client"]).exits(0);
    project.run(&["--only", MIX_UP]).exits(0);
    project.write("hopcheck.toml", project.read("hopcheck.toml").replace("\n# ", "\n"));
    project.run(&["--only", MIX_UP, "--update-baseline"]).exits(0);
}

#[test]
fn a_users_check_is_told_what_its_deviation_needs() {
    let project = Project::with_reference_client(&[], "");
    let check = |lines: &str| {
        let head = "title = \"t\"\nroles = [\"mcp-client\"]\nrequirements = [\"cli-state\"]\nwhy = \"w\"\nfix = \"f\"";
        project.write("checks/ours.toml", format!("{head}\n[scenarios.one.{lines}"));
        project.run(&["--scenarios", "checks", "--only", "ours", "--verbose"])
    };
    check("visit]\ngiven.dpop = true\ndeviation.state = \"other\"").exits(0);
    check("visit]\ndeviation.certificate = \"server-misnamed\"").exits(3).says("this needs given.tls = true");
    check("visit]\ndeviation.token = \"long\"\nexpect = \"refuse\"").exits(2).says("this deviation is no attack");
    check("call]\ndeviation.audience = \"absent\"").exits(2).says("the flow `call` cannot test the role `mcp-client`");
}
