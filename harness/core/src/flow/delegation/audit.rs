//! The `audit` flow: a user's call is carried out and others are refused, and the target's log is read.

use serde::Deserialize;

use crate::source::keywords;
use crate::target::AuditField;

/// What to look for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// The record of the call has this field right.
    Links(AuditField),
    /// The log as a whole.
    Log(Log),
}

keywords! {
    /// A rule about all that the target wrote.
    pub enum Log {
        /// Each line of the log is JSON.
        Readable = "readable",
        /// A call that lacked its scope has a record, with another decision.
        Refusals = "refusals",
        /// No token is in the log.
        NoTokens = "no-tokens",
        /// No token is in the target's output.
        NoTokensInOutput = "no-tokens-in-output",
    }
}
