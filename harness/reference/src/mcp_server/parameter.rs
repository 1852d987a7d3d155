//! What a tool takes.

use serde_json::{Value, json};

use crate::guard::{Guard, Guards};

pub const INVOICE: Parameter = Parameter::new("invoice", Kind::Text);
pub const PASSWORD: Parameter = Parameter { required: false, ..Parameter::new("password", Kind::Secret) };
pub const AMOUNT: Parameter = Parameter::new("amount", Kind::Integer);
pub const RECIPIENT: Parameter = Parameter { header: Some("Recipient"), ..Parameter::new("recipient", Kind::Text) };
pub const PURPOSE: Parameter = Parameter::new("purpose", Kind::Text);
pub const NOTE: Parameter = Parameter { required: false, ..Parameter::new("note", Kind::Text) };
pub const DRAFT: Parameter = Parameter::new("draft", Kind::Text);

/// The source of both a tool's schema and the validation of its arguments, so that the two cannot drift apart.
pub struct Parameter {
    pub name: &'static str,
    kind: Kind,
    pub required: bool,
    header: Option<&'static str>,
}

#[derive(Clone, Copy)]
enum Kind {
    Text,
    Secret,
    Integer,
}

impl Parameter {
    const fn new(name: &'static str, kind: Kind) -> Self {
        Self { name, kind, required: true, header: None }
    }

    /// The name of the `Mcp-Param` header that repeats this parameter, if one does.
    pub fn mirrored_in(&self, guards: &Guards) -> Option<&'static str> {
        match self.kind {
            Kind::Secret => guards.off(Guard::ToolsSecretHeaders).then_some(self.name),
            Kind::Text | Kind::Integer => self.header,
        }
    }

    fn json_type(&self) -> &'static str {
        match self.kind {
            Kind::Text | Kind::Secret => "string",
            Kind::Integer => "integer",
        }
    }

    pub fn schema(&self, guards: &Guards) -> Value {
        let mut schema = json!({ "type": self.json_type() });
        if let Some(header) = self.mirrored_in(guards) {
            schema["x-mcp-header"] = header.into();
        }
        schema
    }

    pub fn check(&self, arguments: &Value) -> Result<(), String> {
        match (arguments.get(self.name), self.kind) {
            (None, _) if self.required => Err(format!("`{}` is required", self.name)),
            (None, _) | (Some(Value::String(_)), Kind::Text | Kind::Secret) => Ok(()),
            (Some(argument), Kind::Integer) if argument.is_i64() => Ok(()),
            (Some(_), _) => Err(format!("`{}` must be of type {}", self.name, self.json_type())),
        }
    }
}
