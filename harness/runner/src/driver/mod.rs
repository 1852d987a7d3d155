//! Runs a client's trials: by launching it for each, or through a resident process. `docs/client-drivers.md` has both.

mod line;
mod resident;

use std::io;
use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use futures_util::future::{FusedFuture, FutureExt};
use hopcheck_core::visit::{Ending, Event};
use tokio::time::timeout;

use self::line::{Events, Line};
use self::resident::Resident;
use crate::target::{Launch, Output, Process};

/// How long the output of a client that has exited may stay open.
const LINGER: Duration = Duration::from_millis(200);

/// What a client is told for one launch.
pub(crate) struct Order {
    pub url: String,
    /// The command of a client that is launched for it, without the URL.
    pub command: Vec<String>,
    /// A variable without a value is one that must not be inherited.
    pub environment: Vec<(String, Option<String>)>,
}

/// What came of one launch, off the wire.
pub(crate) struct Account {
    pub ending: Ending,
    pub events: Vec<Event>,
    /// The end of what the client printed, with any secrets still in it.
    pub output: String,
}

/// Runs one trial at a time.
pub(crate) struct Driver<'a> {
    folder: &'a Path,
    /// How to start a resident process, if the client is one. Its URL is not used.
    standing_order: Option<&'a Order>,
    resident: Option<Resident>,
    losses: usize,
}

impl<'a> Driver<'a> {
    pub fn new(folder: &'a Path, standing_order: Option<&'a Order>) -> Self {
        Self { folder, standing_order, resident: None, losses: 0 }
    }

    /// How many resident processes have broken down or had to be ended in a trial.
    pub fn losses(&self) -> usize {
        self.losses
    }

    fn launch<'o>(&'o self, order: &'o Order, command: &'o [String]) -> Launch<'o> {
        Launch { command, folder: self.folder, environment: &order.environment }
    }

    /// Runs the client until it ends, or until `watchdog` says what is wrong with it.
    pub async fn run(&mut self, order: &Order, watchdog: impl Future<Output = String>) -> io::Result<Account> {
        let mut resident = match (self.resident.take(), self.standing_order) {
            (Some(resident), _) => resident,
            (None, Some(standing)) => Resident::start(self.launch(standing, &standing.command))?,
            (None, None) => return self.run_launched(order, watchdog).await,
        };
        let mut events = Events::default();
        let ending = tokio::select! {
            ending = resident.run(order, &mut events) => ending,
            fault = watchdog => Ending::Lost(fault),
        };
        let output = resident.output.clone();
        match ending {
            Ending::Ended(_) => self.resident = Some(resident),
            _ => {
                self.losses += 1;
                resident.stop().await;
            }
        }
        Ok(Account { ending, events: events.into_vec(), output: output.take() })
    }

    async fn run_launched(&self, order: &Order, watchdog: impl Future<Output = String>) -> io::Result<Account> {
        let command = [&order.command[..], std::slice::from_ref(&order.url)].concat();
        let output = Output::default();
        let (mut process, _, mut lines) = Process::converse(self.launch(order, &command), &output)?;
        let mut events = Events::default();
        let listen = async {
            while let Some(text) = lines.next().await {
                match Line::parse(&text) {
                    Line::Event(event) => events.push(event, &text)?,
                    Line::Reply { .. } | Line::Other => output.push(text.as_bytes()),
                }
            }
            Ok::<(), String>(())
        };
        let converse = async {
            let mut listen = pin!(listen.fuse());
            let how = tokio::select! {
                how = process.ending(Duration::MAX) => how,
                Err(fault) = &mut listen => return Ending::Lost(fault),
            };
            // Killing what it has left behind closes the pipe, unless something outside its group holds that.
            process.kill();
            match timeout(LINGER, async { if listen.is_terminated() { Ok(()) } else { listen.await } }).await {
                Ok(Err(fault)) => Ending::Lost(fault),
                _ => Ending::Ended(how.unwrap_or_else(|| "ended".to_owned())),
            }
        };
        let ending = tokio::select! {
            ending = converse => ending,
            fault = watchdog => Ending::Lost(fault),
        };
        process.stop().await;
        Ok(Account { ending, events: events.into_vec(), output: output.take() })
    }

    /// Ends the resident process, so that the next trial gets a new one.
    pub async fn stop(&mut self) {
        if let Some(resident) = self.resident.take() {
            resident.stop().await;
        }
    }
}
