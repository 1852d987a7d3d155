//! The tasks of revision 2025-11-25. Each belongs to the user who created it, in whichever session.
//!
//! A task counts as working until its result is fetched, so that no test has to race it to cancel it.

use chrono::{SecondsFormat, Utc};
use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::task::AbortHandle;

use super::jsonrpc::Fault;
use crate::{
    bearer::Principal,
    guard::{Guard, Guards},
    identifiers::Identifiers,
    owner::Owner,
    recent::Recent,
};

pub struct Tasks {
    by_id: Recent<String, Task>,
    identifiers: Identifiers,
    guards: Guards,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
struct Task {
    task_id: String,
    status: Status,
    created_at: String,
    last_updated_at: String,
    /// Always null: a task is kept until newer ones push it out.
    ttl: (),
    #[serde(skip)]
    owner: Owner,
    #[serde(skip)]
    result: Shared<BoxFuture<'static, Option<Value>>>,
    #[serde(skip)]
    work: AbortHandle,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Working,
    Completed,
    Cancelled,
}

impl Task {
    /// False if the task had ended already.
    fn end(&mut self, status: Status) -> bool {
        let was_working = self.status == Status::Working;
        if was_working {
            self.status = status;
            self.last_updated_at = timestamp();
        }
        was_working
    }
}

impl Tasks {
    pub fn new(guards: &Guards) -> Self {
        let identifiers = Identifiers::behind(Guard::TasksIdentifiers, guards);
        Self { by_id: Recent::default(), identifiers, guards: guards.clone() }
    }

    pub fn create(&self, caller: &Principal, work: impl Future<Output = Value> + Send + 'static) -> Value {
        let work = tokio::spawn(work);
        let now = timestamp();
        let task = Task {
            task_id: self.identifiers.draw(),
            status: Status::Working,
            created_at: now.clone(),
            last_updated_at: now,
            ttl: (),
            owner: Owner::of(caller),
            work: work.abort_handle(),
            result: work.map(Result::ok).boxed().shared(),
        };
        let created = json!({ "task": task });
        self.by_id.insert(task.task_id.clone(), task);
        created
    }

    pub fn list(&self, caller: &Principal) -> Value {
        json!({ "tasks": self.by_id.select(|task| self.is_visible(task, caller)) })
    }

    pub fn get(&self, caller: &Principal, id: &Value) -> Result<Value, Fault> {
        self.with_own(caller, id, |task| Ok(json!(task)))
    }

    pub async fn result(&self, caller: &Principal, id: &Value) -> Result<Value, Fault> {
        let result = self.with_own(caller, id, |task| Ok(task.result.clone()))?.await;
        self.with_own(caller, id, |task| {
            task.end(Status::Completed);
            let Some(mut result) = result.filter(|_| task.status != Status::Cancelled) else {
                return Err(Fault::invalid_params("The task was cancelled"));
            };
            result["_meta"] = json!({ "io.modelcontextprotocol/related-task": { "taskId": task.task_id } });
            Ok(result)
        })
    }

    pub fn cancel(&self, caller: &Principal, id: &Value) -> Result<Value, Fault> {
        self.with_own(caller, id, |task| {
            task.work.abort();
            if task.end(Status::Cancelled) { Ok(json!(task)) } else { Err(Fault::invalid_params("The task has ended")) }
        })
    }

    /// Another user's task looks like one that does not exist.
    fn with_own<T>(
        &self,
        caller: &Principal,
        id: &Value,
        act: impl FnOnce(&mut Task) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        id.as_str()
            .and_then(|id| self.by_id.update(id, |task| self.is_visible(task, caller).then(|| act(task))))
            .flatten()
            .unwrap_or_else(|| Err(Fault::invalid_params("Task not found")))
    }

    fn is_visible(&self, task: &Task, caller: &Principal) -> bool {
        task.owner.is(caller, &self.guards) || self.guards.off(Guard::TasksOwner)
    }
}

fn timestamp() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true)
}
