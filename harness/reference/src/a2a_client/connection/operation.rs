//! The operations, and how each binding over HTTP writes them.

use reqwest::Method;
use serde_json::{Value, json};

use crate::identifiers::random;

#[derive(Clone, Copy)]
pub enum Operation<'a> {
    Send(Message<'a>),
    Stream(Message<'a>),
    Get { task: &'a str },
    List,
    Cancel { task: &'a str },
    Subscribe { task: &'a str },
    CreateWebhook { task: &'a str, webhook: &'a Webhook },
    GetWebhook { task: &'a str, id: &'a str },
    ListWebhooks { task: &'a str },
    DeleteWebhook { task: &'a str, id: &'a str },
    ExtendedCard,
}

#[derive(Clone, Copy)]
pub struct Message<'a> {
    pub text: &'a str,
    /// Empty for none.
    pub context: &'a str,
}

pub struct Webhook {
    pub id: String,
    pub url: String,
    /// What a notification must have as its bearer token.
    pub secret: String,
}

impl Operation<'_> {
    /// Its name in 1.0, and in 0.3.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Send(_) => ("SendMessage", "message/send"),
            Self::Stream(_) => ("SendStreamingMessage", "message/stream"),
            Self::Get { .. } => ("GetTask", "tasks/get"),
            Self::List => ("ListTasks", "tasks/list"),
            Self::Cancel { .. } => ("CancelTask", "tasks/cancel"),
            Self::Subscribe { .. } => ("SubscribeToTask", "tasks/resubscribe"),
            Self::CreateWebhook { .. } => ("CreateTaskPushNotificationConfig", "tasks/pushNotificationConfig/set"),
            Self::GetWebhook { .. } => ("GetTaskPushNotificationConfig", "tasks/pushNotificationConfig/get"),
            Self::ListWebhooks { .. } => ("ListTaskPushNotificationConfigs", "tasks/pushNotificationConfig/list"),
            Self::DeleteWebhook { .. } => ("DeleteTaskPushNotificationConfig", "tasks/pushNotificationConfig/delete"),
            Self::ExtendedCard => ("GetExtendedAgentCard", "agent/getAuthenticatedExtendedCard"),
        }
    }

    /// Its HTTP method, and the segments of its path.
    pub fn route(self) -> (Method, Vec<String>) {
        const WEBHOOKS: &str = "pushNotificationConfigs";
        let at = |method, segments: &[&str]| (method, segments.iter().copied().map(str::to_owned).collect());
        match self {
            Self::Send(_) => at(Method::POST, &["message:send"]),
            Self::Stream(_) => at(Method::POST, &["message:stream"]),
            Self::Get { task } => at(Method::GET, &["tasks", task]),
            Self::List => at(Method::GET, &["tasks"]),
            Self::Cancel { task } => at(Method::POST, &["tasks", &format!("{task}:cancel")]),
            Self::Subscribe { task } => at(Method::POST, &["tasks", &format!("{task}:subscribe")]),
            Self::CreateWebhook { task, .. } => at(Method::POST, &["tasks", task, WEBHOOKS]),
            Self::GetWebhook { task, id } => at(Method::GET, &["tasks", task, WEBHOOKS, id]),
            Self::ListWebhooks { task } => at(Method::GET, &["tasks", task, WEBHOOKS]),
            Self::DeleteWebhook { task, id } => at(Method::DELETE, &["tasks", task, WEBHOOKS, id]),
            Self::ExtendedCard => at(Method::GET, &["extendedAgentCard"]),
        }
    }

    /// Its parameters in 1.0, but for the tenant.
    pub fn params(self) -> Value {
        match self {
            Self::Send(message) | Self::Stream(message) => message.params("ROLE_USER", json!({"text": message.text})),
            Self::Get { task } | Self::Cancel { task } | Self::Subscribe { task } => json!({"id": task}),
            Self::CreateWebhook { task, webhook: Webhook { id, url, secret } } => {
                json!({"taskId": task, "id": id, "url": url, "authentication": {"scheme": "Bearer", "credentials": secret}})
            }
            Self::GetWebhook { task, id } | Self::DeleteWebhook { task, id } => json!({"taskId": task, "id": id}),
            Self::ListWebhooks { task } => json!({"taskId": task}),
            Self::List | Self::ExtendedCard => json!({}),
        }
    }

    /// Its parameters in 0.3.
    pub fn legacy_params(self) -> Value {
        match self {
            Self::Send(message) | Self::Stream(message) => {
                let mut params = message.params("user", json!({"kind": "text", "text": message.text}));
                params["message"]["kind"] = "message".into();
                params
            }
            Self::CreateWebhook { task, webhook: Webhook { id, url, secret } } => {
                let authentication = json!({"schemes": ["Bearer"], "credentials": secret});
                json!({"taskId": task, "pushNotificationConfig": {"id": id, "url": url, "authentication": authentication}})
            }
            Self::GetWebhook { task, id } | Self::DeleteWebhook { task, id } => {
                json!({"id": task, "pushNotificationConfigId": id})
            }
            Self::ListWebhooks { task } => json!({"id": task}),
            _ => self.params(),
        }
    }
}

impl Message<'_> {
    fn params(self, role: &str, part: Value) -> Value {
        let mut message = json!({"messageId": random::<16>(), "role": role, "parts": [part]});
        if !self.context.is_empty() {
            message["contextId"] = self.context.into();
        }
        json!({"message": message})
    }
}
