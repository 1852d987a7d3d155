//! Tests of the `hopcheck` binary, used as a user would use it.

#![allow(clippy::unwrap_used, reason = "in a test, a panic is a failure")]

mod bad_input;
mod baseline;
mod broken_agents;
mod broken_clients;
mod broken_peers;
mod cards;
mod clients;
mod commands;
mod delegation;
mod endless_replies;
mod isolation;
mod issuers;
mod kill_matrix;
#[cfg(unix)]
mod processes;
mod project;
mod running_target;
mod targets;
