//! The headers that mirror a call's name, and the arguments that its tool marks with `x-mcp-header`.

use std::collections::HashSet;

use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use super::{members, properties};
use crate::{Guard, guard::Guards};

const MARK: &str = "x-mcp-header";

/// Whether each mark is a token of its own, on a primitive that is reached through `properties` alone.
pub fn are_legal(schema: &Value) -> bool {
    let names: HashSet<HeaderName> = marked(schema, &Value::Null)
        .into_iter()
        .filter(|(property, _)| matches!(property["type"].as_str(), Some("string" | "integer" | "boolean")))
        .filter_map(|(property, _)| property[MARK].as_str()?.parse().ok())
        .collect();
    names.len() == members(schema, MARK).len()
}

pub fn headers(tool: &Value, arguments: &Value, guards: &Guards) -> HeaderMap {
    let parameters = marked(&tool["inputSchema"], arguments).into_iter().filter_map(|(property, argument)| {
        Some((format!("mcp-param-{}", property[MARK].as_str()?).parse().ok()?, argument))
    });
    parameters
        .chain([(HeaderName::from_static("mcp-name"), &tool["name"])])
        .filter_map(|(name, value)| Some((name, header_value(value, guards)?)))
        .collect()
}

/// Each marked property of a schema, with its value in `instance`.
fn marked<'a>(schema: &'a Value, instance: &'a Value) -> Vec<(&'a Value, &'a Value)> {
    let with_nested = |(name, property): (&String, &'a Value)| {
        let value = &instance[name];
        property.get(MARK).map(|_| (property, value)).into_iter().chain(marked(property, value))
    };
    properties(schema).flat_map(with_nested).collect()
}

fn header_value(value: &Value, guards: &Guards) -> Option<HeaderValue> {
    let text = match value {
        Value::String(text) if guards.off(Guard::ClientToolsHeaderValues) => text.replace(char::is_control, " "),
        Value::String(text) if !is_plain(text) => format!("=?base64?{}?=", BASE64_STANDARD.encode(text)),
        Value::String(text) => text.clone(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        Value::Null | Value::Array(_) | Value::Object(_) => return None,
    };
    HeaderValue::from_bytes(text.as_bytes()).ok()
}

fn is_plain(text: &str) -> bool {
    let looks_wrapped = text.starts_with("=?base64?") && text.ends_with("?=");
    text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim() == text && !looks_wrapped
}
