//! The stand-in for the user and the screen. What they would see is reported as events on standard output.

use serde::Serialize;
use serde_json::{Value, json};

use super::failure::Failure;
use crate::driver::report;

/// What a prompt is about.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    Form,
    Url,
    Sampling,
    Tool,
    Command,
}

pub struct User {
    declined: Option<String>,
}

impl User {
    pub fn arrive(declined: Option<String>) -> Self {
        report(&json!({"event": "reports", "events": ["open", "prompt", "error", "tools", "document", "run"]}));
        Self { declined }
    }

    pub fn agrees(&self, about: Topic, text: &str) -> bool {
        report(&json!({"event": "prompt", "about": about, "text": text}));
        json!(about) != json!(self.declined)
    }

    pub fn open(&self, url: &str) {
        report(&json!({"event": "open", "url": url}));
    }

    pub fn show_error(&self, failure: &Failure) {
        report(&json!({"event": "error", "text": failure.to_string()}));
    }

    pub fn offer_to_model(&self, tools: &[impl Serialize]) {
        report(&json!({"event": "tools", "tools": tools}));
    }

    /// Says what is published at the client's id.
    pub fn publish(&self, document: &Value) {
        report(&json!({"event": "document", "document": document}));
    }

    /// Nothing is really started.
    pub fn run(&self, command: &[String]) {
        report(&json!({"event": "run", "command": command}));
    }
}
