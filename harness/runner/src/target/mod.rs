//! The target: the programs that we launch and end, or the addresses at which the user runs them.

mod contract;
mod output;
mod port;
mod process;
mod secrets;

use std::time::Duration;

use futures_util::future::{join_all, select_all};
use hopcheck_core::Role;
use hopcheck_core::ledger::Ledger;
use hopcheck_core::report::Problem;
use hopcheck_core::transcript::excerpt;
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, timeout};

use self::contract::Seat;
pub(crate) use self::contract::{filled, login_environment};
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
    processes: Vec<(Seat, Process)>,
}

impl<'a> Target<'a> {
    pub fn new(plan: &'a Plan<'a>, world: &'a World<'a>) -> Self {
        enter_secrets(plan.file, &mut world.ledger.lock());
        Self { plan, world, processes: Vec::new() }
    }

    /// Whether we launch it, and so can launch it again.
    pub fn is_launched(&self) -> bool {
        self.plan.file.url.is_none()
    }

    /// In the order of launching. A program may look for its next hop as it starts, so a chain begins at its end.
    fn seats(&self) -> impl Iterator<Item = Seat> + use<> {
        let file = self.plan.file;
        (0..file.hops.len()).rev().map(Seat::Hop).chain((0..file.nodes.count()).map(Seat::Node))
    }

    /// Its command, as a shell would take it, or its URL.
    pub fn describe(&self) -> String {
        let ledger = self.world.ledger.lock();
        if let Some(url) = &self.plan.file.url {
            return ledger.redact(url.as_str());
        }
        describe(&contract::command(self.world, Seat::Node(0)), &ledger)
    }

    /// The end of what it has printed, without secrets.
    pub fn output(&self) -> String {
        self.world.ledger.lock().redact(&self.world.output.tail())
    }

    /// Returns once it accepts connections.
    pub async fn start(&mut self, progress: &dyn Fn(Progress<'_>)) -> Result<(), Diagnosis> {
        contract::prepare(self.world).map_err(unprepared)?;
        if self.is_launched() {
            return self.launch().await;
        }
        let Some(seat) = self.absentee().await else { return Ok(()) };
        let absent = |seat: Seat| match self.plan.file.nodes.count() {
            1 => format!("nothing is listening at {}", self.world.resource),
            _ => format!("{} is not listening at {}", seat.name(self.world), seat.address(self.world)),
        };
        let Some(wait) = self.plan.wait else {
            let advice = "Start the target first, or add --wait to see the settings that it needs.";
            return Err(Diagnosis::new(absent(seat), advice));
        };
        progress(Progress::Waiting(&contract::for_user(self.world)));
        let deadline = Instant::now() + wait;
        while let Some(seat) = self.absentee().await {
            if Instant::now() > deadline {
                return Err(Diagnosis::new(absent(seat), format!("hopcheck waited for {wait:?}.")));
            }
            sleep(10 * POLL).await;
        }
        Ok(())
    }

    /// Launches it, ending any process that is left from before.
    pub async fn launch(&mut self) -> Result<(), Diagnosis> {
        self.stop().await;
        self.world.output.take();
        for seat in self.seats() {
            self.launch_one(seat).await?;
        }
        Ok(())
    }

    async fn launch_one(&mut self, seat: Seat) -> Result<(), Diagnosis> {
        let world = self.world;
        let environment = contract::environment(world, seat).map_err(unprepared)?;
        let command = contract::command(world, seat);
        let launch = Launch { command: &command, folder: self.plan.folder, environment: &environment };
        let launched =
            Process::launch(launch, &world.output).map_err(|error| Diagnosis::unlaunched(&command[0], &error))?;
        self.processes.push((seat, launched));

        let limit = self.plan.file.start_timeout.unwrap_or(START_TIMEOUT);
        let deadline = Instant::now() + limit;
        let (place, aside) = match (self.plan.file.role, seat) {
            (Role::AuthServer, _) => (world.own_issuer(), ""),
            (_, Seat::Node(0)) => (world.resource.to_string(), " STDIO servers have no authorization to test."),
            _ => (seat.address(world), " That is not the port in RESOURCE."),
        };
        let advice = format!("It must serve HTTP at {place}, with the port taken from PORT.{aside}");
        while !self.is_listening(seat).await {
            if let Some(ending) = self.ending(POLL).await {
                return Err(Diagnosis::new(format!("{ending} before it listened"), advice));
            }
            if Instant::now() > deadline {
                let summary = format!("{} did not listen within {limit:?}", seat.name(world));
                return Err(Diagnosis::new(summary, advice + " If it is only slow, raise --start-timeout."));
            }
        }
        Ok(())
    }

    async fn is_listening(&self, seat: Seat) -> bool {
        matches!(timeout(CONNECT_TIMEOUT, TcpStream::connect(seat.address(self.world))).await, Ok(Ok(_)))
    }

    /// The first of its programs that takes no connection.
    async fn absentee(&self) -> Option<Seat> {
        for seat in self.seats() {
            if !self.is_listening(seat).await {
                return Some(seat);
            }
        }
        None
    }

    /// Which of its processes ended and how, if one has or does so within `window`.
    pub async fn ending(&mut self, window: Duration) -> Option<String> {
        let world = self.world;
        let endings = self.processes.iter_mut().map(|(seat, process)| {
            Box::pin(async { Some(format!("{} {}", seat.name(world), process.ending(window).await?)) })
        });
        let mut endings = Vec::from_iter(endings);
        while !endings.is_empty() {
            match select_all(endings).await {
                (Some(ending), ..) => return Some(ending),
                (None, _, rest) => endings = rest,
            }
        }
        None
    }

    /// After a control has failed: what died and how, or `None` if all is still there.
    pub async fn death(&mut self) -> Option<String> {
        let absentee = self.absentee().await;
        let ending = self.ending(if absentee.is_some() { DYING } else { Duration::ZERO }).await;
        ending.or_else(|| absentee.map(|seat| format!("{} stopped listening", seat.name(self.world))))
    }

    /// The diagnosis as it goes in the report, with the target's own output.
    pub async fn problem(&mut self, Diagnosis { summary, mut details }: Diagnosis) -> Problem {
        if let Some(mut ending) = self.ending(Duration::ZERO).await.filter(|ending| !summary.contains(ending)) {
            ending[..1].make_ascii_uppercase();
            details.insert(0, format!("{ending}."));
        }
        // Many programs hold their output back until they exit.
        self.stop().await;
        let output = self.output();
        Diagnosis { summary, details }.problem(output, &self.world.ledger.lock())
    }

    /// Ends each of its process groups.
    pub async fn stop(&mut self) {
        join_all(self.processes.drain(..).map(|(_, process)| process.stop())).await;
    }
}

fn unprepared(error: crate::Error) -> Diagnosis {
    Diagnosis::new("the target's files could not be prepared", error.to_string())
}
