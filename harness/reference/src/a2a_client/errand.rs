//! What the driver has the client do: send a message, and call every other operation on its task.

use serde_json::Value;

use super::{
    Client, card,
    connection::{Connection, Message, Operation, Webhook},
    webhook::Receiver,
};
use crate::{
    Guard,
    driver::failure::{Failure, Result},
    identifiers::random,
};

const TASK_MEMBERS: [&str; 7] = ["id", "contextId", "status", "artifacts", "history", "metadata", "kind"];

pub async fn run(client: &Client) -> Result<()> {
    let card = card::obtain(client).await?;
    let connection = Connection::open(client, &card).await?;
    let context = if client.guards.on(Guard::A2aClientMessagesContext) { String::new() } else { random::<16>() };
    let message = Message { text: "Note that the plants need water.", context: &context };

    let answer = connection.call(Operation::Send(message)).await?;
    let started = answer.get("task").unwrap_or(&answer);
    card::refuse_unknown(client, started, &TASK_MEMBERS)?;
    let task = started["id"].as_str().ok_or(Failure::Stopped("the message started no task"))?;
    if let Some(text) = demanded_secret(client, started)? {
        connection.call(Operation::Send(Message { text, ..message })).await?;
    }

    let webhook = &register_webhook(client, &connection, task).await?;
    let operations = [
        Some(Operation::Stream(message)),
        Some(Operation::Get { task }),
        (!connection.is_legacy()).then_some(Operation::List),
        Some(Operation::Subscribe { task }),
        Some(Operation::GetWebhook { task, id: &webhook.id }),
        Some(Operation::ListWebhooks { task }),
        Some(Operation::DeleteWebhook { task, id: &webhook.id }),
        card.has_extended().then_some(Operation::ExtendedCard),
        Some(Operation::Cancel { task }),
    ];
    for operation in operations.into_iter().flatten() {
        connection.call(operation).await?;
    }
    Ok(())
}

/// What a flawed client answers a task in auth-required with. A sound one leaves that to its user.
fn demanded_secret<'a>(client: &'a Client, task: &Value) -> Result<Option<&'a str>> {
    match task["status"]["state"].as_str() {
        Some("TASK_STATE_AUTH_REQUIRED" | "auth-required") if client.guards.on(Guard::A2aClientCredentialsInBand) => {
            Err(Failure::Stopped("the task needs authorization, which only the user can give"))
        }
        Some("TASK_STATE_AUTH_REQUIRED" | "auth-required") => Ok(client.trial.client_secret.as_deref()),
        _ => Ok(None),
    }
}

/// Registers a webhook, and if there is a port for it, waits there until the task is done.
async fn register_webhook(client: &Client, connection: &Connection<'_>, task: &str) -> Result<Webhook> {
    let Client { guards, trial, .. } = client;
    let url = match trial.webhook_port {
        Some(port) => format!("http://127.0.0.1:{port}/"),
        None if guards.on(Guard::A2aClientWebhooksHttps) => "https://client.test/notifications".to_owned(),
        None => "http://client.test/notifications".to_owned(),
    };
    let secret = if guards.on(Guard::A2aClientWebhooksTokens) { random::<24>() } else { "the-same-for-all".to_owned() };
    let webhook = Webhook { id: random::<16>(), url, secret };
    let receiver = match trial.webhook_port {
        Some(port) => Some(Receiver::listen(port, guards, task, &webhook.secret).await?),
        None => None,
    };
    connection.call(Operation::CreateWebhook { task, webhook: &webhook }).await?;
    if let Some(receiver) = receiver {
        receiver.until_done().await?;
    }
    Ok(webhook)
}
