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

    /// The same on two nodes, with every defence of delegation. `edits` are replacements in its target file.
    pub fn with_cluster(flaws: &[&str], edits: &[(&str, &str)]) -> Self {
        let file = edits.iter().fold(hopcheck_reference::mcp_server::CLUSTER.to_owned(), |file, (old, new)| {
            assert!(file.contains(old), "the cluster's target file lacks {old}");
            file.replacen(old, new, 1)
        });
        Self::with_reference(flaws, &format!("reply-timeout = 30\n{file}"))
    }

    /// The same for the reference client, with its defences declared.
    pub fn with_reference_client(flaws: &[&str], settings: &str) -> Self {
        Self::with_reference_as("mcp-client", flaws, &format!("{}{settings}", hopcheck_reference::mcp_client::TARGET))
    }

    /// The same for the reference authorization server or proxy.
    pub fn with_reference_issuer(role: Role, flaws: &[&str], settings: &str) -> Self {
        Self::with_reference_as(role.as_str(), flaws, &format!("role = \"{role}\"\n{settings}"))
    }

    fn with_reference_as(role: &str, flaws: &[&str], settings: &str) -> Self {
        let flaws = flaws.iter().flat_map(|flaw| ["--flaw", flaw]);
        Self::launching(&[HOPCHECK, "reference", role].into_iter().chain(flaws).collect::<Vec<_>>(), settings)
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
