//! A user's folder, and runs of hopcheck in it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use hopcheck_core::report::{Report, ScenarioResult};
use hopcheck_core::{Role, Verdict};
use serde_json::json;
use tempfile::TempDir;

pub const HOPCHECK: &str = env!("CARGO_BIN_EXE_hopcheck");
pub const SNAPSHOTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../snapshots");

/// The path of one of the programs in `support`.
pub fn example(name: &str) -> String {
    let program =
        Path::new(HOPCHECK).with_file_name("examples").join(format!("{name}{}", std::env::consts::EXE_SUFFIX));
    assert!(program.exists(), "build it with `cargo test`, or with `cargo build --examples`");
    program.to_str().unwrap().to_owned()
}

/// The command that launches the reference for `role`, less the guards in `flaws`.
fn reference<'a>(role: &'a str, flaws: &[&'a str]) -> Vec<&'a str> {
    [HOPCHECK, "reference", role].into_iter().chain(flaws.iter().flat_map(|flaw| ["--flaw", flaw])).collect()
}

/// How the reference cluster is set up. No one way has every defence.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Setup {
    Usual,
    /// It demands DPoP nonces.
    Nonce,
    /// Workloads have X.509-SVIDs, and tokens are bound to those.
    Certificates,
    /// It calls a second copy of itself, which has the same flaws.
    Chain,
}

pub struct Project(TempDir);

/// A finished command.
pub struct Run {
    pub status: i32,
    /// Standard output, then standard error.
    pub text: String,
    json: Option<String>,
}

impl Project {
    pub fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs::create_dir(project.path("tmp")).unwrap();
        project
    }

    /// A project whose target is `command`, with more of the target file in `settings`.
    pub fn launching(command: &[&str], settings: &str) -> Self {
        let project = Self::new();
        let role = if settings.contains("role =") { "" } else { "role = \"mcp-server\"\n" };
        project.write("hopcheck.toml", format!("{role}command = {}\n{settings}", json!(command)));
        project
    }

    /// A project whose target is the reference server, less the guards in `flaws`.
    pub fn with_reference(flaws: &[&str], settings: &str) -> Self {
        Self::with_reference_as("mcp-server", flaws, settings)
    }

    /// The same on two nodes, with every defence of delegation. Its limits leave room for a busy machine.
    pub fn with_cluster(flaws: &[&str], setup: Setup) -> Self {
        let mut file: toml::Table = hopcheck_reference::mcp_server::CLUSTER.parse().unwrap();
        let mut set = |path: &[&str], value: toml::Value| {
            let (key, tables) = path.split_last().unwrap();
            let table = tables.iter().fold(&mut file, |table, name| {
                table.entry(*name).or_insert(toml::Table::new().into()).as_table_mut().unwrap()
            });
            table.insert((*key).to_owned(), value);
        };
        set(&["reply-timeout"], 30.into());
        set(&["revocation", "limit"], 1.into());
        set(&["env", "TASK_DELAY_MS"], 2500.into());
        match setup {
            Setup::Usual => {}
            Setup::Nonce => set(&["env", "DPOP"], "nonce".into()),
            Setup::Certificates => {
                set(&["tls"], true.into());
                set(&["dpop"], false.into());
                set(&["env", "DPOP"], "off".into());
                set(&["env", "WORKLOAD"], "x509".into());
                set(&["workload"], toml::toml! { svid = "x509" certificate-bound = true }.into());
            }
            Setup::Chain => {
                set(&["hops", "second", "command"], reference("mcp-server", flaws).into());
                set(
                    &["hops", "second", "env"],
                    toml::toml! { DELEGATION = 1 DPOP = "off" WORKLOAD = "off" MAX_DEPTH = 3 }.into(),
                );
            }
        }
        Self::with_reference(flaws, &file.to_string())
    }

    /// The same for the reference client, with its defences declared.
    pub fn with_reference_client(flaws: &[&str], settings: &str) -> Self {
        Self::with_reference_as("mcp-client", flaws, &format!("{}{settings}", hopcheck_reference::mcp_client::TARGET))
    }

    /// The same for the reference A2A client.
    pub fn with_reference_a2a_client(flaws: &[&str], settings: &str) -> Self {
        Self::with_reference_as("a2a-client", flaws, &format!("{}{settings}", hopcheck_reference::a2a_client::TARGET))
    }

    /// The same for the reference authorization server or proxy.
    pub fn with_reference_issuer(role: Role, flaws: &[&str], settings: &str) -> Self {
        Self::with_reference_as(role.as_str(), flaws, &format!("role = \"{role}\"\n{settings}"))
    }

    pub fn with_reference_as(role: &str, flaws: &[&str], settings: &str) -> Self {
        Self::launching(&reference(role, flaws), settings)
    }

    /// A project whose target is the broken peer.
    pub fn with_peer(manner: &str, settings: &str) -> Self {
        Self::launching(&[&example("broken-peer"), manner], settings)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// The same project, with `new` for the first `old` in its target file.
    pub fn edited(self, old: &str, new: &str) -> Self {
        let file = self.read("hopcheck.toml");
        assert!(file.contains(old), "{old:?} is not in:\n{file}");
        self.write("hopcheck.toml", file.replacen(old, new, 1));
        self
    }

    /// The same project, with no operation but its first.
    pub fn with_one_operation(self) -> Self {
        let mut file: toml::Table = self.read("hopcheck.toml").parse().unwrap();
        file.remove("approval-lifetime");
        file["operations"] =
            toml::Table::from_iter(file["operations"].as_table().unwrap().clone().into_iter().take(1)).into();
        self.write("hopcheck.toml", file.to_string());
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A command that keeps all its files inside the project.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(HOPCHECK);
        command.args(arguments).current_dir(self.path(""));
        command
            .env("TMPDIR", self.path("tmp"))
            .env("HOME", self.path("home"))
            .env("XDG_STATE_HOME", self.path("state"));
        command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command
    }

    pub fn hopcheck(&self, arguments: &[&str]) -> Run {
        self.finished(self.command(arguments).output().unwrap())
    }

    /// `hopcheck run`, with a JSON report.
    pub fn run(&self, arguments: &[&str]) -> Run {
        self.hopcheck(&[&["run", "--json", "report.json"], arguments].concat())
    }

    pub fn finished(&self, output: Output) -> Run {
        assert_eq!(fs::read_dir(self.path("tmp")).unwrap().count(), 0, "a temporary file outlived the run");
        let json = fs::read_to_string(self.path("report.json")).ok();
        let _ = fs::remove_file(self.path("report.json"));
        Run {
            status: output.status.code().unwrap(),
            text: String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
            json,
        }
    }
}

impl Run {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.text.contains(words), "{words:?} is not in:\n{}", self.text);
        self
    }

    pub fn json(&self) -> Option<&str> {
        self.json.as_deref()
    }

    pub fn report(&self) -> Report {
        serde_json::from_str(self.json().unwrap_or_else(|| panic!("no report:\n{}", self.text))).unwrap()
    }

    /// The verdicts of the results that `wanted` picks.
    pub fn verdicts(&self, wanted: impl Fn(&ScenarioResult) -> bool) -> BTreeSet<Verdict> {
        self.report().results.into_iter().filter(wanted).map(|result| result.verdict).collect()
    }

    /// The one verdict that a scenario got on all variants.
    #[track_caller]
    pub fn verdict(&self, scenario: &str) -> Verdict {
        let mut verdicts = self.verdicts(|result| result.scenario == scenario);
        assert_eq!(verdicts.len(), 1, "{scenario} got {verdicts:?}:\n{}", self.text);
        verdicts.pop_first().unwrap()
    }

    pub fn variants(&self) -> BTreeSet<String> {
        self.report().results.into_iter().map(|result| result.variant).collect()
    }
}

/// Compares `text` with the snapshot `name`, once ports and times are taken out.
#[track_caller]
pub fn assert_snapshot(name: &str, text: &str) {
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(SNAPSHOTS);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.add_filter(r"127\.0\.0\.1:\d{5}", "127.0.0.1:PORT");
    settings.add_filter(r"\d{3,} inconclusive", "ALL inconclusive");
    settings.add_filter(r"in \d+\.\d s", "in TIME");
    settings.bind(|| insta::assert_snapshot!(name, text));
}
