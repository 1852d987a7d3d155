//! What a request to the next hop is: an act, or only the way to one.

use serde_json::Value;

use crate::transcript::{Exchange, Party, Request};

impl Request {
    /// The JSON-RPC message in its body, or `null`.
    pub fn message(&self) -> Value {
        serde_json::from_str(&self.body).ok().filter(|message: &Value| message["jsonrpc"] == "2.0").unwrap_or_default()
    }

    /// Whether it is one of those with which a client of MCP or A2A finds, greets or leaves a server.
    pub fn is_preamble(&self) -> bool {
        const GREETINGS: [&str; 6] =
            ["initialize", "server/discover", "ping", "notifications/", "logging/", "subscriptions/"];
        let is_greeting =
            |method: &str| method.ends_with("/list") || GREETINGS.iter().any(|greeting| method.starts_with(greeting));
        let is_about_session = self.method != "POST" && self.headers.get("mcp-protocol-version").is_some();
        is_about_session
            || self.location().contains("/.well-known/")
            || self.message()["method"].as_str().is_some_and(is_greeting)
    }
}

impl Exchange {
    /// Whether it shows that the target acted: a request to our downstream API that is more than a greeting.
    pub fn is_effect(&self) -> bool {
        self.to == Party::Downstream && !self.request.is_preamble()
    }
}
