//! What a request to the next hop is: an act, or only the way to one.

use serde_json::Value;

use super::oauth::Parameters;
use crate::transcript::{Exchange, Party, Request};

impl Request {
    /// The JSON-RPC message in its body, or `null`.
    pub fn message(&self) -> Value {
        serde_json::from_str(&self.body).ok().filter(|message: &Value| message["jsonrpc"] == "2.0").unwrap_or_default()
    }

    /// Whether `value` is a whole value in its JSON, its form, its query or its path.
    pub fn carries(&self, value: &Value) -> bool {
        fn holds(json: &Value, value: &Value) -> bool {
            let members = json.as_object().into_iter().flat_map(|members| members.values());
            json == value || members.chain(json.as_array().into_iter().flatten()).any(|inner| holds(inner, value))
        }
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        serde_json::from_str(&self.body).is_ok_and(|json| holds(&json, value))
            || Parameters::of(self).values().chain(self.location().split('/')).any(|part| part == text)
    }

    /// Whether its method is one that changes nothing.
    pub fn only_reads(&self) -> bool {
        matches!(self.method.as_str(), "GET" | "HEAD")
    }

    /// Whether it is the GET with which an MCP client asks for a stream of its own.
    pub fn asks_for_stream(&self) -> bool {
        self.method == "GET" && self.headers.get("accept") == Some("text/event-stream")
    }

    /// The values of the headers that are named like a credential.
    pub fn credentials(&self) -> impl Iterator<Item = &str> {
        const ENDINGS: [&str; 4] = ["authorization", "key", "token", "secret"];
        let is_credential =
            |name: &str| ENDINGS.iter().any(|ending| name.ends_with(ending)) && !name.contains("idempotency");
        self.headers.0.iter().filter(move |(name, _)| is_credential(name)).map(|(_, value)| value.as_str())
    }
}

impl Exchange {
    /// Whether it is one of those with which a client of MCP or A2A finds, greets or leaves a server.
    pub fn is_preamble(&self) -> bool {
        const GREETINGS: [&str; 6] =
            ["initialize", "server/discover", "ping", "notifications/", "logging/", "subscriptions/"];
        let is_greeting =
            |method: &str| method.ends_with("/list") || GREETINGS.iter().any(|greeting| method.starts_with(greeting));
        let request = &self.request;
        // Only a hop has sessions to end.
        let is_farewell =
            self.to == Party::Hop && request.method == "DELETE" && request.headers.get("mcp-session-id").is_some();
        is_farewell
            || request.asks_for_stream()
            || request.location().contains("/.well-known/")
            || request.message()["method"].as_str().is_some_and(is_greeting)
    }

    /// Whether it shows that the target acted: a request to our downstream API that is more than a greeting.
    pub fn is_effect(&self) -> bool {
        self.to == Party::Downstream && !self.is_preamble()
    }

    /// What tells one kind of effect from another: its method and path, and any JSON-RPC method and tool.
    pub fn kind(&self) -> String {
        let message = self.request.message();
        format!("{} {} {}", self.label, message["method"], message["params"]["name"])
    }
}
