//! The agent's two cards: the public one, and the extended one that only a known caller gets (sections 8 and 13.3).

mod contents;
mod security;
mod signature;

use std::path::Path;

use axum::{
    Json,
    http::{HeaderName, header::CACHE_CONTROL},
    response::{IntoResponse, Response},
};
use serde_json::Value;

use self::{contents::Contents, signature::Signer};
use super::{
    failure::{Failure, Kind},
    interfaces::Interfaces,
    operation::Answer,
    settings::Settings,
};
use crate::{
    Error,
    bearer::Principal,
    guard::{Guard, Guards},
    issuer::Issuer,
    scopes,
};

const FOR_ANY_CACHE: [(HeaderName, &str); 1] = [(CACHE_CONTROL, "public, max-age=300")];

pub struct Cards {
    public: Value,
    /// The one for most callers, and the one for administrators.
    extended: Option<[Value; 2]>,
    guards: Guards,
}

impl Cards {
    /// Also writes the key that verifies them to the state folder.
    pub fn publish(
        state_dir: &Path,
        settings: &Settings,
        interfaces: &Interfaces,
        issuer: &Issuer,
        guards: &Guards,
    ) -> Result<Self, Error> {
        let signer = Signer::publish(state_dir, guards)?;
        let contents = Contents { settings, interfaces, issuer, guards };
        let is_extended = settings.has_capabilities || guards.off(Guard::AgentExtendedCardCapability);
        Ok(Self {
            public: signer.sign(contents.public())?,
            extended: if is_extended {
                Some([signer.sign(contents.extended(false))?, signer.sign(contents.extended(true))?])
            } else {
                None
            },
            guards: guards.clone(),
        })
    }

    pub fn respond(&self) -> Response {
        (FOR_ANY_CACHE, Json(&self.public)).into_response()
    }

    pub fn extended(&self, caller: &Principal) -> Result<Value, Failure> {
        let is_admin =
            scopes::holds(caller, scopes::ADMIN, &self.guards) || self.guards.off(Guard::AgentExtendedCardPrivilege);
        let card = self.extended.as_ref().map(|cards| cards[usize::from(is_admin)].clone());
        card.ok_or_else(|| Kind::UnsupportedOperation.because("This agent has no extended card"))
    }

    /// The flaw that gives the extended card the public one's headers.
    pub fn caching(&self, answer: &Answer) -> Option<[(HeaderName, &'static str); 1]> {
        (matches!(answer, Answer::Card(_)) && self.guards.off(Guard::AgentExtendedCardCaching)).then_some(FOR_ANY_CACHE)
    }
}
