//! Bearer tokens, for any role that is a resource server: finding one, verifying it, and refusing it.

mod challenge;
mod claims;
mod credentials;
mod introspection;
mod jws;
mod jwt;
mod keys;
mod signature;

pub use challenge::Challenger;
pub use credentials::presented_token;

use crate::{
    Error,
    environment::Environment,
    guard::Guards,
    outbound::{Outbound, Unanswered},
};

/// Whom a request acts for, and what they agreed to.
#[derive(Clone)]
pub struct Principal {
    pub subject: String,
    pub grant: Grant,
}

#[derive(Clone)]
pub enum Grant {
    Scopes(Vec<String>),
    /// What a caller gets when a flaw lets it in: there are no scopes to hold it to.
    Unchecked,
}

impl Principal {
    pub fn unchecked(subject: &str) -> Self {
        Self { subject: subject.to_owned(), grant: Grant::Unchecked }
    }

    pub fn anonymous() -> Self {
        Self::unchecked("anonymous")
    }
}

/// Why a request is not let in.
#[derive(Debug, PartialEq)]
pub enum Refusal {
    NoCredentials,
    /// The Authorization header holds something other than one bearer token.
    OtherCredentials,
    /// The token looks like a JWT, but cannot be decoded.
    Malformed,
    Invalid(&'static str),
    /// Names every scope that the request needs, so that one step-up is enough.
    InsufficientScope(Vec<&'static str>),
    /// The issuer could not be asked, so nothing is known about the token.
    Outage,
}

impl From<Unanswered> for Refusal {
    fn from(_: Unanswered) -> Self {
        Self::Outage
    }
}

/// Refuses the token for `reason` unless `condition` holds.
fn require(condition: bool, reason: &'static str) -> Result<(), Refusal> {
    if condition { Ok(()) } else { Err(Refusal::Invalid(reason)) }
}

/// Verifies JWTs itself, and asks the issuer about every other token.
pub struct Verifier {
    jwt: jwt::Verifier,
    introspector: introspection::Introspector,
}

impl Verifier {
    pub fn new(environment: &Environment, outbound: &Outbound, guards: &Guards) -> Result<Self, Error> {
        Ok(Self {
            jwt: jwt::Verifier::new(environment, outbound, guards),
            introspector: introspection::Introspector::new(environment, outbound, guards)?,
        })
    }

    pub async fn verify(&self, token: &str) -> Result<Principal, Refusal> {
        match jws::Compact::split(token) {
            Some(compact) => self.jwt.verify(compact).await,
            None => self.introspector.verify(token).await,
        }
    }
}
