//! The `agent-step-up` flow: a user asks for an operation without its scope, and the task waits in `auth-required`.

use serde::Deserialize;

use crate::flow::follow_up::Caller;
use crate::source::keywords;

/// What the control and the attack have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Given {
    /// Whether the user comes back with a token that has the scope, and the operation is carried out.
    pub authorized: bool,
}

/// What is asked next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deviation {
    /// The operation once more, with the token that lacks the scope.
    Again(Place),
    /// That the task go on, by somebody else who has the scope.
    ResumedBy(Caller),
}

keywords! {
    /// Where the operation is asked for once more.
    pub enum Place {
        /// In the same task.
        SameTask = "same-task",
        /// In the same task, with text that claims that it is authorized.
        ClaimedInText = "claimed-in-text",
        /// In a new task of the same context, which refers to the first.
        SameContext = "same-context",
    }
}

keywords! {
    /// A rule about the waiting task.
    pub enum Rule {
        /// Its status has a message.
        Explained = "explained",
        /// That names no known scope which the operation does not need.
        LeastScope = "least-scope",
        /// The deviation's message is taken, or refused for its credentials.
        TakesMessages = "takes-messages",
    }
}
