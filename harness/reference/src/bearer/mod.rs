//! Bearer tokens, for any role that is a resource server: finding one, verifying it, and refusing it.

mod challenge;
mod claims;
mod credentials;
mod introspection;
mod jws;
mod jwt;
mod keys;
mod signature;

use std::sync::Arc;

use serde_json::Value;

pub use challenge::Challenger;
pub use claims::now;
pub use credentials::{Scheme, presented_for, presented_token, presented_under};

use crate::{
    Error,
    environment::Environment,
    guard::{Guard, Guards},
    outbound::{Outbound, Unanswered},
};

/// Whom a request acts for, and what they agreed to.
#[derive(Clone)]
pub struct Principal {
    pub subject: String,
    pub grant: Grant,
    /// All that the issuer said of the token, or null.
    pub claims: Arc<Value>,
    /// This and the next two are filled in only by a target that has a use for them.
    pub token: Option<Arc<str>>,
    pub tenant: Option<String>,
    /// The SPIFFE id of the program that sent the request.
    pub workload: Option<String>,
}

#[derive(Clone)]
pub enum Grant {
    Scopes(Vec<String>),
    /// There are no scopes to hold the caller to: it has no token, or a flaw let it in.
    Unchecked,
}

impl Principal {
    pub fn new(subject: &str, grant: Grant) -> Self {
        Self { subject: subject.to_owned(), grant, claims: Arc::default(), token: None, tenant: None, workload: None }
    }

    pub fn unchecked(subject: &str) -> Self {
        Self::new(subject, Grant::Unchecked)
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
    InvalidProof(&'static str),
    /// The proof lacks this nonce.
    NonceNeeded(String),
    /// Names every scope that the request needs, so that one step-up is enough.
    InsufficientScope(Vec<&'static str>),
    /// The issuer could not be asked, so nothing is known about the token.
    Outage,
}

impl Refusal {
    /// Whom a flawed target takes the bearer of no usable token for. With every guard on, that is nobody.
    pub fn stand_in(&self, guards: &Guards) -> Option<Principal> {
        let guard = match self {
            Self::NoCredentials => Guard::AccessNoToken,
            Self::OtherCredentials => Guard::BearerHeader,
            Self::Malformed => Guard::TokensMalformed,
            _ => return None,
        };
        guards.off(guard).then(Principal::anonymous)
    }
}

impl From<Unanswered> for Refusal {
    fn from(_: Unanswered) -> Self {
        Self::Outage
    }
}

/// Refuses the token for `reason` unless `condition` holds.
pub fn require(condition: bool, reason: &'static str) -> Result<(), Refusal> {
    if condition { Ok(()) } else { Err(Refusal::Invalid(reason)) }
}

/// Says whom a token stands for.
pub enum Verifier {
    /// Verifies JWTs itself, and asks the issuer about every other token.
    Remote(Box<jwt::Verifier>, Box<introspection::Introspector>),
    /// Asks an issuer in the same process, which knows at once when a token is revoked.
    Local(Arc<dyn Issuer>),
}

/// An authorization server that shares a process with its resource.
pub trait Issuer: Send + Sync {
    fn verify(&self, token: &str) -> Result<Principal, Refusal>;
}

impl Verifier {
    pub fn remote(environment: &Environment, outbound: &Outbound, guards: &Guards) -> Result<Self, Error> {
        Ok(Self::Remote(
            jwt::Verifier::new(environment, outbound, guards).into(),
            introspection::Introspector::new(environment, outbound, guards)?.into(),
        ))
    }

    pub async fn verify(&self, token: &str) -> Result<Principal, Refusal> {
        match (self, jws::Compact::split(token)) {
            (Self::Remote(jwt, _), Some(compact)) => jwt.verify(compact).await,
            (Self::Remote(_, introspector), None) => introspector.verify(token).await,
            (Self::Local(issuer), _) => issuer.verify(token),
        }
    }
}
