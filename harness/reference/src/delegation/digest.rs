//! A hash of JSON that does not depend on the order of its members.

use serde_json::Value;

use crate::secrets::s256;

pub fn digest(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    s256(sorted.to_string())
}
