//! An HTTP request to the server, with its body read as JSON-RPC.

use axum::http::request::Parts;
use url::form_urlencoded;

use super::jsonrpc::{Body, Fault, Message};
use crate::listener::Connection;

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
        self.head.headers.get(name)?.to_str().ok()
    }

    pub fn session_id(&self) -> Option<String> {
        self.header(SESSION_HEADER).map(String::from).or_else(|| query_parameter(&self.head, SESSION_PARAMETER))
    }
}

pub fn query_parameter(head: &Parts, wanted: &str) -> Option<String> {
    let mut query = form_urlencoded::parse(head.uri.query()?.as_bytes());
    query.find(|(name, _)| name == wanted).map(|(_, value)| value.into_owned())
}
