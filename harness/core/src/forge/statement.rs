//! A small JWT that a client signs with a key of its own: a proof or an assertion.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::Value;

use super::draft::compact;
use super::{Algorithm, KeyRing};

/// Members that are `null` are left out, and `alg` follows from the seal.
pub(super) struct Statement<'a> {
    pub header: Value,
    pub claims: Value,
    pub seal: Seal<'a>,
}

pub(super) enum Seal<'a> {
    Key(&'a KeyRing),
    /// A shared secret, in base64url.
    Secret(&'a str),
    None,
}

impl Statement<'_> {
    pub fn sign(self) -> String {
        let Self { mut header, claims, seal } = self;
        header["alg"] = match seal {
            Seal::Key(_) => Algorithm::Es256.as_str(),
            Seal::Secret(_) => "HS256",
            Seal::None => "none",
        }
        .into();
        let message = compact(&[header, claims].map(|mut part| {
            part.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
            part.to_string().into_bytes()
        }));
        let signature = match seal {
            Seal::Key(keys) => keys.sign(Algorithm::Es256, message.as_bytes()),
            Seal::Secret(secret) => {
                super::hs256(&URL_SAFE_NO_PAD.decode(secret).unwrap_or_default(), message.as_bytes())
            }
            Seal::None => Vec::new(),
        };
        format!("{message}.{}", URL_SAFE_NO_PAD.encode(signature))
    }
}
