//! One task: its state, and who is told when that changes. Each change and its event are made under one lock.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::{Stream, stream};
use indexmap::IndexMap;
use serde_json::Value;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::{
    contexts::Context,
    courier::Route,
    failure::{Failure, Kind},
    model::{
        Artifact, ArtifactUpdate, Event, Message, Object, Part, Role, State, Status, StatusUpdate, Task, Timestamp,
    },
};
use crate::{identifiers::random, owner::Owner};

/// Bounds a task's events too, and so what a slow listener can leave unread.
const HISTORY_LIMIT: usize = 100;

/// A task, as the agent keeps it.
pub type Tracked = Arc<Tracker>;

pub struct Tracker {
    pub id: String,
    pub owner: Owner,
    pub context: Arc<Context>,
    inner: Mutex<Inner>,
}

struct Inner {
    task: Task,
    /// The arguments of the payment that waits for authorization.
    held_payment: Option<Value>,
    listeners: Vec<UnboundedSender<Event>>,
    webhooks: IndexMap<String, Route>,
}

impl Tracker {
    pub fn new(id: String, owner: Owner, context: Arc<Context>, metadata: Option<Object>) -> Self {
        let status = Status { state: State::Submitted.into(), message: None, timestamp: Timestamp::now() };
        let task = Task { id: id.clone(), context_id: context.id.clone(), status, metadata, ..Task::default() };
        let inner = Inner { task, held_payment: None, listeners: Vec::new(), webhooks: IndexMap::new() };
        Self { id, owner, context, inner: inner.into() }
    }

    pub fn snapshot(&self) -> Task {
        self.lock().task.clone()
    }

    /// Its state, and since when.
    pub fn standing(&self) -> (State, Timestamp) {
        let status = &self.lock().task.status;
        (status.state(), status.timestamp)
    }

    /// The task as it is, and then its events until it ends.
    pub fn subscribe(&self) -> Result<impl Stream<Item = Event> + use<>, Failure> {
        let mut inner = self.lock();
        Self::closed().unless(!inner.is_finished())?;
        Ok(inner.listen())
    }

    /// Adds the caller's message, and subscribes in the same step.
    pub fn receive(&self, message: Message) -> Result<impl Stream<Item = Event> + use<>, Failure> {
        let mut inner = self.lock();
        Self::closed().unless(!inner.is_finished())?;
        Failure::invalid("The task takes no more messages").unless(inner.task.history.len() < HISTORY_LIMIT)?;
        inner.task.history.push(Message { task_id: self.id.clone(), context_id: self.context.id.clone(), ..message });
        Ok(inner.listen())
    }

    /// The flaw that sets a finished task going again.
    pub fn reopen(&self) {
        let mut inner = self.lock();
        if inner.is_finished() {
            inner.task.status.set_state(State::Submitted);
        }
    }

    pub fn update(&self, state: State, text: Option<String>) {
        self.lock().update(state, text);
    }

    pub fn complete(&self, parts: Vec<Part>) {
        let mut inner = self.lock();
        if inner.is_finished() {
            return;
        }
        let artifact = Artifact { artifact_id: random::<12>(), parts };
        inner.task.artifacts.push(artifact.clone());
        let (task_id, context_id) = (self.id.clone(), self.context.id.clone());
        let update = ArtifactUpdate { task_id, context_id, artifact, last_chunk: true };
        inner.publish(&Event { artifact_update: Some(update), ..Event::default() });
        inner.update(State::Completed, None);
    }

    pub fn cancel(&self) -> Result<Task, Failure> {
        let mut inner = self.lock();
        Self::not_cancelable().unless(!inner.is_finished())?;
        inner.update(State::Canceled, None);
        Ok(inner.task.clone())
    }

    pub fn hold_payment(&self, arguments: Value, explanation: Option<String>) {
        let mut inner = self.lock();
        inner.held_payment = Some(arguments);
        inner.update(State::AuthRequired, explanation);
    }

    /// Of several messages that arrive together, one gets the payment.
    pub fn take_payment(&self) -> Option<Value> {
        let mut inner = self.lock();
        inner.held_payment.take().filter(|_| !inner.is_finished())
    }

    /// By their ids.
    pub fn webhooks<T>(&self, with: impl FnOnce(&mut IndexMap<String, Route>) -> T) -> T {
        with(&mut self.lock().webhooks)
    }

    pub fn closed() -> Failure {
        Kind::UnsupportedOperation.because("The task has ended")
    }

    pub fn not_cancelable() -> Failure {
        Kind::TaskNotCancelable.because("The task has ended")
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Inner {
    fn is_finished(&self) -> bool {
        self.task.status.state().is_terminal()
    }

    fn listen(&mut self) -> impl Stream<Item = Event> + use<> {
        let (sender, mut receiver) = unbounded_channel();
        sender.send(self.task.clone().into()).ok();
        self.listeners.retain(|listener| !listener.is_closed());
        self.listeners.push(sender);
        stream::poll_fn(move |context| receiver.poll_recv(context))
    }

    /// A task that has ended stays as it is, whatever becomes of work that was under way.
    fn update(&mut self, state: State, text: Option<String>) {
        if self.is_finished() {
            return;
        }
        let (task_id, context_id) = (self.task.id.clone(), self.task.context_id.clone());
        let message = text.map(|text| Message {
            message_id: random::<12>(),
            task_id: task_id.clone(),
            context_id: context_id.clone(),
            role: Role::Agent.into(),
            parts: vec![Part::of_text(text)],
            ..Message::default()
        });
        self.task.status = Status { state: state.into(), message, timestamp: Timestamp::now() };
        let update = StatusUpdate { task_id, context_id, status: self.task.status.clone() };
        self.publish(&Event { status_update: Some(update), ..Event::default() });
        if state.is_terminal() {
            self.listeners.clear();
        }
    }

    fn publish(&mut self, event: &Event) {
        self.listeners.retain(|listener| listener.send(event.clone()).is_ok());
    }
}
