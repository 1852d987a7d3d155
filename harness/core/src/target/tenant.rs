//! The tenants that a target file lists.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Operation, object, variables};

/// One tenant, and what is its own.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Tenant {
    /// The arguments that name its objects.
    #[serde(default, deserialize_with = "object")]
    pub arguments: Map<String, Value>,
    /// Text that only its data holds.
    pub marker: String,
    /// The path of its own endpoint.
    pub path: Option<String>,
    /// The value of A2A's `tenant` that routes a request to it.
    pub route: Option<String>,
    /// The headers that route a request to it.
    #[serde(default, deserialize_with = "variables")]
    pub headers: IndexMap<String, String>,
    /// Further claims in its user's token.
    #[serde(default, deserialize_with = "object")]
    pub claims: Map<String, Value>,
}

impl Tenant {
    /// Whether `operation` names an object of this tenant's, or would with [`adopt`](Self::adopt).
    pub fn has_object_in(&self, operation: &Operation) -> bool {
        let uri = operation.resource.as_deref().unwrap_or_default();
        let is_named = |(name, value): (&String, &Value)| {
            operation.arguments.contains_key(name) || value.as_str().is_some_and(|id| last_whole(uri, id).is_some())
        };
        self.arguments.iter().any(is_named)
    }

    /// `operation`, which is written for the tenant `first`, on this tenant's objects.
    pub fn adopt(&self, operation: &Operation, first: &Self) -> Operation {
        let mut adopted = Operation { marker: None, ..operation.clone() };
        for (name, value) in &self.arguments {
            adopted.arguments.get_mut(name).into_iter().for_each(|argument| argument.clone_from(value));
            let ids = first.arguments.get(name).and_then(Value::as_str).zip(value.as_str());
            if let Some((uri, (old, new))) = adopted.resource.as_mut().zip(ids)
                && let Some(start) = last_whole(uri, old)
            {
                uri.replace_range(start..start + old.len(), new);
            }
        }
        adopted
    }
}

/// Where `word` last stands in `text` with no letter or digit beside it.
fn last_whole(text: &str, word: &str) -> Option<usize> {
    let stands_alone = |start: &usize| {
        !text[..*start].ends_with(char::is_alphanumeric)
            && !text[start + word.len()..].starts_with(char::is_alphanumeric)
    };
    text.rmatch_indices(word).map(|(start, _)| start).find(stands_alone).filter(|_| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_tenant_takes_over_the_arguments_and_the_part_of_a_uri_that_are_the_first_ones() {
        let [a, b]: [Tenant; 2] = ["a", "b"]
            .map(|id| toml::from_str(&format!("marker = 'x'\narguments = {{ org = '{id}', other = 1 }}")).unwrap());
        let call: Operation = toml::from_str("arguments = { org = 'a', amount = 2 }").unwrap();
        assert_eq!(Value::from(b.adopt(&call, &a).arguments), json!({"org": "b", "amount": 2}));
        let read: Operation = toml::from_str("resource = 'data://a/annual'").unwrap();
        assert_eq!(b.adopt(&read, &a).resource.unwrap(), "data://b/annual");
        assert!(a.has_object_in(&read) && !b.has_object_in(&read));
    }
}
