//! ES256 keys, for client assertions and DPoP proofs.

use aws_lc_rs::{
    digest::{SHA256, digest},
    encoding::{AsBigEndian, EcPrivateKeyBin},
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL};
use rustls::pki_types::{PrivatePkcs8KeyDer, pem::PemObject};
use serde_json::{Value, json};

use crate::mcp_client::failure::{Failure, Result};

pub const ALGORITHM: &str = "ES256";

pub struct SigningKey(EcdsaKeyPair);

impl SigningKey {
    pub fn generate_pkcs8() -> Result<Vec<u8>> {
        Ok(EcdsaKeyPair::generate_pkcs8(&ES256, &SystemRandom::new()).map_err(unusable)?.as_ref().to_vec())
    }

    pub fn from_pkcs8(der: &[u8]) -> Result<Self> {
        EcdsaKeyPair::from_pkcs8(&ES256, der).map(Self).map_err(unusable)
    }

    pub fn from_pem(pem: &str) -> Result<Self> {
        Self::from_pkcs8(PrivatePkcs8KeyDer::from_pem_slice(pem.as_bytes()).map_err(unusable)?.secret_pkcs8_der())
    }

    pub fn public_jwk(&self) -> Value {
        // An uncompressed point: one byte that says so, and two coordinates.
        let (x, y) = self.0.public_key().as_ref()[1..].split_at(32);
        json!({"kty": "EC", "crv": "P-256", "x": BASE64URL.encode(x), "y": BASE64URL.encode(y)})
    }

    pub fn private_jwk(&self) -> Result<Value> {
        let scalar: EcPrivateKeyBin = self.0.private_key().as_be_bytes().map_err(unusable)?;
        let mut jwk = self.public_jwk();
        jwk["d"] = BASE64URL.encode(scalar.as_ref()).into();
        Ok(jwk)
    }

    /// A compact JWS. `alg` is added to the header.
    pub fn sign(&self, mut header: Value, claims: &Value) -> Result<String> {
        header["alg"] = ALGORITHM.into();
        let input = format!("{}.{}", BASE64URL.encode(header.to_string()), BASE64URL.encode(claims.to_string()));
        let signature = self.0.sign(&SystemRandom::new(), input.as_bytes()).map_err(unusable)?;
        Ok(format!("{input}.{}", BASE64URL.encode(signature)))
    }
}

/// SHA-256 in base64url, as PKCE and DPoP use it.
pub fn s256(text: &str) -> String {
    BASE64URL.encode(digest(&SHA256, text.as_bytes()))
}

fn unusable<E>(_: E) -> Failure {
    Failure::Stopped("the client's key is unusable")
}
