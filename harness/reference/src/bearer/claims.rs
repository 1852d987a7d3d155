//! Reads what a JWT or an introspection response says about a token.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Grant, Principal, Refusal};

/// Seconds since the epoch, as `exp` and `nbf` count them.
pub fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

#[derive(Deserialize)]
pub struct Claims(pub Map<String, Value>);

impl Claims {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str()
    }

    pub fn time(&self, name: &str) -> Option<f64> {
        self.get(name)?.as_f64()
    }

    pub fn is_for(&self, audience: &str) -> bool {
        match self.get("aud") {
            Some(Value::Array(audiences)) => audiences.iter().any(|one| one == audience),
            one => one.is_some_and(|one| one == audience),
        }
    }

    pub fn subject(&self) -> Result<&str, Refusal> {
        self.text("sub").filter(|subject| !subject.is_empty()).ok_or(Refusal::Invalid("The token names no subject"))
    }

    pub fn principal(&self) -> Result<Principal, Refusal> {
        let scopes = self.text("scope").unwrap_or_default().split(' ').filter(|scope| !scope.is_empty());
        let principal = Principal::new(self.subject()?, Grant::Scopes(scopes.map(String::from).collect()));
        Ok(Principal { claims: Value::Object(self.0.clone()).into(), ..principal })
    }
}
