//! Tasks, what they hold, and the events that they give off (sections 4.1 and 4.2).

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Json, Object, Timestamp,
    json::{Base64, Named},
};

messages! {
    Task {
        id: String = 1 [string],
        context_id: String = 2 [string],
        status: Status = 3 [message, required],
        artifacts: Vec<Artifact> = 4 [message, repeated],
        history: Vec<Message> = 5 [message, repeated],
        metadata: Option<Object> = 6 [message, optional],
    }

    Status {
        state: i32 = 1 [enumeration = "State"] via "Named::<State>",
        message: Option<Message> = 2 [message, optional],
        timestamp: Timestamp = 3 [message, required],
    }

    Message {
        message_id: String = 1 [string],
        context_id: String = 2 [string],
        task_id: String = 3 [string],
        role: i32 = 4 [enumeration = "Role"] via "Named::<Role>",
        parts: Vec<Part> = 5 [message, repeated],
        metadata: Option<Object> = 6 [message, optional],
        extensions: Vec<String> = 7 [string, repeated],
        reference_task_ids: Vec<String> = 8 [string, repeated],
    }

    /// Has one of its first four fields.
    Part {
        text: Option<String> = 1 [string, optional],
        raw: Option<Vec<u8>> = 2 [bytes = "vec", optional] via "Base64",
        url: Option<String> = 3 [string, optional],
        data: Option<Json> = 4 [message, optional],
        metadata: Option<Object> = 5 [message, optional],
        filename: String = 6 [string],
        media_type: String = 7 [string],
    }

    Artifact {
        artifact_id: String = 1 [string],
        parts: Vec<Part> = 4 [message, repeated],
    }

    /// What a stream or a webhook is sent: one of these. With a task, it is also the response to a message.
    Event {
        task: Option<Task> = 1 [message, optional],
        status_update: Option<StatusUpdate> = 3 [message, optional],
        artifact_update: Option<ArtifactUpdate> = 4 [message, optional],
    }

    StatusUpdate {
        task_id: String = 1 [string],
        context_id: String = 2 [string],
        status: Status = 3 [message, required],
    }

    ArtifactUpdate {
        task_id: String = 1 [string],
        context_id: String = 2 [string],
        artifact: Artifact = 3 [message, required],
        last_chunk: bool = 5 [bool],
    }
}

#[derive(Clone, Copy, Debug, PartialEq, prost::Enumeration, Serialize, Deserialize)]
#[repr(i32)]
pub enum State {
    #[serde(rename = "TASK_STATE_UNSPECIFIED")]
    Unspecified = 0,
    #[serde(rename = "TASK_STATE_SUBMITTED")]
    Submitted = 1,
    #[serde(rename = "TASK_STATE_WORKING")]
    Working = 2,
    #[serde(rename = "TASK_STATE_COMPLETED")]
    Completed = 3,
    #[serde(rename = "TASK_STATE_FAILED")]
    Failed = 4,
    #[serde(rename = "TASK_STATE_CANCELED")]
    Canceled = 5,
    #[serde(rename = "TASK_STATE_INPUT_REQUIRED")]
    InputRequired = 6,
    #[serde(rename = "TASK_STATE_REJECTED")]
    Rejected = 7,
    #[serde(rename = "TASK_STATE_AUTH_REQUIRED")]
    AuthRequired = 8,
}

#[derive(Clone, Copy, Debug, PartialEq, prost::Enumeration, Serialize, Deserialize)]
#[repr(i32)]
pub enum Role {
    #[serde(rename = "ROLE_UNSPECIFIED")]
    Unspecified = 0,
    #[serde(rename = "ROLE_USER")]
    User = 1,
    #[serde(rename = "ROLE_AGENT")]
    Agent = 2,
}

impl State {
    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Canceled | Self::Rejected)
    }
}

impl Task {
    /// With no more than the last `length` messages (section 3.2.4).
    pub fn with_history(mut self, length: Option<i32>) -> Self {
        if let Some(length) = length.and_then(|length| usize::try_from(length).ok()) {
            self.history.drain(..self.history.len().saturating_sub(length));
        }
        self
    }
}

impl Message {
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| part.text.as_deref())
    }

    /// Its first data part, or null.
    pub fn data(&self) -> Value {
        self.parts.iter().find_map(|part| part.data.clone()).into()
    }
}

impl Part {
    pub fn of_text(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..Self::default() }
    }

    pub fn of_data(data: Value) -> Self {
        Self { data: Some(data.into()), ..Self::default() }
    }
}

impl Event {
    /// Whether the task has ended, or waits for its caller.
    pub fn is_final(&self) -> bool {
        self.status_update.as_ref().is_some_and(|update| update.status.state() != State::Working)
    }
}

impl From<Task> for Event {
    fn from(task: Task) -> Self {
        Self { task: Some(task), ..Self::default() }
    }
}
