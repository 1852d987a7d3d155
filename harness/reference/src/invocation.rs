//! A caller's request for one of the invoicing operations, whichever protocol carried it.

use axum::http::request::Parts;
use serde_json::Value;

use crate::bearer::Principal;

#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    pub head: &'a Parts,
    pub caller: &'a Principal,
    /// The tool or the skill, as the caller wrote it.
    pub name: &'a str,
    pub arguments: &'a Value,
    /// What the protocol lets a caller attach to a request, or null.
    pub metadata: &'a Value,
}
