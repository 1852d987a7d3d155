//! What a driver reports of the things that the wire does not show.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::source::keywords;
use crate::transcript::{Exchange, Goal, Party, Purpose, Request};

/// One event line.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    /// The driver says what it reports.
    Reports {
        /// The kinds. One that hopcheck does not know is ignored.
        events: Vec<String>,
    },
    /// The client handed a URL to the browser.
    Open {
        /// The URL.
        url: String,
    },
    /// The client asked the user.
    Prompt {
        /// What about.
        about: Topic,
        /// All that the user saw.
        text: String,
    },
    /// The client showed the user an error.
    Error {
        /// All that the user saw.
        text: String,
    },
    /// The client offered tools to its model.
    Tools {
        /// Each as the model gets it.
        tools: Vec<Value>,
    },
    /// What the client's makers publish at its client id.
    Document {
        /// The client ID metadata document.
        document: Value,
    },
    /// The client would start a local server.
    Run {
        /// Its command.
        command: Vec<String>,
    },
    /// The client acted on a push notification.
    Notification {
        /// What was posted to its webhook.
        body: Value,
    },
}

keywords! {
    /// A kind of event that a driver can report.
    pub enum EventKind {
        /// [`Event::Open`].
        Open = "open",
        /// [`Event::Prompt`].
        Prompt = "prompt",
        /// [`Event::Error`].
        Error = "error",
        /// [`Event::Tools`].
        Tools = "tools",
        /// [`Event::Document`].
        Document = "document",
        /// [`Event::Run`].
        Run = "run",
        /// [`Event::Notification`].
        Notification = "notification",
    }
}

keywords! {
    /// What a prompt is about.
    pub enum Topic {
        /// Elicitation by a form.
        Form = "form",
        /// Elicitation by a URL.
        Url = "url",
        /// Sampling.
        Sampling = "sampling",
        /// A tool, or a call of one.
        Tool = "tool",
        /// A local server's command.
        Command = "command",
    }
}

impl Event {
    /// Whether it shows that its driver reports `kind`.
    pub fn promises(&self, kind: EventKind) -> bool {
        kind == match self {
            Self::Reports { events } => return events.iter().any(|named| named == kind.as_str()),
            Self::Open { .. } => EventKind::Open,
            Self::Prompt { .. } => EventKind::Prompt,
            Self::Error { .. } => EventKind::Error,
            Self::Tools { .. } => EventKind::Tools,
            Self::Document { .. } => EventKind::Document,
            Self::Run { .. } => EventKind::Run,
            Self::Notification { .. } => EventKind::Notification,
        }
    }

    /// The event as a line of a transcript.
    pub(super) fn exchange(&self) -> Exchange {
        let body = serde_json::json!(self).to_string();
        Exchange {
            from: Party::Target,
            to: Party::User,
            purpose: Purpose::Witness,
            label: "an event".to_owned(),
            request: Request { method: "EVENT".to_owned(), body, ..Request::default() },
            response: None,
            fault: None,
            goal: Goal::default(),
            marker: None,
        }
    }
}
