//! What the survey learnt about an authorization server.

use hopcheck_core::Revision;
use hopcheck_core::flow::oauth::ClientKind;
use hopcheck_core::target::ListedClient;
use serde_json::Value;
use url::Url;

use super::resource::Resource;
use crate::Sealed;
use crate::browser::LoginCommand;
use crate::party::Documents;
use crate::player::{Halt, skip};

pub(super) struct Profile<'a> {
    pub server: Server,
    pub manner: Manner,
    /// The clients in the target file.
    pub listed: Vec<ListedClient>,
    /// The host for clients' metadata documents, or why there is none.
    pub documents: Result<Documents, String>,
    pub sealed: Result<Sealed, String>,
    pub login: Option<&'a LoginCommand>,
    /// Whether a sign-in passes through our upstream.
    pub is_proxy: bool,
    /// Whether the upstream's tokens had to name the proxy as their audience.
    pub is_upstream_audience: bool,
    /// Where its access tokens can be tried.
    pub resource: Resource,
    /// The RFCs that it declares or advertises.
    pub implements: Vec<String>,
    /// The revision that sets the levels.
    pub revision: Revision,
}

/// What a server says about itself.
#[derive(Debug, Clone)]
pub(super) struct Server {
    /// The identifier by which it was found.
    pub issuer: String,
    /// Its metadata, or `null`.
    pub metadata: Value,
}

/// A way of signing in.
#[derive(Debug, Clone, Default)]
pub(super) struct Manner {
    pub kind: ClientKind,
    /// Whether clients register themselves.
    pub registers: bool,
    /// Whether `client_id` has to be in the form beside Basic credentials. Other servers refuse it there.
    pub repeats_id: bool,
    /// The redirect URIs of the user's client and of the attacker's.
    pub redirects: [String; 2],
    pub scopes: Vec<String>,
    /// What is sent as `resource`, unless the server refuses that.
    pub resource: Option<String>,
}

impl Server {
    /// The endpoint that the metadata calls `{name}_endpoint`. With no metadata, 2025-03-26 has three at the root.
    pub fn endpoint(&self, name: &str) -> Result<Url, Halt> {
        let defaults = [("authorization", "/authorize"), ("token", "/token"), ("registration", "/register")];
        let url = match defaults.iter().find(|(known, _)| *known == name).filter(|_| self.metadata.is_null()) {
            Some((_, path)) => Url::parse(&self.issuer).and_then(|issuer| issuer.join(path)).ok(),
            None => self.metadata[format!("{name}_endpoint")].as_str().and_then(|url| Url::parse(url).ok()),
        };
        url.ok_or_else(|| skip(format!("the server advertises no {} endpoint", name.replace('_', " "))))
    }

    /// The values in the list `{name}_supported`, if the metadata has it.
    pub fn supported(&self, name: &str) -> Option<Vec<&str>> {
        Some(self.metadata[format!("{name}_supported")].as_array()?.iter().filter_map(Value::as_str).collect())
    }

    pub fn supports(&self, name: &str, value: &str) -> bool {
        self.supported(name).is_some_and(|values| values.contains(&value))
    }
}

impl Manner {
    /// The last scope that a grant can do without, if that leaves it another.
    pub fn spare_scope(&self) -> Result<&str, Halt> {
        let plain = |scope: &&String| *scope != "offline_access";
        let spare = self.scopes.iter().filter(plain).rfind(|scope| *scope != "openid");
        let spare = spare.filter(|_| self.scopes.iter().filter(plain).count() > 1);
        spare.map(String::as_str).ok_or_else(|| skip("name two scopes in `authorization.scopes` in the target file"))
    }
}
