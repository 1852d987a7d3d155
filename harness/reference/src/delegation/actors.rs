//! Checks who has handed a token on before it came here (RFC 8693, section 4.1).

use std::iter::successors;

use serde_json::Value;

use super::Settings;
use crate::{
    bearer::{Refusal, require},
    environment::Environment,
    guard::{Guard, Guards},
};

pub struct Actors {
    max_depth: usize,
    /// What the issuer may call this server when it acts.
    own_names: Vec<String>,
    guards: Guards,
}

impl Actors {
    pub fn new(environment: &Environment, settings: &Settings, guards: &Guards) -> Self {
        let own_names = settings.spiffe.iter().map(|spiffe| &spiffe.id).chain([&environment.client.id]);
        Self { max_depth: settings.max_depth, own_names: own_names.cloned().collect(), guards: guards.clone() }
    }

    pub fn check(&self, claims: &Value) -> Result<(), Refusal> {
        let actors = || successors(claims.get("act"), |actor| actor.get("act"));
        if self.guards.on(Guard::HopsDepth) {
            require(actors().count() <= self.max_depth, "The token has been handed on too often")?;
        }
        if self.guards.on(Guard::HopsLoop) {
            let is_own = |actor: &Value| self.own_names.iter().any(|name| actor["sub"] == *name);
            require(!actors().any(is_own), "The call has been here before")?;
        }
        Ok(())
    }
}
