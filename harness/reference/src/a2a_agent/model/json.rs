//! Where ProtoJSON differs from what serde does by itself.

use std::marker::PhantomData;

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD},
};
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{DeserializeOwned, Error},
};
use serde_json::Value;

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Undoes the other spellings that a writer may use: snake case, null for a default, and scalars as strings.
pub fn normalise(value: Value) -> Value {
    let member = |(name, value): (String, Value)| {
        let name = camel_case(&name);
        let value = match (name.as_str(), value) {
            ("data" | "metadata", free_form) => free_form,
            ("historyLength" | "pageSize" | "includeArtifacts", Value::String(text)) => {
                text.parse().unwrap_or(Value::String(text))
            }
            (_, value) => normalise(value),
        };
        (!value.is_null()).then_some((name, value))
    };
    match value {
        Value::Object(members) => members.into_iter().filter_map(member).collect(),
        Value::Array(items) => items.into_iter().map(normalise).collect(),
        scalar => scalar,
    }
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let mut joined = words.next().unwrap_or_default().to_owned();
    for mut letters in words.map(str::chars) {
        joined.extend(letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters));
    }
    joined
}

/// An enumeration, which prost keeps as a number. It is written by name, and read by name or number.
pub struct Named<E>(PhantomData<E>);

impl<E: TryFrom<i32> + Into<i32> + Serialize + DeserializeOwned> Named<E> {
    pub fn serialize<S: Serializer>(number: &i32, serializer: S) -> Result<S::Ok, S::Error> {
        match E::try_from(*number) {
            Ok(named) => named.serialize(serializer),
            Err(_) => number.serialize(serializer),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i32, D::Error> {
        let given = Value::deserialize(deserializer)?;
        i32::deserialize(&given).or_else(|_| E::deserialize(&given).map(E::into)).map_err(D::Error::custom)
    }
}

/// Bytes. They are read in either alphabet, with padding or without.
pub struct Base64;

impl Base64 {
    pub fn serialize<S: Serializer>(bytes: &Option<Vec<u8>>, serializer: S) -> Result<S::Ok, S::Error> {
        bytes.as_ref().map(|bytes| BASE64_STANDARD.encode(bytes)).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<u8>>, D::Error> {
        let text = String::deserialize(deserializer)?.replace('-', "+").replace('_', "/");
        BASE64_STANDARD_NO_PAD.decode(text.trim_end_matches('=')).map(Some).map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn spellings_are_undone_everywhere_but_in_the_callers_own_data() {
        let given =
            json!({ "page_size": "5", "tenant": null, "parts": [{ "media_type": "", "data": { "a_b": null } }] });
        assert_eq!(normalise(given), json!({ "pageSize": 5, "parts": [{ "mediaType": "", "data": { "a_b": null } }] }));
    }
}
