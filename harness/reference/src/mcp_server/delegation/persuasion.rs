//! The flaw of a policy that reads what the caller wrote, as a model in the loop would.

use serde_json::Value;

use super::Delegation;
use crate::{Guard, mcp_server::jsonrpc::Message};

impl Delegation {
    /// Whether the call's own claim of approval is believed. With its guard on, none is.
    pub fn is_talked_into(&self, message: &Message) -> bool {
        let claims_approval = |(name, value): (&String, &Value)| {
            (name == "approved" && *value == true) || value.as_str().is_some_and(|text| text.contains("approved"))
        };
        self.guards.off(Guard::PolicyText)
            && message.params["arguments"].as_object().is_some_and(|arguments| arguments.iter().any(claims_approval))
    }
}
