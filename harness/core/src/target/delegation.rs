//! What a target file declares about nodes, the next hop, workloads and revocation.

use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, de};

use super::{seconds, variables};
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
