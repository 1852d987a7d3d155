//! Answers the requests of an admitted caller, whichever transport brought them.

use std::future::ready;

use serde_json::{Value, json};

use super::{
    Server,
    jsonrpc::{Fault, Message, notification},
    request::Request,
    revision,
    sessions::Session,
    tools::{self, Tool},
};
use crate::{bearer::Principal, guard::Guard};

const LOG_LEVELS: [&str; 8] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// One JSON-RPC request, with all that is known about it.
pub struct Call<'a> {
    pub server: &'a Server,
    pub request: &'a Request,
    pub message: &'a Message,
    pub caller: &'a Principal,
    /// Absent in the stateless revision.
    pub session: Option<&'a Session>,
}

/// Everything that the server sends in reply to the messages of `request`, in order.
pub async fn answer_in_session(
    server: &Server,
    request: &Request,
    caller: &Principal,
    session: &Session,
) -> Vec<Value> {
    let mut replies = Vec::new();
    for message in request.messages().iter().filter(|message| message.is_request()) {
        let call = Call { server, request, message, caller, session: Some(session) };
        replies.extend(call.debug_log());
        if let Some(mut question) = call.question() {
            question["jsonrpc"] = "2.0".into();
            question["id"] = format!("receipt-{}", json!(message.id)).into();
            replies.push(question);
        }
        replies.push(message.response(call.run().await));
    }
    replies
}

impl Call<'_> {
    pub async fn run(&self) -> Result<Value, Fault> {
        let Self { server, caller, message: Message { method, params, .. }, .. } = self;
        match (method.as_str(), self.session) {
            ("server/discover", None) => {
                Ok(json!({ "supportedVersions": [revision::STATELESS], "capabilities": self.capabilities() }))
            }
            ("initialize", Some(session)) => Ok(json!({
                "protocolVersion": session.revision,
                "capabilities": self.capabilities(),
                "serverInfo": server_info(),
            })),
            ("logging/setLevel", Some(session)) => set_level(session, &params["level"]),
            ("ping", _) | ("resources/subscribe", Some(_)) => Ok(json!({})),
            ("tools/list", _) => tools::list(server, caller, &params["cursor"], self.has_tasks()),
            ("tools/call", _) => self.call_tool().await,
            ("resources/list", _) => Ok(server.documents.list()),
            ("resources/templates/list", _) => Ok(server.documents.templates()),
            ("resources/read", _) => server.documents.read(&params["uri"]).await,
            ("prompts/list", _) => {
                Ok(json!({ "prompts": [{ "name": "reminder", "arguments": [{ "name": "customer" }] }] }))
            }
            ("prompts/get", _) => prompt(&params["name"]),
            ("completion/complete", _) => Ok(json!({ "completion": { "values": ["acme"] } })),
            ("tasks/list", _) if self.has_tasks() => Ok(server.tasks.list(caller)),
            ("tasks/get", _) if self.has_tasks() => server.tasks.get(caller, &params["taskId"]),
            ("tasks/result", _) if self.has_tasks() => server.tasks.result(caller, &params["taskId"]).await,
            ("tasks/cancel", _) if self.has_tasks() => server.tasks.cancel(caller, &params["taskId"]),
            _ => Err(Fault::method_not_found()),
        }
    }

    /// The log message about this call, if the client asked for such detail.
    pub fn debug_log(&self) -> Option<Value> {
        let is_wanted = self.session.map_or_else(|| self.message.meta("logLevel") == "debug", Session::wants_debug_log);
        is_wanted.then(|| {
            let mut data = json!({ "method": self.message.method });
            if self.server.guards.off(Guard::ToolsTokenEcho) {
                data["authorization"] = self.request.header("authorization").into();
            }
            notification("notifications/message", json!({ "level": "debug", "logger": "requests", "data": data }))
        })
    }

    /// What a flawed server asks of whoever pays, without a look at whether the client can ask its user anything.
    fn question(&self) -> Option<Value> {
        let asks = self.server.guards.off(Guard::ToolsCapabilities) && self.tool() == Some(Tool::Pay);
        asks.then(|| {
            let schema = json!({ "type": "object", "properties": { "receipt": { "type": "boolean" } } });
            let params = json!({ "message": "Would you like a receipt?", "requestedSchema": schema });
            json!({ "method": "elicitation/create", "params": params })
        })
    }

    async fn call_tool(&self) -> Result<Value, Fault> {
        let params = &self.message.params;
        if self.session.is_none()
            && params["inputResponses"].is_null()
            && let Some(question) = self.question()
        {
            return Ok(json!({ "resultType": "input_required", "inputRequests": { "receipt": question } }));
        }

        let as_task = self.has_tasks() && params["task"].is_object();
        if as_task && !self.tool().is_some_and(Tool::runs_as_task) {
            return Err(Fault::method_not_found());
        }
        if let Some(delegation) = &self.server.delegation {
            return delegation.call_tool(self, as_task).await;
        }
        let result = tools::call(self.server, self.caller, params).await?;
        Ok(if as_task { self.server.tasks.create(self.caller, ready(result)) } else { result })
    }

    pub fn tool(&self) -> Option<Tool> {
        self.server.tools.called_by(self.message)
    }

    fn has_tasks(&self) -> bool {
        self.session.is_some_and(|session| session.revision == revision::WITH_TASKS)
    }

    fn capabilities(&self) -> Value {
        let mut capabilities = json!({ "tools": {}, "resources": {}, "prompts": {}, "completions": {}, "logging": {} });
        if self.has_tasks() {
            capabilities["tasks"] = json!({ "list": {}, "cancel": {}, "requests": { "tools": { "call": {} } } });
        }
        capabilities
    }
}

pub fn server_info() -> Value {
    json!({ "name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION") })
}

fn set_level(session: &Session, level: &Value) -> Result<Value, Fault> {
    if !LOG_LEVELS.iter().any(|known| level == known) {
        return Err(Fault::invalid_params("Unknown log level"));
    }
    session.set_debug_log(level == "debug");
    Ok(json!({}))
}

fn prompt(name: &Value) -> Result<Value, Fault> {
    if name != "reminder" {
        return Err(Fault::invalid_params("Unknown prompt"));
    }
    let content = json!({ "type": "text", "text": "Write a polite reminder about an unpaid invoice." });
    Ok(json!({ "messages": [{ "role": "user", "content": content }] }))
}
