//! The `handle`, `task`, `resume` and `neighbour` flows: a user has state on the server, and somebody reaches for it.

use serde::Deserialize;

use super::follow_up::Caller;
use crate::source::keywords;

/// What is different about the request that comes back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deviation {
    /// Who sends it.
    Caller(Caller),
}

/// What a task's control and attack have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct TaskGiven {
    /// What is asked about the task.
    pub method: TaskMethod,
}

keywords! {
    /// A request about a task.
    #[derive(Default)]
    pub enum TaskMethod {
        /// Its status.
        #[default]
        Get = "tasks/get",
        /// Its result.
        Result = "tasks/result",
        /// To end it.
        Cancel = "tasks/cancel",
        /// All of the caller's tasks.
        List = "tasks/list",
    }
}

/// What a resumed stream is asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ResumeDeviation {
    /// Whose messages.
    Replay(Replay),
}

keywords! {
    /// Messages that a resumed stream must not replay.
    pub enum Replay {
        /// Another user's, asked for in one's own session by that user's event id.
        OtherUsersStream = "other-users-stream",
        /// Those of a later request in the same session.
        LaterStream = "later-stream",
    }
}

/// Who else has a stream open.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NeighbourDeviation {
    /// Another user, and when they opened it.
    Listener(Arrival),
}

keywords! {
    /// When another user opened their stream.
    pub enum Arrival {
        /// Before the user opened theirs.
        Earlier = "earlier",
        /// After the user opened theirs, and before the user's request.
        Later = "later",
    }
}
