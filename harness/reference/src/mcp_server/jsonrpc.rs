//! JSON-RPC messages and errors, and the HTTP responses that carry a transport's errors.

use std::slice;

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
pub const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const HEADER_MISMATCH: i32 = -32020;
pub const MISSING_CAPABILITY: i32 = -32021;
const UNSUPPORTED_VERSION: i32 = -32022;

const BATCH_LIMIT: usize = 32;

/// A request, a notification, or a client's response.
#[derive(Deserialize)]
pub struct Message {
    jsonrpc: String,
    pub id: Option<Value>,
    /// Empty in a response.
    #[serde(default)]
    pub method: String,
    #[serde(default)]
    pub params: Value,
}

impl Message {
    /// Whether the sender waits for a response.
    pub fn is_request(&self) -> bool {
        self.id.is_some() && !self.method.is_empty()
    }

    /// One of the protocol's own members of `_meta`, or null.
    pub fn meta(&self, name: &str) -> &Value {
        &self.params["_meta"][format!("io.modelcontextprotocol/{name}")]
    }

    pub fn response(&self, outcome: Result<Value, Fault>) -> Value {
        match outcome {
            Ok(result) => json!({ "jsonrpc": "2.0", "id": self.id, "result": result }),
            Err(fault) => json!({ "jsonrpc": "2.0", "id": self.id, "error": fault }),
        }
    }
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}

pub enum Body {
    Single(Message),
    Batch(Vec<Message>),
}

impl Body {
    pub fn parse(bytes: &[u8]) -> Result<Self, Fault> {
        let message = |json: Value| {
            let message = json.is_object().then(|| Message::deserialize(json).ok()).flatten();
            message.filter(|message| message.jsonrpc == "2.0").ok_or_else(|| Fault::invalid_request("Not JSON-RPC 2.0"))
        };
        match serde_json::from_slice(bytes).map_err(|_| Fault::new(PARSE_ERROR, "The body is not JSON"))? {
            Value::Array(batch) if (1..=BATCH_LIMIT).contains(&batch.len()) => {
                batch.into_iter().map(message).collect::<Result<_, _>>().map(Self::Batch)
            }
            Value::Array(_) => Err(Fault::invalid_request(format!("A batch holds 1 to {BATCH_LIMIT} messages"))),
            single => message(single).map(Self::Single),
        }
    }

    pub fn messages(&self) -> &[Message] {
        match self {
            Self::Single(message) => slice::from_ref(message),
            Self::Batch(messages) => messages,
        }
    }
}

/// A JSON-RPC error.
#[derive(Clone, Debug, Serialize)]
pub struct Fault {
    pub code: i32,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Box<Value>>,
}

impl Fault {
    fn new(code: i32, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub fn invalid_request(message: impl Into<String>) -> Self {
        Self::new(INVALID_REQUEST, message)
    }

    pub fn method_not_found() -> Self {
        Self::new(METHOD_NOT_FOUND, "Method not found")
    }

    pub fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(INVALID_PARAMS, message)
    }

    pub fn header_mismatch(header: &str) -> Self {
        Self::new(HEADER_MISMATCH, format!("The header {header} does not match the body"))
    }

    pub fn missing_capability(required: Value) -> Self {
        let data = json!({ "requiredCapabilities": required });
        Self { data: Some(Box::new(data)), ..Self::new(MISSING_CAPABILITY, "The client lacks a capability") }
    }

    pub fn unsupported_version(requested: &str, supported: &[&str]) -> Self {
        let data = json!({ "supported": supported, "requested": requested });
        Self { data: Some(Box::new(data)), ..Self::new(UNSUPPORTED_VERSION, "Unsupported protocol version") }
    }
}

/// A request that is turned away before it reaches a method.
pub struct Rejection {
    status: StatusCode,
    fault: Fault,
}

impl Rejection {
    pub fn new(status: StatusCode, reason: &str) -> Self {
        Self { status, fault: Fault::invalid_request(reason) }
    }
}

impl From<Fault> for Rejection {
    fn from(fault: Fault) -> Self {
        Self { status: StatusCode::BAD_REQUEST, fault }
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        (self.status, Json(json!({ "jsonrpc": "2.0", "error": self.fault }))).into_response()
    }
}
