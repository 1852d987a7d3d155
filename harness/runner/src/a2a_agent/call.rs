//! One request to an agent, and its parameters in each of the three shapes that A2A has had.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hopcheck_core::flow::agent::message::Member;
use hopcheck_core::ledger::unique;
use hopcheck_core::target::Operation;
use hopcheck_core::transcript::Headers;
use hopcheck_core::wire::a2a::Method;
use serde_json::{Map, Value, json};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    /// 1.0, on every binding.
    Current,
    /// 0.3 over JSON-RPC.
    OlderJson,
    /// 0.3 over HTTP+JSON and gRPC.
    OlderProto,
}

/// What is empty is left out.
#[derive(Debug, Clone)]
pub(super) struct Call {
    pub method: Method,
    pub task: String,
    pub context: Option<String>,
    pub message: Message,
    pub webhook: Option<Webhook>,
    /// Further parameters of a request that only reads, such as `pageToken`.
    pub options: Map<String, Value>,
    /// A `tenant` in place of the caller's own.
    pub tenant: Option<String>,
    /// Headers in place of the usual ones. An empty value removes one.
    pub headers: Headers,
    /// A URL to send as it stands, in place of the endpoint's.
    pub url: Option<String>,
    /// Text that only the answer which it is after holds.
    pub marker: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Message {
    pub id: String,
    pub parts: Vec<Part>,
    /// The id of a task that it refers to.
    pub reference: Option<String>,
    pub metadata: Map<String, Value>,
    /// Whether its answer waits until the task has ended or needs something.
    pub blocks: bool,
    pub without: Option<Member>,
    pub has_unknown_member: bool,
}

#[derive(Debug, Clone)]
pub(super) enum Part {
    Text(String),
    Data(Map<String, Value>),
    /// A text file at this URL.
    Link(String),
    /// A small file of this media type.
    File(&'static str),
}

#[derive(Debug, Clone)]
pub(super) struct Webhook {
    pub id: String,
    pub url: String,
    pub secret: String,
    /// Whether the secret is its `token`. Otherwise it is its `authentication`.
    pub is_token: bool,
}

impl Call {
    /// A request that is no message, about `task` if that is not empty.
    pub fn about(method: Method, task: &str) -> Self {
        Self {
            method,
            task: task.to_owned(),
            context: None,
            message: Message::default(),
            webhook: None,
            options: Map::new(),
            tenant: None,
            headers: Headers::default(),
            url: None,
            marker: None,
        }
    }

    /// A message that starts a task.
    pub fn saying(text: &str, blocks: bool) -> Self {
        let message = Message { id: unique(), parts: vec![Part::Text(text.to_owned())], blocks, ..Message::default() };
        Self { message, ..Self::about(Method::Send, "") }
    }

    /// The message that asks for `operation`.
    pub fn operation(operation: &Operation) -> Self {
        let mut call = Self::saying(operation.text.as_deref().unwrap_or_default(), true);
        call.message.parts.extend((!operation.arguments.is_empty()).then(|| Part::Data(operation.arguments.clone())));
        Self { marker: operation.marker.clone(), ..call }
    }

    /// The same, with the option `name`.
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.options.insert(name.to_owned(), value.into());
        self
    }

    /// The same message, with `text` in its metadata. That shows wherever the message itself does.
    pub fn marked(mut self, text: &str) -> Self {
        self.message.metadata.insert("reference".to_owned(), text.into());
        self
    }

    /// The same message, with a second text that holds `reference`. That shows wherever the agent repeats its words.
    pub fn remarking(mut self, reference: &str) -> Self {
        self.message.parts.push(Part::Text(format!("The reference is {reference}.")));
        self
    }

    pub fn webhook_id(&self) -> &str {
        self.webhook.as_ref().map_or("", |webhook| &webhook.id)
    }

    pub fn params(&self, shape: Shape) -> Value {
        let (task, id) = (&self.task, self.webhook_id());
        let webhook = self.webhook.as_ref().map(|webhook| webhook.write(shape));
        let (parent, name) = (format!("tasks/{task}"), format!("tasks/{task}/pushNotificationConfigs/{id}"));
        let mut params = pruned(match (self.method, shape) {
            (Method::Send | Method::Stream, _) => self.sending(shape, webhook),
            (Method::ExtendedCard, _) => json!({}),
            (Method::List, _) => {
                json!({"contextId": self.context, "pageSize": 100, "includeArtifacts": true})
            }
            (Method::CreateWebhook, Shape::Current) => {
                let mut webhook = webhook.unwrap_or_default();
                webhook["taskId"] = task.as_str().into();
                webhook
            }
            (Method::CreateWebhook, Shape::OlderJson) => json!({"taskId": task, "pushNotificationConfig": webhook}),
            (Method::CreateWebhook, Shape::OlderProto) => {
                json!({"parent": parent, "configId": id, "config": {"name": name, "pushNotificationConfig": webhook}})
            }
            (Method::GetWebhook | Method::DeleteWebhook, Shape::Current) => json!({"taskId": task, "id": id}),
            (Method::GetWebhook | Method::DeleteWebhook, Shape::OlderJson) => {
                json!({"id": task, "pushNotificationConfigId": id})
            }
            (Method::GetWebhook | Method::DeleteWebhook, Shape::OlderProto) => json!({"name": name}),
            (Method::ListWebhooks, Shape::Current) => json!({"taskId": task}),
            (Method::ListWebhooks, Shape::OlderProto) => json!({"parent": parent}),
            (_, Shape::OlderProto) => json!({"name": parent}),
            _ => json!({"id": task}),
        });
        self.options.iter().for_each(|(name, value)| params[name] = value.clone());
        params
    }

    fn sending(&self, shape: Shape, webhook: Option<Value>) -> Value {
        let Message { id, parts, reference, metadata, blocks, without, has_unknown_member } = &self.message;
        let has = |member| *without != Some(member);
        let parts = Vec::from_iter(parts.iter().filter(|_| has(Member::Parts)).map(|part| part.write(shape)));
        let metadata = (!metadata.is_empty()).then_some(metadata);
        let mut message = pruned(json!({
            "kind": (shape == Shape::OlderJson).then_some("message"),
            "messageId": has(Member::Id).then_some(id),
            "role": has(Member::Role).then_some(if shape == Shape::OlderJson { "user" } else { "ROLE_USER" }),
            "taskId": (!self.task.is_empty()).then_some(&self.task),
            "contextId": self.context,
            "referenceTaskIds": reference.as_ref().map(|task| [task]),
            "metadata": metadata,
            "hopcheckUnknown": has_unknown_member.then_some("unknown"),
        }));
        message[if shape == Shape::OlderProto { "content" } else { "parts" }] = parts.into();
        let configuration = match shape {
            Shape::Current => json!({"returnImmediately": !blocks, "taskPushNotificationConfig": webhook}),
            Shape::OlderJson => json!({"blocking": blocks, "pushNotificationConfig": webhook}),
            Shape::OlderProto => json!({"blocking": blocks, "pushNotification": webhook}),
        };
        json!({"message": message, "configuration": pruned(configuration), "metadata": metadata})
    }
}

impl Part {
    fn write(&self, shape: Shape) -> Value {
        let bytes = || STANDARD.encode("hopcheck");
        match (self, shape) {
            (Self::Text(text), Shape::OlderJson) => json!({"kind": "text", "text": text}),
            (Self::Text(text), _) => json!({"text": text}),
            (Self::Data(data), Shape::Current) => json!({"data": data}),
            (Self::Data(data), Shape::OlderJson) => json!({"kind": "data", "data": data}),
            (Self::Data(data), Shape::OlderProto) => json!({"data": {"data": data}}),
            (Self::Link(url), Shape::Current) => json!({"url": url, "mediaType": "text/plain"}),
            (Self::Link(url), Shape::OlderJson) => {
                json!({"kind": "file", "file": {"uri": url, "mimeType": "text/plain"}})
            }
            (Self::Link(url), Shape::OlderProto) => json!({"file": {"fileWithUri": url, "mimeType": "text/plain"}}),
            (Self::File(kind), Shape::Current) => json!({"raw": bytes(), "mediaType": kind}),
            (Self::File(kind), Shape::OlderJson) => {
                json!({"kind": "file", "file": {"bytes": bytes(), "mimeType": kind}})
            }
            (Self::File(kind), Shape::OlderProto) => json!({"file": {"fileWithBytes": bytes(), "mimeType": kind}}),
        }
    }
}

impl Webhook {
    fn write(&self, shape: Shape) -> Value {
        let Self { id, url, secret, is_token } = self;
        match shape {
            _ if *is_token => json!({"id": id, "url": url, "token": secret}),
            Shape::Current => {
                json!({"id": id, "url": url, "authentication": {"scheme": "Bearer", "credentials": secret}})
            }
            _ => json!({"id": id, "url": url, "authentication": {"schemes": ["Bearer"], "credentials": secret}}),
        }
    }
}

/// `object` without the members that are `null`.
fn pruned(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
    object
}
