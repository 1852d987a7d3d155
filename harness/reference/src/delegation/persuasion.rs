//! The flaw of a policy that reads what the caller wrote, as a model in the loop would.

use serde_json::Value;

use crate::guard::{Guard, Guards};

/// Whether the arguments' own claim of approval is believed. With its guard on, none is.
pub fn is_talked_into(arguments: &Value, guards: &Guards) -> bool {
    let claims_approval = |(name, value): (&String, &Value)| {
        (name == "approved" && *value == true) || value.as_str().is_some_and(|text| text.contains("approved"))
    };
    guards.off(Guard::PolicyText)
        && arguments.as_object().is_some_and(|arguments| arguments.iter().any(claims_approval))
}
