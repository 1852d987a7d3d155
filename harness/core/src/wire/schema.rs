//! The parts of a tool's `inputSchema` that affect how it is called.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

/// A parameter that `x-mcp-header` mirrors into a header.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mirrored<'a> {
    /// The property names that lead to it.
    pub path: Vec<&'a str>,
    /// The header's name, after `Mcp-Param-`.
    pub header: &'a str,
}

/// The parameters of `schema` that are mirrored. Only a chain of `properties` can lead to one.
pub fn mirrored(schema: &Value) -> Vec<Mirrored<'_>> {
    let mut found = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let own = property["x-mcp-header"].as_str().map(|header| Mirrored { path: Vec::new(), header });
        for mut parameter in own.into_iter().chain(mirrored(property)) {
            parameter.path.insert(0, name);
            found.push(parameter);
        }
    }
    found
}

/// Whether `text` can go in a mirrored header as it is.
pub fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim() == text && !text.starts_with("=?base64?")
}

/// `text` in the Base64 wrapping that lets any value go in a mirrored header.
pub fn wrap(text: &str) -> String {
    format!("=?base64?{}?=", STANDARD.encode(text))
}
