//! SPIFFE identities, and their JWT form.

use serde_json::{Value, json};

use super::statement::{Seal, Statement};
use super::{Algorithm, Forge, KeyRing};
use crate::flow::delegation::workload::Svid;

/// The workload that calls the target.
pub const CALLER: &str = "spiffe://hopcheck.test/client";
/// The target itself.
pub const TARGET: &str = "spiffe://hopcheck.test/target";

/// Long enough for a target that outlives many runs.
const LIFETIME: i64 = 24 * 3600;

impl Svid {
    /// The id in a caller's document that has this fault.
    pub fn id(self) -> &'static str {
        match self {
            Self::OtherDomain | Self::Foreign => "spiffe://other.test/client",
            Self::LookAlikeDomain => "spiffe://hopcheck.test.other.test/client",
            _ => CALLER,
        }
    }

    /// Whether somebody other than our own authority signs that document.
    pub fn is_foreign(self) -> bool {
        matches!(self, Self::Foreign | Self::Forged)
    }
}

impl Forge {
    /// The trust domain's JWT bundle.
    pub fn svid_keys(&self) -> Value {
        let mut key = self.keys.jwk(Algorithm::Es256);
        key["use"] = "jwt-svid".into();
        json!({"keys": [key]})
    }

    /// A JWT-SVID for the workload `id`, with any `fault` that a JWT can have.
    pub fn svid(&self, id: &str, audience: &str, now: i64, fault: Option<Svid>) -> String {
        let foreign = KeyRing::generate();
        let expiry = if fault == Some(Svid::Expired) { now - 600 } else { now + LIFETIME };
        let audience = if fault == Some(Svid::OtherAudience) { &self.downstream } else { audience };
        let statement = Statement {
            header: json!({"typ": "JWT", "kid": self.keys.jwk(Algorithm::Es256)["kid"]}),
            claims: json!({"sub": id, "aud": [audience], "iat": expiry - LIFETIME - 60, "exp": expiry}),
            seal: match fault {
                Some(Svid::Unsigned) => Seal::None,
                Some(fault) if fault.is_foreign() => Seal::Key(&foreign),
                _ => Seal::Key(&self.keys),
            },
        };
        statement.sign()
    }
}
