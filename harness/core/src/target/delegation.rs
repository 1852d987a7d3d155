//! What a target file declares about tenants, nodes, the next hop, workloads, revocation and the audit log.

use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};

use super::{Operation, object, seconds, variables};
use crate::source::keywords;

/// More would only repeat what these show, and each is a process.
const MOST_NODES: usize = 32;

/// The copies of a target that serve one resource.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Nodes {
    /// How often to launch the command.
    Launched(usize),
    /// The `host:port` of each, behind the target's URL.
    Listed(Vec<String>),
}

impl Default for Nodes {
    fn default() -> Self {
        Self::Launched(1)
    }
}

impl<'de> Deserialize<'de> for Nodes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let nodes = match toml::Value::deserialize(deserializer)? {
            toml::Value::Integer(count) => usize::try_from(count).ok().map(Self::Launched),
            list => list.try_into().ok().map(Self::Listed),
        };
        let expected =
            format!("expected a number from 1 to {MOST_NODES}, or as many addresses like \"127.0.0.1:3001\"");
        nodes.filter(|nodes| (1..=MOST_NODES).contains(&nodes.count())).ok_or_else(|| de::Error::custom(expected))
    }
}

impl Nodes {
    /// How many there are.
    pub fn count(&self) -> usize {
        match self {
            Self::Launched(count) => *count,
            Self::Listed(addresses) => addresses.len(),
        }
    }
}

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

/// The `[delegation]` table. Having it declares that the target exchanges tokens for the next hop.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct DelegationSettings {
    /// The most nested `act` claims that an arriving token may have.
    pub max_depth: Option<Depth>,
    /// The longest life of a token that goes to the next hop.
    #[serde(deserialize_with = "seconds")]
    pub token_lifetime: Option<Duration>,
}

/// A number of handoffs that fits in a token that fits in a header.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "i64")]
pub struct Depth(pub usize);

impl TryFrom<i64> for Depth {
    type Error = &'static str;

    fn try_from(depth: i64) -> Result<Self, Self::Error> {
        usize::try_from(depth).ok().filter(|depth| *depth <= 32).map(Self).ok_or("expected a number from 0 to 32")
    }
}

/// A further program between the target and our downstream API.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Hop {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The path of its endpoint.
    pub path: Option<String>,
    /// Further variables for it.
    #[serde(default, deserialize_with = "variables")]
    pub env: IndexMap<String, String>,
}

/// The `[revocation]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct RevocationSettings {
    /// How long a revoked grant may keep working.
    #[serde(deserialize_with = "super::duration")]
    pub limit: Duration,
    /// How long the real issuer's tokens last, where that is what ends them.
    #[serde(default, deserialize_with = "seconds")]
    pub token_lifetime: Option<Duration>,
}

keywords! {
    /// The form of a SPIFFE identity document.
    pub enum SvidKind {
        /// A TLS client certificate.
        X509 = "x509",
        /// A JWT in a header.
        Jwt = "jwt",
    }
}

/// The `[workload]` table. Having it declares that every call needs a workload's identity and a user's token.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct WorkloadSettings {
    /// How the calling workload proves who it is.
    pub svid: SvidKind,
    /// The header that carries a JWT-SVID.
    pub header: Option<String>,
    /// Whether tokens are bound to the caller's certificate (RFC 8705).
    #[serde(default)]
    pub certificate_bound: bool,
}

impl WorkloadSettings {
    /// The header that carries a JWT-SVID, in lower case.
    pub fn header(&self) -> String {
        self.header.as_deref().unwrap_or("workload-identity-token").to_ascii_lowercase()
    }
}

keywords! {
    /// What the record of an action links it to.
    pub enum AuditField {
        /// The token's `sub`.
        User = "user",
        /// Its `client_id`.
        Client = "client",
        /// The caller's SPIFFE id.
        Workload = "workload",
        /// The grant's id, or the token's id or hash.
        Grant = "grant",
        /// What the policy decided.
        Decision = "decision",
        /// The policy's version.
        Policy = "policy",
        /// The approval.
        Approval = "approval",
        /// A hash of the request.
        Request = "request",
        /// What the downstream call gave.
        Result = "result",
        /// The W3C trace id.
        Trace = "trace",
    }
}

/// The `[audit]` table.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct AuditSettings {
    /// The log, which may hold placeholders. Without it, the target's own output.
    pub file: Option<String>,
    /// The log's name for each field, where it has another.
    pub fields: IndexMap<AuditField, String>,
}

impl AuditSettings {
    /// The key, dotted path or JSON Pointer under which the log has `field`.
    pub fn name(&self, field: AuditField) -> &str {
        self.fields.get(&field).map_or(field.as_str(), String::as_str)
    }

    /// What `record` says for `field`, unless that is nothing.
    pub fn read<'a>(&self, record: &'a Value, field: AuditField) -> Option<&'a Value> {
        let name = self.name(field);
        let dotted = || name.split('.').try_fold(record, |value, key| value.get(key));
        let value = record.get(name).or_else(|| record.pointer(name)).or_else(dotted)?;
        Some(value).filter(|value| !matches!(value.to_string().as_str(), "null" | "\"\"" | "{}" | "[]"))
    }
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

    #[test]
    fn an_audit_field_is_found_by_key_path_or_pointer() {
        let audit: AuditSettings =
            toml::from_str("fields = { user = 'user.id', client = 'oauth.client', trace = '/spans/0' }").unwrap();
        let record = json!({"user.id": 1, "oauth": {"client": 2}, "spans": [3], "policy": ""});
        let fields = [AuditField::User, AuditField::Client, AuditField::Trace, AuditField::Policy];
        assert_eq!(json!(fields.map(|field| audit.read(&record, field))), json!([1, 2, 3, null]));
    }
}
