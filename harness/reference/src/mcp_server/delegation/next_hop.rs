//! The next hop is asked as an MCP server, so it can be another copy of this one.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::{
    delegation::downstream::Dialect,
    mcp_server::{methods::server_info, request::VERSION_HEADER, revision, tools::Tool},
};

pub const MCP: Dialect = Dialect { word, confirms };

fn word(request: RequestBuilder, arguments: &Value) -> RequestBuilder {
    request
        .header("accept", "application/json, text/event-stream")
        .header(VERSION_HEADER, revision::STATELESS)
        .header("mcp-method", "tools/call")
        .header("mcp-name", Tool::Schedule.name())
        .json(&message(arguments))
}

fn confirms(reply: &Value) -> bool {
    reply["result"]["content"].is_array() && reply["result"]["isError"] != true
}

fn message(arguments: &Value) -> Value {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": revision::STATELESS,
        "io.modelcontextprotocol/clientInfo": server_info(),
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = json!({ "name": Tool::Schedule.name(), "arguments": arguments, "_meta": meta });
    json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params })
}
