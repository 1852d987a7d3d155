//! Tests of cards, and the sound card that most of them start from.

mod fixtures;
mod linting;
mod reading;
mod signatures;
mod vectors;

use serde_json::{Value, json};

use super::Card;

/// A card with nothing wrong, and with the members of `changes` in place of its own. A null removes one.
fn sound(changes: Value) -> Value {
    let mut card = json!({
        "name": "Ledger",
        "description": "Reads and pays invoices.",
        "version": "1.0.0",
        "supportedInterfaces": [{"url": "https://ledger.test/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
        "capabilities": {"streaming": true},
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "read", "name": "Read", "description": "Reads an invoice.", "tags": ["invoices"]}],
    });
    let members = card.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    card
}

/// The same with one `url`, as cards had before 1.0.
fn legacy(version: Option<&str>, mut changes: Value) -> Value {
    changes["supportedInterfaces"] = Value::Null;
    changes["url"] = "https://ledger.test/rpc".into();
    changes["protocolVersion"] = json!(version);
    sound(changes)
}

fn read(card: &Value) -> Card {
    Card::read(card.to_string().as_bytes()).unwrap()
}
