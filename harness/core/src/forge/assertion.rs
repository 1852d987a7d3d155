//! Client assertions for `private_key_jwt` (RFC 7523), sound and unsound.

use serde_json::{Value, json};

use super::statement::{Seal, Statement};
use super::{Algorithm, KeyRing};
use crate::ledger::unique;
use crate::source::keywords;
use crate::wire::jws::public_members;

keywords! {
    /// What is wrong with a client's assertion.
    pub enum AssertionFault {
        /// Another key signed it, under the client's `kid`.
        OtherKey = "other-key",
        /// Another key signed it, and is in its header.
        EmbeddedKey = "embedded-key",
        /// Its `alg` is `none`.
        Unsigned = "unsigned",
        /// It is for another authorization server.
        OtherAudience = "other-audience",
        /// Its `sub` is another client.
        OtherSubject = "other-subject",
        /// It expired an hour ago.
        Expired = "expired",
        /// It has no `exp`.
        NoExpiry = "no-expiry",
    }
}

impl AssertionFault {
    /// Whether somebody other than the client could have it.
    pub(crate) fn gains(self) -> bool {
        !matches!(self, Self::OtherSubject | Self::NoExpiry)
    }

    /// What a request that has it is sent with.
    pub fn describe(self) -> &'static str {
        match self {
            Self::OtherKey => "an assertion that another key signed",
            Self::EmbeddedKey => "an assertion that another key signed, with that key in its header",
            Self::Unsigned => "an assertion whose alg is none",
            Self::OtherAudience => "an assertion for another server",
            Self::OtherSubject => "an assertion about another client",
            Self::Expired => "an assertion that expired an hour ago",
            Self::NoExpiry => "an assertion with no exp",
        }
    }
}

/// The ES256 assertion of `client` for `audience`, made at `now` in Unix seconds.
pub fn assertion(keys: &KeyRing, client: &str, audience: &[&str], now: i64, fault: Option<AssertionFault>) -> String {
    let other = KeyRing::generate();
    let mut assertion = Statement {
        header: json!({"kid": keys.jwk(Algorithm::Es256)["kid"]}),
        claims: json!({"iss": client, "sub": client, "aud": audience, "jti": unique(), "iat": now, "exp": now + 120}),
        seal: Seal::Key(keys),
    };
    let Statement { header, claims, seal } = &mut assertion;
    match fault {
        None => {}
        Some(AssertionFault::OtherKey) => *seal = Seal::Key(&other),
        Some(AssertionFault::EmbeddedKey) => {
            (header["jwk"], *seal) = (public_members(&other.jwk(Algorithm::Es256)), Seal::Key(&other));
        }
        Some(AssertionFault::Unsigned) => *seal = Seal::None,
        Some(AssertionFault::OtherAudience) => claims["aud"] = super::claims::OTHER_ISSUER.into(),
        Some(AssertionFault::OtherSubject) => claims["sub"] = "hopcheck-other-client".into(),
        Some(AssertionFault::Expired) => (claims["iat"], claims["exp"]) = ((now - 3720).into(), (now - 3600).into()),
        Some(AssertionFault::NoExpiry) => claims["exp"] = Value::Null,
    }
    assertion.sign()
}
