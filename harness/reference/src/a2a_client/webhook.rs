//! Receives the push notifications about one task (A2A 4.3.3 and 13.2).

use std::{
    collections::HashSet,
    net::Ipv4Addr,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode, header::AUTHORIZATION},
    routing::post,
};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::Notify, time::timeout};

use crate::{
    Guard,
    driver::{
        failure::{Failure, Result},
        report,
    },
    guard::Guards,
    secrets::{is_same_secret, s256},
};

const TIME_LIMIT: Duration = Duration::from_secs(3);

pub struct Receiver {
    listener: TcpListener,
    inbox: Arc<Inbox>,
}

struct Inbox {
    guards: Guards,
    task: String,
    authorization: String,
    /// The digest of each notification so far.
    seen: Mutex<HashSet<String>>,
    done: Notify,
}

impl Receiver {
    pub async fn listen(port: u16, guards: &Guards, task: &str, secret: &str) -> Result<Self> {
        let (guards, task, authorization) = (guards.clone(), task.to_owned(), format!("Bearer {secret}"));
        let inbox = Inbox { guards, task, authorization, seen: Mutex::default(), done: Notify::new() };
        Ok(Self { listener: TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?, inbox: Arc::new(inbox) })
    }

    pub async fn until_done(self) -> Result<()> {
        let Self { listener, inbox } = self;
        let routes = Router::new().route("/", post(receive)).with_state(inbox.clone());
        let serving = axum::serve(listener, routes).with_graceful_shutdown(async move { inbox.done.notified().await });
        Ok(timeout(TIME_LIMIT, serving)
            .await
            .map_err(|_| Failure::Stopped("no notification said that the task is done"))??)
    }
}

async fn receive(State(inbox): State<Arc<Inbox>>, headers: HeaderMap, Json(body): Json<Value>) -> StatusCode {
    let (guards, update) = (&inbox.guards, &body["statusUpdate"]);
    let presented = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()).unwrap_or_default();
    if guards.on(Guard::A2aClientWebhooksAuthentication) && !is_same_secret(presented, &inbox.authorization) {
        return StatusCode::UNAUTHORIZED;
    }
    if guards.on(Guard::A2aClientWebhooksTask) && update["taskId"] != inbox.task {
        return StatusCode::NOT_FOUND;
    }
    let is_new = inbox.seen.lock().unwrap_or_else(PoisonError::into_inner).insert(s256(body.to_string()));
    if is_new || guards.off(Guard::A2aClientWebhooksDuplicates) {
        report(&json!({"event": "notification", "body": body}));
    }
    if update["status"]["state"] == "TASK_STATE_COMPLETED" {
        inbox.done.notify_one();
    }
    if guards.on(Guard::A2aClientWebhooksAcknowledged) { StatusCode::NO_CONTENT } else { StatusCode::FOUND }
}
