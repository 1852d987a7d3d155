//! Plays scenarios against a target: the mock parties, the target's process, the wire and the flows.
//!
//! [`run`] hands the [`Plan`] to the module for the target's role.

mod a2a;
mod a2a_agent;
mod a2a_client;
mod approver;
mod auth_server;
mod bearer;
mod browser;
mod credentials;
mod delegation;
mod driver;
mod engine;
mod holdings;
mod http;
mod isolation;
mod listening;
mod mcp;
mod mcp_client;
mod mcp_server;
mod party;
mod plan;
mod player;
mod recorder;
mod results;
mod target;
mod theatre;
mod world;

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::time::Instant;

use hopcheck_core::Role;
use hopcheck_core::measures::Measures;
use hopcheck_core::report::{self, Problem, Report, ScenarioResult};
use tempfile::TempDir;

pub use crate::isolation::{Isolation, Sealed};
pub use crate::plan::Plan;

/// Why a run gave no report.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// One of our listeners could not be opened.
    #[error("cannot listen on {address}: {source}")]
    Listen {
        /// The address.
        address: std::net::SocketAddr,
        /// The system's reason.
        source: io::Error,
    },
    /// A node's address could not be looked up.
    #[error("cannot find the node {address}: {source}")]
    Node {
        /// The address in the target file.
        address: String,
        /// The system's reason.
        source: io::Error,
    },
    /// A file of our own could not be read or written.
    #[error("{}: {source}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: io::Error,
    },
    /// A certificate could not be made.
    #[error("cannot make a certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    /// TLS could not be set up.
    #[error("cannot set up TLS: {0}")]
    Tls(#[from] rustls::Error),
    /// The caller asked for the run to end. The target has been stopped.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    fn file(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File { path: path.into(), source }
    }
}

/// How a run is getting on.
#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    /// The issuer is up, and the user should now start their target with these variables.
    Waiting(&'a [(&'static str, String)]),
    /// Of `total` results, `done` are in.
    Played {
        /// How many are in.
        done: usize,
        /// How many there will be.
        total: usize,
    },
}

/// Runs `plan` until it is done or `interrupt` completes. No process of the target's outlives the call.
pub async fn run(
    plan: &Plan<'_>,
    progress: &dyn Fn(Progress<'_>),
    interrupt: impl Future<Output = ()>,
) -> Result<Report, Error> {
    let started = Instant::now();
    let Findings { target, output, results, problems } = match plan.file.role {
        Role::McpClient => mcp_client::run(plan, progress, interrupt).await?,
        Role::A2aClient => a2a_client::run(plan, progress, interrupt).await?,
        _ => listening::run(plan, progress, interrupt).await?,
    };
    let flows = HashMap::<_, _>::from_iter(plan.scenarios.iter().map(|(_, scenario)| (&scenario.id, &scenario.flow)));
    let measures = Measures::of(results.iter().filter_map(|result| Some((*flows.get(&result.scenario)?, result))));
    Ok(Report {
        format: report::FORMAT,
        hopcheck: env!("CARGO_PKG_VERSION").to_owned(),
        roles: vec![plan.file.role],
        target,
        milliseconds: u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX),
        problems: plan.isolation.problem().into_iter().chain(problems).collect(),
        output,
        measures,
        results,
    })
}

/// The parts of a [`Report`] that a role fills in.
struct Findings {
    target: String,
    output: String,
    results: Vec<ScenarioResult>,
    problems: Vec<Problem>,
}

/// A folder for one run's files.
fn scratch() -> Result<TempDir, Error> {
    tempfile::Builder::new().prefix("hopcheck-").tempdir().map_err(Error::file(std::env::temp_dir()))
}
