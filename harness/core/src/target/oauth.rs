//! The tables of a target file that are for a target which issues tokens.

use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;
use url::Url;

use super::{seconds, variables};

/// The `[authorization]` table.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct AuthorizationSettings {
    /// The scopes to ask for. Detected unless they are set.
    pub scopes: Option<Vec<String>>,
    /// The resource to ask for, where that is not `RESOURCE`.
    pub resource: Option<String>,
    /// Further parameters for each authorization request.
    #[serde(deserialize_with = "variables")]
    pub parameters: IndexMap<String, String>,
    /// The initial access token that registration needs.
    pub registration_token: Option<String>,
    /// The `audience` that a token may be exchanged for.
    pub exchange_audience: Option<String>,
    /// How long a code, or a proxy's `state`, lives.
    #[serde(deserialize_with = "seconds")]
    pub lifetime: Option<Duration>,
}

/// The `[login]` table.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct LoginSettings {
    /// A program that gets through the pages that need JavaScript.
    pub command: Vec<String>,
    /// What everyone enters in the fields with these names.
    #[serde(deserialize_with = "variables")]
    pub fields: IndexMap<String, String>,
    /// What the button that approves says.
    pub approve: Option<String>,
    /// What the button that refuses says.
    pub deny: Option<String>,
}

/// The `[accounts]` table.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Accounts {
    /// The honest user, who is the victim of each attack.
    pub user: Option<Account>,
    /// The attacker, who is also the second user.
    pub attacker: Option<Account>,
}

/// What one person types.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Account {
    /// Their name or email address.
    pub username: Option<String>,
    /// Their password.
    pub password: Option<String>,
    /// What they enter in the fields with these names.
    #[serde(deserialize_with = "variables")]
    pub fields: IndexMap<String, String>,
}

/// A client that is registered already.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct ListedClient {
    /// Its `client_id`.
    pub id: String,
    /// Its secret, if it is confidential.
    pub secret: Option<String>,
    /// One of its redirect URIs. Nothing is sent there. Not a `Url`, since it is compared as it is written.
    pub redirect_uri: String,
}

impl ListedClient {
    pub(super) fn has_absolute_redirect(&self) -> bool {
        Url::parse(&self.redirect_uri).is_ok()
    }
}
