//! Finds what is wrong or suspicious in a card, without any key and without calling the agent.

mod addresses;
mod fields;
mod schemes;
mod secrets;
mod signatures;
mod text;

use std::collections::BTreeMap;
use std::fmt;

use super::Card;
use super::member::MAX_NAMED;
use crate::Level;
use crate::source::keywords;

keywords! {
    /// What a finding is about.
    pub enum Topic {
        /// Required fields, the names in requirements, and what a card of 0.1 or 0.2 lacks.
        Fields = "fields",
        /// The implicit and password flows.
        Flows = "flows",
        /// The header that carries an API key.
        Headers = "headers",
        /// Text that instructs a model, or that claims every task.
        Text = "text",
        /// Credentials and internal addresses.
        Secrets = "secrets",
        /// The form of a signature.
        Signature = "signature",
        /// Plain HTTP to another machine.
        Transport = "transport",
    }
}

/// One thing wrong with a card.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// What it is about.
    pub topic: Topic,
    /// How firmly the specification asks otherwise.
    pub level: Level,
    /// Where it is, as in `skills[0].tags`.
    pub member: String,
    /// What is wrong, as a sentence whose subject is the member. It never repeats a credential.
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` {}", self.member, self.message)
    }
}

#[derive(Default)]
struct Findings(BTreeMap<Topic, Vec<Finding>>);

impl Findings {
    fn add(&mut self, topic: Topic, level: Level, member: impl fmt::Display, message: impl Into<String>) {
        let found = self.0.entry(topic).or_default();
        if found.len() < MAX_NAMED {
            found.push(Finding { topic, level, member: member.to_string(), message: message.into() });
        }
    }
}

impl Card {
    /// What is wrong with the card: up to a hundred findings on each topic.
    pub fn lint(&self) -> Vec<Finding> {
        let mut findings = Findings::default();
        for lint in [fields::lint, schemes::lint, text::lint, secrets::lint, addresses::lint, signatures::lint] {
            lint(self, &mut findings);
        }
        findings.0.into_values().flatten().collect()
    }
}
