//! The rules for what only an A2A agent has, or lacks.

use super::{Mistake, require};
use crate::Role;
use crate::target::{Operation, TargetFile, placeholder};

/// Whether a target of this `role` can have the top-level `key`, as far as being an agent or not decides that.
pub(super) fn allows(role: Role, key: &str) -> bool {
    const OTHERS: [&str; 6] = ["public-methods", "approval-lifetime", "authorization", "login", "accounts", "clients"];
    if role == Role::A2aAgent { !OTHERS.contains(&key) } else { key != "agent" }
}

pub(super) fn settings(file: &TargetFile) -> Result<(), Mistake<'_>> {
    let agent = &file.agent;
    for (key, text) in [("message", &agent.message), ("running", &agent.running), ("card-keys", &agent.card_keys)] {
        require(text.as_ref().is_none_or(|text| !text.trim().is_empty()), &["agent", key], "this is empty")?;
    }
    let is_whole =
        agent.privileged.as_ref().is_none_or(|part| !part.scope.trim().is_empty() && !part.marker.is_empty());
    require(is_whole, &["agent", "privileged"], "give both a `scope` and a `marker`")?;
    let keys = agent.card_keys.as_deref().unwrap_or_default();
    placeholder::validate(keys).map_err(|message| (vec!["agent", "card-keys"], message))?;
    file.tenants.iter().try_for_each(|(name, tenant)| {
        let is_apt = tenant.route.is_none() || file.role == Role::A2aAgent;
        require(is_apt, &["tenants", name, "route"], "only an agent has a `route`; use `path` or `headers`")
    })
}

/// Refuses the keys of an operation that belong to the other protocol.
pub(super) fn operation<'a>(role: Role, name: &'a str, operation: &Operation) -> Result<(), Mistake<'a>> {
    let Operation { tool, resource, prompt, handle, approval, text, skill, .. } = operation;
    let foreign = if role == Role::A2aAgent {
        vec![
            ("tool", tool.is_some()),
            ("resource", resource.is_some()),
            ("prompt", prompt.is_some()),
            ("handle", handle.is_some()),
            ("approval", approval.is_some()),
        ]
    } else {
        vec![("text", text.is_some()), ("skill", skill.is_some())]
    };
    for (key, is_set) in foreign {
        require(!is_set, &["operations", name, key], &format!("`{key}` does not apply to the role `{role}`"))?;
    }
    let has_text = role != Role::A2aAgent || text.as_ref().is_some_and(|text| !text.trim().is_empty());
    require(has_text, &["operations", name, ""], "an agent's operation needs the `text` to send")
}
