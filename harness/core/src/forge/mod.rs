//! Makes tokens, sound and unsound. JWS is assembled by hand here only because no library will emit a bad one.
//!
//! A [`Grant`] becomes a [`Draft`], any number of [`Tamper`]s change it, and [`Draft::seal`] signs the result.

pub mod assertion;
pub mod claims;
mod draft;
pub mod header;
mod keys;
pub mod proof;
mod statement;
pub mod svid;
#[cfg(test)]
mod tests;
pub mod text;

pub use draft::{Draft, Grant, ScopeFormat, Tamper, Token, Unfit};
pub use keys::{Algorithm, KeyRing, StoredKeys, hs256, pem};

/// The keys and names that tokens are made from.
#[derive(Debug)]
pub struct Forge {
    /// The issuer's identifier.
    pub issuer: String,
    /// The issuer's keys.
    pub keys: KeyRing,
    /// The target's client id at the issuer.
    pub client_id: String,
    /// The target's client secret.
    pub client_secret: String,
    /// The downstream API's audience.
    pub downstream: String,
    /// The origin of the attacker's host, which publishes the attacker's keys.
    pub attacker: String,
    /// Keys that nobody should trust.
    pub attacker_keys: KeyRing,
}
