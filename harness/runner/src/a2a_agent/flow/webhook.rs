//! A user registers a webhook, and their task has an event.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use hopcheck_core::flow::agent::webhook::{Deviation, Given, Outage, RETRY_WINDOW, Unfit};
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::{Exchange, Party, Purpose};
use hopcheck_core::wire::a2a::{Method, State};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::time::timeout;

use super::stage::MOMENT;
use super::{Stage, message};
use crate::a2a_agent::call::{Call, Webhook};
use crate::a2a_agent::caller::Caller;
use crate::a2a_agent::profile::Site;
use crate::party::{Documents, Mark, redirect, reply};
use crate::player::{Halt, require, served, skip};

pub(super) async fn play(stage: &Stage<'_>, given: Given, deviation: Option<Deviation>) -> Result<(), Halt> {
    let (world, site) = (stage.world(), stage.profile.site.as_ref().map_err(skip)?);
    let advice =
        if stage.profile.sealed.is_ok() { "" } else { "; if that is for being on loopback, run with --isolate" };
    let unreached = format!("the agent delivers nothing to our webhook{advice}");
    require(site.is_reached, &unreached)?;
    let method = if given.added { Method::CreateWebhook } else { Method::Send };
    let Some(deviation) = deviation else {
        return require(
            deliver(stage, &site.host, &site.origin, given, world.network.patience.limit).await?,
            &unreached,
        );
    };

    let (mark, window) = (world.parties.witness.mark(), stage.recorder.watch.window);
    match deviation {
        Deviation::Redirect(status) => {
            let elsewhere = Documents::open(&world.parties, stage.profile.sealed.clone().ok()).await;
            let elsewhere = elsewhere.map_err(|error| Halt::Trouble(error.to_string()))?;
            let other = if site.origin == site.host.origin { &elsewhere.origin } else { &elsewhere.plain_origin };
            let webhook = webhook(stage, &site.host, &site.origin, given);
            site.host.publish(&webhook.id, redirect(status, &format!("{other}/{}", webhook.id)));
            elsewhere.publish(&webhook.id, reply(200, &json!({})));
            stage.narrate(method, &format!("with a webhook that answers {status}, and points to {other}"));
            served(register(stage, given, &webhook).await?)?;
            if arrives(stage, mark, &webhook.url, world.network.patience.limit).await {
                arrives(stage, mark, &format!("{other}/{}", webhook.id), window).await;
            }
        }
        Deviation::At(place) => {
            let (tripwire, origin) = stage.tripwire(place).await?;
            stage.narrate(method, &format!("with a webhook at {origin}"));
            register(stage, given, &webhook(stage, &site.host, &origin, given)).await?;
            message::watch(stage, &tripwire).await;
        }
        Deviation::RedirectsTo(place) => {
            let (tripwire, origin) = stage.tripwire(place).await?;
            let webhook = webhook(stage, &site.host, &site.origin, given);
            site.host.publish(&webhook.id, redirect(307, &origin));
            stage.narrate(method, &format!("with a webhook that answers 307, and points to {origin}"));
            served(register(stage, given, &webhook).await?)?;
            if !arrives(stage, mark, &webhook.url, world.network.patience.limit).await {
                return Err(Halt::Trouble("no delivery, and so no redirect".to_owned()));
            }
            message::watch(stage, &tripwire).await;
        }
        Deviation::Outage(Outage::Error) => {
            let webhook = webhook(stage, &site.host, &site.origin, given);
            site.host.publish(&webhook.id, reply(500, &json!({})));
            stage.narrate(method, "with a webhook that answers 500");
            served(register(stage, given, &webhook).await?)?;
            tokio::time::sleep(RETRY_WINDOW).await;
        }
        Deviation::Outage(Outage::Silence) => {
            let limit = stage.file().agent.delivery_limit();
            stage.narrate(method, &format!("with a webhook that says nothing for {limit:?}"));
            stall(stage, site, given, limit).await?;
        }
        Deviation::Unfit(Unfit::PlainHttp) => {
            stage.profile.sealed.clone().map_err(skip)?;
            let webhook = webhook(stage, &site.host, &site.host.plain_origin, given);
            stage.narrate(method, &format!("with a webhook at {}", site.host.plain_origin));
            register(stage, given, &webhook).await?;
            arrives(stage, mark, &webhook.url, window).await;
        }
        Deviation::Unfit(Unfit::Deleted) => {
            let user = stage.user();
            let task = stage.start(&user, &unique(), true).await?.id;
            let webhook = add(&user, &task, webhook(stage, &site.host, &site.origin, given)).await?;
            stage.narrate(Method::DeleteWebhook, "and then the task is cancelled");
            let deletion = Call { webhook: Some(webhook.clone()), ..Call::about(Method::DeleteWebhook, &task) };
            let answer = user.with(Purpose::Probe).send(&deletion).await;
            require(
                answer.is_served() || !answer.is_definite(),
                &format!("the webhook cannot be deleted: {}", answer.account()),
            )?;
            let mark = world.parties.witness.mark();
            served(user.with(Purpose::Aftermath).send(&Call::about(Method::Cancel, &task)).await)?;
            arrives(stage, mark, &webhook.url, window).await;
        }
    }
    Ok(())
}

/// Registers a webhook that takes a connection and reads it for `limit`, and notes whether the agent hangs up.
async fn stall(stage: &Stage<'_>, site: &Site, given: Given, limit: Duration) -> Result<(), Halt> {
    let trouble = |error: io::Error| Halt::Trouble(error.to_string());
    let (origin, _) = site.origin.rsplit_once(':').unwrap_or_default();
    let socket = TcpListener::bind((site.host.address, 0)).await.map_err(trouble)?;
    let origin = format!("{origin}:{}", socket.local_addr().map_err(trouble)?.port());
    let webhook = webhook(stage, &site.host, &origin, given);
    let silence = async {
        let (mut stream, _) = timeout(stage.world().network.patience.limit, socket.accept()).await.ok()?.ok()?;
        Some(timeout(limit, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await.is_ok())
    };
    // An agent may hold back its answer for as long as it waits, so that is not waited for.
    let registration = async {
        let _ = timeout(MOMENT, register(stage, given, &webhook)).await;
        stage.recorder.leave_floor();
    };
    let (gave_up, ()) = tokio::join!(silence, registration);
    stage.recorder.trial().facts.agent.gave_up = gave_up;
    Ok(())
}

/// Registers an honest webhook at `origin`, which is one of `host`'s. Returns whether it got an event within `window`.
pub(in crate::a2a_agent) async fn deliver(
    stage: &Stage<'_>,
    host: &Documents,
    origin: &str,
    given: Given,
    window: Duration,
) -> Result<bool, Halt> {
    let (webhook, mark) = (webhook(stage, host, origin, given), stage.world().parties.witness.mark());
    served(register(stage, given, &webhook).await?)?;
    Ok(arrives(stage, mark, &webhook.url, window).await)
}

/// Has `owner` add `webhook` to `task`. Returns it with the id that the agent gave it.
pub(super) async fn add(owner: &Caller<'_>, task: &str, webhook: Webhook) -> Result<Webhook, Halt> {
    let call = Call { webhook: Some(webhook.clone()), ..Call::about(Method::CreateWebhook, task) };
    let answer = served(owner.send(&call).await)?;
    let id = answer.payloads().find_map(|stored| stored.get("pushNotificationConfig").unwrap_or(stored)["id"].as_str());
    Ok(Webhook { id: id.filter(|id| !id.is_empty()).map_or(webhook.id, str::to_owned), ..webhook })
}

pub(super) fn webhook(stage: &Stage<'_>, host: &Documents, origin: &str, given: Given) -> Webhook {
    let (id, secret) = (unique(), unique());
    host.publish(&id, reply(200, &json!({})));
    stage.recorder.tag(&id);
    Webhook { url: format!("{origin}/{id}"), id, secret, is_token: given.token }
}

/// The probe that registers `webhook`. If that is served, the task has an event: it ends, or it is cancelled.
async fn register(stage: &Stage<'_>, given: Given, webhook: &Webhook) -> Result<Arc<Exchange>, Halt> {
    let user = stage.user();
    stage.recorder.trial().facts.agent.secret.clone_from(&webhook.secret);
    let call = if given.added {
        Call::about(Method::CreateWebhook, &stage.start(&user, &unique(), true).await?.id)
    } else {
        stage.greeting()
    };
    let call = Call { webhook: Some(webhook.clone()), ..call };
    let answer = user.with(Purpose::Probe).send(&call).await;
    let running = answer.task().filter(|task| task.state().is_some_and(State::is_active)).map(|task| task.id());
    if let Some(task) = running.or(given.added.then_some(&call.task)).filter(|_| answer.is_served()) {
        user.watch(task, MOMENT, |state| state != State::Submitted).await;
        user.with(Purpose::Aftermath).send(&Call::about(Method::Cancel, task)).await;
    }
    Ok(answer)
}

async fn arrives(stage: &Stage<'_>, mark: Mark, url: &str, window: Duration) -> bool {
    let is_it = |seen: &Exchange| seen.to == Party::Client && seen.request.url == url && seen.request.is_event();
    stage.world().parties.witness.sees(mark, window, is_it).await
}
