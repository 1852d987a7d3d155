//! The keys that a verifier trusts, parsed once for any number of cards.

use aws_lc_rs::hmac;
use aws_lc_rs::signature::{self as lc, ParsedPublicKey, RsaParameters, RsaPublicKeyComponents};
use serde_json::Value;

use super::jws::decode;
use super::{CardError, document, items};

/// Keys that may have signed a card.
#[derive(Debug)]
pub struct KeySet(Vec<Key>);

/// One JWK, ready for one algorithm. A key's type decides its algorithms, so a header cannot pass it off as another.
#[derive(Debug)]
pub(super) struct Key {
    pub(super) kid: Option<String>,
    pub(super) algorithm: &'static str,
    material: Material,
}

#[derive(Debug)]
enum Material {
    Public(ParsedPublicKey),
    Shared(Box<hmac::Key>),
}

/// Makes a JWK ready for one algorithm, if it is a sound key of the right type.
type Prepare = fn(&Value) -> Option<Material>;

/// RFC 7518 section 3.1, RFC 8037 and RFC 9864.
const ALGORITHMS: [(&str, Prepare); 14] = [
    ("ES256", |jwk| ecdsa(jwk, "P-256", &lc::ECDSA_P256_SHA256_FIXED)),
    ("ES384", |jwk| ecdsa(jwk, "P-384", &lc::ECDSA_P384_SHA384_FIXED)),
    ("ES512", |jwk| ecdsa(jwk, "P-521", &lc::ECDSA_P521_SHA512_FIXED)),
    ("EdDSA", ed25519),
    ("Ed25519", ed25519),
    ("RS256", |jwk| rsa(jwk, &lc::RSA_PKCS1_2048_8192_SHA256)),
    ("RS384", |jwk| rsa(jwk, &lc::RSA_PKCS1_2048_8192_SHA384)),
    ("RS512", |jwk| rsa(jwk, &lc::RSA_PKCS1_2048_8192_SHA512)),
    ("PS256", |jwk| rsa(jwk, &lc::RSA_PSS_2048_8192_SHA256)),
    ("PS384", |jwk| rsa(jwk, &lc::RSA_PSS_2048_8192_SHA384)),
    ("PS512", |jwk| rsa(jwk, &lc::RSA_PSS_2048_8192_SHA512)),
    ("HS256", |jwk| shared(jwk, hmac::HMAC_SHA256)),
    ("HS384", |jwk| shared(jwk, hmac::HMAC_SHA384)),
    ("HS512", |jwk| shared(jwk, hmac::HMAC_SHA512)),
];

impl KeySet {
    /// The keys in `jwks`, a key set or a single JWK. Those that cannot verify are passed over (RFC 7517 section 5).
    pub fn new(jwks: &Value) -> Self {
        Self(jwks_in(jwks).iter().filter(|jwk| is_for_verifying(jwk)).flat_map(keys).collect())
    }

    /// Reads a file of keys, which must hold at least one that can verify.
    pub fn read(bytes: &[u8]) -> Result<Self, CardError> {
        let set = Self::new(&document::read(bytes)?);
        if set.0.is_empty() {
            return Err(CardError::whole(
                "holds no JWK that can verify a signature; check each `kty`, `crv`, `alg`, `use` and size",
            ));
        }
        Ok(set)
    }

    /// The keys that a header's `kid` may mean. A key with no id of its own answers to any.
    pub(super) fn named(&self, kid: &str) -> impl Iterator<Item = &Key> {
        self.0.iter().filter(move |key| key.kid.as_deref().is_none_or(|own| own == kid))
    }
}

impl Key {
    pub(super) fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        match &self.material {
            Material::Public(key) => key.verify_sig(message, signature).is_ok(),
            Material::Shared(key) => hmac::verify(key, message, signature).is_ok(),
        }
    }
}

/// The keys of a key set, or the one key that `json` is.
pub(super) fn jwks_in(json: &Value) -> &[Value] {
    json.get("keys").map_or(std::slice::from_ref(json), items)
}

fn is_for_verifying(jwk: &Value) -> bool {
    jwk.get("use").is_none_or(|purpose| purpose == "sig")
        && jwk.get("key_ops").is_none_or(|operations| items(operations).iter().any(|operation| operation == "verify"))
}

fn keys(jwk: &Value) -> impl Iterator<Item = Key> {
    let allowed = ALGORITHMS.into_iter().filter(|(algorithm, _)| jwk.get("alg").is_none_or(|only| only == algorithm));
    allowed.filter_map(|(algorithm, prepare)| {
        Some(Key { kid: jwk["kid"].as_str().map(str::to_owned), algorithm, material: prepare(jwk)? })
    })
}

/// The bytes of the member `name`, if `jwk` is of the type `kty`.
pub(super) fn parameter(jwk: &Value, kty: &str, name: &str) -> Option<Vec<u8>> {
    decode(jwk[name].as_str().filter(|_| jwk["kty"] == kty)?)
}

/// The point of an elliptic-curve JWK, uncompressed (SEC 1 section 2.3.3).
pub(super) fn point(jwk: &Value) -> Option<Vec<u8>> {
    Some([vec![4], parameter(jwk, "EC", "x")?, parameter(jwk, "EC", "y")?].concat())
}

fn ecdsa(jwk: &Value, curve: &str, algorithm: &'static lc::EcdsaVerificationAlgorithm) -> Option<Material> {
    ParsedPublicKey::new(algorithm, point(jwk).filter(|_| jwk["crv"] == curve)?).ok().map(Material::Public)
}

fn ed25519(jwk: &Value) -> Option<Material> {
    let key = parameter(jwk, "OKP", "x").filter(|_| jwk["crv"] == "Ed25519")?;
    ParsedPublicKey::new(&lc::ED25519, key).ok().map(Material::Public)
}

fn rsa(jwk: &Value, algorithm: &'static RsaParameters) -> Option<Material> {
    // Some encoders keep the sign byte (RFC 7518 section 6.3.1.1).
    let number =
        |name| Some(parameter(jwk, "RSA", name)?.into_iter().skip_while(|byte| *byte == 0).collect::<Vec<_>>());
    let key = RsaPublicKeyComponents { n: number("n").filter(|n| n.len() >= 2048 / 8)?, e: number("e")? };
    key.to_parsed_public_key(algorithm).ok().map(Material::Public)
}

/// A secret shorter than its hash is forbidden (RFC 7518 section 3.2).
fn shared(jwk: &Value, algorithm: hmac::Algorithm) -> Option<Material> {
    let secret = parameter(jwk, "oct", "k").filter(|secret| secret.len() >= algorithm.digest_algorithm().output_len)?;
    Some(Material::Shared(Box::new(hmac::Key::new(algorithm, &secret))))
}
