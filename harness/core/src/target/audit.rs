//! Where a target's audit log is, and what it calls each field.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::{Operation, TargetFile};
use crate::source::keywords;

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

impl AuditField {
    /// Why the record of a call of `operation` need not have it, if it need not.
    pub fn excuse(self, file: &TargetFile, operation: &Operation) -> Option<&'static str> {
        match self {
            _ if operation.deed().is_none() => Some("only the calls of tools need a record"),
            Self::Workload if file.workload.is_none() => Some("set `[workload]` in the target file"),
            Self::Approval if operation.approval.is_none() => Some("the operation needs no approval"),
            Self::Result if !operation.calls_downstream => Some("the operation calls nothing downstream"),
            _ => None,
        }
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
    fn an_audit_field_is_found_by_key_path_or_pointer() {
        let audit: AuditSettings =
            toml::from_str("fields = { user = 'user.id', client = 'oauth.client', trace = '/spans/0' }").unwrap();
        let record = json!({"user.id": 1, "oauth": {"client": 2}, "spans": [3], "policy": ""});
        let fields = [AuditField::User, AuditField::Client, AuditField::Trace, AuditField::Policy];
        assert_eq!(json!(fields.map(|field| audit.read(&record, field))), json!([1, 2, 3, null]));
    }
}
