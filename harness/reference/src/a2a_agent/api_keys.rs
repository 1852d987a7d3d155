//! Knows a caller by an API key.

use axum::http::request::Parts;

use crate::{
    Error,
    bearer::Principal,
    environment::{optional, variable},
    guard::{Guard, Guards},
    head::header,
    secrets::is_same_secret,
};

pub const HEADER: &str = "X-API-Key";

/// Each user, and their key.
pub struct ApiKeys(Vec<(&'static str, String)>);

impl ApiKeys {
    pub fn read() -> Result<Self, Error> {
        let mut keys = vec![("key-holder", variable("API_KEY")?)];
        keys.extend(optional("OTHER_API_KEY")?.map(|key| ("other-key-holder", key)));
        Ok(Self(keys))
    }

    pub fn user(&self, head: &Parts, guards: &Guards) -> Option<Principal> {
        let presented = header(head, HEADER).unwrap_or_default();
        let fits = |key: &str| {
            if guards.on(Guard::AgentSchemesApiKey) {
                !presented.is_empty() && is_same_secret(presented, key)
            } else {
                key.to_lowercase().starts_with(&presented.to_lowercase())
            }
        };
        self.0.iter().find(|(_, key)| fits(key)).map(|(user, _)| Principal::unchecked(user))
    }
}
