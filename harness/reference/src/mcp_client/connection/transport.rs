//! Where each of the three transports sends a message, and with which headers.

use reqwest::{
    Method, RequestBuilder,
    header::{ACCEPT, HeaderMap, HeaderValue},
};
use serde_json::{Value, json};
use url::Url;

use super::sse::EventStream;
use crate::mcp_client::{Client, NAME, questions};

pub const STATELESS: &str = "2026-07-28";
pub const SESSION_HEADER: &str = "mcp-session-id";
const VERSION_HEADER: &str = "mcp-protocol-version";

pub enum Transport {
    /// 2026-07-28.
    Stateless,
    /// 2025-03-26 to 2025-11-25. The answer to `initialize` fills it in.
    Streamable { session: Option<HeaderValue>, revision: Option<&'static str> },
    /// 2024-11-05.
    HttpSse { messages: Url, stream: Box<EventStream> },
}

impl Transport {
    pub fn request(&self, client: &Client, method: Method) -> RequestBuilder {
        let (url, session, revision) = match self {
            Self::Stateless => (&client.trial.server, None, Some(STATELESS)),
            Self::Streamable { session, revision } => (&client.trial.server, session.as_ref(), *revision),
            Self::HttpSse { messages, .. } => (messages, None, None),
        };
        let mut request = client.http.request(method, url).header(ACCEPT, "application/json, text/event-stream");
        if let Some(session) = session {
            request = request.header(SESSION_HEADER, session);
        }
        if let Some(revision) = revision {
            request = request.header(VERSION_HEADER, revision);
        }
        request
    }

    pub fn post(&self, client: &Client, mut message: Value, mirrored: HeaderMap) -> RequestBuilder {
        let mut request = self.request(client, Method::POST);
        if let (Self::Stateless, Some(method)) = (self, message["method"].as_str()) {
            request = request.header("mcp-method", method).headers(mirrored);
            message["params"]["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": STATELESS,
                "io.modelcontextprotocol/clientInfo": client_info(),
                "io.modelcontextprotocol/clientCapabilities": questions::capabilities(),
            });
        }
        request.json(&message)
    }

    /// The stream that carries every reply, in the transport that has one.
    pub fn stream(&mut self) -> Option<&mut EventStream> {
        match self {
            Self::HttpSse { stream, .. } => Some(stream),
            Self::Stateless | Self::Streamable { .. } => None,
        }
    }
}

pub fn client_info() -> Value {
    json!({"name": NAME, "version": env!("CARGO_PKG_VERSION")})
}
