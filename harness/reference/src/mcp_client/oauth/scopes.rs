//! The scopes that the client asks for.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::{Challenge, discovery::Discovery};
use crate::{Guard, guard::Guards};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scopes(IndexSet<String>);

impl Scopes {
    pub fn parse(scope: &str) -> Self {
        Self(scope.split_whitespace().map(str::to_owned).collect())
    }

    /// MCP's scope selection strategy.
    pub fn select(challenge: &Challenge, discovery: &Discovery, guards: &Guards) -> Self {
        if guards.off(Guard::ClientScopesSelection) {
            let listed = discovery.scopes_supported.union(&discovery.issuer.metadata.scopes_supported);
            listed.union(&Self::parse("profile email"))
        } else if challenge.scopes.0.is_empty() {
            discovery.scopes_supported.clone()
        } else {
            challenge.scopes.clone()
        }
    }

    pub fn union(&self, other: &Self) -> Self {
        Self(&self.0 | &other.0)
    }

    /// The `scope` parameter, unless there is nothing to ask for.
    pub fn parameter(&self) -> Option<(&'static str, String)> {
        (!self.0.is_empty()).then(|| ("scope", Vec::from_iter(self.0.iter().map(String::as_str)).join(" ")))
    }
}
