//! The operations that a target file lets hopcheck call.

use serde::Deserialize;
use serde_json::{Map, Value};

/// One tool call, resource read or prompt, with arguments that work.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct Operation {
    /// The tool to call.
    pub tool: Option<String>,
    /// The URI of the resource to read.
    pub resource: Option<String>,
    /// The prompt to get.
    pub prompt: Option<String>,
    /// The scopes that it needs, with spaces between them.
    pub scope: String,
    /// Its arguments.
    #[serde(deserialize_with = "super::object")]
    pub arguments: Map<String, Value>,
    /// Text that only its successful result holds.
    pub marker: Option<String>,
    /// Whether carrying it out makes a request to `DOWNSTREAM_URL`.
    pub calls_downstream: bool,
    /// An argument whose value another operation hands out.
    pub handle: Option<Handle>,
}

/// Where a state handle comes from, and where it goes.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Handle {
    /// The argument that takes it.
    pub argument: String,
    /// The operation that returns it.
    pub from: String,
    /// A JSON Pointer to it in that operation's result.
    pub pointer: String,
}

impl Operation {
    /// The scopes that it needs.
    pub fn scopes(&self) -> impl Iterator<Item = String> {
        self.scope.split_whitespace().map(str::to_owned)
    }
}
