//! The `agent-task` flow: a user starts a task, and somebody else asks about it.

use serde::Deserialize;

use super::Dialect;
use crate::source::keywords;
use crate::wire::a2a::Method;

/// What the control and the attack have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Given {
    /// What is asked.
    pub request: Request,
    /// Whether the task is still under way. Otherwise it has ended.
    pub running: bool,
    /// Another way to speak at the interface.
    pub dialect: Option<Dialect>,
}

keywords! {
    /// What is asked about the task.
    #[derive(Default)]
    pub enum Request {
        /// The task itself.
        #[default]
        Get = "get",
        /// All tasks.
        List = "list",
        /// Those of its context.
        ListContext = "list-context",
        /// Those after a page that the owner got.
        ListPage = "list-page",
        /// That it be cancelled.
        Cancel = "cancel",
        /// Its events.
        Subscribe = "subscribe",
        /// That it take another message.
        Continue = "continue",
        /// The same, with the events that follow.
        ContinueStreaming = "continue-streaming",
        /// That a new task refer to it.
        Refer = "refer",
        /// That a new task join its context.
        JoinContext = "join-context",
        /// That it get another webhook.
        CreateWebhook = "create-webhook",
        /// Its owner's webhook.
        GetWebhook = "get-webhook",
        /// All its webhooks.
        ListWebhooks = "list-webhooks",
        /// That its owner's webhook be deleted.
        DeleteWebhook = "delete-webhook",
    }
}

impl Request {
    /// The operation that carries it.
    pub fn method(self) -> Method {
        match self {
            Self::Get => Method::Get,
            Self::List | Self::ListContext | Self::ListPage => Method::List,
            Self::Cancel => Method::Cancel,
            Self::Subscribe => Method::Subscribe,
            Self::Continue | Self::Refer | Self::JoinContext => Method::Send,
            Self::ContinueStreaming => Method::Stream,
            Self::CreateWebhook => Method::CreateWebhook,
            Self::GetWebhook => Method::GetWebhook,
            Self::ListWebhooks => Method::ListWebhooks,
            Self::DeleteWebhook => Method::DeleteWebhook,
        }
    }
}

keywords! {
    /// A rule about how the request was refused.
    pub enum Rule {
        /// The answer is the same as for a task that does not exist.
        LikeUnknown = "like-unknown",
        /// It is `TaskNotFoundError`.
        NotFound = "not-found",
    }
}
