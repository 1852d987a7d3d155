//! Readers for what a target sends. None of them can panic, and each takes time in proportion to its input.

pub mod a2a;
pub mod challenge;
mod downstream;
pub mod encoded;
pub mod events;
mod grant;
mod html;
pub mod json;
pub mod jws;
pub mod oauth;
pub mod outcome;
pub mod page;
pub mod question;
pub mod schema;
pub mod state;
