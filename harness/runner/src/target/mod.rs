//! The target: a program that we launch and end, or an address at which the user runs one.

mod contract;
mod output;
mod port;
mod process;
mod secrets;

use std::time::Duration;

use hopcheck_core::Role;
use hopcheck_core::ledger::Ledger;
use hopcheck_core::report::Problem;
use hopcheck_core::transcript::excerpt;
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout};

pub(crate) use self::contract::login_environment;
pub(crate) use self::output::{Lines, Output};
pub(crate) use self::port::Port;
pub(crate) use self::process::{Launch, Process};
pub(crate) use self::secrets::enter_secrets;
use crate::world::World;
use crate::{Plan, Progress};

pub(crate) const START_TIMEOUT: Duration = Duration::from_secs(10);
/// No event says that another process has begun to listen, so we ask this often.
const POLL: Duration = Duration::from_millis(5);
/// How long a process may take to exit once its connections have dropped.
const DYING: Duration = Duration::from_millis(300);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// Why a run cannot go on, and what to try.
#[derive(Debug)]
pub(crate) struct Diagnosis {
    pub summary: String,
    pub details: Vec<String>,
}

impl Diagnosis {
    pub fn new(summary: impl Into<String>, advice: impl Into<String>) -> Self {
        Self { summary: summary.into(), details: vec![advice.into()] }
    }

    pub fn unlaunched(program: &str, error: &std::io::Error) -> Self {
        let advice =
            "The command runs without a shell, in the target file's folder. Each argument is a string of its own.";
        Self::new(format!("cannot launch {program:?}: {error}"), advice)
    }

    /// As it goes in the report, with the target's own `output`.
    pub fn problem(self, output: String, ledger: &Ledger) -> Problem {
        let details = self.details.iter().map(|line| excerpt(line, ledger)).collect();
        Problem { summary: excerpt(&self.summary, ledger), details, output }
    }
}

/// `command` as a shell would take it, without secrets.
pub(crate) fn describe(command: &[String], ledger: &Ledger) -> String {
    let words: Vec<String> = command.iter().map(|word| ledger.redact(word)).collect();
    shlex::Quoter::new().allow_nul(true).join(words.iter().map(String::as_str)).unwrap_or_default()
}

pub(crate) struct Target<'a> {
    plan: &'a Plan<'a>,
    world: &'a World<'a>,
    process: Option<Process>,
    output: Output,
}

impl<'a> Target<'a> {
    pub fn new(plan: &'a Plan<'a>, world: &'a World<'a>) -> Self {
        enter_secrets(plan.file, &mut world.ledger.lock());
        Self { plan, world, process: None, output: Output::default() }
    }

    /// Whether we launch it, and so can launch it again.
    pub fn is_launched(&self) -> bool {
        self.plan.file.url.is_none()
    }

    /// Its command, as a shell would take it, or its URL.
    pub fn describe(&self) -> String {
        let ledger = self.world.ledger.lock();
        if let Some(url) = &self.plan.file.url {
            return ledger.redact(url.as_str());
        }
        describe(&contract::command(self.world), &ledger)
    }

    /// The end of what it has printed, without secrets.
    pub fn output(&self) -> String {
        self.world.ledger.lock().redact(&self.output.tail())
    }

    /// Returns once it accepts connections.
    pub async fn start(&mut self, progress: &dyn Fn(Progress<'_>)) -> Result<(), Diagnosis> {
        if self.is_launched() {
            return self.launch().await;
        }
        if self.is_listening().await {
            return Ok(());
        }
        let absent = format!("nothing is listening at {}", self.world.resource);
        let Some(wait) = self.plan.wait else {
            return Err(Diagnosis::new(
                absent,
                "Start the target first, or add --wait to see the settings that it needs.",
            ));
        };
        progress(Progress::Waiting(&contract::for_user(self.world)));
        let listening = async {
            while !self.is_listening().await {
                sleep(10 * POLL).await;
            }
        };
        timeout(wait, listening).await.map_err(|_| Diagnosis::new(absent, format!("hopcheck waited for {wait:?}.")))
    }

    /// Launches it, ending any process that is left from before.
    pub async fn launch(&mut self) -> Result<(), Diagnosis> {
        self.stop().await;
        self.output = Output::default();
        let unprepared =
            |error: crate::Error| Diagnosis::new("the target's files could not be prepared", error.to_string());
        let environment = contract::prepare(self.world).map_err(unprepared)?;
        let command = contract::command(self.world);
        let launch = Launch { command: &command, folder: self.plan.folder, environment: &environment };
        let launched =
            Process::launch(launch, &self.output).map_err(|error| Diagnosis::unlaunched(&command[0], &error))?;
        self.process = Some(launched);

        let limit = self.plan.file.start_timeout.unwrap_or(START_TIMEOUT);
        let deadline = Instant::now() + limit;
        let (place, aside) = match self.plan.file.role {
            Role::AuthServer => (self.world.own_issuer(), ""),
            _ => (self.world.resource.to_string(), " STDIO servers have no authorization to test."),
        };
        let advice = format!("It must serve HTTP at {place}, with the port taken from PORT.{aside}");
        while !self.is_listening().await {
            if let Some(ending) = self.ending(POLL).await {
                return Err(Diagnosis::new(format!("the target {ending} before it listened"), advice));
            }
            if Instant::now() > deadline {
                let summary = format!("the target did not listen within {limit:?}");
                return Err(Diagnosis::new(summary, advice + " If it is only slow, raise --start-timeout."));
            }
        }
        Ok(())
    }

    async fn is_listening(&self) -> bool {
        let resource = &self.world.resource;
        let address = format!(
            "{}:{}",
            resource.host_str().unwrap_or_default(),
            resource.port_or_known_default().unwrap_or_default()
        );
        matches!(timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await, Ok(Ok(_)))
    }

    /// How its process ended, if it has or does so within `window`.
    pub async fn ending(&mut self, window: Duration) -> Option<String> {
        self.process.as_mut()?.ending(window).await
    }

    /// After a control has failed: how it died, or `None` if it is still there.
    pub async fn death(&mut self) -> Option<String> {
        let is_listening = self.is_listening().await;
        let ending = self.ending(if is_listening { Duration::ZERO } else { DYING }).await;
        ending.or_else(|| (!is_listening).then(|| "stopped listening".to_owned()))
    }

    /// The diagnosis as it goes in the report, with the target's own output.
    pub async fn problem(&mut self, Diagnosis { summary, mut details }: Diagnosis) -> Problem {
        if let Some(ending) = self.ending(Duration::ZERO).await.filter(|ending| !summary.contains(ending)) {
            details.insert(0, format!("The target {ending}."));
        }
        // Many programs hold their output back until they exit.
        self.stop().await;
        let output = self.output();
        Diagnosis { summary, details }.problem(output, &self.world.ledger.lock())
    }

    /// Ends its whole process group.
    pub async fn stop(&mut self) {
        if let Some(process) = self.process.take() {
            process.stop().await;
        }
    }
}
