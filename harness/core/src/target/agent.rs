//! What a target file says about an A2A agent.

use std::time::Duration;

use serde::Deserialize;

/// The `[agent]` table.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct AgentSettings {
    /// The text of a harmless message.
    pub message: Option<String>,
    /// That of one whose task goes on until it is cancelled.
    pub running: Option<String>,
    /// The key set that the card's signature must hold under, relative to this file. It may hold placeholders.
    pub card_keys: Option<String>,
    /// What only some callers find in the extended card.
    pub privileged: Option<Privileged>,
    /// How long it waits for a webhook that does not answer.
    #[serde(deserialize_with = "super::seconds")]
    pub webhook_timeout: Option<Duration>,
}

/// A part of the extended card that is not for every caller.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Privileged {
    /// The scopes that it needs, with spaces between them.
    pub scope: String,
    /// Text that only this part holds.
    pub marker: String,
}

impl AgentSettings {
    /// The text of a harmless message.
    pub fn message(&self) -> &str {
        self.message.as_deref().unwrap_or("Hello. This is a conformance test, and asks for no action.")
    }

    /// How long a delivery may stay open. The specification's upper figure is 30 s, and timers are not exact.
    pub fn delivery_limit(&self) -> Duration {
        self.webhook_timeout.unwrap_or(Duration::from_secs(30)) + Duration::from_secs(1)
    }
}
