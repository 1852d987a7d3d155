//! What a caller can ask of a server, and how each lifecycle writes it.

use std::sync::atomic::{AtomicU64, Ordering};

use hopcheck_core::Revision;
use hopcheck_core::flow::delegation::approval::Declared;
use hopcheck_core::target::{Approval, Operation};
use hopcheck_core::transcript::{Goal, Headers, Request};
use hopcheck_core::wire::outcome::ASIDE;
use hopcheck_core::wire::question::Answer;
use hopcheck_core::wire::schema;
use serde_json::{Value, json};

use super::{Lifecycle, Variant};
use crate::approver::Answering;

const META: &str = "io.modelcontextprotocol/";

/// No two requests of a run share an id, so a result that turns up elsewhere names its owner.
static NEXT_ID: AtomicU64 = AtomicU64::new(1);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Form {
    Request,
    Notification,
    Batch,
    /// The result of a request of the server's, which has this id.
    Response(Value),
    /// A request whose goal is the result of another.
    Overhear(u64),
    /// A GET, which may resume the stream of an earlier request.
    Stream(Goal),
    Delete,
}

/// One thing to ask of a server.
#[derive(Debug, Clone)]
pub(crate) struct Message {
    /// The JSON-RPC method, or the HTTP method if there is no body.
    pub method: &'static str,
    /// Its name in the transcript.
    pub label: String,
    pub params: Value,
    pub marker: Option<String>,
    /// How to approve it, if the server asks.
    pub approval: Option<Approval>,
    pub answering: Answering,
    /// The modes of elicitation that it declares.
    pub elicits: &'static [&'static str],
    /// A path to send as it stands, in place of the endpoint's.
    pub path: Option<String>,
    form: Form,
    /// Headers to set, or with `None` to remove, once the right ones are in place.
    edits: Vec<(String, Option<String>)>,
}

impl Message {
    fn new(form: Form, method: &'static str, params: Value) -> Self {
        Self {
            method,
            label: method.to_owned(),
            params,
            marker: None,
            approval: None,
            answering: Answering::Approve,
            elicits: &[],
            path: None,
            form,
            edits: Vec::new(),
        }
    }

    pub fn request(method: &'static str, params: Value) -> Self {
        Self::new(Form::Request, method, params)
    }

    /// A request that needs no parameters.
    pub fn plain(method: &'static str) -> Self {
        Self::request(method, json!({}))
    }

    pub fn notification(method: &'static str, params: Value) -> Self {
        Self::new(Form::Notification, method, params)
    }

    pub fn response(id: &Value, result: Value) -> Self {
        Self::new(Form::Response(id.clone()), "the user's answer", result)
    }

    /// The same request, behind a ping in a batch.
    pub fn in_batch(self) -> Self {
        Self { label: format!("{} in a batch", self.label), form: Form::Batch, ..self }
    }

    pub fn stream() -> Self {
        Self::new(Form::Stream(Goal::Stream), "GET", Value::Null)
    }

    /// Resumes a stream after `event_id`, hoping for the result of `wanted`.
    pub fn resume(event_id: &str, wanted: &Request) -> Self {
        Self::new(Form::Stream(Goal::Replay(wanted.id().unwrap_or_default())), "GET", Value::Null)
            .with_header("last-event-id", Some(event_id))
    }

    /// A ping, hoping that the result of `wanted` comes before its answer.
    pub fn overhear(wanted: &Request) -> Self {
        Self::new(Form::Overhear(wanted.id().unwrap_or_default()), "ping", json!({}))
    }

    pub fn end_session() -> Self {
        Self::new(Form::Delete, "DELETE", Value::Null)
    }

    pub fn initialize(version: Revision) -> Self {
        Self::request("initialize", json!({"protocolVersion": version}))
    }

    /// The first request of a conversation.
    pub fn handshake(variant: &Variant) -> Self {
        match variant.lifecycle() {
            Lifecycle::Stateless => Self::plain("server/discover"),
            Lifecycle::Initialized => Self::initialize(variant.version),
            Lifecycle::EventStream => Self::stream(),
        }
    }

    pub fn operation(operation: &Operation) -> Self {
        let Operation { tool, resource, prompt, arguments, marker, approval, .. } = operation;
        let message = match (tool, prompt) {
            (Some(name), _) => Self::request("tools/call", json!({"name": name, "arguments": arguments})),
            (_, Some(name)) => Self::request("prompts/get", json!({"name": name, "arguments": arguments})),
            _ => Self::request("resources/read", json!({"uri": resource})),
        };
        let label = format!("{} {}", message.method, message.name().unwrap_or_default());
        let (approval, elicits) = (approval.clone(), Declared::Needed.modes(approval.as_ref()));
        Self { label, marker: marker.clone(), approval, elicits, ..message }
    }

    pub fn with_header(mut self, name: &str, value: Option<&str>) -> Self {
        self.edits.push((name.to_owned(), value.map(str::to_owned)));
        self
    }

    /// Sets one of the protocol's own members of `_meta`.
    pub fn with_meta(mut self, name: &str, value: Value) -> Self {
        self.params["_meta"][format!("{META}{name}")] = value;
        self
    }

    /// The request that lists things of the kind that this one is about.
    pub fn listing(&self) -> &'static str {
        match self.method.split('/').next() {
            Some("resources") => "resources/list",
            Some("prompts") => "prompts/list",
            _ => "tools/list",
        }
    }

    /// What `Mcp-Name` mirrors.
    pub fn name(&self) -> Option<&str> {
        self.params.get("name").or(self.params.get("uri"))?.as_str()
    }

    /// The name of each `Mcp-Param` header that it needs, and the argument that the header mirrors.
    pub fn mirrored_parameters(&self, variant: &Variant) -> Vec<(String, String)> {
        let tool = self.name().filter(|_| self.method == "tools/call").and_then(|name| variant.tools.get(name));
        let mirrored = tool.map(|tool| schema::mirrored(&tool["inputSchema"])).unwrap_or_default();
        let header = |parameter: schema::Mirrored<'_>| {
            let text = match parameter.path.iter().fold(&self.params["arguments"], |value, name| &value[*name]) {
                Value::Null => return None,
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            Some((format!("mcp-param-{}", parameter.header.to_ascii_lowercase()), text))
        };
        mirrored.into_iter().filter_map(header).collect()
    }

    /// The HTTP request, which begins with the caller's `headers`, and what it is after.
    pub(super) fn write(
        &self,
        variant: &Variant,
        url: String,
        mut headers: Headers,
        client_info: &Value,
        elicits: &[&str],
    ) -> (Request, Goal) {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let mut params = self.params.clone();
        if self.method == "initialize" {
            (params["clientInfo"], params["capabilities"]) = (client_info.clone(), capabilities(elicits));
        } else if variant.states_version {
            headers.set("mcp-protocol-version", variant.version.as_str());
        }
        if variant.lifecycle() == Lifecycle::Stateless && params.is_object() {
            self.make_self_contained(variant, &mut params, &mut headers, client_info);
        }
        let call = json!({"jsonrpc": "2.0", "id": id, "method": self.method, "params": params});
        let notification = || json!({"jsonrpc": "2.0", "method": self.method, "params": self.params});
        let (method, body, goal) = match &self.form {
            Form::Request => ("POST", Some(call), Goal::Result(id)),
            Form::Overhear(wanted) => ("POST", Some(call), Goal::Replay(*wanted)),
            Form::Batch => {
                ("POST", Some(json!([{"jsonrpc": "2.0", "id": ASIDE, "method": "ping"}, call])), Goal::Result(id))
            }
            Form::Response(id) => {
                ("POST", Some(json!({"jsonrpc": "2.0", "id": id, "result": self.params})), Goal::Acknowledgement)
            }
            Form::Notification => ("POST", Some(notification()), Goal::Acknowledgement),
            Form::Stream(goal) => ("GET", None, goal.clone()),
            Form::Delete => ("DELETE", None, Goal::Acknowledgement),
        };
        headers
            .set("accept", if method == "GET" { "text/event-stream" } else { "application/json, text/event-stream" });
        if body.is_some() {
            headers.set("content-type", "application/json");
        }
        for (name, value) in &self.edits {
            match value {
                Some(value) => headers.set(name, value),
                None => headers.remove(name),
            }
        }
        (
            Request {
                method: method.to_owned(),
                url,
                headers,
                body: body.map(|body| body.to_string()).unwrap_or_default(),
            },
            goal,
        )
    }

    /// Adds what 2026-07-28 asks of every request, in place of a handshake.
    fn make_self_contained(&self, variant: &Variant, params: &mut Value, headers: &mut Headers, client_info: &Value) {
        let required = [
            ("protocolVersion", json!(variant.version)),
            ("clientCapabilities", capabilities(self.elicits)),
            ("clientInfo", client_info.clone()),
        ];
        for (name, value) in required {
            let member = &mut params["_meta"][format!("{META}{name}")];
            if member.is_null() {
                *member = value;
            }
        }
        if let Answering::With(Answer { state, responses }) = &self.answering {
            responses.clone().into_iter().for_each(|responses| params["inputResponses"] = responses.into());
            state.clone().into_iter().for_each(|state| params["requestState"] = state.into());
        }
        headers.set("mcp-method", self.method);
        let name = self.name().map(|name| ("mcp-name".to_owned(), name.to_owned()));
        for (header, text) in name.into_iter().chain(self.mirrored_parameters(variant)) {
            headers.set(&header, if schema::is_plain(&text) { text } else { schema::wrap(&text) });
        }
    }
}

fn capabilities(elicits: &[&str]) -> Value {
    let modes: Value = elicits.iter().map(|mode| (*mode, json!({}))).collect();
    if elicits.is_empty() { json!({}) } else { json!({"elicitation": modes}) }
}
