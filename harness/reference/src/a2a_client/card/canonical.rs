//! The payload that a card's signature covers (A2A 8.4.1).

use serde_json::Value;

use crate::{Guard, driver::failure::Result, guard::Guards};

/// The members that are neither required nor `optional` wherever they occur, and so are left out at their defaults.
const IMPLICIT: [&str; 14] = [
    "tenant",
    "securitySchemes",
    "securityRequirements",
    "schemes",
    "list",
    "extensions",
    "required",
    "examples",
    "inputModes",
    "outputModes",
    "bearerFormat",
    "refreshUrl",
    "oauth2MetadataUrl",
    "pkceRequired",
];

pub fn payload(card: &Value, guards: &Guards) -> Result<String> {
    let mut card = card.clone();
    card.as_object_mut().and_then(|members| members.remove("signatures"));
    if guards.on(Guard::A2aClientSignaturesCanonicalForm) {
        drop_defaults(&mut card);
    } else {
        drop_all_empty(&mut card);
    }
    Ok(serde_json_canonicalizer::to_string(&card)?)
}

fn is_empty(value: &Value) -> bool {
    value == ""
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(|members| members.is_empty())
}

fn drop_defaults(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_defaults),
        Value::Object(members) => {
            members.retain(|name, value| !(IMPLICIT.contains(&name.as_str()) && (is_empty(value) || *value == false)));
            // An extension's parameters are free-form, and have no defaults.
            members.iter_mut().filter(|(name, _)| *name != "params").for_each(|(_, value)| drop_defaults(value));
        }
        _ => {}
    }
}

/// Returns whether anything is left of `value`.
fn drop_all_empty(value: &mut Value) -> bool {
    match value {
        Value::Array(items) => items.retain_mut(drop_all_empty),
        Value::Object(members) => members.retain(|_, value| drop_all_empty(value)),
        _ => {}
    }
    !is_empty(value)
}
