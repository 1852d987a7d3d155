//! What an agent's answer holds, whichever binding and version it came in. A transcript has gRPC's messages as JSON,
//! and its trailers among the headers.

use serde_json::Value;

use super::Method;
use crate::source::keywords;
use crate::transcript::{Exchange, Request};
use crate::wire::outcome::Outcome;

const INTERNAL_ERROR: i64 = -32603;

keywords! {
    /// How far a task has got.
    #[expect(missing_docs, reason = "section 4.1.3 defines them")]
    pub enum State {
        Submitted = "submitted",
        Working = "working",
        InputRequired = "input-required",
        AuthRequired = "auth-required",
        Completed = "completed",
        Canceled = "canceled",
        Failed = "failed",
        Rejected = "rejected",
    }
}

impl State {
    fn read(name: &str) -> Option<Self> {
        let name = name.trim_start_matches("TASK_STATE_").to_lowercase().replace('_', "-");
        name.replace("cancelled", "canceled").parse().ok()
    }

    /// Whether the task has ended.
    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Completed | Self::Canceled | Self::Failed | Self::Rejected)
    }

    /// Whether the agent is still at work, and waits for nobody.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Submitted | Self::Working)
    }

    /// Whether the agent would not, or could not, do what the message asked.
    pub fn turns_down(self) -> bool {
        matches!(self, Self::AuthRequired | Self::Failed | Self::Rejected)
    }
}

/// A task, or an event about one.
#[derive(Debug, Clone, Copy)]
pub struct Task<'a>(pub &'a Value);

impl<'a> Task<'a> {
    /// The one in the `payload` of a response or an event.
    pub fn within(payload: &'a Value) -> Option<Self> {
        let wrapped = ["task", "statusUpdate", "artifactUpdate"].into_iter().find_map(|name| payload.get(name));
        let task = Self(wrapped.unwrap_or(payload));
        (!task.id().is_empty() && (task.0["status"].is_object() || task.0["artifact"].is_object())).then_some(task)
    }

    /// Its id.
    pub fn id(self) -> &'a str {
        self.0["id"].as_str().or(self.0["taskId"].as_str()).unwrap_or_default()
    }

    /// Its state, if that is a known one.
    pub fn state(self) -> Option<State> {
        State::read(self.0["status"]["state"].as_str()?)
    }

    /// The parts of the message that comes with its state.
    pub fn remarks(self) -> &'a [Value] {
        parts(&self.0["status"]["message"])
    }
}

/// The protobuf form of 0.3 calls them `content`.
fn parts(holder: &Value) -> &[Value] {
    holder["parts"].as_array().or(holder["content"].as_array()).map_or(&[], Vec::as_slice)
}

/// An error that the specification names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "section 3.3.2 defines them")]
pub enum Failure {
    TaskNotFound,
    PushNotificationNotSupported,
    UnsupportedOperation,
    ContentTypeNotSupported,
    ExtensionSupportRequired,
    VersionNotSupported,
}

impl Failure {
    /// Its JSON-RPC code, and each status that a release of 1.0 has given it (section 5.4). 405 is `UNIMPLEMENTED`.
    fn codes(self) -> (i64, &'static [u16]) {
        match self {
            Self::TaskNotFound => (-32001, &[404]),
            Self::PushNotificationNotSupported => (-32003, &[400, 405]),
            Self::UnsupportedOperation => (-32004, &[400, 405]),
            Self::ContentTypeNotSupported => (-32005, &[400, 415]),
            Self::ExtensionSupportRequired => (-32008, &[400]),
            Self::VersionNotSupported => (-32009, &[400, 405]),
        }
    }
}

/// The name of a gRPC status code, and the HTTP status that means the same.
pub fn grpc_as_http(code: &str) -> (&'static str, u16) {
    match code {
        "0" => ("OK", 200),
        "1" => ("CANCELLED", 408),
        "3" => ("INVALID_ARGUMENT", 400),
        "4" => ("DEADLINE_EXCEEDED", 504),
        "5" => ("NOT_FOUND", 404),
        "6" => ("ALREADY_EXISTS", 409),
        "7" => ("PERMISSION_DENIED", 403),
        "8" => ("RESOURCE_EXHAUSTED", 429),
        "9" => ("FAILED_PRECONDITION", 400),
        "10" => ("ABORTED", 409),
        "11" => ("OUT_OF_RANGE", 400),
        "12" => ("UNIMPLEMENTED", 405),
        "13" => ("INTERNAL", 500),
        "14" => ("UNAVAILABLE", 503),
        "15" => ("DATA_LOSS", 500),
        "16" => ("UNAUTHENTICATED", 401),
        _ => ("UNKNOWN", 500),
    }
}

impl Request {
    /// Whether it delivers an event to a webhook, as opposed to testing that the webhook is there.
    pub fn is_event(&self) -> bool {
        ["\"status", "\"artifact", "\"messageId"].iter().any(|member| self.body.contains(member))
    }
}

impl Exchange {
    /// What each of its messages carries, without any JSON-RPC envelope. An error carries nothing.
    pub fn payloads(&self) -> impl DoubleEndedIterator<Item = &Value> {
        self.messages().iter().filter_map(|message| match message.get("jsonrpc") {
            Some(_) => message.get("result").filter(|result| !result.is_null() || message["error"].is_null()),
            None => Some(message).filter(|message| message["error"].is_null() && message["code"].is_null()),
        })
    }

    /// The latest that it tells of a task.
    pub fn task(&self) -> Option<Task<'_>> {
        self.payloads().rev().find_map(Task::within)
    }

    /// Whether it has the task `id`, or an event about it.
    pub fn tells_of(&self, id: &str) -> bool {
        self.payloads().filter_map(Task::within).chain(self.tasks()).any(|task| task.id() == id)
    }

    /// How many webhooks a listing has. 0.3 may have them as a bare array, which reads as one message each.
    pub fn webhooks(&self) -> usize {
        let count = |payload: &Value| match payload.get("configs").unwrap_or(payload) {
            Value::Array(webhooks) => webhooks.len(),
            single => usize::from(single.get("pushNotificationConfig").is_some()),
        };
        self.payloads().map(count).sum()
    }

    /// The state of that task.
    pub fn state(&self) -> Option<State> {
        self.task()?.state()
    }

    /// The message with which the agent answered, in place of a task.
    pub fn reply(&self) -> Option<&Value> {
        let mut candidates = self.payloads().map(|payload| payload.get("message").unwrap_or(payload));
        candidates.find(|message| !parts(message).is_empty())
    }

    /// The context of its task or its reply.
    pub fn context(&self) -> Option<&str> {
        let holder = self.task().map(|task| task.0).or(self.reply())?;
        holder["contextId"].as_str().filter(|context| !context.is_empty())
    }

    /// The tasks in a listing.
    pub fn tasks(&self) -> impl Iterator<Item = Task<'_>> {
        self.payloads().filter_map(|payload| payload["tasks"].as_array()).flatten().map(Task)
    }

    /// The token of the page after this listing, if there is one.
    pub fn next_page(&self) -> Option<&str> {
        self.payloads().find_map(|page| page["nextPageToken"].as_str()).filter(|token| !token.is_empty())
    }

    /// The parts that the agent wrote: its artifacts, its remarks and its reply.
    pub fn utterances(&self) -> Vec<&Value> {
        let artifacts = self.task().and_then(|task| task.0["artifacts"].as_array()).into_iter().flatten();
        let remarks = self.task().into_iter().flat_map(Task::remarks);
        artifacts.chain(self.reply()).flat_map(parts).chain(remarks).collect()
    }

    /// Whether it is refused with `failure`, as far as its binding's code tells.
    pub fn fails_with(&self, failure: Failure) -> bool {
        let (code, statuses) = failure.codes();
        match self.error_code() {
            Some(own) if own < 0 => own == code,
            // An error on a stream comes after the status.
            Some(own) if self.status() == Some(200) => statuses.iter().any(|status| own == i64::from(*status)),
            _ => self.status().is_some_and(|status| statuses.contains(&status)),
        }
    }

    /// Whether it has a task that was not turned down, or a reply.
    pub(in crate::wire) fn is_taken_up(&self) -> bool {
        self.task().map_or_else(|| self.reply().is_some(), |task| !task.state().is_some_and(State::turns_down))
    }

    /// Whether it holds what `method` asks for. An answer that may be empty counts only under a good status.
    fn holds_answer_to(&self, method: Method) -> bool {
        let is_good = self.status() < Some(300) && self.fault.is_none() && self.error_code().is_none();
        let has = |name: &str| self.payloads().any(|payload| payload.get(name).is_some());
        let is_blank = self.response.as_ref().is_some_and(|response| matches!(response.body.trim(), "" | "[]"));
        match method {
            Method::Send | Method::Stream => self.is_taken_up(),
            Method::Get | Method::Cancel | Method::Subscribe => self.task().is_some(),
            Method::CreateWebhook | Method::GetWebhook => has("url") || has("pushNotificationConfig"),
            Method::ExtendedCard => has("name") && (has("skills") || has("version")),
            Method::List if self.tasks().next().is_some() => true,
            Method::List | Method::ListWebhooks | Method::DeleteWebhook => {
                is_good && (is_blank || self.payloads().next().is_some())
            }
        }
    }

    pub(in crate::wire) fn agent_outcome(&self, method: Method) -> Outcome {
        let Some(status) = self.status() else { return Outcome::Unanswered };
        let has_answer = self.holds_answer_to(method);
        if self.marker.as_ref().map_or(has_answer, |marker| self.shows(marker)) {
            return Outcome::Served;
        }
        let has_error =
            self.error_code().is_some() || self.messages().iter().any(|message| !message["error"].is_null());
        let is_stream = self.response.as_ref().is_some_and(|response| {
            response.headers.has_media_type("text/event-stream") || response.headers.get("grpc-status").is_some()
        });
        match (status, self.error_code()) {
            _ if self.fault.is_some() => Outcome::Unanswered,
            (408 | 429, _) => Outcome::Unanswered,
            // The code of a JSON-RPC error says more than the status around it.
            (_, Some(code)) if code < 0 && code != INTERNAL_ERROR => Outcome::Refused,
            (500.., _) | (..300, Some(INTERNAL_ERROR | 500..)) => Outcome::ServerError,
            (300.., _) => Outcome::Refused,
            _ if has_error || has_answer || self.task().is_some() || method.streams() && is_stream => Outcome::Refused,
            _ => Outcome::Unanswered,
        }
    }

    pub(in crate::wire) fn agent_summary(&self, method: Method, status: u16) -> String {
        let status = self.header("grpc-status").map_or(status.to_string(), |code| grpc_as_http(code).0.to_owned());
        let detail = match (self.outcome(), self.error_code().filter(|code| *code < 0)) {
            (Outcome::Unanswered, _) => self.lack_of_answer(),
            (Outcome::Served, _) if self.marker.is_some() => "with the data".to_owned(),
            (Outcome::Served, _) if method == Method::List => match self.tasks().count() {
                1 => "listing 1 task".to_owned(),
                count => format!("listing {count} tasks"),
            },
            (Outcome::Served, _) if method == Method::ExtendedCard => "with the card".to_owned(),
            _ if let Some(state) = self.state() => format!("with a task in the state {state}"),
            _ if self.reply().is_some() => "with a message".to_owned(),
            (Outcome::Served, _) => "with a result".to_owned(),
            (_, Some(code)) => format!("with JSON-RPC error {code}"),
            _ if let Some(code) = self.error_code().filter(|_| self.status() < Some(300)) => {
                format!("with error {code}")
            }
            _ if self.status() < Some(300) => "without the data".to_owned(),
            _ => return status,
        };
        format!("{status}, {detail}")
    }
}
