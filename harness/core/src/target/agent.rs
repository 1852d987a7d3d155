//! What a target file says about an A2A agent.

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
}

impl AgentSettings {
    /// The text of a harmless message.
    pub fn message(&self) -> &str {
        self.message.as_deref().unwrap_or("Hello. This is a conformance test, and asks for no action.")
    }
}
