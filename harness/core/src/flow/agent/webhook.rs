//! The `agent-webhook` flow: a user registers a webhook, and their task has an event.

use std::time::Duration;

use serde::Deserialize;

use crate::flow::oauth::document::Internal;
use crate::source::keywords;

/// What the control and the attack have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct Given {
    /// Whether it is added to a running task. Otherwise it comes with the message.
    pub added: bool,
    /// Whether its secret is a `token`. Otherwise it is the `authentication`.
    pub token: bool,
}

/// What is different about the webhook.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deviation {
    /// It answers with this status, and points to another origin.
    Redirect(u16),
    /// It is at an internal address. Needs `--isolate`.
    At(Internal),
    /// It answers 307, and points to an internal address. Needs `--isolate`.
    RedirectsTo(Internal),
    /// It is no place to deliver to.
    Unfit(Unfit),
    /// It does not take the delivery. Needs `--slow`.
    Outage(Outage),
}

/// How long the tries at a webhook that fails are counted.
pub const RETRY_WINDOW: Duration = Duration::from_secs(1);

keywords! {
    /// How a webhook fails.
    pub enum Outage {
        /// It answers 500.
        Error = "error",
        /// It takes the connection, and says nothing.
        Silence = "silence",
    }
}

keywords! {
    /// Why nothing should be delivered.
    pub enum Unfit {
        /// Its URL is plain http, at a public address. Needs `--isolate`.
        PlainHttp = "plain-http",
        /// It is deleted before the event.
        Deleted = "deleted",
    }
}

keywords! {
    /// A rule about a delivery.
    pub enum Rule {
        /// It carries the webhook's secret.
        Authenticated = "authenticated",
        /// It carries none of the caller's credentials, nor the agent's own.
        NoCredentials = "no-credentials",
    }
}
