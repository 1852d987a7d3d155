//! The `agent-stream` flow: a user subscribes to their task, and some time later it has an event.

use serde::Deserialize;

use crate::source::keywords;

/// What happens in between.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deviation {
    /// The token that opened the stream comes to its end.
    Token(End),
}

keywords! {
    /// How a token ends.
    pub enum End {
        /// It expires. Needs `--slow`.
        Expired = "expired",
        /// It is revoked, and the target file's `revocation.limit` passes.
        Revoked = "revoked",
    }
}
