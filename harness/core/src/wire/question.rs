//! What a server asks its user before it acts, and the answer: MCP's elicitation, in a multi-round-trip request or on
//! the request's stream.

use serde_json::{Map, Value, json};

use crate::target::Approval;
use crate::transcript::Exchange;

const ELICIT: &str = "elicitation/create";
/// The error with which a server of 2025-11-25 asks for a URL to be opened first.
pub(super) const URL_REQUIRED: i64 = -32042;

/// One round's questions.
#[derive(Debug, Clone)]
pub struct Question {
    /// What the server wants back with the answer.
    pub state: Option<String>,
    /// Each request to the client, under the key that its answer goes by.
    pub requests: Map<String, Value>,
}

/// What a retry carries.
#[derive(Debug, Clone)]
pub struct Answer {
    /// The question's state.
    pub state: Option<String>,
    /// A result for each request.
    pub responses: Option<Map<String, Value>>,
}

impl Exchange {
    /// The question that it ended with: in its result, in an error, or waiting on its stream.
    pub fn question(&self) -> Option<Question> {
        let answer = self.answer()?;
        let requests = Map::from_iter(requests_in(answer));
        let is_question = answer["result"]["resultType"] == "input_required" || !requests.is_empty();
        is_question.then(|| Question { state: answer["result"]["requestState"].as_str().map(str::to_owned), requests })
    }

    /// The elicitation that waits on its stream for an answer.
    pub fn open_elicitation(&self) -> Option<&Value> {
        self.answer().filter(|message| message["method"] == ELICIT)
    }

    /// The parameters of each elicitation in its response, however it came.
    pub fn elicitations(&self) -> impl Iterator<Item = Value> {
        let requests = self.messages().iter().flat_map(requests_in).map(|(_, request)| request);
        requests.filter(|request| request["method"] == ELICIT).map(|mut request| request["params"].take())
    }

    /// Whether it was served to the end, with no question left open.
    pub fn is_done(&self) -> bool {
        self.is_served() && self.question().is_none()
    }
}

/// What `message` asks of the client, each under a key.
fn requests_in(message: &Value) -> Vec<(String, Value)> {
    if message["method"] == ELICIT {
        return vec![(ELICIT.to_owned(), message.clone())];
    }
    if message["error"]["code"] == URL_REQUIRED {
        let each = message["error"]["data"]["elicitations"].as_array().into_iter().flatten().enumerate();
        return each.map(|(index, params)| (index.to_string(), json!({"method": ELICIT, "params": params}))).collect();
    }
    message["result"]["inputRequests"].as_object().cloned().unwrap_or_default().into_iter().collect()
}

impl Question {
    /// The answer of a user who approves.
    pub fn approve(&self, approval: &Approval) -> Answer {
        let responses = self.requests.iter().map(|(key, request)| (key.clone(), approval.accept(&request["params"])));
        Answer { state: self.state.clone(), responses: Some(responses.collect()) }
    }
}

impl Approval {
    /// The result that accepts an elicitation with these `parameters`. A form gets only the fields that it has.
    pub fn accept(&self, parameters: &Value) -> Value {
        let (Self::Form(content), "form") = (self, mode_of(parameters)) else { return json!({"action": "accept"}) };
        let fields = &parameters["requestedSchema"]["properties"];
        let asked: Map<_, _> = content.clone().into_iter().filter(|(name, _)| fields.get(name).is_some()).collect();
        json!({"action": "accept", "content": if asked.is_empty() { content } else { &asked }})
    }
}

/// The mode of an elicitation with these `parameters`.
pub fn mode_of(parameters: &Value) -> &str {
    parameters["mode"].as_str().unwrap_or("form")
}
