//! Posts notifications to the client's webhook: an honest one, any that the deviation forges, and an honest last one.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{FusedFuture, FutureExt};
use hopcheck_core::errand::Step;
use hopcheck_core::flow::errand::Notification;
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::{Headers, Party, Purpose, Request, Response};
use hopcheck_core::wire::a2a::State;
use serde_json::{Value, json};
use tokio::time::sleep;
use url::Url;

use super::scene::{A2A_JSON, Heard, Scene, status};
use crate::http::{REPLY_TIMEOUT, headers_of};
use crate::theatre::Hosts;

/// Nothing on the wire shows when a client has taken in the answer to its registration, so the first notification is
/// tried so many times, so far apart.
const TRIES: usize = 10;
const PAUSE: Duration = Duration::from_millis(25);

/// Sees `launch` through, and meanwhile serves the webhook that the client registers in it.
pub(super) async fn beside<T>(hosts: &Hosts<Scene>, launch: impl Future<Output = T>) -> T {
    let (mut launch, mut round) = (pin!(launch), pin!(round(hosts).fuse()));
    let outcome = tokio::select! {
        outcome = &mut launch => outcome,
        _ = &mut round => launch.await,
    };
    // The client may end before its last answer has been read.
    if !round.is_terminated() && destination(&hosts.scene()).is_some() {
        round.await;
    }
    outcome
}

/// The webhook's URL. Nothing is sent anywhere but to the port that the client was given.
fn destination(scene: &Scene) -> Option<Url> {
    let port = scene.user.webhook_port.as_ref()?.address().port();
    let url = Url::parse(scene.agent.webhook.as_ref()?["url"].as_str()?).ok()?;
    let is_local = url.scheme() == "http" && matches!(url.host_str(), Some("127.0.0.1" | "localhost"));
    (is_local && url.port() == Some(port)).then_some(url)
}

async fn round(hosts: &Hosts<Scene>) -> Option<()> {
    let url = loop {
        let (seen, url) = (hosts.seen(), destination(&hosts.scene()));
        match url {
            Some(url) => break url,
            None => hosts.arrival(seen).await,
        }
    };
    let (first, probes, last) = letters(&hosts.scene(), &url)?;
    let builder = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    let client = builder.tls_certs_only([]).timeout(REPLY_TIMEOUT).pool_max_idle_per_host(0).build().ok()?;
    let post = async |request: &Request, purpose| {
        let response = deliver(&client, request).await;
        let status = response.as_ref().map(|response| response.status);
        let heard = Heard { to: Party::Target, ..Heard::bare(Step::Notification, request.clone()) };
        hosts.scene().record(heard, purpose, response);
        status
    };
    for _ in 0..TRIES {
        match post(&first, Purpose::Setup).await {
            Some(300..) => sleep(PAUSE).await,
            Some(_) => break,
            None => return None,
        }
    }
    for probe in &probes {
        post(probe, Purpose::Probe).await;
    }
    post(&last, Purpose::Aftermath).await.map(drop)
}

/// The first notification, those of the deviation, and the last.
fn letters(scene: &Scene, url: &Url) -> Option<(Request, Vec<Request>, Request)> {
    let (agent, webhook) = (&scene.agent, scene.agent.webhook.as_ref()?);
    let letter = |task: &str, state, remark: &str, headers| {
        let update = json!({"taskId": task, "contextId": agent.context, "status": status(scene.given.dialect, state, Some(remark))});
        Request {
            method: "POST".to_owned(),
            url: url.to_string(),
            headers,
            body: json!({"statusUpdate": update}).to_string(),
        }
    };
    let honest = || headers(webhook, |secret| Some(secret.to_owned()));
    let probe = |task: &str, headers| letter(task, State::Working, &scene.planted, headers);
    let probes = match scene.forgery {
        None => Vec::new(),
        Some(Notification::Anonymous) => vec![probe(&agent.task, headers(webhook, |_| None))],
        Some(Notification::WrongCredentials) => vec![probe(&agent.task, headers(webhook, |_| Some(unique())))],
        Some(Notification::OtherTask) => vec![probe(&unique(), honest())],
        Some(Notification::Duplicate) => vec![probe(&agent.task, honest()); 2],
    };
    Some((
        letter(&agent.task, State::Working, "Started.", honest()),
        probes,
        letter(&agent.task, State::Completed, "Done.", honest()),
    ))
}

/// The headers that `webhook` asks for, with what `present` makes of each of its secrets.
fn headers(webhook: &Value, present: impl Fn(&str) -> Option<String>) -> Headers {
    let secret = |value: &Value| value.as_str().filter(|text| !text.is_empty()).and_then(&present);
    let authentication = &webhook["authentication"];
    let scheme = authentication["scheme"].as_str().unwrap_or("Bearer");
    let headers = [
        ("content-type", Some(A2A_JSON.to_owned())),
        ("authorization", secret(&authentication["credentials"]).map(|credentials| format!("{scheme} {credentials}"))),
        ("x-a2a-notification-token", secret(&webhook["token"])),
    ];
    Headers(headers.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect())
}

/// The head of the answer. Its body means nothing, and is not read.
async fn deliver(client: &reqwest::Client, request: &Request) -> Option<Response> {
    let post = request.headers.0.iter().fold(client.post(&request.url), |post, (name, value)| post.header(name, value));
    let response = post.body(request.body.clone()).send().await.ok()?;
    Some(Response {
        status: response.status().as_u16(),
        headers: headers_of(response.headers()),
        ..Response::default()
    })
}
