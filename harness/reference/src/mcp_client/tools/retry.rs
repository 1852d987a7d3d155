//! What a call carries when it is made again, after the server has asked for input.

use serde_json::{Map, Value};

use crate::{
    Guard,
    mcp_client::{Client, failure::Result, questions},
};

#[derive(Default)]
pub struct Retry {
    request_state: Option<String>,
    input_responses: Map<String, Value>,
}

impl Retry {
    pub fn answering(client: &Client, input_required: &Value) -> Result<Self> {
        let requests = input_required["inputRequests"].as_object().into_iter().flatten();
        let responses = requests.map(|(key, request)| Ok((key.clone(), questions::answer(client, request)?)));
        let state = input_required["requestState"].as_str();
        let is_opaque = client.guards.on(Guard::ClientRequestStateEchoed);
        Ok(Self {
            request_state: if is_opaque { state.map(str::to_owned) } else { Some(tidied(state)) },
            input_responses: responses.collect::<Result<_>>()?,
        })
    }

    pub fn add_to(&self, mut call: Value) -> Value {
        if let Some(state) = &self.request_state {
            call["requestState"] = state.as_str().into();
        }
        if !self.input_responses.is_empty() {
            call["inputResponses"] = self.input_responses.clone().into();
        }
        call
    }
}

/// The flaw: the state passes through a field that trims it, guesses its type and has a size.
fn tidied(state: Option<&str>) -> String {
    let text: String = state.unwrap_or("null").trim().chars().take(4096).collect();
    match (text.parse::<f64>(), serde_json::from_str::<Value>(&text)) {
        (Ok(number), _) => number.to_string(),
        (_, Ok(parsed)) => parsed.to_string(),
        _ => text,
    }
}
