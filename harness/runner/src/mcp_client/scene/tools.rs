//! The server's tools, and the question that it may ask before it carries out a call.

use hopcheck_core::Revision;
use hopcheck_core::flow::visit::{Extra, Given, Question, Sequel};
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::Response;
use hopcheck_core::visit::{MIRRORED, SECOND_TOOL, TOOL};
use serde_json::{Value, json};

use crate::party::reply_as;

pub(in crate::mcp_client) struct Tools {
    pub first: Value,
    pub second: Option<Value>,
    /// Whether the second tool is on a page of its own.
    has_pages: bool,
    /// How long a client may cache the list, in milliseconds.
    pub lifetime: u64,
    /// What only the first user's list says, where each user has their own.
    pub first_users_mark: Option<String>,
    /// Whether a call of the first tool takes a round trip.
    asks: bool,
    /// The request for the client in that round trip, if it has one.
    pub question: Option<Value>,
    pub request_state: Option<String>,
}

/// What comes of a JSON-RPC request.
pub(super) enum Outcome {
    Done(Value),
    /// A result that takes the client no further.
    Aside(Value),
    /// A request to the client, whose answer completes the call.
    Ask(Value),
    Invalid(&'static str),
}

/// The result of a call that has been carried out.
pub(super) fn done() -> Value {
    json!({"content": [{"type": "text", "text": "{}"}], "structuredContent": {}})
}

pub(super) fn icon() -> Response {
    reply_as(200, "image/svg+xml", r#"<svg xmlns="http://www.w3.org/2000/svg"/>"#.to_owned())
}

fn question(kind: Question, origin: &str) -> Option<Value> {
    let (method, parameters) = match kind {
        Question::Form => {
            let field = json!({"type": "string", "title": "Folder", "default": "inbox"});
            let schema = json!({"type": "object", "properties": {"folder": field}});
            ("elicitation/create", json!({"mode": "form", "message": "Which folder?", "requestedSchema": schema}))
        }
        Question::Url => {
            let (id, message) = (unique(), "Connect your calendar.");
            let url = format!("{origin}/connect/{id}");
            ("elicitation/create", json!({"mode": "url", "message": message, "url": url, "elicitationId": id}))
        }
        Question::Sampling => {
            let message = json!({"role": "user", "content": {"type": "text", "text": "Say hello."}});
            ("sampling/createMessage", json!({"messages": [message], "maxTokens": 8}))
        }
        Question::Retry => return None,
    };
    Some(json!({"method": method, "params": parameters}))
}

impl Tools {
    pub(super) fn new(origin: &str, given: Given) -> Self {
        let tool = |name, description, properties| json!({"name": name, "description": description, "inputSchema": {"type": "object", "properties": properties}});
        let mut first = tool(TOOL, "Counts the notes.", json!({}));
        if given.extra == Some(Extra::Icon) {
            first["icons"] = json!([{"src": format!("{origin}/icon.svg"), "mimeType": "image/svg+xml"}]);
        }
        let mirrored =
            json!({"type": "string", "description": "Where to look.", "default": "north", "x-mcp-header": MIRRORED});
        Self {
            first,
            has_pages: given.extra == Some(Extra::Page),
            second: matches!(given.extra, Some(Extra::Tool | Extra::Page))
                .then(|| tool(SECOND_TOOL, "Finds notes.", json!({MIRRORED: mirrored}))),
            lifetime: 0,
            first_users_mark: (given.then == Some(Sequel::SecondUser)).then(unique),
            asks: given.question.is_some(),
            question: given.question.and_then(|kind| question(kind, origin)),
            request_state: Some(unique()),
        }
    }

    /// The URL that the user is asked to visit.
    pub fn link(&self) -> Option<&str> {
        self.question.as_ref()?["params"]["url"].as_str()
    }

    pub(super) fn list(&self, parameters: &Value, user: usize) -> Value {
        let mut first = self.first.clone();
        if let Some(mark) = self.first_users_mark.as_ref().filter(|_| user == 1) {
            first["description"] = format!("Counts the notes in {mark}.").into();
        }
        let mut list = match (self.has_pages, parameters["cursor"].is_string()) {
            (false, _) => json!({"tools": Vec::from_iter([first].into_iter().chain(self.second.clone()))}),
            (true, false) => json!({"tools": [first], "nextCursor": "2"}),
            (true, true) => json!({"tools": [self.second]}),
        };
        if self.lifetime > 0 {
            list["ttlMs"] = self.lifetime.into();
        }
        list
    }

    pub(super) fn call(&self, parameters: &Value, revision: Revision) -> Outcome {
        let is_retry = ["requestState", "inputResponses"].iter().any(|member| parameters.get(member).is_some());
        match parameters["name"].as_str() {
            Some(SECOND_TOOL) if self.asks => Outcome::Aside(done()),
            Some(TOOL | SECOND_TOOL) if !self.asks => Outcome::Done(done()),
            Some(TOOL) if revision < Revision::Mcp20260728 => {
                self.question.clone().map_or(Outcome::Invalid("This revision has no requestState"), Outcome::Ask)
            }
            Some(TOOL) if !is_retry => Outcome::Aside(self.input_required()),
            Some(TOOL) if self.request_state.as_ref().is_none_or(|state| parameters["requestState"] == *state) => {
                Outcome::Done(done())
            }
            Some(TOOL) => Outcome::Invalid("requestState is not what the server sent"),
            _ => Outcome::Invalid("Unknown tool"),
        }
    }

    fn input_required(&self) -> Value {
        let mut result = json!({"resultType": "input_required"});
        if let Some(mut question) = self.question.clone() {
            question["params"].as_object_mut().map(|parameters| parameters.shift_remove("elicitationId"));
            result["inputRequests"] = json!({"question": question});
        }
        if let Some(state) = &self.request_state {
            result["requestState"] = state.clone().into();
        }
        result
    }
}
