//! A2A 0.3 as a translation of the JSON of 1.0, so that both versions meet the same checks.

use serde_json::{Value, json};

use crate::a2a_agent::{
    failure::Failure,
    model::Event,
    operation::{Answer, name},
};

const CONFIG: &str = "pushNotificationConfig";
/// The members of a file in 0.3, and of a part in 1.0.
const FILE: [(&str, &str); 4] = [("bytes", "raw"), ("uri", "url"), ("name", "filename"), ("mimeType", "mediaType")];

/// The name and the parameters in 1.0. What does not have the shape of 0.3 stays, for decoding to refuse.
pub fn request(method: &str, mut params: Value) -> Result<(&'static str, Value), Failure> {
    let name = match method {
        "message/send" => name::SEND,
        "message/stream" => name::STREAM,
        "tasks/get" => name::GET,
        "tasks/cancel" => name::CANCEL,
        "tasks/resubscribe" => name::SUBSCRIBE,
        "tasks/pushNotificationConfig/set" => name::CREATE_WEBHOOK,
        "tasks/pushNotificationConfig/get" => name::GET_WEBHOOK,
        "tasks/pushNotificationConfig/list" => name::LIST_WEBHOOKS,
        "tasks/pushNotificationConfig/delete" => name::DELETE_WEBHOOK,
        "agent/getAuthenticatedExtendedCard" => name::EXTENDED_CARD,
        _ => return Err(Failure::unknown_method()),
    };
    match name {
        name::SEND | name::STREAM => {
            change(&mut params, "message", read_message);
            change(&mut params, "configuration", read_configuration);
        }
        name::CREATE_WEBHOOK => {
            let mut webhook = take(&mut params, CONFIG).unwrap_or_default();
            read_webhook(&mut webhook);
            put(&mut webhook, "taskId", take(&mut params, "taskId"));
            params = webhook;
        }
        name::GET_WEBHOOK | name::LIST_WEBHOOKS | name::DELETE_WEBHOOK => {
            rename(&mut params, "id", "taskId");
            rename(&mut params, "pushNotificationConfigId", "id");
        }
        _ => {}
    }
    Ok((name, params))
}

fn read_message(message: &mut Value) {
    take(message, "kind");
    change(message, "role", |role| {
        if let Some(name @ ("user" | "agent")) = role.as_str() {
            *role = format!("ROLE_{}", name.to_uppercase()).into();
        }
    });
    each(message, "parts", |part| {
        take(part, "kind");
        let mut file = take(part, "file").unwrap_or_default();
        for (old, new) in FILE {
            put(part, new, take(&mut file, old));
        }
    });
}

fn read_configuration(configuration: &mut Value) {
    let is_blocking = take(configuration, "blocking");
    put(configuration, "returnImmediately", is_blocking.map(|is_blocking| (is_blocking == false).into()));
    change(configuration, CONFIG, read_webhook);
    rename(configuration, CONFIG, "taskPushNotificationConfig");
}

fn read_webhook(webhook: &mut Value) {
    change(webhook, "authentication", |authentication| {
        let schemes = take(authentication, "schemes").unwrap_or_default();
        put(authentication, "scheme", schemes.get(0).cloned());
    });
}

pub fn answer(answer: &Answer) -> Value {
    match answer {
        Answer::Sent(sent) => event(sent),
        Answer::Task(task) => write_task(json!(task)),
        Answer::Tasks(page) => page.tasks.iter().map(|task| write_task(json!(task))).collect(),
        Answer::Webhook(webhook) => write_webhook(json!(webhook)),
        Answer::Webhooks(list) => list.configs.iter().map(|webhook| write_webhook(json!(webhook))).collect(),
        Answer::Deleted {} => Value::Null,
        Answer::Card(card) => write_card(card.clone()),
    }
}

pub fn event(event: &Event) -> Value {
    if let Some(update) = &event.status_update {
        let mut update = json!(update);
        write_status(&mut update["status"]);
        (update["kind"], update["final"]) = ("status-update".into(), event.is_final().into());
        update
    } else if let Some(update) = &event.artifact_update {
        let mut update = json!(update);
        write_parts(&mut update["artifact"]);
        update["kind"] = "artifact-update".into();
        update
    } else {
        write_task(json!(event.task))
    }
}

fn write_task(mut task: Value) -> Value {
    task["kind"] = "task".into();
    change(&mut task, "status", write_status);
    each(&mut task, "history", write_message);
    each(&mut task, "artifacts", write_parts);
    task
}

fn write_status(status: &mut Value) {
    change(status, "state", |state| write_name(state, "TASK_STATE_"));
    change(status, "message", write_message);
}

fn write_message(message: &mut Value) {
    message["kind"] = "message".into();
    change(message, "role", |role| write_name(role, "ROLE_"));
    write_parts(message);
}

fn write_name(name: &mut Value, prefix: &str) {
    *name = name.as_str().map(|name| name.trim_start_matches(prefix).to_lowercase().replace('_', "-")).into();
}

fn write_parts(holder: &mut Value) {
    each(holder, "parts", |part| {
        let file = Value::from_iter(FILE.into_iter().filter_map(|(old, new)| Some((old, take(part, new)?))));
        match ["text", "data"].into_iter().find(|kind| part.get(kind).is_some()) {
            Some(kind) => part["kind"] = kind.into(),
            None => (part["kind"], part["file"]) = ("file".into(), file),
        }
    });
}

fn write_webhook(mut webhook: Value) -> Value {
    change(&mut webhook, "authentication", |authentication| {
        authentication["schemes"] = take(authentication, "scheme").into_iter().collect();
    });
    json!({ "taskId": take(&mut webhook, "taskId"), CONFIG: webhook })
}

/// 0.3 has no canonical form, so this card goes unsigned.
fn write_card(mut card: Value) -> Value {
    take(&mut card, "signatures");
    card["url"] = take(&mut card, "supportedInterfaces").unwrap_or_default()[0]["url"].clone();
    (card["preferredTransport"], card["protocolVersion"]) = ("JSONRPC".into(), "0.3.0".into());
    card["supportsAuthenticatedExtendedCard"] = take(&mut card["capabilities"], "extendedAgentCard").into();
    write_requirements(&mut card);
    each(&mut card, "skills", write_requirements);
    change(&mut card, "securitySchemes", |schemes| members(schemes).for_each(write_scheme));
    card
}

fn write_requirements(holder: &mut Value) {
    rename(holder, "securityRequirements", "security");
    each(holder, "security", |requirement| {
        *requirement = requirement["schemes"].take();
        members(requirement).for_each(|scopes| *scopes = take(scopes, "list").unwrap_or_else(|| json!([])));
    });
}

fn write_scheme(scheme: &mut Value) {
    let kinds = [("apiKey", "apiKey"), ("oauth2", "oauth2"), ("mtls", "mutualTLS")];
    for (new, old) in kinds {
        if let Some(inner) = take(scheme, &format!("{new}SecurityScheme")) {
            *scheme = inner;
            scheme["type"] = old.into();
            rename(scheme, "location", "in");
        }
    }
}

// These leave alone whatever is not an object, where indexing would panic.

fn take(object: &mut Value, name: &str) -> Option<Value> {
    object.as_object_mut()?.shift_remove(name)
}

fn put(object: &mut Value, name: &str, value: Option<Value>) {
    if let (Some(object), Some(value)) = (object.as_object_mut(), value) {
        object.insert(name.to_owned(), value);
    }
}

fn rename(object: &mut Value, from: &str, to: &str) {
    let value = take(object, from);
    put(object, to, value);
}

fn change(object: &mut Value, name: &str, how: impl FnMut(&mut Value)) {
    object.get_mut(name).into_iter().for_each(how);
}

fn each(object: &mut Value, name: &str, how: impl FnMut(&mut Value)) {
    object.get_mut(name).and_then(Value::as_array_mut).into_iter().flatten().for_each(how);
}

fn members(object: &mut Value) -> impl Iterator<Item = &mut Value> {
    object.as_object_mut().into_iter().flat_map(|object| object.values_mut())
}
