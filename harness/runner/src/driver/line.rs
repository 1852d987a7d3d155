//! The lines that a driver prints.

use hopcheck_core::visit::{Event, EventKind};
use serde_json::Value;

const MOST_EVENTS: usize = 1000;
const MOST_EVENT_BYTES: usize = 8 << 20;

pub(super) enum Line {
    /// An event, or what is wrong with it. `None` is a kind that this version does not know.
    Event(Result<Option<Event>, String>),
    /// The end of a resident's trial.
    Reply {
        id: Value,
        is_ok: bool,
        error: Option<String>,
    },
    Other,
}

impl Line {
    pub fn parse(text: &str) -> Self {
        let Ok(json) = serde_json::from_str::<Value>(text) else { return Self::Other };
        match (json["event"].as_str(), json["ok"].as_bool()) {
            (Some(kind), _) if kind == "reports" || kind.parse::<EventKind>().is_ok() => {
                let malformed = format!("reported a malformed `{kind}` event");
                Self::Event(serde_json::from_value(json).map_err(|error| format!("{malformed}: {error}")))
            }
            (Some(_), _) => Self::Event(Ok(None)),
            (None, Some(is_ok)) => {
                Self::Reply { id: json["id"].clone(), is_ok, error: json["error"].as_str().map(str::to_owned) }
            }
            (None, None) => Self::Other,
        }
    }
}

/// The events of one launch.
#[derive(Default)]
pub(super) struct Events {
    events: Vec<Event>,
    bytes: usize,
}

impl Events {
    /// Adds the event in `line`. An error says why the trial is lost: a missing event could turn a miss into a pass.
    pub fn push(&mut self, event: Result<Option<Event>, String>, line: &str) -> Result<(), String> {
        // Loggers write an `event` member too, so a driver is held to the form only once it has used it.
        let Some(event) = (if self.events.is_empty() { event.unwrap_or_default() } else { event? }) else {
            return Ok(());
        };
        self.bytes += line.len();
        if self.events.len() == MOST_EVENTS || self.bytes > MOST_EVENT_BYTES {
            return Err(format!(
                "went over the limit of {MOST_EVENTS} events or {} MiB of them",
                MOST_EVENT_BYTES >> 20
            ));
        }
        self.events.push(event);
        Ok(())
    }

    pub fn into_vec(self) -> Vec<Event> {
        self.events
    }
}
