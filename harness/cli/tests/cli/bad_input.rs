//! A wrong file or command line gets its place, its cause and exit status 2, and nothing is launched or written.

use std::fmt::Write;

use crate::project::{Project, assert_snapshot};

const HEAD: &str = "role = \"mcp-server\"\ncommand = [\"absent\"]\n";
const CHECK: &str =
    "title = \"t\"\nroles = [\"mcp-server\"]\nrequirements = [\"srv-token-audience\"]\nwhy = \"w\"\nfix = \"f\"\n";

/// What hopcheck says of each of `files`, when it is saved as `name`.
fn complaints(name: &str, arguments: &[&str], files: impl IntoIterator<Item = String>) -> String {
    let mut said = String::new();
    for file in files {
        let project = Project::new();
        project.write("hopcheck.toml", HEAD);
        project.write(name, &file);
        let run = project.run(arguments).exits(2);
        assert_eq!(run.json(), None);
        writeln!(said, "{}", run.text.replace('\\', "/")).unwrap();
    }
    said
}

#[test]
fn target_files() {
    let whole = [
        "",
        "role = \"mcp-sever\"",
        "role = \"mcp-server\"",
        "role = mcp-server",
        "role = \"mcp-server\"\ncomand = [\"node\"]",
        "role = \"mcp-server\"\ncommand = \"node server.js\"",
        "role = \"mcp-server\"\nurl = \"localhost:3000/mcp\"",
        "role = \"mcp-server\"\nurl = \"http://127.0.0.1:1/mcp\"\ntls = true",
        "role = \"a2a-agent\"\ncommand = [\"node\"]\n[operations.pay]\ntool = \"pay\"",
        "role = \"a2a-agent\"\ncommand = [\"node\"]\n[operations.pay]\nskill = \"pay\"",
        "role = \"a2a-agent\"\ncommand = [\"node\"]\n[agent]\nruning = \"wait\"",
        "role = \"mcp-server\"\ncommand = [\"node\"]\n[agent]\nrunning = \"wait\"",
        "role = \"mcp-client\"\nurl = \"http://127.0.0.1:1/mcp\"",
        "role = \"mcp-client\"\ncommand = [\"node\"]\ndefences = [\"tool-pining\"]",
        "role = \"mcp-client\"\ncommand = [\"node\"]\ndefenses = [\"tool-pinning\"]",
        "role = \"mcp-client\"\ncommand = [\"node\", \"{port}\"]",
        "role = \"mcp-client\"\ncommand = [\"node\", \"{state_dir}\"]\nresident = true",
        "role = \"mcp-server\"\ncommand = [\"node\"]\nresident = true",
    ];
    let added = [
        "url = \"http://127.0.0.1:1/mcp\"",
        "reply-timeout = \"5s\"",
        "implements = [\"RFC9068\"]",
        "public-methods = [\"tool/list\"]",
        "[env]\nOIDC_ISSUER = \"{isuer}\"",
        "[issuer]\nlisten = \"0.0.0.0:8414\"",
        "[token]\nalgorithm = \"rs256\"",
        "[token]\nclaims = { aud = \"api\" }",
        "[token]\nscopes = [\"a b\"]",
        "[operation.read]\ntool = \"read\"",
        "[operations]\ntool = \"read\"",
        "[operations.read]\nscope = \"read\"",
        "[operations.read]\ntool = \"read\"\nscopes = \"read\"",
        "[operations.read]\ntool = \"read\"\ncalls_downstream = true",
        "[operations.read]\ntool = \"read\"\narguments = { id = \"a-1\" }\nmarker = \"a-1\"",
        "[operations.open]\ntool = \"open\"\n[operations.read]\ntool = \"read\"\n\
         handle = { argument = \"id\", from = \"opn\", pointer = \"/id\" }",
        "[authorization]\nparameters = { scope = \"read\" }",
        "[login]\ncommand = \"node login.js\"",
        "[accounts.victim]\nusername = \"ann\"",
        "[accounts]\nuser.username = \"ann\"\nattacker.username = \"ann\"",
        "[clients.web]\nid = \"web\"\nredirect_uri = \"https://a.test/\"",
        "[clients.web]\nid = \"web\"\nredirect-uri = \"/callback\"",
    ];
    let files = whole.map(str::to_owned).into_iter().chain(added.map(|lines| format!("{HEAD}{lines}\n")));
    assert_snapshot("bad-target-files", &complaints("hopcheck.toml", &[], files));
}

#[test]
fn settings_about_delegation() {
    const PAY: &str = "[operations.pay]\ntool = \"pay\"\narguments = { id = \"b-1\" }\n";
    let tenants = |a: &str, b: &str| format!("tenant-claim = \"t\"\n[tenants.a]\n{a}\n[tenants.b]\n{b}\n");
    let owning = tenants("marker = \"Ann\"\narguments.id = \"a-1\"", "marker = \"Bob\"\narguments.id = \"b-1\"");
    let added = [
        "nodes = 0".to_owned(),
        "nodes = [\"127.0.0.1:3001\"]".to_owned(),
        "tenant-claim = \"tenant\"".to_owned(),
        "grant-claim = \"sub\"".to_owned(),
        "approval-lifetime = 5".to_owned(),
        "[tenants.a]\nmarker = \"Ann\"".to_owned(),
        tenants("marker = \"Ann\"", ""),
        tenants("marker = \"Ann\"", "marker = \"Annabel\""),
        tenants("marker = \"Ann\"\narguments.id = 1", "marker = \"Bob\"\narguments.key = 2"),
        format!("{owning}{PAY}"),
        format!("{PAY}dpop = true"),
        format!("{PAY}approval = true"),
        format!("{PAY}single-use = true"),
        format!("{PAY}alternatives = {{ idd = 2 }}"),
        "[delegation]\nmax-depth = -1".to_owned(),
        "[hops.agent]\ncommand = [\"node\"]".to_owned(),
        "[revocation]\nlimit = \"5s\"".to_owned(),
        "[workload]\nsvid = \"x509\"".to_owned(),
        "[env]\nBUNDLE = \"{spiffe_bundle_file}\"".to_owned(),
        "[audit]\nfields = { usr = \"sub\" }".to_owned(),
    ];
    let others = [
        "role = \"mcp-server\"\nurl = \"http://127.0.0.1:1/mcp\"\nnodes = 2",
        "role = \"mcp-server\"\nurl = \"http://127.0.0.1:1/mcp\"\nnodes = [\"http://127.0.0.1:2\"]",
        "role = \"auth-server\"\ncommand = [\"node\"]\ndpop = true",
    ];
    let files = added.map(|lines| format!("{HEAD}{lines}\n")).into_iter().chain(others.map(str::to_owned));
    assert_snapshot("bad-delegation-settings", &complaints("hopcheck.toml", &[], files));
}

#[test]
fn check_files() {
    let scenarios = [
        "",
        "[scenarios.a.cal]\ndeviation.audience = \"absent\"",
        "[scenarios.a]\ndeviation.audience = \"absent\"",
        "[scenarios.a.call]\ndeviation.audiense = \"absent\"",
        "[scenarios.a.call]\ndeviation.audience = \"other-resorce\"",
        "[scenarios.a.call]\ndeviation.audience = \"absent\"\ndeviation.expiry = \"zero\"",
        "[scenarios.a.call]\ndeviation.audience = \"absent\"\nexpect = \"acept\"",
        "[scenarios.a.call]\ndeviation.audience = \"absent\"\nrequirements = [\"srv-token-audiance\"]",
        "[scenarios.a.call]\ngiven.requests = \"ping\"",
        "[scenarios.a.call]\ngiven.request = \"ping\"",
        "[scenarios.\"a b\".call]\ndeviation.audience = \"absent\"",
    ];
    let files = scenarios.map(|lines| format!("{CHECK}{lines}\n"));
    assert_snapshot("bad-check-files", &complaints("checks/mine.toml", &["--scenarios", "checks"], files));
}

#[test]
fn baselines() {
    let entry = |id, rest| format!("format = 1\n[accepted.\"{id}\"]\n{rest}\n");
    let files = [
        "format = 2\nnew = true".to_owned(),
        entry("tokens/audience/absnt", "verdict = \"fail\"\nreason = \"r\""),
        entry("tokens/audience/absent", "verdict = \"fail\""),
        entry("tokens/audience/absent", "verdict = \"fail\"\nreason = \" \""),
        entry("tokens/audience/absent", "verdict = \"inconclusive\"\nreason = \"r\""),
    ];
    assert_snapshot("bad-baselines", &complaints("known.toml", &["--baseline", "known.toml"], files));
}

#[test]
fn command_lines() {
    let project = Project::new();
    project.hopcheck(&["run"]).exits(2).says("there is no hopcheck.toml here");
    project.write("hopcheck.toml", HEAD);
    project.write("checks/tokens/audience.toml", format!("{CHECK}[scenarios.a.call]\ndeviation.audience = \"absent\""));
    project.write("huge.toml", "#".repeat(5 << 20));
    let cases: [(&[&str], &str); 12] = [
        (&["--only", "tokens/audiance"], "did you mean `tokens/audience`?"),
        (&["--skip", "token"], "did you mean `tokens`?"),
        (&["--revision", "2025-11-26"], "did you mean `2025-11-25`?"),
        (&["--role", "mcp-server"], "required arguments were not provided"),
        (&["--", "node", "server.js"], "--role <ROLE>"),
        (&["--jobs", "0"], "--jobs"),
        (&["--jobs", "100000000"], "not in 1..=256"),
        (&["--wait"], "--wait is for a target at a `url`"),
        (&["--baseline", "absent.toml"], "absent.toml"),
        (&["--junit", "hopcheck.toml/junit.xml"], "junit.xml"),
        (&["--scenarios", "checks"], "there is already a check `tokens/audience`"),
        (&["huge.toml"], "over the limit of 4 MiB"),
    ];
    for (arguments, cause) in cases {
        project.run(arguments).exits(2).says(cause);
    }
}
