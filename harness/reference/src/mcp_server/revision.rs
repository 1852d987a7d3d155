//! The revisions of MCP that the server speaks.

use super::jsonrpc::Fault;
use crate::guard::{Guard, Guards};

pub const STATELESS: &str = "2026-07-28";
/// The only revision with tasks in the core protocol, and the last with sessions.
pub const WITH_TASKS: &str = "2025-11-25";
pub const STREAMABLE: &[&str] = &[WITH_TASKS, "2025-06-18", "2025-03-26"];
pub const HTTP_SSE: &str = "2024-11-05";

/// The revision for a Streamable HTTP session whose client asked for `requested`.
pub fn negotiate(requested: Option<&str>) -> &'static str {
    STREAMABLE.iter().copied().find(|revision| Some(*revision) == requested).unwrap_or(WITH_TASKS)
}

/// Refuses a request that names a revision which its transport does not have.
pub fn check(named: Option<&str>, supported: &[&str], guards: &Guards) -> Result<(), Fault> {
    match named {
        Some(named) if guards.on(Guard::TransportVersion) && !supported.contains(&named) => {
            Err(Fault::unsupported_version(named, supported))
        }
        _ => Ok(()),
    }
}
