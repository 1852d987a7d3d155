//! Hardened reference targets for hopcheck.
//!
//! Every defence sits behind a [`Guard`] named after the check that tests it. Switching one off, a *flaw*, gives the
//! target the bug that the check describes, which is how hopcheck shows that the check can fail.

pub mod a2a_agent;
pub mod a2a_client;
mod address;
pub mod auth_server;
mod bearer;
mod client_certificate;
mod driver;
mod environment;
mod error;
mod es256;
mod guard;
mod identifiers;
mod listener;
pub mod mcp_client;
pub mod mcp_server;
mod outbound;
mod proof;
mod recent;
mod secrets;

pub use error::Error;
pub use guard::{Guard, UnknownGuard};
