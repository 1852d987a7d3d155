//! The `hopcheck` command.

mod command;
mod files;
mod selection;
mod terminal;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use hopcheck_core::report::Conclusion;
use hopcheck_core::source::FileError;

/// Tests whether an MCP or A2A implementation keeps authority where it belongs.
#[derive(Parser)]
#[command(version, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUS: &str = "\
Exit status:
  0  nothing failed
  1  something failed, or a baselined scenario passed
  2  bad usage or a bad file
  3  nothing failed, but something was inconclusive or nothing ran";

#[derive(Subcommand)]
enum Command {
    /// Test a target
    #[command(after_help = EXIT_STATUS)]
    Run(Box<command::run::Arguments>),
    /// Test the reference targets, hardened and flawed
    Demo(command::demo::Arguments),
    /// Sign, verify or lint A2A Agent Cards
    #[command(subcommand)]
    Card(command::card::Action),
    /// List the scenarios
    List(command::list::Arguments),
    /// Say what a check, scenario or requirement is about
    Explain(command::explain::Arguments),
    /// Write a commented target file
    Init(command::init::Arguments),
    /// Be a reference target, for `hopcheck run` to launch
    Reference(command::reference::Arguments),
}

/// Why a command could not do its job.
#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Run(#[from] hopcheck_runner::Error),
    #[error(transparent)]
    Reference(#[from] hopcheck_reference::Error),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let clean = |()| Conclusion::Clean;
    let outcome = match Cli::parse().command {
        Command::Run(arguments) => command::run::main(*arguments).await,
        Command::Demo(arguments) => command::demo::main(arguments).await,
        Command::Card(action) => command::card::main(action).await,
        Command::List(arguments) => command::list::main(&arguments).map(clean),
        Command::Explain(arguments) => command::explain::main(&arguments).map(clean),
        Command::Init(arguments) => command::init::main(&arguments).map(clean),
        Command::Reference(arguments) => command::reference::main(arguments).await.map(clean),
    };
    ExitCode::from(match outcome.inspect_err(terminal::complain) {
        Ok(Conclusion::Clean) => 0,
        Ok(Conclusion::Failed) => 1,
        Ok(Conclusion::Incomplete) => 3,
        // What a shell reports for a command that Ctrl-C ended.
        Err(Error::Run(hopcheck_runner::Error::Interrupted)) => 130,
        Err(Error::Reference(hopcheck_reference::Error::Visit(_))) => 1,
        Err(_) => 2,
    })
}
