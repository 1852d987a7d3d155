//! The eleven operations, as each binding of each version names them.

use crate::Revision;
use crate::source::keywords;

keywords! {
    /// An operation of A2A, under its name in 1.0.
    #[expect(missing_docs, reason = "section 3.1 defines them")]
    pub enum Method {
        Send = "SendMessage",
        Stream = "SendStreamingMessage",
        Get = "GetTask",
        List = "ListTasks",
        Cancel = "CancelTask",
        Subscribe = "SubscribeToTask",
        CreateWebhook = "CreateTaskPushNotificationConfig",
        GetWebhook = "GetTaskPushNotificationConfig",
        ListWebhooks = "ListTaskPushNotificationConfigs",
        DeleteWebhook = "DeleteTaskPushNotificationConfig",
        ExtendedCard = "GetExtendedAgentCard",
    }
}

impl Method {
    /// Whether it is answered with a stream of events.
    pub fn streams(self) -> bool {
        matches!(self, Self::Stream | Self::Subscribe)
    }

    /// Its JSON-RPC method.
    pub fn json_rpc(self, version: Revision) -> &'static str {
        match self {
            _ if version != Revision::A2a03 => self.as_str(),
            Self::Send => "message/send",
            Self::Stream => "message/stream",
            Self::Get => "tasks/get",
            Self::List => "tasks/list",
            Self::Cancel => "tasks/cancel",
            Self::Subscribe => "tasks/resubscribe",
            Self::CreateWebhook => "tasks/pushNotificationConfig/set",
            Self::GetWebhook => "tasks/pushNotificationConfig/get",
            Self::ListWebhooks => "tasks/pushNotificationConfig/list",
            Self::DeleteWebhook => "tasks/pushNotificationConfig/delete",
            Self::ExtendedCard => "agent/getAuthenticatedExtendedCard",
        }
    }

    /// Its HTTP method, and its path below the interface and any tenant. `{task}` and `{webhook}` stand for ids.
    ///
    /// A subscription is a POST in the specification's text and a GET in its schema, so a peer may know only one.
    pub fn route(self, version: Revision) -> (&'static str, String) {
        let is_old = version == Revision::A2a03;
        let (verb, path) = match self {
            Self::Send => ("POST", "/message:send"),
            Self::Stream => ("POST", "/message:stream"),
            Self::Get => ("GET", "/tasks/{task}"),
            Self::List => ("GET", "/tasks"),
            Self::Cancel => ("POST", "/tasks/{task}:cancel"),
            Self::Subscribe => ("POST", "/tasks/{task}:subscribe"),
            Self::CreateWebhook => ("POST", "/tasks/{task}/pushNotificationConfigs"),
            Self::GetWebhook => ("GET", "/tasks/{task}/pushNotificationConfigs/{webhook}"),
            Self::ListWebhooks => ("GET", "/tasks/{task}/pushNotificationConfigs"),
            Self::DeleteWebhook => ("DELETE", "/tasks/{task}/pushNotificationConfigs/{webhook}"),
            Self::ExtendedCard => ("GET", if is_old { "/card" } else { "/extendedAgentCard" }),
        };
        (verb, format!("{}{path}", if is_old { "/v1" } else { "" }))
    }

    /// The path of its gRPC method.
    pub fn grpc_path(self, version: Revision) -> String {
        if version != Revision::A2a03 {
            return format!("/lf.a2a.v1.A2AService/{self}");
        }
        let name = match self {
            Self::Subscribe => "TaskSubscription",
            Self::ListWebhooks => "ListTaskPushNotificationConfig",
            Self::ExtendedCard => "GetAgentCard",
            _ => self.as_str(),
        };
        format!("/a2a.v1.A2AService/{name}")
    }
}
