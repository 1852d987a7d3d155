//! Signing keys and their public forms.

use std::sync::OnceLock;

use aws_lc_rs::encoding::{AsBigEndian, AsDer};
use aws_lc_rs::hmac;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::KeySize;
use aws_lc_rs::signature::{self, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaEncoding, RsaKeyPair};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::source::keywords;
use crate::wire::jws::thumbprint;

/// Making, encoding and using our own well-formed keys fails only if memory or randomness runs out.
const SOUND: &str = "operations on our own keys succeed";

keywords! {
    /// A JWS algorithm that the issuer can sign with.
    pub enum Algorithm {
        /// RSASSA-PKCS1-v1_5 with SHA-256.
        Rs256 = "RS256",
        /// RSASSA-PKCS1-v1_5 with SHA-384.
        Rs384 = "RS384",
        /// RSASSA-PKCS1-v1_5 with SHA-512.
        Rs512 = "RS512",
        /// RSASSA-PSS with SHA-256.
        Ps256 = "PS256",
        /// ECDSA on P-256.
        Es256 = "ES256",
        /// Ed25519.
        EdDsa = "EdDSA",
    }
}

impl Algorithm {
    /// Whether it uses the RSA key.
    pub fn is_rsa(self) -> bool {
        !matches!(self, Self::Es256 | Self::EdDsa)
    }

    /// This algorithm, and those that an issuer which mainly signs with it also publishes a key for.
    pub fn with_companions(self) -> impl Iterator<Item = Self> {
        let has_own_key = move |other: &Self| *other != self && !(other.is_rsa() && self.is_rsa());
        std::iter::once(self).chain([Self::Rs256, Self::Es256].into_iter().filter(has_own_key))
    }
}

/// One key of each type. The RSA key is slow to make, so it is made on first use.
#[derive(Debug)]
pub struct KeyRing {
    rsa: OnceLock<RsaKeyPair>,
    ecdsa: EcdsaKeyPair,
    ed25519: Ed25519KeyPair,
}

/// A key ring as Base64 PKCS #8, for keeping between runs.
#[derive(Debug, Serialize, Deserialize)]
pub struct StoredKeys {
    rsa: String,
    ecdsa: String,
    ed25519: String,
}

impl KeyRing {
    /// Fresh keys.
    pub fn generate() -> Self {
        Self {
            rsa: OnceLock::new(),
            ecdsa: EcdsaKeyPair::generate(&signature::ECDSA_P256_SHA256_FIXED_SIGNING).expect(SOUND),
            ed25519: Ed25519KeyPair::generate().expect(SOUND),
        }
    }

    /// The attacker's keys. No target should ever trust them, so the RSA key need not be secret, and shipping one
    /// saves each run the making of a second.
    pub fn untrusted() -> Self {
        Self {
            rsa: RsaKeyPair::from_pkcs8(include_bytes!("attacker-rsa.der")).expect(SOUND).into(),
            ..Self::generate()
        }
    }

    /// Makes the RSA key now, so that the caller chooses which thread waits for it.
    pub fn prepare(&self) {
        self.rsa();
    }

    fn rsa(&self) -> &RsaKeyPair {
        self.rsa.get_or_init(|| RsaKeyPair::generate(KeySize::Rsa2048).expect(SOUND))
    }

    /// The keys that `stored` holds, or `None` if it is damaged.
    pub fn restore(stored: &StoredKeys) -> Option<Self> {
        let [rsa, ecdsa, ed25519] = [&stored.rsa, &stored.ecdsa, &stored.ed25519].map(|key| STANDARD.decode(key).ok());
        Some(Self {
            rsa: RsaKeyPair::from_pkcs8(&rsa?).ok()?.into(),
            ecdsa: EcdsaKeyPair::from_pkcs8(&signature::ECDSA_P256_SHA256_FIXED_SIGNING, &ecdsa?).ok()?,
            ed25519: Ed25519KeyPair::from_pkcs8(&ed25519?).ok()?,
        })
    }

    /// The private keys, for [`restore`](Self::restore).
    pub fn store(&self) -> StoredKeys {
        let [rsa, ecdsa, ed25519] =
            [Algorithm::Rs256, Algorithm::Es256, Algorithm::EdDsa].map(|key| STANDARD.encode(self.private_der(key)));
        StoredKeys { rsa, ecdsa, ed25519 }
    }

    /// The private key as PEM PKCS #8.
    pub fn private_pem(&self, algorithm: Algorithm) -> String {
        pem("PRIVATE KEY", &self.private_der(algorithm))
    }

    /// The ES256 private key, as a JWK has it in `d`.
    pub(super) fn ecdsa_scalar(&self) -> String {
        URL_SAFE_NO_PAD.encode(self.ecdsa.private_key().as_be_bytes().expect(SOUND).as_ref())
    }

    fn private_der(&self, algorithm: Algorithm) -> Vec<u8> {
        match algorithm {
            Algorithm::Es256 => self.ecdsa.to_pkcs8v1().expect(SOUND).as_ref().to_vec(),
            Algorithm::EdDsa => self.ed25519.to_pkcs8v1().expect(SOUND).as_ref().to_vec(),
            _ => self.rsa().as_der().expect(SOUND).as_ref().to_vec(),
        }
    }

    /// The JWS signature of `message`.
    pub fn sign(&self, algorithm: Algorithm, message: &[u8]) -> Vec<u8> {
        let random = SystemRandom::new();
        let padding: &dyn RsaEncoding = match algorithm {
            Algorithm::Es256 => return self.ecdsa.sign(&random, message).expect(SOUND).as_ref().to_vec(),
            Algorithm::EdDsa => return self.ed25519.sign(message).as_ref().to_vec(),
            Algorithm::Rs256 => &signature::RSA_PKCS1_SHA256,
            Algorithm::Rs384 => &signature::RSA_PKCS1_SHA384,
            Algorithm::Rs512 => &signature::RSA_PKCS1_SHA512,
            Algorithm::Ps256 => &signature::RSA_PSS_SHA256,
        };
        let mut signature = vec![0; self.rsa().public_modulus_len()];
        self.rsa().sign(padding, &random, message, &mut signature).expect(SOUND);
        signature
    }

    /// The public key as a JWK. Its `kid` is its RFC 7638 thumbprint, so a new key never hides under an old id.
    pub fn jwk(&self, algorithm: Algorithm) -> Value {
        let encode = |bytes: &[u8]| URL_SAFE_NO_PAD.encode(bytes);
        let mut jwk = match algorithm {
            Algorithm::Es256 => {
                let (x, y) = self.ecdsa.public_key().as_ref()[1..].split_at(32);
                json!({"crv": "P-256", "kty": "EC", "x": encode(x), "y": encode(y)})
            }
            Algorithm::EdDsa => {
                json!({"crv": "Ed25519", "kty": "OKP", "x": encode(self.ed25519.public_key().as_ref())})
            }
            _ => {
                let key = self.rsa().public_key();
                let [e, n] = [key.exponent(), key.modulus()].map(|n| encode(n.big_endian_without_leading_zero()));
                json!({"e": e, "kty": "RSA", "n": n})
            }
        };
        jwk["kid"] = thumbprint(&jwk).into();
        jwk["alg"] = algorithm.as_str().into();
        jwk["use"] = "sig".into();
        jwk
    }

    /// The key set for an issuer that mainly signs with `main`. Targets cache it, so it never changes during a run.
    pub fn jwks(&self, main: Algorithm) -> Value {
        json!({"keys": main.with_companions().map(|algorithm| self.jwk(algorithm)).collect::<Vec<_>>()})
    }

    /// The public key as a DER SubjectPublicKeyInfo.
    pub fn public_der(&self, algorithm: Algorithm) -> Vec<u8> {
        let der = match algorithm {
            Algorithm::Es256 => self.ecdsa.public_key().as_der(),
            Algorithm::EdDsa => self.ed25519.public_key().as_der(),
            _ => self.rsa().public_key().as_der(),
        };
        der.expect(SOUND).as_ref().to_vec()
    }

    /// A self-signed DER certificate for the key.
    pub fn certificate(&self, algorithm: Algorithm) -> Vec<u8> {
        let key = rcgen::KeyPair::try_from(self.private_der(algorithm)).expect(SOUND);
        rcgen::CertificateParams::default().self_signed(&key).expect(SOUND).der().to_vec()
    }
}

/// The HS256 signature of `message`.
pub fn hs256(secret: &[u8], message: &[u8]) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), message).as_ref().to_vec()
}

/// `der` in PEM armour, laid out as OpenSSL writes it.
pub fn pem(label: &str, der: &[u8]) -> String {
    let lines: Vec<String> = der.chunks(48).map(|chunk| STANDARD.encode(chunk)).collect();
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"))
}
