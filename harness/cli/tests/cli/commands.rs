//! What each command prints and writes.

use hopcheck_core::Verdict;
use hopcheck_core::source::Source;
use hopcheck_core::target::TargetFile;
use serde_json::{Value, json};

use crate::project::{HOPCHECK, Project, assert_snapshot};

const AUDIENCE: &str = "tokens/audience/other-resource";

#[test]
fn demo() {
    let project = Project::new();
    project.hopcheck(&["demo", "--out", "out"]).exits(0).says("All came out as expected");
    let report: hopcheck_core::report::Report = serde_json::from_str(&project.read("out/report.json")).unwrap();
    for check in ["tokens/audience", "dpop/cluster", "client/mix-up/iss", "auth/redirect/exact", "proxy/state/browser"]
    {
        assert!(report.results.iter().any(|result| result.check() == check && result.is_miss()));
    }
    assert!(project.read("out/junit.xml").contains("<failure"));
}

#[test]
fn a_failure_on_the_terminal_in_json_and_in_junit() {
    let project = Project::with_reference(&["tokens/audience"], "");
    let run = project
        .run(&["--only", &format!("{AUDIENCE},tokens/expiry/zero,handles/owner/no-token"), "--junit", "out/junit.xml"])
        .exits(1);
    assert_snapshot("failure", &run.text);

    let report: Value = serde_json::from_str(run.json().unwrap()).unwrap();
    assert_eq!(report["format"], 1);
    let result = report["results"].as_array().unwrap().iter().find(|result| result["verdict"] == "fail").unwrap();
    let fixed = json!({
        "scenario": AUDIENCE, "title": "A token for another resource is refused", "variant": "2026-07-28",
        "level": "must", "expect": "refuse", "reason": "200, listing 2 tools",
    });
    fixed.as_object().unwrap().iter().for_each(|(name, value)| assert_eq!(&result[name], value));
    assert_eq!(result["requirements"][0], "srv-token-audience");

    let junit = project.read("out/junit.xml");
    assert!(junit.contains(r#"tests="9""#) && junit.contains(r#"failures="3""#), "{junit}");
}

#[test]
fn verbose_shows_the_wire() {
    let run =
        Project::with_reference(&[], "").run(&["--only", AUDIENCE, "--revision", "2026-07-28", "--verbose"]).exits(0);
    run.says("PASS  tokens/audience/other-resource")
        .says("> mcp-method: tools/list")
        .says(".[token secret]")
        .says("< 401");
}

#[test]
fn colour_is_for_those_who_ask() {
    let project = Project::new();
    let is_coloured = |variables: &[&str]| {
        let mut command = project.command(&["explain", "tokens/audience"]);
        command.envs(variables.iter().map(|name| (name, "1"))).output().unwrap().stdout.contains(&0x1b)
    };
    assert_eq!(
        [is_coloured(&[]), is_coloured(&["CLICOLOR_FORCE"]), is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"])],
        [false, true, false]
    );
}

#[test]
fn a_run_in_which_nothing_is_judged_is_not_a_success() {
    Project::with_reference(&[], "").run(&["--only", "handles"]).exits(3);
}

#[test]
fn a_target_needs_no_file() {
    let run = Project::new().run(&[
        "--role",
        "mcp-server",
        "--only",
        AUDIENCE,
        "--",
        HOPCHECK,
        "reference",
        "mcp-server",
        "--flaw",
        "tokens/audience",
    ]);
    run.exits(1).says(&format!("hopcheck run --role mcp-server --only {AUDIENCE} --verbose -- "));
}

#[test]
fn a_users_own_check_runs_however_it_was_saved() {
    let check = "title = \"Ours\"\nroles = [\"mcp-server\", \"a2a-agent\"]\n\
        requirements = [\"srv-token-audience\"]\nwhy = \"w\"\nfix = \"f\"\n\
        [scenarios.other.call]\ndeviation.audience = \"other-resource\"\n\
        [scenarios.several.call]\ndeviation.audience = \"self-and-other\"\nexpect = \"accept\"\n";
    let project = Project::with_reference(&["tokens/audience"], "");
    project.write("checks/ours/audience.toml", format!("\u{feff}{}", check.replace('\n', "\r\n")));
    project.write("checks/ours/._audience.toml", [0, 5, 22, 7]);
    let run = project.run(&["--scenarios", "checks", "--only", "ours"]).exits(1);
    assert_eq!(
        [run.verdict("ours/audience/other"), run.verdict("ours/audience/several")],
        [Verdict::Fail, Verdict::Pass]
    );
}

#[test]
fn list() {
    let project = Project::new();
    project.hopcheck(&["list", "--only", "tokens", "--skip", "tokens/audience", "--json", "list.json"]).exits(0);
    let list: Value = serde_json::from_str(&project.read("list.json")).unwrap();
    let ids: Vec<&str> =
        list["scenarios"].as_array().unwrap().iter().map(|entry| entry["scenario"].as_str().unwrap()).collect();
    assert!(ids.contains(&"tokens/audience-arrays/array-of-one") && !ids.contains(&AUDIENCE));
    assert_eq!(list["scenarios"][0]["roles"], json!(["mcp-server", "a2a-agent"]));
    project.hopcheck(&["list"]).exits(0).says(AUDIENCE);
}

#[test]
fn explain() {
    let project = Project::new();
    let explained = ["tokens/critical", AUDIENCE, "srv-session-id-secure"]
        .map(|id| project.hopcheck(&["explain", id]).exits(0).text);
    assert_snapshot("explain", &explained.join("\n"));
    project.hopcheck(&["explain", "srv-token-audiance"]).exits(2).says("did you mean `srv-token-audience`?");
}

#[test]
fn init_writes_a_file_that_runs_and_whose_comments_are_valid() {
    let project = Project::new();
    project.hopcheck(&["init", "--", HOPCHECK, "reference", "mcp-server"]).exits(0);
    project.run(&["--only", AUDIENCE]).exits(0);

    let text = project.read("hopcheck.toml");
    let uncommented = TargetFile::parse(Source { name: "", text: &text.replace("\n# ", "\n") }).unwrap();
    assert_eq!(uncommented.operations.len(), 2);

    project.hopcheck(&["init"]).exits(2).says("exists already");
    assert_eq!(project.read("hopcheck.toml"), text);
}

#[test]
fn init_does_the_same_for_an_agent_which_speaks_only_versions_of_a2a() {
    let project = Project::new();
    project.hopcheck(&["init", "--role", "a2a-agent", "--", HOPCHECK, "reference", "a2a-agent"]).exits(0);
    let run = project.run(&["--only", AUDIENCE, "--revision", "0.3"]).exits(0);
    assert_eq!(run.variants(), ["0.3 JSONRPC".to_owned()].into());
    project.run(&["--revision", "2026-07-28"]).exits(2).says("does not speak MCP 2026-07-28");

    let text = project.read("hopcheck.toml").replace("\n# ", "\n");
    assert!(TargetFile::parse(Source { name: "", text: &text }).unwrap().agent.running.is_some());
}
