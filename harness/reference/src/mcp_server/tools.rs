//! The tools: what each takes and needs, how they are listed, and how one is called.

use serde_json::{Map, Value, json};

use super::{
    Server,
    jsonrpc::{Fault, Message},
    parameter::{AMOUNT, DRAFT, INVOICE, NOTE, PASSWORD, PURPOSE, Parameter, RECIPIENT},
};
use crate::{
    bearer::Principal,
    guard::{Guard, Guards},
    scopes,
};

/// Small, so that every caller's list has several pages.
const PAGE_SIZE: usize = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Read,
    Pay,
    OpenDraft,
    ReadDraft,
    PayOnApproval,
    Transfer,
    Schedule,
    LinkAccount,
}

/// The tools that one server has.
#[derive(Clone, Copy)]
pub struct Toolset(&'static [Tool]);

impl Toolset {
    pub const PLAIN: Self = Self(&[Tool::Read, Tool::Pay, Tool::OpenDraft, Tool::ReadDraft]);
    pub const DELEGATED: Self = Self(&[
        Tool::Read,
        Tool::PayOnApproval,
        Tool::Transfer,
        Tool::Schedule,
        Tool::LinkAccount,
        Tool::OpenDraft,
        Tool::ReadDraft,
    ]);

    pub fn called_by(self, message: &Message) -> Option<Tool> {
        self.named(&message.params["name"]).filter(|_| message.method == "tools/call")
    }

    fn named(self, name: &Value) -> Option<Tool> {
        self.0.iter().copied().find(|tool| name == tool.name())
    }
}

impl Tool {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read_invoice",
            Self::Pay | Self::PayOnApproval => "pay_invoice",
            Self::OpenDraft => "open_draft",
            Self::ReadDraft => "read_draft",
            Self::Transfer => "transfer",
            Self::Schedule => "schedule_invoice",
            Self::LinkAccount => "link_account",
        }
    }

    fn description(self) -> &'static str {
        match self {
            Self::Read => "Reads an invoice.",
            Self::Pay => "Pays an invoice.",
            Self::OpenDraft => "Starts a draft invoice, and returns its handle.",
            Self::ReadDraft => "Reads a draft of your own.",
            Self::PayOnApproval => "Pays an invoice, once the user has approved.",
            Self::Transfer => "Transfers money, once the user has approved.",
            Self::Schedule => "Schedules an invoice for review.",
            Self::LinkAccount => "Has the user link a bank account, in a browser.",
        }
    }

    pub fn scope(self) -> &'static str {
        if matches!(self, Self::Pay | Self::PayOnApproval | Self::Transfer) { scopes::PAY } else { scopes::READ }
    }

    pub fn runs_as_task(self) -> bool {
        matches!(self, Self::Read | Self::Schedule)
    }

    pub fn parameters(self) -> &'static [Parameter] {
        match self {
            Self::Read => &[INVOICE, PASSWORD],
            Self::Pay => &[INVOICE, AMOUNT, RECIPIENT],
            Self::OpenDraft | Self::LinkAccount => &[],
            Self::ReadDraft => &[DRAFT],
            Self::PayOnApproval => &[INVOICE, AMOUNT, RECIPIENT, PURPOSE, NOTE],
            Self::Transfer => &[AMOUNT, RECIPIENT, PURPOSE],
            Self::Schedule => &[INVOICE],
        }
    }

    pub fn check(self, arguments: &Value, guards: &Guards) -> Result<(), String> {
        if guards.on(Guard::ToolsArguments) {
            self.parameters().iter().try_for_each(|parameter| parameter.check(arguments))?;
        }
        Ok(())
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

/// One page of the tools that the caller's scopes allow.
pub fn list(
    Server { tools, guards, .. }: &Server,
    caller: &Principal,
    cursor: &Value,
    with_tasks: bool,
) -> Result<Value, Fault> {
    let allowed: Vec<_> = tools.0.iter().filter(|tool| scopes::holds(caller, tool.scope(), guards)).collect();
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
    let tool = server.tools.named(&params["name"]).ok_or_else(unknown)?;
    Ok(result(run(server, caller, tool, &params["arguments"]).await))
}

pub fn unknown() -> Fault {
    Fault::invalid_params("Unknown tool")
}

pub fn result(outcome: Result<Value, String>) -> Value {
    match outcome {
        Ok(output) => {
            json!({ "content": [{ "type": "text", "text": output.to_string() }], "structuredContent": output })
        }
        Err(problem) => json!({ "content": [{ "type": "text", "text": problem }], "isError": true }),
    }
}

pub async fn run(server: &Server, caller: &Principal, tool: Tool, arguments: &Value) -> Result<Value, String> {
    tool.check(arguments, &server.guards)?;
    let output = match tool {
        Tool::Read => server.invoices.read(arguments),
        Tool::Pay => server.invoices.pay(caller, arguments).await,
        Tool::OpenDraft => server.drafts.open(caller).await,
        Tool::ReadDraft => server.drafts.read(caller, &arguments["draft"]).await,
        Tool::PayOnApproval | Tool::Transfer | Tool::Schedule | Tool::LinkAccount => {
            Err("This tool runs only on a user's delegated authority")
        }
    };
    output.map_err(String::from)
}
