//! A publisher's own signing key, from a PEM file or a JWK.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{KeyPairComponents, PublicKeyComponents};
use aws_lc_rs::signature::{self as lc, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaKeyPair, RsaSignatureEncoding};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};

use super::jws::encode;
use super::public_key::{jwks_in, parameter, point};
use super::{CardError, document};
use crate::wire::jws::thumbprint;

const CURVES: [(&str, &str, &lc::EcdsaSigningAlgorithm); 3] = [
    ("ES256", "P-256", &lc::ECDSA_P256_SHA256_FIXED_SIGNING),
    ("ES384", "P-384", &lc::ECDSA_P384_SHA384_FIXED_SIGNING),
    ("ES512", "P-521", &lc::ECDSA_P521_SHA512_FIXED_SIGNING),
];

/// The first is for a key that names none.
static PADDINGS: [(&str, &RsaSignatureEncoding); 6] = [
    ("RS256", &lc::RSA_PKCS1_SHA256),
    ("RS384", &lc::RSA_PKCS1_SHA384),
    ("RS512", &lc::RSA_PKCS1_SHA512),
    ("PS256", &lc::RSA_PSS_SHA256),
    ("PS384", &lc::RSA_PSS_SHA384),
    ("PS512", &lc::RSA_PSS_SHA512),
];

const KINDS: &str = "P-256, P-384, P-521, Ed25519, or RSA of 2048 bits or more";

/// A key that signs cards.
#[derive(Debug)]
pub struct PrivateKey {
    /// The id that its signatures name. Without one they name its RFC 7638 thumbprint.
    pub kid: Option<String>,
    algorithm: &'static str,
    pair: Pair,
}

#[derive(Debug)]
enum Pair {
    Ecdsa(EcdsaKeyPair, &'static str),
    Ed25519(Ed25519KeyPair),
    Rsa(RsaKeyPair, &'static RsaSignatureEncoding),
}

impl PrivateKey {
    /// Reads a private key in PEM, a private JWK, or a key set with exactly one of those. No error repeats any of it.
    pub fn read(bytes: &[u8]) -> Result<Self, CardError> {
        let bytes = bytes.strip_prefix(document::BYTE_ORDER_MARK).unwrap_or(bytes).trim_ascii();
        let key = if bytes.starts_with(b"{") {
            let json = document::read(bytes)?;
            match jwks_in(&json).iter().filter(|jwk| jwk["d"].is_string()).collect::<Vec<_>>()[..] {
                [jwk] => Self::from_jwk(jwk),
                [] => return Err(CardError::whole("holds no private key: no JWK in it has `d`")),
                _ => return Err(CardError::whole("holds several private keys; give the one to sign with")),
            }
        } else {
            let der = PrivateKeyDer::from_pem_slice(bytes);
            let der = der.map_err(|_| CardError::whole("is neither a JWK nor an unencrypted private key in PEM"))?;
            Self::from_der(der.secret_der())
        };
        key.ok_or_else(|| CardError::whole(format!("holds no sound signing key of a known kind: {KINDS}")))
    }

    fn from_der(der: &[u8]) -> Option<Self> {
        let ecdsa = CURVES.into_iter().find_map(|(algorithm, curve, signing)| {
            Some((algorithm, Pair::Ecdsa(EcdsaKeyPair::from_private_key_der(signing, der).ok()?, curve)))
        });
        let ed25519 = || Some(("EdDSA", Pair::Ed25519(Ed25519KeyPair::from_pkcs8(der).ok()?)));
        let rsa = || {
            let (algorithm, padding) = PADDINGS[0];
            let pair = RsaKeyPair::from_pkcs8(der).or_else(|_| RsaKeyPair::from_der(der)).ok()?;
            Some((algorithm, Pair::Rsa(pair, padding)))
        };
        ecdsa.or_else(ed25519).or_else(rsa).map(|(algorithm, pair)| Self { kid: None, algorithm, pair })
    }

    fn from_jwk(jwk: &Value) -> Option<Self> {
        let kty = jwk["kty"].as_str()?;
        let part = |name| parameter(jwk, kty, name);
        let allows = |algorithm: &str| jwk.get("alg").is_none_or(|only| only == algorithm);
        let (algorithm, pair) = match kty {
            "EC" => {
                let (algorithm, curve, signing) =
                    CURVES.into_iter().find(|(algorithm, curve, _)| jwk["crv"] == *curve && allows(algorithm))?;
                let pair = EcdsaKeyPair::from_private_key_and_public_key(signing, &part("d")?, &point(jwk)?);
                (algorithm, Pair::Ecdsa(pair.ok()?, curve))
            }
            "OKP" if jwk["crv"] == "Ed25519" => {
                let pair = Ed25519KeyPair::from_seed_and_public_key(&part("d")?, &part("x")?);
                (["EdDSA", "Ed25519"].into_iter().find(|algorithm| allows(algorithm))?, Pair::Ed25519(pair.ok()?))
            }
            "RSA" => {
                let (algorithm, padding) = PADDINGS.into_iter().find(|(algorithm, _)| allows(algorithm))?;
                let pair = RsaKeyPair::from_components(&KeyPairComponents {
                    public_key: PublicKeyComponents { n: part("n")?, e: part("e")? },
                    d: part("d")?,
                    p: part("p")?,
                    q: part("q")?,
                    dP: part("dp")?,
                    dQ: part("dq")?,
                    qInv: part("qi")?,
                });
                (algorithm, Pair::Rsa(pair.ok()?, padding))
            }
            _ => return None,
        };
        Some(Self { kid: jwk["kid"].as_str().map(str::to_owned), algorithm, pair })
    }

    /// The public key, for verifiers to trust.
    pub fn public_jwk(&self) -> Value {
        let mut jwk = match &self.pair {
            Pair::Ecdsa(pair, curve) => {
                let point = &pair.public_key().as_ref()[1..];
                let (x, y) = point.split_at(point.len() / 2);
                json!({"kty": "EC", "crv": curve, "x": encode(x), "y": encode(y)})
            }
            Pair::Ed25519(pair) => json!({"kty": "OKP", "crv": "Ed25519", "x": encode(pair.public_key())}),
            Pair::Rsa(pair, _) => {
                let PublicKeyComponents::<Vec<u8>> { n, e } = pair.public_key().into();
                json!({"kty": "RSA", "n": encode(n), "e": encode(e)})
            }
        };
        jwk["kid"] = self.kid.clone().unwrap_or_else(|| thumbprint(&jwk)).into();
        jwk["alg"] = self.algorithm.into();
        jwk["use"] = "sig".into();
        jwk
    }

    pub(super) fn sign(&self, input: &[u8]) -> Vec<u8> {
        const SOUND: &str = "a key is validated when it is read";
        match &self.pair {
            Pair::Ecdsa(pair, _) => pair.sign(&SystemRandom::new(), input).expect(SOUND).as_ref().to_vec(),
            Pair::Ed25519(pair) => pair.sign(input).as_ref().to_vec(),
            Pair::Rsa(pair, padding) => {
                let mut signature = vec![0; pair.public_modulus_len()];
                pair.sign(*padding, &SystemRandom::new(), input, &mut signature).expect(SOUND);
                signature
            }
        }
    }
}
