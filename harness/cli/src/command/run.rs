//! `hopcheck run`: the main job.

use std::path::{Path, PathBuf};
use std::time::Duration;

use hopcheck_core::baseline::Baseline;
use hopcheck_core::check::Library;
use hopcheck_core::report::{Conclusion, Report};
use hopcheck_core::source::Source;
use hopcheck_core::target::TargetFile;
use hopcheck_core::{Revision, Role};
use hopcheck_report::terminal::{Options, render};
use hopcheck_runner::{Isolation, Plan};
use url::Url;

use crate::Error;
use crate::files::{self, Destination};
use crate::selection::{Filter, Sources};
use crate::terminal::{self, Meter, quote};

pub const DEFAULT_FILE: &str = "hopcheck.toml";
const DEFAULT_BASELINE: &str = "hopcheck-baseline.toml";

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("location").args(["command", "url"]).requires("role"))]
pub struct Arguments {
    /// The target file [default: hopcheck.toml]
    #[arg(value_name = "TARGET.toml", conflicts_with = "role")]
    file: Option<PathBuf>,
    /// What the target is, when there is no target file: mcp-server, mcp-client, auth-server, oauth-proxy, a2a-agent
    /// or a2a-client. An agent is sent hundreds of harmless messages, and each may start a task
    #[arg(long, requires = "location")]
    role: Option<Role>,
    /// The endpoint of a target that is already running
    #[arg(long)]
    url: Option<Url>,
    /// The command that launches the target. A server is given PORT, RESOURCE, ISSUER and JWKS_URL, and a client the
    /// server's URL as its last argument
    #[arg(last = true)]
    command: Vec<String>,

    #[command(flatten, next_help_heading = "What to play")]
    filter: Filter,
    #[command(flatten)]
    sources: Sources,
    /// Speak only this revision of MCP or version of A2A
    #[arg(long)]
    revision: Option<Revision>,
    /// Also play the scenarios that take seconds, such as waiting for a token to expire
    #[arg(long)]
    slow: bool,
    /// Run with the target in a sealed network, which the SSRF scenarios need (Linux)
    #[arg(long)]
    isolate: bool,

    #[command(flatten, next_help_heading = "How to play it")]
    conduct: Conduct,
    #[command(flatten, next_help_heading = "Results")]
    results: Results,
}

#[derive(clap::Args)]
struct Conduct {
    /// How many trials to run at once, up to 256 [default: 8, and for a client no more than the cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    /// Start a client with no URL, and give it one trial a line
    #[arg(long)]
    resident: bool,
    /// How long a launched target may take to listen, or to make its first request [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=3600))]
    start_timeout: Option<u64>,
    /// Hold the issuer up until the server at the url is there [default: 600 seconds]
    #[arg(long, value_name = "SECONDS", num_args = 0..=1, require_equals = true, default_missing_value = "600")]
    wait: Option<u32>,
    /// Let hopcheck contact HOST or HOST:PORT when the target names it
    #[arg(long = "allow-host", value_name = "HOST")]
    allowed_hosts: Vec<String>,
}

#[derive(clap::Args)]
struct Results {
    /// Write the results as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Show every result with its wire exchange, and the target's output
    #[arg(long, short)]
    verbose: bool,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// The misses to accept [default: hopcheck-baseline.toml beside the target file]
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Rewrite the baseline to accept this run's failures and warnings
    #[arg(long)]
    update_baseline: bool,
}

pub async fn main(arguments: Arguments) -> Result<Conclusion, Error> {
    let (file, folder) = arguments.target()?;
    // Nothing before this may start a thread. What comes after finds files as the whole run will.
    let isolation = if arguments.isolate { Isolation::enter() } else { Isolation::Off };
    let library = arguments.sources.library()?;
    let Results { json, junit, verbose, strict, update_baseline, .. } = &arguments.results;
    let (baseline_path, mut baseline) = arguments.results.baseline(&file, folder, &library)?;
    let claim = |path: Option<&PathBuf>| path.map(|path| Destination::claim(path)).transpose();
    let (json, junit) = (claim(json.as_ref())?, claim(junit.as_ref())?);
    let new_baseline = claim(update_baseline.then_some(&baseline_path))?;

    let plan = Plan {
        file: &file,
        folder,
        scenarios: arguments.filter.apply(&library, |role| file.role.may_include(role))?,
        revision: arguments.revision,
        jobs: arguments.conduct.jobs.map_or_else(|| Plan::default_jobs(file.role), usize::from),
        slow: arguments.slow,
        verbose: *verbose,
        wait: arguments.conduct.wait.map(|seconds| Duration::from_secs(seconds.into())),
        allowed_hosts: &arguments.conduct.allowed_hosts,
        isolation,
    };
    let meter = Meter::new();
    let mut report = hopcheck_runner::run(&plan, &|progress| meter.show(progress), terminal::interruption()).await?;
    drop(meter);

    if let Some(destination) = new_baseline {
        let (name, text) = (baseline_path.display().to_string(), baseline.updated(&report, plan.revision.is_some()));
        baseline = Baseline::parse(Source { name: &name, text: &text }, &library)?;
        destination.write(&text)?;
        terminal::remark(&format!("Wrote {name}. Give each new entry its reason."));
    }
    baseline.apply(&mut report);
    let again = |scenario: &str| arguments.again(&report, scenario);
    terminal::print(&render(&report, Options { verbose: *verbose, again: Some(&again) }));
    json.map(|file| file.write(&hopcheck_report::json(&report))).transpose()?;
    junit.map(|file| file.write(&hopcheck_report::junit::render(&report, *strict))).transpose()?;
    Ok(report.conclusion(*strict))
}

impl Arguments {
    /// The target, and the folder that it runs in.
    fn target(&self) -> Result<(TargetFile, &Path), Error> {
        let path = self.file.as_deref().unwrap_or(Path::new(DEFAULT_FILE));
        let mut file = match self.role {
            Some(role) => TargetFile::ad_hoc(role, &self.command, self.url.clone()).map_err(Error::Usage)?,
            None if self.file.is_none() && !path.exists() => {
                let advice = "run `hopcheck init`, or name the target: hopcheck run --role mcp-server -- COMMAND...";
                return Err(Error::Usage(format!("there is no {DEFAULT_FILE} here; {advice}")));
            }
            None => files::load(path, TargetFile::parse)?,
        };
        if let Some(revision) = self.revision.filter(|revision| (revision.protocol() == "A2A") != file.role.is_a2a()) {
            return Err(Error::Usage(format!(
                "the role `{}` does not speak {} {revision}",
                file.role,
                revision.protocol()
            )));
        }
        if self.conduct.wait.is_some() && file.url.is_none() {
            return Err(Error::Usage(
                "--wait is for a target at a `url`; a launched one is waited for anyway".to_owned(),
            ));
        }
        if self.isolate && file.url.is_some() {
            return Err(Error::Usage(
                "--isolate is for a target that hopcheck launches; one at a `url` is outside the sealed network"
                    .to_owned(),
            ));
        }
        if self.conduct.resident {
            file = file.into_resident().map_err(Error::Usage)?;
        }
        file.start_timeout = self.conduct.start_timeout.map(Duration::from_secs).or(file.start_timeout);
        Ok((file, files::folder_of(path)))
    }

    /// The command that plays `scenario` again, on the same target.
    fn again(&self, report: &Report, scenario: &str) -> String {
        let path = |path: &PathBuf| quote(&path.to_string_lossy());
        let mut words = vec!["hopcheck run".to_owned()];
        words.extend(self.file.iter().map(path));
        words.extend(self.role.map(|role| format!("--role {role}")));
        words.extend(self.url.iter().map(|_| format!("--url {}", quote(&report.target))));
        words.extend(self.sources.folders.iter().map(|folder| format!("--scenarios {}", path(folder))));
        words.extend(self.conduct.allowed_hosts.iter().map(|host| format!("--allow-host {}", quote(host))));
        words.extend(self.revision.map(|revision| format!("--revision {revision}")));
        words.extend(self.conduct.start_timeout.map(|seconds| format!("--start-timeout {seconds}")));
        words.extend(self.conduct.resident.then(|| "--resident".to_owned()));
        words.extend(self.slow.then(|| "--slow".to_owned()));
        words.extend(self.isolate.then(|| "--isolate".to_owned()));
        words.push(format!("--only {scenario} --verbose"));
        words.extend((!self.command.is_empty()).then(|| format!("-- {}", report.target)));
        words.join(" ")
    }
}

impl Results {
    /// Where the baseline is, and what it says. One that is named must exist, unless it is about to be written.
    fn baseline(&self, file: &TargetFile, folder: &Path, library: &Library) -> Result<(PathBuf, Baseline), Error> {
        let named = self.baseline.clone().or_else(|| file.baseline.as_ref().map(|path| folder.join(path)));
        let is_optional = named.is_none() || self.update_baseline;
        let path = named.unwrap_or_else(|| folder.join(DEFAULT_BASELINE));
        let baseline = if is_optional && !path.exists() {
            Baseline::default()
        } else {
            files::load(&path, |source| Baseline::parse(source, library))?
        };
        Ok((path, baseline))
    }
}
