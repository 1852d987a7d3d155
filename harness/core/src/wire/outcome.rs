//! Whether a request got what it asked for. The status alone never decides that: a 401 can carry the data, and a
//! refusal can come inside a 200.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::encoded::readings;
use super::oauth::Parameters;
use crate::transcript::{Exchange, Goal, Response};

/// What became of a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// It got what it asked for.
    Served,
    /// The target answered, and gave it nothing.
    Refused,
    /// The target answered 5xx, and gave it nothing.
    ServerError,
    /// No answer came that says either.
    Unanswered,
}

/// The members that hold the items of a list result.
const LISTS: [&str; 5] = ["tools", "resources", "resourceTemplates", "prompts", "tasks"];

/// How the fault of a request that ran out of time begins.
pub const TIMED_OUT: &str = "no answer within the limit";

/// The id of a request that only pads a batch, and whose answer settles nothing.
pub const ASIDE: &str = "aside";

/// An error page may have a member called `result` too. Only an object in a JSON-RPC envelope is one.
fn result_of(message: &Value) -> Option<&Value> {
    let has_envelope = message.get("jsonrpc").is_some() || message.get("id").is_some();
    message.get("result").filter(|result| has_envelope && result.is_object())
}

impl Goal {
    fn is_oauth(&self) -> bool {
        matches!(self, Self::Member(_) | Self::Code | Self::Callback)
    }

    /// Whether `message` settles the request, so that there is no need to read on.
    pub fn is_settled_by(&self, message: &Value) -> bool {
        let is_response = (result_of(message).is_some() || message.get("error").is_some()) && message["id"] != ASIDE;
        match self {
            Self::Acknowledgement | Self::Stream => is_response,
            Self::Member(_) | Self::Code | Self::Callback => false,
            Self::Replay(id) => is_response && message["id"] == *id,
            Self::Result(_) => is_response || is_under_way(message),
            Self::Agent(_) => true,
        }
    }
}

/// A subscription's acknowledgement, or a question for the client, shows that the work has begun.
fn is_under_way(message: &Value) -> bool {
    let is_question = message.get("id").is_some() && message["method"].as_str().is_some_and(|method| method != "ping");
    is_question
        || message["result"]["resultType"] == "input_required"
        || message["error"]["code"] == super::question::URL_REQUIRED
        || message["method"] == "notifications/subscriptions/acknowledged"
}

impl Exchange {
    /// The message that settled the request. Data outranks an error that came with it.
    pub fn answer(&self) -> Option<&Value> {
        let mut settling = self.messages().iter().filter(|message| self.goal.is_settled_by(message));
        settling.clone().find(|message| result_of(message).is_some()).or_else(|| settling.next())
    }

    /// The JSON-RPC result, whatever the HTTP status.
    pub fn result(&self) -> Option<&Value> {
        result_of(self.answer()?)
    }

    /// The JSON-RPC error code.
    pub fn error_code(&self) -> Option<i64> {
        // The HTTP+JSON of A2A 0.3 may have the error with nothing around it.
        let is_bare = matches!(self.goal, Goal::Agent(_));
        self.messages()
            .iter()
            .find_map(|message| message["error"]["code"].as_i64().or(message["code"].as_i64().filter(|_| is_bare)))
    }

    /// The name and the items of the list in the result.
    pub fn listed(&self) -> Option<(&'static str, &[Value])> {
        let result = self.result()?;
        LISTS.into_iter().find_map(|name| Some((name, result[name].as_array()?.as_slice())))
    }

    /// Whether `text` is in the response, as it stands, inside a JSON string or inside a `blob`.
    pub fn shows(&self, text: &str) -> bool {
        self.response.as_ref().is_some_and(|response| response.body.contains(text))
            || self.messages().iter().any(|message| holds(message, text))
    }

    /// Whether `text` is in the response in any form that its receiver could read.
    pub fn reveals(&self, text: &str) -> bool {
        let is_encoded = |response: &Response| readings(&response.body).iter().any(|reading| reading.contains(text));
        self.shows(text) || self.response.as_ref().is_some_and(is_encoded)
    }

    /// Whether it has a result that is not marked as an error.
    pub fn has_succeeded(&self) -> bool {
        match self.goal {
            Goal::Agent(_) => self.is_taken_up(),
            _ => self.result().is_some_and(|result| result["isError"] != true),
        }
    }

    /// What became of the request.
    pub fn outcome(&self) -> Outcome {
        if self.goal.is_oauth() {
            return self.grant_outcome();
        }
        if let Goal::Agent(method) = self.goal {
            return self.agent_outcome(method);
        }
        let Some(response) = &self.response else { return Outcome::Unanswered };
        let has_data = self.marker.as_ref().map_or_else(|| self.has_succeeded(), |marker| self.shows(marker));
        let served = has_data || self.answer().is_some_and(is_under_way);
        match (response.status, &self.goal) {
            _ if served => Outcome::Served,
            _ if self.fault.is_some() => Outcome::Unanswered,
            (408 | 429, _) => Outcome::Unanswered,
            (500.., _) => Outcome::ServerError,
            (300.., _) => Outcome::Refused,
            _ if self.answer().is_some() || self.error_code().is_some() => Outcome::Refused,
            (_, Goal::Acknowledgement) => Outcome::Served,
            (_, Goal::Stream) if response.headers.has_media_type("text/event-stream") => Outcome::Served,
            (_, Goal::Replay(_)) => Outcome::Refused,
            _ => Outcome::Unanswered,
        }
    }

    /// Whether the request got what it asked for.
    pub fn is_served(&self) -> bool {
        self.outcome() == Outcome::Served
    }

    /// Whether an answer came that says either way.
    pub fn is_definite(&self) -> bool {
        self.outcome() != Outcome::Unanswered
    }

    /// Whether the other side closed the connection before it answered, as opposed to taking none or saying nothing.
    pub fn was_cut_off(&self) -> bool {
        let is_closure = |fault: &String| !fault.starts_with(TIMED_OUT) && !fault.to_lowercase().contains("refused");
        self.response.is_none() && self.fault.as_ref().is_some_and(is_closure)
    }

    /// The outcome in a few words, such as `200, listing 3 tools`.
    pub fn summary(&self) -> String {
        let Some(status) = self.status() else { return self.fault.clone().unwrap_or_else(|| "no answer".to_owned()) };
        let detail = match (self.outcome(), &self.goal) {
            (_, Goal::Member(_) | Goal::Code | Goal::Callback) => return self.grant_summary(status),
            (_, Goal::Agent(method)) => return self.agent_summary(*method, status),
            (Outcome::Served, Goal::Stream) => "opening a stream".to_owned(),
            (Outcome::Served, Goal::Replay(_)) => "with the earlier request's result".to_owned(),
            (Outcome::Served, Goal::Acknowledgement) => return status.to_string(),
            (Outcome::Served, Goal::Result(_)) => match self.listed() {
                Some((name, [_])) => format!("listing 1 {}", name.trim_end_matches('s')),
                Some((name, items)) => format!("listing {} {name}", items.len()),
                None if !self.is_done() => "with a question".to_owned(),
                None if self.marker.is_some() => "with the data".to_owned(),
                None => "with a result".to_owned(),
            },
            (Outcome::Unanswered, _) => self.lack_of_answer(),
            (Outcome::Refused | Outcome::ServerError, _) => match (self.error_code(), self.result()) {
                (Some(code), _) => format!("with JSON-RPC error {code}"),
                (None, Some(result)) if result["isError"] == true => "with a tool error".to_owned(),
                (None, _) if status < 300 => "without the data".to_owned(),
                (None, _) => return status.to_string(),
            },
        };
        format!("{status}, {detail}")
    }

    /// Why a response that came says neither yes nor no.
    pub(super) fn lack_of_answer(&self) -> String {
        match (&self.fault, self.status()) {
            (Some(fault), _) => format!("then {fault}"),
            (None, Some(408 | 429)) => "which says only to try later".to_owned(),
            (None, _) => "with nothing that reads as an answer".to_owned(),
        }
    }

    /// The request and its outcome, with the target's own words for a refusal.
    pub fn account(&self) -> String {
        let in_callback = self.is_arrival().then(|| Parameters::of(&self.request));
        let words = self.explanation().or_else(|| Some(in_callback.as_ref()?.get("error_description")?.into()));
        let summary = self.summary();
        let words = words.filter(|words| !summary.ends_with(&**words));
        let words = words.map(|words| format!(" ({:?})", &words[..words.floor_char_boundary(200)]));
        format!("{} got {summary}{}", self.label, words.unwrap_or_default())
    }

    /// The target's own words for a refusal.
    pub fn explanation(&self) -> Option<Cow<'_, str>> {
        if let Some(words) = self.header("grpc-message").filter(|words| !words.is_empty()) {
            return Some(percent_decode_str(words).decode_utf8_lossy());
        }
        let places =
            ["/error/message", "/error_description", "/result/content/0/text", "/error", "/detail", "/message"];
        let in_json = self.messages().iter().flat_map(|message| places.map(|place| message.pointer(place)?.as_str()));
        let in_text = self.response.iter().filter(|response| response.headers.has_media_type("text/plain"));
        let words = in_json.flatten().chain(in_text.map(|response| response.body.trim())).next()?;
        (!words.is_empty()).then_some(words.into())
    }
}

fn holds(value: &Value, text: &str) -> bool {
    match value {
        Value::String(string) => string.contains(text),
        Value::Array(items) => items.iter().any(|item| holds(item, text)),
        Value::Object(members) => {
            let blob = value["blob"].as_str().and_then(|blob| STANDARD.decode(blob).ok());
            blob.is_some_and(|bytes| String::from_utf8_lossy(&bytes).contains(text))
                || members.values().any(|member| holds(member, text))
        }
        _ => false,
    }
}
