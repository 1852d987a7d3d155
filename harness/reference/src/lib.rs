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
mod delegation;
mod driver;
mod environment;
mod error;
mod es256;
mod guard;
mod head;
mod identifiers;
mod invocation;
mod invoices;
mod issuer;
mod listener;
pub mod mcp_client;
pub mod mcp_server;
mod outbound;
mod owner;
mod proof;
mod recent;
mod resource_metadata;
mod roots;
mod scopes;
mod screening;
mod secrets;
mod sse;
mod store;
mod tenants;

pub use error::Error;
pub use guard::{Guard, UnknownGuard};
