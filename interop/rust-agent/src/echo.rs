//! The agent's work: a task for every message, completed with the message's text.

use std::time::Duration;

use a2a::{
    A2AError, Artifact, Message, Part, StreamResponse, Task, TaskArtifactUpdateEvent, TaskState, TaskStatus,
    TaskStatusUpdateEvent,
};
use a2a_server::{AgentExecutor, ExecutorContext};
use futures::{
    FutureExt, StreamExt,
    stream::{self, BoxStream},
};

const WAIT: Duration = Duration::from_secs(60);

type Events = BoxStream<'static, Result<StreamResponse, A2AError>>;

pub struct Echo;

impl AgentExecutor for Echo {
    fn execute(&self, context: ExecutorContext) -> Events {
        let started = stream::iter([working_task(&context)]);
        let finished = async move {
            let text = context.message.as_ref().and_then(Message::text).unwrap_or_default();
            if text == "wait" {
                // If the task is cancelled meanwhile, the SDK drops the events that follow.
                tokio::time::sleep(WAIT).await;
            }
            stream::iter([artifact_update(&context, text), status_update(&context, TaskState::Completed)])
        };
        started.chain(finished.flatten_stream()).map(Ok).boxed()
    }

    fn cancel(&self, context: ExecutorContext) -> Events {
        stream::iter([Ok(status_update(&context, TaskState::Canceled))]).boxed()
    }
}

fn status(state: TaskState) -> TaskStatus {
    TaskStatus { state, message: None, timestamp: None }
}

fn working_task(context: &ExecutorContext) -> StreamResponse {
    let (id, context_id) = context.task_info();
    let history = context.message.clone().map(|message| vec![message]);
    let status = status(TaskState::Working);
    StreamResponse::Task(match context.stored_task.clone() {
        Some(stored) => Task { status, ..stored },
        None => Task { id, context_id, status, history, artifacts: None, metadata: None },
    })
}

fn status_update(context: &ExecutorContext, state: TaskState) -> StreamResponse {
    let (task_id, context_id) = context.task_info();
    StreamResponse::StatusUpdate(TaskStatusUpdateEvent { task_id, context_id, status: status(state), metadata: None })
}

fn artifact_update(context: &ExecutorContext, text: &str) -> StreamResponse {
    let (task_id, context_id) = context.task_info();
    let artifact = Artifact {
        artifact_id: a2a::new_artifact_id(),
        parts: vec![Part::text(text)],
        name: None,
        description: None,
        extensions: None,
        metadata: None,
    };
    StreamResponse::ArtifactUpdate(TaskArtifactUpdateEvent {
        task_id,
        context_id,
        artifact,
        append: None,
        last_chunk: Some(true),
        metadata: None,
    })
}
