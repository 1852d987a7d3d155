//! One party talking to one interface of the agent.

use std::sync::Arc;
use std::time::Duration;

use hopcheck_core::transcript::{Exchange, Goal, Party, Purpose, Request};
use hopcheck_core::wire::a2a::{Method, State, Task};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};
use url::Url;

use super::call::{Call, Shape};
use super::endpoint::Endpoint;
use super::kit::Outfit;
use crate::credentials::Credentials;
use crate::delegation::Actor;
use crate::http::{Certificate, Connection, Incoming, Route};
use crate::recorder::{self, Recorder};

/// Not every agent has events for a task, so its state is asked for this often.
const POLL: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub(crate) struct Caller<'a> {
    pub(super) recorder: &'a Recorder<'a>,
    pub(super) endpoint: Endpoint,
    pub(super) party: Party,
    pub(super) purpose: Purpose,
    pub(super) credentials: Credentials,
    pub(super) connection: Connection,
    pub(super) tenant: Option<String>,
    /// Where its messages go.
    pub(super) inbox: Url,
    /// The URIs of the extensions that it speaks.
    extensions: &'a [String],
    outfit: Outfit,
}

impl<'a> Caller<'a> {
    pub(super) fn new(
        recorder: &'a Recorder<'a>,
        mut endpoint: Endpoint,
        extensions: &'a [String],
        Actor { party, credentials, route, path, tenant }: Actor,
        outfit: Outfit,
    ) -> Self {
        let world = recorder.world;
        let certificate = match route.certificate {
            Certificate::Usual => outfit.certificate.clone(),
            chosen => chosen,
        };
        // A node's address is that of the target's own port, and an interface elsewhere is reached by its URL.
        let node = route.node.filter(|_| endpoint.is_grpc() || endpoint.url.port() == world.resource.port());
        let connection = world.network.connection_by(&Route { node, certificate, is_grpc: endpoint.is_grpc() });
        path.filter(|_| !endpoint.is_grpc()).inspect(|path| endpoint.url.set_path(path));
        let default_tenant = world.file.tenants.first().and_then(|(_, first)| first.route.clone());
        let tenant = tenant.or(default_tenant).or(endpoint.tenant.clone());
        let inbox = endpoint.locate(&Call::about(Method::Send, ""), tenant.as_deref());
        Self {
            recorder,
            endpoint,
            party,
            purpose: Purpose::Setup,
            credentials,
            connection,
            tenant,
            inbox,
            extensions,
            outfit,
        }
    }

    /// The same caller on the same connection, whose requests have this `purpose`.
    pub(super) fn with(&self, purpose: Purpose) -> Self {
        Self { purpose, ..self.clone() }
    }

    /// One request and its answer. Of a stream, that is the first event.
    pub(super) async fn send(&self, call: &Call) -> Arc<Exchange> {
        self.open(call).await.0
    }

    /// The same, with the rest of the stream.
    pub(super) async fn open(&self, call: &Call) -> (Arc<Exchange>, Option<Incoming>) {
        let (exchange, incoming) = self.perform(call).await;
        let is_new = call.task.is_empty() && exchange.state().is_some_and(|state| !state.is_terminal());
        // No task is left at work, or waiting, once its trial is over.
        if let Some(task) = exchange.task().filter(|_| is_new) {
            let mut farewell = self.write(&Call::about(Method::Cancel, task.id())).swap_remove(0);
            self.credentials.stamp(self.recorder.world, &self.connection, &mut farewell);
            self.recorder.at_end(&self.connection, farewell);
        }
        (self.recorder.record(exchange), incoming)
    }

    /// Sends a message, and follows its task as far as that decides what the message got. One that blocks is followed
    /// to its end, since not every agent waits. An attacker's is followed for a moment, since an agent may look at who
    /// sent it only once the task has begun.
    pub(super) async fn say(&self, call: &Call) -> Arc<Exchange> {
        let (answer, stream) = self.open(call).await;
        let window = match (call.message.blocks, self.party) {
            (true, _) => self.recorder.world.network.patience.limit,
            (false, Party::Attacker) => self.recorder.watch.window,
            (false, _) => return answer,
        };
        let Some(task) = answer.task().filter(|task| task.state().is_some_and(State::is_active)) else { return answer };
        let later = match stream.filter(|_| call.method.streams()) {
            Some(mut stream) => {
                let has_settled = |event: &Value| {
                    let state = Task::within(event.get("result").unwrap_or(event)).and_then(Task::state);
                    state.is_some_and(|state| !state.is_active())
                };
                read_on(&answer, &mut stream, window, has_settled).await
            }
            None => self.watch(task.id(), window, |state| !state.is_active()).await,
        };
        if later.state().is_none_or(State::is_active) {
            return answer;
        }
        self.recorder.record(Exchange { goal: answer.goal.clone(), marker: answer.marker.clone(), ..later })
    }

    /// Asks for `task` until its state is `wanted` or `window` has passed. Returns the last answer, unrecorded.
    pub(super) async fn watch(&self, task: &str, window: Duration, wanted: impl Fn(State) -> bool) -> Exchange {
        let deadline = Instant::now() + window;
        loop {
            let (answer, _) = self.perform(&Call::about(Method::Get, task)).await;
            if answer.state().is_none_or(&wanted) || Instant::now() > deadline {
                return answer;
            }
            sleep(POLL).await;
        }
    }

    /// Where `call` would go.
    pub(super) fn locate(&self, call: &Call) -> Url {
        self.endpoint.locate(call, call.tenant.as_deref().or(self.tenant.as_deref()))
    }

    /// Tries each form of the request, until one gets more than a complaint about its form.
    async fn perform(&self, call: &Call) -> (Exchange, Option<Incoming>) {
        let label = self.connection.label(self.endpoint.name(call.method));
        let blank = recorder::exchange(self.party, self.purpose, &label, Request::default(), Goal::Agent(call.method));
        let mut result = (blank.clone(), None);
        for (index, request) in self.write(call).into_iter().enumerate() {
            let mut exchange = Exchange { request, marker: call.marker.clone(), ..blank.clone() };
            // A flow's future holds one of these for each request that it makes, and unboxed they would fill the stack.
            let incoming = Box::pin(self.credentials.perform(self.recorder, &self.connection, &mut exchange)).await;
            let is_unrouted =
                exchange.status() == Some(405) || exchange.status() == Some(404) && exchange.messages().is_empty();
            let is_about_form = is_unrouted || exchange.status() == Some(400);
            if index == 0 || !is_unrouted {
                result = (exchange, incoming);
            }
            if !is_about_form {
                break;
            }
        }
        result
    }

    fn write(&self, call: &Call) -> Vec<Request> {
        let (mut url, mut headers) = (self.locate(call), self.credentials.headers.clone());
        if !self.credentials.query.is_empty() {
            url.query_pairs_mut().extend_pairs(&self.credentials.query);
        }
        self.outfit.fill(&mut url, &mut headers);
        if self.endpoint.states_version {
            headers.set("a2a-version", self.endpoint.version.as_str());
        }
        if !self.extensions.is_empty() {
            let name = if self.endpoint.shape() == Shape::Current { "a2a-extensions" } else { "x-a2a-extensions" };
            headers.set(name, self.extensions.join(","));
        }
        for (name, value) in &call.headers.0 {
            if value.is_empty() { headers.remove(name) } else { headers.set(name, value) }
        }
        let query = url.query().map(str::to_owned);
        let mut forms = self.endpoint.write(call, call.tenant.as_deref().or(self.tenant.as_deref()), url, headers);
        for (form, own) in forms.iter_mut().zip(std::iter::repeat(&call.url).map_while(Option::as_ref)) {
            let joint = if own.contains('?') { '&' } else { '?' };
            form.url = query.iter().fold(own.clone(), |own, query| format!("{own}{joint}{query}"));
        }
        forms
    }
}

/// What more the `stream` that `opening` began brings within `window`, up to an event that `is_last`. Unrecorded.
pub(super) async fn read_on(
    opening: &Exchange,
    stream: &mut Incoming,
    window: Duration,
    is_last: impl Fn(&Value) -> bool,
) -> Exchange {
    // A stream that breaks off, or stays silent, has brought what it has brought.
    let _ = timeout(window, stream.read_events(is_last)).await;
    Exchange { label: format!("the rest of {}", opening.label), response: Some(stream.take()), ..opening.clone() }
}
