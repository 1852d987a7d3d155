//! Compares the headers of a 2026-07-28 request with the body that they mirror. A gateway acts on the headers and the
//! server on the body, so they must say the same.

use axum::http::HeaderMap;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;

use super::{
    jsonrpc::{Fault, Message},
    request::VERSION_HEADER,
    tools::Toolset,
};
use crate::guard::{Guard, Guards};

pub fn check(headers: &HeaderMap, message: &Message, tools: Toolset, guards: &Guards) -> Result<(), Fault> {
    if guards.on(Guard::TransportMirroredHeaders) {
        compare(headers, VERSION_HEADER, message.meta("protocolVersion").as_str(), plain)?;
        compare(headers, "mcp-method", Some(&message.method), plain)?;
        match message.method.as_str() {
            "tools/call" | "prompts/get" => compare(headers, "mcp-name", message.params["name"].as_str(), unwrapped)?,
            "resources/read" => compare(headers, "mcp-name", message.params["uri"].as_str(), unwrapped)?,
            _ => {}
        }
    }
    if guards.on(Guard::TransportParameterHeaders)
        && let Some(tool) = tools.called_by(message)
    {
        for parameter in tool.parameters() {
            if let Some(header) = parameter.mirrored_in(guards) {
                let argument = as_header(&message.params["arguments"][parameter.name]);
                compare(headers, &format!("Mcp-Param-{header}"), argument.as_deref(), unwrapped)?;
            }
        }
    }
    Ok(())
}

/// The header must be there exactly once if the body has a value, and not at all otherwise.
fn compare(
    headers: &HeaderMap,
    name: &str,
    in_body: Option<&str>,
    decode: fn(&str) -> Option<String>,
) -> Result<(), Fault> {
    let sent = headers.get_all(name).iter().map(|value| value.to_str().ok().and_then(decode));
    let expected = in_body.map(|value| Some(value.to_owned()));
    if sent.eq(expected) { Ok(()) } else { Err(Fault::header_mismatch(name)) }
}

fn plain(value: &str) -> Option<String> {
    Some(value.to_owned())
}

fn unwrapped(value: &str) -> Option<String> {
    match value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => plain(value),
    }
}

/// Only primitive values are mirrored.
fn as_header(argument: &Value) -> Option<String> {
    match argument {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(argument.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use axum::http::{HeaderName, HeaderValue};

    use super::*;

    fn agree(sent: &[&str], in_body: Option<&str>) -> bool {
        let header =
            |value: &&str| (HeaderName::from_static("name"), HeaderValue::from_bytes(value.as_bytes()).unwrap());
        compare(&sent.iter().map(header).collect(), "name", in_body, unwrapped).is_ok()
    }

    #[test]
    fn a_header_is_sent_once_or_not_at_all() {
        assert!(agree(&["acme"], Some("acme")));
        assert!(agree(&[], None));
        assert!(!agree(&[], Some("acme")));
        assert!(!agree(&["acme"], None));
        assert!(!agree(&["acme", "other"], Some("acme")));
    }

    #[test]
    fn text_beyond_ascii_must_be_wrapped() {
        assert!(agree(&["=?base64?w6k=?="], Some("é")));
        assert!(!agree(&["é"], Some("é")));
        assert!(!agree(&["=?base64?!?="], None));
    }
}
