//! The `agent-task` flow: a user starts a task, and somebody else asks about it.

use serde::Deserialize;

use super::Dialect;
use crate::source::keywords;
use crate::wire::a2a::Method;

/// What the control and the attack have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct Given {
    /// What is asked.
    pub request: Request,
    /// Whether the task is still under way. Otherwise it has ended.
    pub running: bool,
    /// Whether the intruder names a task of their own, and only the webhook's id is the owner's.
    pub own_task: bool,
    /// Whether the intruder also sends the headers by which a proxy would name the owner.
    pub claims_owner: bool,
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
        /// The same, with `historyLength`.
        GetHistory = "get-history",
        /// All tasks.
        List = "list",
        /// Those in its state.
        ListState = "list-state",
        /// Those since a date.
        ListSince = "list-since",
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
        /// The same, with its context and a webhook.
        ContinueInContext = "continue-in-context",
        /// The same, with another context.
        ContinueElsewhere = "continue-elsewhere",
        /// The same, with the events that follow.
        ContinueStreaming = "continue-streaming",
        /// That a new task refer to it.
        Refer = "refer",
        /// That a new task join its context.
        JoinContext = "join-context",
        /// That a new task be made, for a message with the id of its own.
        RepeatMessage = "repeat-message",
        /// The events of the caller's own task, which is in its context if that is allowed, while it is cancelled.
        Eavesdrop = "eavesdrop",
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
            Self::Get | Self::GetHistory => Method::Get,
            Self::List | Self::ListState | Self::ListSince | Self::ListContext | Self::ListPage => Method::List,
            Self::Cancel => Method::Cancel,
            Self::Subscribe | Self::Eavesdrop => Method::Subscribe,
            Self::Continue | Self::ContinueInContext | Self::ContinueElsewhere => Method::Send,
            Self::Refer | Self::JoinContext | Self::RepeatMessage => Method::Send,
            Self::ContinueStreaming => Method::Stream,
            Self::CreateWebhook => Method::CreateWebhook,
            Self::GetWebhook => Method::GetWebhook,
            Self::ListWebhooks => Method::ListWebhooks,
            Self::DeleteWebhook => Method::DeleteWebhook,
        }
    }

    /// Whether it is a message for the task.
    pub fn continues(self) -> bool {
        matches!(self, Self::Continue | Self::ContinueInContext | Self::ContinueElsewhere | Self::ContinueStreaming)
    }

    /// Whether it is about the task's webhooks.
    pub fn is_about_webhooks(self) -> bool {
        matches!(self, Self::CreateWebhook | Self::GetWebhook | Self::ListWebhooks | Self::DeleteWebhook)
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
