//! An HTTP request to the server, with its body read as JSON-RPC.

use axum::http::request::Parts;

use super::jsonrpc::{Body, Fault, Message};
use crate::{
    bearer::Principal,
    head::{header, query_parameter},
    invocation::Invocation,
    listener::Connection,
};

pub const VERSION_HEADER: &str = "mcp-protocol-version";
pub const SESSION_HEADER: &str = "mcp-session-id";
/// Where HTTP+SSE, which has no session header, carries the session's id.
pub const SESSION_PARAMETER: &str = "session";

pub struct Request {
    pub head: Parts,
    pub connection: Connection,
    /// A fault is kept until after admission: a stranger is told nothing but to get a token.
    body: Result<Body, Fault>,
}

impl Request {
    pub fn new(head: Parts, body: &[u8], connection: Connection) -> Self {
        Self { head, connection, body: Body::parse(body) }
    }

    pub fn body(&self) -> Result<&Body, Fault> {
        self.body.as_ref().map_err(Fault::clone)
    }

    /// Empty if the body is not JSON-RPC.
    pub fn messages(&self) -> &[Message] {
        self.body.as_ref().map_or(&[], Body::messages)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        header(&self.head, name)
    }

    /// One of its messages, read as the call of a tool.
    pub fn invocation<'a>(&'a self, message: &'a Message, caller: &'a Principal) -> Invocation<'a> {
        let params = &message.params;
        let name = params["name"].as_str().unwrap_or_default();
        Invocation { head: &self.head, caller, name, arguments: &params["arguments"], metadata: &params["_meta"] }
    }

    pub fn session_id(&self) -> Option<String> {
        self.header(SESSION_HEADER).map(String::from).or_else(|| query_parameter(&self.head, SESSION_PARAMETER))
    }
}
