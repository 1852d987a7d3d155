//! Tests a client, whatever it speaks. Each trial has a world of its own, so all the controls are played side by side,
//! and then all the deviations. What the worlds hold, and how a visit to one is judged, is up to a [`Protocol`].

mod contract;
mod diagnosis;
mod hosts;
mod launch;
mod programme;
mod protocol;
mod troupe;
mod verdicts;

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::Duration;

use hopcheck_core::ledger::Ledger;
use hopcheck_core::report::Problem;
use hopcheck_core::target::placeholder::fill;
use parking_lot::Mutex;
use rcgen::KeyPair;
use tempfile::TempDir;

pub(crate) use self::diagnosis::{contract_advice, with_last_requests};
pub(crate) use self::hosts::{Hosts, Scenery, Venue};
pub(crate) use self::programme::run;
pub(crate) use self::protocol::{Case, Protocol, Script, Survey, honest};
pub(crate) use self::troupe::Troupe;
use crate::http::{Patience, REPLY_TIMEOUT};
use crate::party::{Acceptors, Authority};
use crate::target::{Diagnosis, START_TIMEOUT, describe, enter_secrets};
use crate::{Error, Plan};

/// What all the trials of a run have in common.
pub(crate) struct Theatre<'a> {
    pub plan: &'a Plan<'a>,
    pub ledger: Mutex<Ledger>,
    pub authority: Authority,
    /// For listeners on loopback.
    pub tls: Acceptors,
    /// Where the client finds the certificate of `authority`.
    authority_file: PathBuf,
    scratch: TempDir,
    patience: Patience,
    start_timeout: Duration,
}

/// A trial that has been played.
pub(crate) struct Played<V> {
    pub visit: V,
    /// The end of what the client printed, without secrets.
    pub output: String,
}

pub(crate) type Outcome<V> = Result<Played<V>, Unplayed>;

/// Why a trial was not.
#[derive(Debug)]
pub(crate) enum Unplayed {
    Unfit(Unfit),
    /// The command cannot be launched.
    Launch(std::io::Error),
    Ours(Error),
    /// The client no longer gets through the plainest world, so what it did in the trial means nothing.
    Lapsed,
}

/// Why a deviation cannot be staged in the world that it was given. It names what the check file has to add.
#[derive(Debug)]
pub(crate) struct Unfit(pub &'static str);

impl<'a> Theatre<'a> {
    pub fn open(plan: &'a Plan<'a>) -> Result<Self, Error> {
        let (scratch, mut ledger) = (crate::scratch()?, Ledger::default());
        enter_secrets(plan.file, &mut ledger);
        let authority = Authority::new(KeyPair::generate()?)?;
        // Clients that start side by side share the cores.
        let crowding = u32::try_from(plan.jobs.div_ceil(crate::plan::cores())).unwrap_or(u32::MAX);
        Ok(Self {
            plan,
            ledger: ledger.into(),
            tls: authority.acceptors(None, Ipv4Addr::LOCALHOST.into())?,
            authority_file: authority.publish(scratch.path())?,
            authority,
            scratch,
            patience: Patience::new(plan.file.reply_timeout.unwrap_or(REPLY_TIMEOUT)),
            start_timeout: plan.file.start_timeout.unwrap_or(START_TIMEOUT) * crowding,
        })
    }

    /// An empty `STATE_DIR`.
    pub fn state_folder(&self) -> Result<TempDir, Unplayed> {
        tempfile::tempdir_in(&self.scratch).map_err(Error::file(self.scratch.path())).map_err(Unplayed::Ours)
    }

    /// The client's command, as the report shows it.
    fn describe(&self) -> String {
        let unfilled = |word: &String| fill(word, |variable| format!("{{{}}}", variable.placeholder()));
        describe(&Vec::from_iter(self.plan.file.command.iter().map(unfilled)), &self.ledger.lock())
    }

    /// What stops the run, with what the client printed.
    pub fn problem(&self, diagnosis: Diagnosis, output: String) -> Problem {
        diagnosis.problem(output, &self.ledger.lock())
    }

    fn diagnose(&self, unplayed: &Unplayed) -> Diagnosis {
        match unplayed {
            Unplayed::Launch(error) => Diagnosis::unlaunched(&self.plan.file.command[0], error),
            Unplayed::Ours(error) => {
                Diagnosis::new(error.to_string(), "If the system is short of files or ports, lower --jobs.")
            }
            Unplayed::Lapsed => {
                Diagnosis::new("the client no longer finishes the honest visit that it did at first", "")
            }
            Unplayed::Unfit(unfit) => Diagnosis::new(unfit.0, "Change the check file."),
        }
    }
}
