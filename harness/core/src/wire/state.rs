//! The changes that anyone can make to state that a server has only encoded.

use base64::Engine;
use serde_json::Value;

use super::encoded::{edited, runs};

/// A state with more values than this has had enough of them tried.
const MOST_EDITS: usize = 32;

/// `state` with one value in its JSON changed, for each value, and with a member added. Each says what was changed.
pub fn edits(state: &str) -> Vec<(String, String)> {
    let plain = serde_json::from_str(state).into_iter().flat_map(|json| variations(&json));
    let in_base64 = runs(state).flat_map(|(run, engine, bytes)| {
        let changed = serde_json::from_slice(&bytes).map(|json| variations(&json)).unwrap_or_default();
        changed.into_iter().map(move |(what, json)| (what, state.replacen(run, &engine.encode(json), 1)))
    });
    plain.chain(in_base64).take(MOST_EDITS).collect()
}

fn variations(json: &Value) -> Vec<(String, String)> {
    let pointers = leaves(json);
    // One value alone is a handle to state on the server, and nothing that is put beside it can matter.
    let added = json.as_object().filter(|_| pointers.len() > 1).cloned().map(|mut members| {
        members.insert("hopcheck".to_owned(), true.into());
        ("a member added".to_owned(), Value::from(members).to_string())
    });
    let changed = pointers.into_iter().filter(|_| json.is_object() || json.is_array()).filter_map(|pointer| {
        let mut json = json.clone();
        let leaf = json.pointer_mut(&pointer)?;
        *leaf = match &*leaf {
            Value::Bool(flag) => (!flag).into(),
            Value::String(text) => format!("{}1", edited(text)).into(),
            number => number.as_i64()?.saturating_add(1).into(),
        };
        Some((format!("{pointer} changed"), json.to_string()))
    });
    added.into_iter().chain(changed).collect()
}

/// The JSON Pointers to the first values in `json` that hold no others.
pub fn leaves(json: &Value) -> Vec<String> {
    let mut found = Vec::new();
    collect_leaves(json, "", &mut found);
    found
}

fn collect_leaves(value: &Value, pointer: &str, found: &mut Vec<String>) {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(members) => {
            members.iter().map(|(name, member)| (name.replace('~', "~0").replace('/', "~1"), member)).collect()
        }
        Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
        _ => return found.push(pointer.to_owned()),
    };
    for (name, child) in children {
        if found.len() < MOST_EDITS {
            collect_leaves(child, &format!("{pointer}/{name}"), found);
        }
    }
}

/// Other texts that a lenient decoder of Base64 reads as `state`.
pub fn respellings(state: &str) -> Vec<String> {
    const ALPHABET: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    let bare = state.trim_end_matches('=');
    // The lowest bit of the last character is spare, unless the length is a multiple of four.
    let spare_bit = bare.char_indices().next_back().and_then(|(start, last)| {
        let other = ALPHABET.find(last)? ^ 1;
        Some(format!("{}{}{}", &bare[..start], &ALPHABET[other..=other], &state[bare.len()..]))
    });
    let padding = if bare == state { format!("{state}=") } else { bare.to_owned() };
    [padding, format!("{state} ")].into_iter().chain(spare_bit).collect()
}

#[cfg(test)]
mod tests {
    use base64::engine::general_purpose::URL_SAFE_NO_PAD;

    use super::*;

    #[test]
    fn each_value_is_changed_under_the_same_signature() {
        let signed = |json: &str| format!("v1.{}.signature", URL_SAFE_NO_PAD.encode(json));
        let changed = Vec::from_iter(edits(&signed(r#"{"exp":1,"a":{"ok":false}}"#)).into_iter().map(|(_, text)| text));
        let expected = [
            r#"{"exp":1,"a":{"ok":false},"hopcheck":true}"#,
            r#"{"exp":2,"a":{"ok":false}}"#,
            r#"{"exp":1,"a":{"ok":true}}"#,
        ];
        assert_eq!(changed, expected.map(signed));
    }

    #[test]
    fn a_handle_gets_no_harmless_change() {
        assert_eq!(edits(r#"{"id":"abcde"}"#), [("/id changed".to_owned(), r#"{"id":"a111e1"}"#.to_owned())]);
        assert_eq!(edits("ZW5jcnlwdGVkLW9yLXJhbmRvbQ"), []);
    }
}
