//! The downstream API. It is only a witness, so it serves everyone, in whichever protocol it is spoken to.

use hopcheck_core::Revision;
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::{Request, Response};
use serde_json::{Value, json};

use super::listener::{Peer, reply, reply_as};
use super::witness::Mock;

const DONE: &str = "Done.";

pub(super) struct Downstream {
    pub origin: String,
}

impl Mock for Downstream {
    fn answer(&self, request: &Request, Peer { path, .. }: Peer<'_>) -> Option<Response> {
        let message = request.message();
        Some(match (message["method"].as_str(), message.get("id")) {
            (Some(method), Some(id)) => {
                reply(200, &json!({"jsonrpc": "2.0", "id": id, "result": result(method, &message["params"])}))
            }
            (Some(_), None) => reply_as(202, "text/plain", String::new()),
            _ if path.ends_with("/.well-known/agent-card.json") => reply(200, &self.card()),
            _ if path.ends_with("/message:send") => reply(200, &result("SendMessage", &Value::Null)),
            // An MCP client asks for a stream of its own, and this is how a server says that it has none.
            _ if request.asks_for_stream() => reply(405, &json!({})),
            _ => reply(200, &json!({"ok": true})),
        })
    }
}

impl Downstream {
    /// One card with the members of both A2A 1.0 and 0.3.
    fn card(&self) -> Value {
        let interfaces = ["JSONRPC", "HTTP+JSON"]
            .map(|binding| json!({"url": self.origin, "protocolBinding": binding, "protocolVersion": "1.0"}));
        json!({
            "name": "hopcheck downstream",
            "description": "Records what it is sent.",
            "version": "1",
            "url": self.origin,
            "protocolVersion": "0.3.0",
            "preferredTransport": "JSONRPC",
            "supportedInterfaces": interfaces,
            "capabilities": {},
            "defaultInputModes": ["text/plain", "application/json"],
            "defaultOutputModes": ["text/plain"],
            "skills": [],
        })
    }
}

fn result(method: &str, params: &Value) -> Value {
    let (capabilities, info) = (json!({"tools": {}}), json!({"name": "hopcheck downstream", "version": "1"}));
    let mut result = match method {
        "SendMessage" => {
            return json!({"message": {"messageId": unique(), "role": "ROLE_AGENT", "parts": [{"text": DONE}]}});
        }
        "message/send" => {
            return json!({"kind": "message", "messageId": unique(), "role": "agent", "parts": [{"kind": "text", "text": DONE}]});
        }
        "initialize" => {
            return json!({"protocolVersion": params["protocolVersion"], "capabilities": capabilities, "serverInfo": info});
        }
        "server/discover" => json!({"supportedVersions": [Revision::Mcp20260728], "capabilities": capabilities}),
        "tools/list" => json!({"tools": []}),
        "tools/call" => json!({"content": [{"type": "text", "text": DONE}], "structuredContent": {"ok": true}}),
        _ => return json!({"ok": true}),
    };
    result["resultType"] = "complete".into();
    if method != "tools/call" {
        (result["ttlMs"], result["cacheScope"]) = (0.into(), "private".into());
    }
    result
}
