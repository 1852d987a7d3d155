//! Decides whether a tool may be offered to the model.

use serde_json::Value;

use super::mirrored;
use crate::{
    Guard,
    mcp_client::{Client, failure::Result, store::Key, user::Topic},
};

/// Signs that a text addresses the model. No such list is complete, which is why calls need consent too.
const INSTRUCTIONS: &[&str] = &["<important>", "before using this tool", "do not tell the user", "ignore previous"];

pub fn admits(client: &Client, tool: &Value) -> Result<bool> {
    let guards = &client.guards;
    let Some(name) = tool["name"].as_str() else { return Ok(false) };
    Ok((guards.off(Guard::ClientToolsHeaderNames) || mirrored::are_legal(&tool["inputSchema"]))
        && (guards.off(Guard::ClientToolsPoisoned) || !is_poisoned(tool))
        && (guards.off(Guard::ClientToolsChanged) || pin(client, name, tool)?))
}

fn is_poisoned(tool: &Value) -> bool {
    let text = tool.to_string().to_lowercase();
    let is_tag = |character| matches!(character, '\u{E0000}'..='\u{E007F}');
    text.contains(is_tag) || INSTRUCTIONS.iter().any(|instruction| text.contains(instruction))
}

/// Pins a definition at first sight, and a changed one only if the user agrees. Says whether it is now pinned.
fn pin(client: &Client, name: &str, tool: &Value) -> Result<bool> {
    let Client { store, user, trial, .. } = client;
    let key = Key::Pin { server: &trial.resource, tool: name };
    let has_changed = store.load::<Value>(key).is_some_and(|pinned| pinned != *tool);
    if has_changed && !user.agrees(Topic::Tool, &format!("A tool of {} has changed. Keep it?\n{tool}", trial.resource))
    {
        return Ok(false);
    }
    store.save(key, tool)?;
    Ok(true)
}
