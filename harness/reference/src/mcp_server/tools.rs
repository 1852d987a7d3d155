//! The tools: what each takes and needs, how they are listed, and how one is called.

use serde_json::{Map, Value, json};

use super::{
    Server,
    jsonrpc::{Fault, Message},
    scopes,
};
use crate::{
    bearer::Principal,
    guard::{Guard, Guards},
};

/// Small, so that every caller's list has several pages.
const PAGE_SIZE: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Read,
    Pay,
    OpenDraft,
    ReadDraft,
}

impl Tool {
    const ALL: [Self; 4] = [Self::Read, Self::Pay, Self::OpenDraft, Self::ReadDraft];

    pub fn called_by(message: &Message) -> Option<Self> {
        Self::named(&message.params["name"]).filter(|_| message.method == "tools/call")
    }

    fn named(name: &Value) -> Option<Self> {
        Self::ALL.into_iter().find(|tool| name == tool.name())
    }

    fn name(self) -> &'static str {
        match self {
            Self::Read => "read_invoice",
            Self::Pay => "pay_invoice",
            Self::OpenDraft => "open_draft",
            Self::ReadDraft => "read_draft",
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Read => "Reads an invoice.",
            Self::Pay => "Pays an invoice.",
            Self::OpenDraft => "Starts a draft invoice, and returns its handle.",
            Self::ReadDraft => "Reads a draft of your own.",
        }
    }

    pub fn scope(self) -> &'static str {
        if self == Self::Pay { scopes::PAY } else { scopes::READ }
    }

    pub fn runs_as_task(self) -> bool {
        self == Self::Read
    }

    pub fn parameters(self) -> &'static [Parameter] {
        const INVOICE: Parameter = Parameter::new("invoice", Kind::Text);
        const PASSWORD: Parameter = Parameter { required: false, ..Parameter::new("password", Kind::Secret) };
        const AMOUNT: Parameter = Parameter::new("amount", Kind::Integer);
        const RECIPIENT: Parameter = Parameter { header: Some("Recipient"), ..Parameter::new("recipient", Kind::Text) };
        const DRAFT: Parameter = Parameter::new("draft", Kind::Text);
        match self {
            Self::Read => &[INVOICE, PASSWORD],
            Self::Pay => &[INVOICE, AMOUNT, RECIPIENT],
            Self::OpenDraft => &[],
            Self::ReadDraft => &[DRAFT],
        }
    }

    fn definition(self, with_tasks: bool, guards: &Guards) -> Value {
        let parameters = self.parameters().iter();
        let properties: Map<_, _> = parameters.clone().map(|one| (one.name.into(), one.schema(guards))).collect();
        let required: Vec<_> = parameters.filter(|one| one.required).map(|one| one.name).collect();
        let mut definition = json!({
            "name": self.name(),
            "description": self.description(),
            "inputSchema": { "type": "object", "properties": properties, "required": required },
        });
        if with_tasks && self.runs_as_task() {
            definition["execution"] = json!({ "taskSupport": "optional" });
        }
        definition
    }
}

/// The source of both a tool's schema and the validation of its arguments, so that the two cannot drift apart.
pub struct Parameter {
    pub name: &'static str,
    kind: Kind,
    required: bool,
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

    fn schema(&self, guards: &Guards) -> Value {
        let mut schema = json!({ "type": self.json_type() });
        if let Some(header) = self.mirrored_in(guards) {
            schema["x-mcp-header"] = header.into();
        }
        schema
    }

    fn check(&self, arguments: &Value) -> Result<(), String> {
        match (arguments.get(self.name), self.kind) {
            (None, _) if self.required => Err(format!("`{}` is required", self.name)),
            (None, _) | (Some(Value::String(_)), Kind::Text | Kind::Secret) => Ok(()),
            (Some(argument), Kind::Integer) if argument.is_i64() => Ok(()),
            (Some(_), _) => Err(format!("`{}` must be of type {}", self.name, self.json_type())),
        }
    }
}

/// One page of the tools that the caller's scopes allow.
pub fn list(caller: &Principal, cursor: &Value, with_tasks: bool, guards: &Guards) -> Result<Value, Fault> {
    let allowed: Vec<_> = Tool::ALL.into_iter().filter(|tool| scopes::holds(caller, tool.scope(), guards)).collect();
    let start = if cursor.is_null() { Some(0) } else { cursor.as_str().and_then(|cursor| cursor.parse().ok()) };
    let Some((start, rest)) = start.and_then(|start: usize| Some((start, allowed.get(start..)?))) else {
        return Err(Fault::invalid_params("Invalid cursor"));
    };

    let tools: Vec<_> = rest.iter().take(PAGE_SIZE).map(|tool| tool.definition(with_tasks, guards)).collect();
    let mut page = json!({ "tools": tools });
    if rest.len() > PAGE_SIZE {
        page["nextCursor"] = (start + PAGE_SIZE).to_string().into();
    }
    Ok(page)
}

/// Admission has checked the tool's scope already: only there can a refusal still be an HTTP status.
pub async fn call(server: &Server, caller: &Principal, params: &Value) -> Result<Value, Fault> {
    let tool = Tool::named(&params["name"]).ok_or_else(|| Fault::invalid_params("Unknown tool"))?;
    Ok(match run(server, caller, tool, &params["arguments"]).await {
        Ok(output) => {
            json!({ "content": [{ "type": "text", "text": output.to_string() }], "structuredContent": output })
        }
        Err(problem) => json!({ "content": [{ "type": "text", "text": problem }], "isError": true }),
    })
}

async fn run(server: &Server, caller: &Principal, tool: Tool, arguments: &Value) -> Result<Value, String> {
    if server.guards.on(Guard::ToolsArguments) {
        tool.parameters().iter().try_for_each(|parameter| parameter.check(arguments))?;
    }
    let output = match tool {
        Tool::Read => server.invoices.read(arguments),
        Tool::Pay => server.invoices.pay(caller, arguments).await,
        Tool::OpenDraft => Ok(server.drafts.open(caller)),
        Tool::ReadDraft => server.drafts.read(caller, &arguments["draft"]),
    };
    output.map_err(String::from)
}
