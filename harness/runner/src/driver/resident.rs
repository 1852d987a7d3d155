//! A client that stays up, and takes one trial a line.

use std::io;
use std::time::Duration;

use hopcheck_core::visit::Ending;
use serde_json::{Map, Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::ChildStdin;

use super::Order;
use super::line::{Events, Line};
use crate::target::{Launch, Lines, Output, Process};

/// How long a process may take to exit once it has closed its output.
const DYING: Duration = Duration::from_millis(300);

pub(super) struct Resident {
    pub output: Output,
    process: Process,
    input: ChildStdin,
    lines: Lines,
    trials: u64,
}

fn quote(text: &str) -> String {
    format!("{:?}", text.trim())
}

impl Resident {
    pub fn start(launch: Launch<'_>) -> io::Result<Self> {
        let output = Output::default();
        let (process, input, lines) = Process::converse(launch, &output)?;
        Ok(Self { output, process, input, lines, trials: 0 })
    }

    /// Runs one trial. After [`Ending::Lost`] the process is of no further use.
    pub async fn run(&mut self, order: &Order, events: &mut Events) -> Ending {
        self.trials += 1;
        let variables =
            order.environment.iter().filter_map(|(name, value)| Some((name.clone(), value.clone()?.into())));
        let request = json!({"id": self.trials, "url": order.url, "env": variables.collect::<Map<String, Value>>()});
        // A driver that has died is reported below, with its exit status.
        let _ = self.input.write_all(format!("{request}\n").as_bytes()).await;

        while let Some(text) = self.lines.next().await {
            match Line::parse(&text) {
                Line::Event(event) => {
                    if let Err(fault) = events.push(event, &text) {
                        return Ending::Lost(fault);
                    }
                }
                Line::Reply { id, is_ok, error } if id == self.trials => {
                    let words = error.map(|error| format!(": {}", quote(&error))).unwrap_or_default();
                    return Ending::Ended(if is_ok { "finished".to_owned() } else { format!("gave up{words}") });
                }
                Line::Reply { id, .. } => {
                    return Ending::Lost(format!(
                        "answered trial {} with the id {}",
                        self.trials,
                        quote(&id.to_string())
                    ));
                }
                Line::Other if text.trim().is_empty() => {}
                Line::Other => {
                    return Ending::Lost(format!(
                        "printed a line that is neither a reply nor an event: {}",
                        quote(&text)
                    ));
                }
            }
        }
        let how = self.process.ending(DYING).await.unwrap_or_else(|| "closed its output".to_owned());
        Ending::Lost(format!("{how} before it replied"))
    }

    pub async fn stop(self) {
        drop(self.input);
        self.process.stop().await;
    }
}
