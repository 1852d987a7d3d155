//! The `agent-card` flow: a client reads the agent's card.

use serde::Deserialize;

use crate::card::Topic;
use crate::source::keywords;

/// What is read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Given {
    /// Which card, and what else.
    pub of: Subject,
}

keywords! {
    /// Which card is read.
    #[derive(Default)]
    pub enum Subject {
        /// The public one.
        #[default]
        Public = "public",
        /// The public one, and then each interface gets a message under each requirement, and one with no credentials.
        Interfaces = "interfaces",
        /// The extended one.
        Extended = "extended",
    }
}

/// What to look for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// `hopcheck card lint` finds nothing on this topic.
    Lint(Topic),
    /// Something that needs more than the card's text.
    Card(Property),
}

keywords! {
    /// What holds for a card.
    pub enum Property {
        /// It is at the well-known path, and can be read, whichever version the client states.
        Published = "published",
        /// Any signature holds under the target file's `agent.card-keys`.
        Verifies = "verifies",
        /// If it comes over https, so does Strict-Transport-Security.
        StrictTransport = "strict-transport",
        /// No shared cache may keep it.
        Private = "private",
        /// It asks for credentials if the agent does, and otherwise the target file says that the agent is public.
        Declares = "declares",
        /// Each of its interfaces answers.
        InterfacesAnswer = "interfaces-answer",
        /// What one interface takes as credentials, all do.
        InterfacesAgree = "interfaces-agree",
    }
}
