//! The operations that a target file lets hopcheck call.

use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};

/// One tool call, resource read, prompt or message to an agent, with arguments that work.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct Operation {
    /// The tool to call.
    pub tool: Option<String>,
    /// The URI of the resource to read.
    pub resource: Option<String>,
    /// The prompt to get.
    pub prompt: Option<String>,
    /// The text to send an agent. The arguments go beside it, as data.
    pub text: Option<String>,
    /// The skill on the agent's card that this uses.
    pub skill: Option<String>,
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
    /// How its user approves it, if the server asks.
    pub approval: Option<Approval>,
    /// Whether one approval is good for one call only.
    pub single_use: bool,
    /// Other values that work, for arguments whose other values cannot be guessed.
    #[serde(deserialize_with = "super::object")]
    pub alternatives: Map<String, Value>,
}

/// How a user approves an operation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Approval {
    /// By this answer to a form.
    Form(Map<String, Value>),
    /// On a page that the server names.
    Url,
}

impl<'de> Deserialize<'de> for Approval {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::Table(answer) => Ok(Self::Form(super::members(answer))),
            toml::Value::String(mode) if mode == "url" => Ok(Self::Url),
            _ => Err(de::Error::custom("expected the form's answer, such as { confirm = true }, or \"url\"")),
        }
    }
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
    /// The tool that it calls, or the text that has an agent act.
    pub fn deed(&self) -> Option<&String> {
        self.tool.as_ref().or(self.text.as_ref())
    }

    /// Whether it has a `scope`, and so is meant to be protected however open the rest of the target is.
    pub fn is_guarded(&self) -> bool {
        !self.scope.is_empty()
    }

    /// The scopes that it needs.
    pub fn scopes(&self) -> impl Iterator<Item = String> {
        self.scope.split_whitespace().map(str::to_owned)
    }
}
