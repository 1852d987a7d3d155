//! What the operations take, and the lists that they give (sections 3.1 and 3.2).

use serde::Serialize;

use super::{Message, Object, State, Task, Timestamp, json::Named};

messages! {
    SendRequest {
        tenant: String = 1 [string],
        message: Message = 2 [message, required],
        configuration: Configuration = 3 [message, required],
        metadata: Option<Object> = 4 [message, optional],
    }

    Configuration {
        accepted_output_modes: Vec<String> = 1 [string, repeated],
        task_push_notification_config: Option<Webhook> = 2 [message, optional],
        history_length: Option<i32> = 3 [int32, optional],
        return_immediately: bool = 4 [bool],
    }

    GetRequest {
        tenant: String = 1 [string],
        id: String = 2 [string],
        history_length: Option<i32> = 3 [int32, optional],
    }

    ListRequest {
        tenant: String = 1 [string],
        context_id: String = 2 [string],
        status: i32 = 3 [enumeration = "State"] via "Named::<State>",
        page_size: Option<i32> = 4 [int32, optional],
        page_token: String = 5 [string],
        history_length: Option<i32> = 6 [int32, optional],
        status_timestamp_after: Option<Timestamp> = 7 [message, optional],
        include_artifacts: Option<bool> = 8 [bool, optional],
    }

    CancelRequest {
        tenant: String = 1 [string],
        id: String = 2 [string],
        metadata: Option<Object> = 3 [message, optional],
    }

    SubscribeRequest {
        tenant: String = 1 [string],
        id: String = 2 [string],
    }

    /// A task's push notification config.
    Webhook {
        tenant: String = 1 [string],
        id: String = 2 [string],
        task_id: String = 3 [string],
        url: String = 4 [string],
        token: String = 5 [string],
        authentication: Option<Authentication> = 6 [message, optional],
    }

    Authentication {
        scheme: String = 1 [string],
        credentials: String = 2 [string],
    }

    /// Names a webhook to get or to delete.
    WebhookRequest {
        tenant: String = 1 [string],
        task_id: String = 2 [string],
        id: String = 3 [string],
    }

    WebhooksRequest {
        task_id: String = 1 [string],
        page_size: i32 = 2 [int32],
        page_token: String = 3 [string],
        tenant: String = 4 [string],
    }

    WebhookList {
        configs: Vec<Webhook> = 1 [message, repeated],
    }

    CardRequest {
        tenant: String = 1 [string],
    }
}

/// Its fields are required, and so are written even when empty.
#[derive(Clone, PartialEq, prost::Message, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskPage {
    #[prost(message, repeated, tag = 1)]
    pub tasks: Vec<Task>,
    #[prost(string, tag = 2)]
    pub next_page_token: String,
    #[prost(uint32, tag = 3)]
    pub page_size: u32,
    #[prost(uint32, tag = 4)]
    pub total_size: u32,
}
