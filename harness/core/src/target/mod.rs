//! The target file: how to reach the implementation under test, and what it needs.

mod agent;
mod audit;
mod delegation;
mod oauth;
mod operation;
pub mod placeholder;
mod tenant;
mod validate;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};
use url::Url;

pub use agent::AgentSettings;
pub use audit::{AuditField, AuditSettings};
pub use delegation::{DelegationSettings, Depth, Hop, Nodes, RevocationSettings, SvidKind, WorkloadSettings};
pub use oauth::{Account, Accounts, AuthorizationSettings, ListedClient, LoginSettings};
pub use operation::{Approval, Handle, Operation};
pub use tenant::Tenant;

use crate::Role;
use crate::flow::{Defence, Format};
use crate::forge::{Algorithm, ScopeFormat};
use crate::source::{FileError, Source};

/// A target file.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct TargetFile {
    /// What the target is.
    pub role: Role,
    /// The program to launch and its arguments. Empty if the target is already running.
    #[serde(default)]
    pub command: Vec<String>,
    /// Whether a client stays up, and takes one trial a line.
    #[serde(default)]
    pub resident: bool,
    /// The defences that a client has although no specification demands them.
    #[serde(default)]
    pub defences: Vec<Defence>,
    /// The endpoint of a target that is already running. For an authorization server, that is its issuer identifier.
    pub url: Option<Url>,
    /// The path of that endpoint on a launched target.
    pub path: Option<String>,
    /// Whether a launched server serves https, or a client needs every party to.
    #[serde(default)]
    pub tls: bool,
    /// Whether it serves everyone on purpose.
    #[serde(default)]
    pub public: bool,
    /// The methods that it serves to everyone on purpose.
    #[serde(default)]
    pub public_methods: Vec<String>,
    /// The RFCs that it follows although MCP does not demand them, such as `RFC 9068`.
    #[serde(default)]
    pub implements: Vec<String>,
    /// The baseline, relative to this file.
    pub baseline: Option<PathBuf>,
    /// How long a launched target may take to listen.
    #[serde(default, deserialize_with = "seconds")]
    pub start_timeout: Option<Duration>,
    /// How long any one reply may take.
    #[serde(default, deserialize_with = "seconds")]
    pub reply_timeout: Option<Duration>,
    /// Further variables for a launched target. Values may hold placeholders.
    #[serde(default, deserialize_with = "variables")]
    pub env: IndexMap<String, String>,
    /// Our authorization server.
    #[serde(default)]
    pub issuer: IssuerSettings,
    /// What a valid token looks like.
    #[serde(default)]
    pub token: TokenSettings,
    /// For each broad scope, the scopes that it implies.
    #[serde(default)]
    pub implied_scopes: IndexMap<String, Vec<String>>,
    /// What hopcheck may call. The first is the request that most scenarios make.
    #[serde(default)]
    pub operations: IndexMap<String, Operation>,
    /// What to send an agent.
    #[serde(default)]
    pub agent: AgentSettings,
    /// The copies that serve its resource.
    #[serde(default)]
    pub nodes: Nodes,
    /// Whether every call needs a DPoP-bound token.
    #[serde(default)]
    pub dpop: bool,
    /// The claim whose value is a key of `tenants`.
    pub tenant_claim: Option<String>,
    /// The claim that names the grant which a token comes from.
    pub grant_claim: Option<String>,
    /// How long a question may wait for its answer.
    #[serde(default, deserialize_with = "seconds")]
    pub approval_lifetime: Option<Duration>,
    /// Its tenants. The first is the default caller's.
    #[serde(default)]
    pub tenants: IndexMap<String, Tenant>,
    /// How it hands authority on.
    pub delegation: Option<DelegationSettings>,
    /// The programs between it and our downstream API, in order.
    #[serde(default)]
    pub hops: IndexMap<String, Hop>,
    /// How soon it must learn of a revocation.
    pub revocation: Option<RevocationSettings>,
    /// How it knows the calling workload.
    pub workload: Option<WorkloadSettings>,
    /// Its audit log.
    pub audit: Option<AuditSettings>,
    /// What to ask of a target that issues tokens.
    #[serde(default)]
    pub authorization: AuthorizationSettings,
    /// How to get through its pages.
    #[serde(default)]
    pub login: LoginSettings,
    /// Who signs in there.
    #[serde(default)]
    pub accounts: Accounts,
    /// The clients that it knows already.
    #[serde(default)]
    pub clients: IndexMap<String, ListedClient>,
}

/// The `[issuer]` table.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct IssuerSettings {
    /// The address to listen on.
    pub listen: Option<SocketAddr>,
    /// The name by which the target reaches this machine, if that is not the address.
    pub host: Option<String>,
    /// Whether to serve https. Follows the target's `tls` unless it is set.
    pub tls: Option<bool>,
    /// The folder that keeps the keys between runs, relative to this file.
    pub keys: Option<PathBuf>,
}

/// The `[token]` table.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct TokenSettings {
    /// JWT or opaque. Detected unless it is set.
    pub format: Option<Format>,
    /// What signs it. Detected unless it is set.
    pub algorithm: Option<Algorithm>,
    /// Its `aud`, where that is not the endpoint's URL.
    pub audience: Option<String>,
    /// The scopes that every request needs. Detected unless they are set.
    pub scopes: Option<Vec<String>>,
    /// The claim that holds the scopes, where that is not `scope`.
    pub scope_claim: Option<String>,
    /// How that claim is written.
    pub scope_format: ScopeFormat,
    /// Claims to add to every token.
    #[serde(deserialize_with = "object")]
    pub claims: Map<String, Value>,
    /// Claims to change in the second user's token.
    #[serde(deserialize_with = "object")]
    pub other_user: Map<String, Value>,
}

impl TokenSettings {
    /// The claim that holds the scopes.
    pub fn scope_claim(&self) -> &str {
        self.scope_claim.as_deref().unwrap_or("scope")
    }
}

impl TargetFile {
    /// Reads a target file.
    pub fn parse(source: Source<'_>) -> Result<Self, FileError> {
        let mut file: Self = source.parse()?;
        let table: toml::Table = source.parse()?;
        validate::keys(file.role, table.keys())
            .and_then(|()| validate::target(&file))
            .map_err(|(path, message)| source.error_at(&path, message))?;
        let implied =
            [(file.dpop, "RFC 9449"), (file.delegation.is_some(), "RFC 8693"), (file.binds_certificates(), "RFC 8705")];
        file.implements.extend(implied.into_iter().filter(|(is_used, _)| *is_used).map(|(_, rfc)| rfc.to_owned()));
        Ok(file)
    }

    /// The target that the command line describes, with `command` or `url` and every default.
    pub fn ad_hoc(role: Role, command: &[String], url: Option<Url>) -> Result<Self, String> {
        let defaults =
            Source { name: "", text: &format!("role = \"{role}\"") }.parse().map_err(|error| error.to_string())?;
        // The shell has already expanded these arguments, so braces in them are the program's own.
        let command = command.iter().map(|argument| placeholder::escape(argument)).collect();
        let file = Self { command, url, ..defaults };
        if role.is_client() && file.url.is_some() {
            return Err("a client has no URL; give the command that launches it after `--`".to_owned());
        }
        validate::target(&file).map_err(|(_, message)| message)?;
        Ok(file)
    }

    /// The same target as a resident client.
    pub fn into_resident(self) -> Result<Self, String> {
        if !self.role.is_client() {
            return Err(format!("only a client can be resident, and the role is `{}`", self.role));
        }
        let file = Self { resident: true, ..self };
        validate::target(&file).map_err(|(_, message)| message)?;
        Ok(file)
    }

    /// The operation that most scenarios call.
    pub fn default_operation(&self) -> Option<&Operation> {
        self.operations.values().next()
    }

    /// The form in which the calling workload must prove who it is, if it must.
    pub fn svid(&self) -> Option<SvidKind> {
        self.workload.as_ref().map(|workload| workload.svid)
    }

    /// Whether tokens are bound to the caller's certificate.
    pub fn binds_certificates(&self) -> bool {
        self.workload.as_ref().is_some_and(|workload| workload.certificate_bound)
    }

    /// Whether holding the scope `broad` counts as holding `narrow`.
    pub fn implies(&self, broad: &str, narrow: &str) -> bool {
        let mut reached = indexmap::IndexSet::from([broad]);
        let mut next = 0;
        while let Some(&scope) = reached.get_index(next) {
            reached.extend(self.implied_scopes.get(scope).into_iter().flatten().map(String::as_str));
            next += 1;
        }
        reached.contains(narrow)
    }
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    duration(deserializer).map(Some)
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let seconds = match toml::Value::deserialize(deserializer)? {
        toml::Value::Integer(seconds) => seconds as f64,
        toml::Value::Float(seconds) => seconds,
        _ => f64::NAN,
    };
    if !(0.001..=3600.0).contains(&seconds) {
        return Err(de::Error::custom("expected a number of seconds, above 0 and at most 3600"));
    }
    Ok(Duration::from_secs_f64(seconds))
}

/// A table of variables. People write `DEBUG = 1` as readily as `DEBUG = "1"`.
fn variables<'de, D: Deserializer<'de>>(deserializer: D) -> Result<IndexMap<String, String>, D::Error> {
    let text = |(name, value): (String, Value)| match value {
        Value::String(text) => Ok((name, text)),
        Value::Number(_) | Value::Bool(_) => Ok((name, value.to_string())),
        _ => Err(de::Error::custom(format!("the value of `{name}` must be a string, a number or a boolean"))),
    };
    object(deserializer)?.into_iter().map(text).collect()
}

/// A TOML table as a JSON object. Dates, which JSON lacks, become strings.
fn object<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Map<String, Value>, D::Error> {
    toml::Table::deserialize(deserializer).map(members)
}

fn members(table: toml::Table) -> Map<String, Value> {
    fn json(value: toml::Value) -> Value {
        match value {
            toml::Value::Datetime(date) => date.to_string().into(),
            toml::Value::Array(items) => items.into_iter().map(json).collect(),
            toml::Value::Table(table) => members(table).into(),
            scalar => serde_json::json!(scalar),
        }
    }
    table.into_iter().map(|(name, value)| (name, json(value))).collect()
}
