//! Changes to a token's header, and so to which key and algorithm verify it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::draft::Signer;
use super::keys::pem;
use super::{Algorithm, Draft, Tamper, Unfit};
use crate::source::keywords;

keywords! {
    /// How a token with no signature says so.
    pub enum Unsigned {
        /// `none`.
        None = "none",
        /// `None`.
        Capitalised = "capitalised",
        /// `NONE`.
        UpperCase = "upper-case",
        /// `nOnE`.
        MixedCase = "mixed-case",
        /// `none`, and no `kid`.
        WithoutKeyId = "without-key-id",
        /// It has no `alg`.
        AlgorithmAbsent = "algorithm-absent",
    }
}

impl Tamper for Unsigned {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<String, Unfit> {
        let name = match self {
            Self::None | Self::WithoutKeyId => Some("none"),
            Self::Capitalised => Some("None"),
            Self::UpperCase => Some("NONE"),
            Self::MixedCase => Some("nOnE"),
            Self::AlgorithmAbsent => None,
        };
        if *self == Self::WithoutKeyId {
            draft.parameter("kid", None);
        }
        draft.signer = Signer::Nobody;
        Ok(draft.parameter("alg", name.map(Into::into)) + ", and no signature")
    }
}

keywords! {
    /// What an HS256 token is keyed with.
    pub enum Hmac {
        /// The issuer's public key as PEM.
        PublicPem = "public-pem",
        /// The same, without the final newline.
        PublicPemTrimmed = "public-pem-trimmed",
        /// The issuer's public key as DER.
        PublicDer = "public-der",
        /// The issuer's public key as it stands in the key set.
        PublicJwk = "public-jwk",
        /// No bytes at all.
        EmptyKey = "empty-key",
        /// The target's own client secret.
        ClientSecret = "client-secret",
    }
}

impl Tamper for Hmac {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<String, Unfit> {
        let (keys, algorithm) = (&draft.forge.keys, draft.grant.algorithm);
        let armoured = || pem("PUBLIC KEY", &keys.public_der(algorithm));
        let (key, name) = match self {
            Self::PublicPem => (armoured().into_bytes(), "the issuer's public key as PEM"),
            Self::PublicPemTrimmed => (armoured().trim_end().into(), "the issuer's public key as trimmed PEM"),
            Self::PublicDer => (keys.public_der(algorithm), "the issuer's public key as DER"),
            Self::PublicJwk => (keys.jwk(algorithm).to_string().into_bytes(), "the issuer's public JWK"),
            Self::EmptyKey => (Vec::new(), "an empty key"),
            Self::ClientSecret => (draft.forge.client_secret.clone().into_bytes(), "the server's client secret"),
        };
        draft.parameter("alg", Some(json!("HS256")));
        draft.signer = Signer::Hmac(key);
        Ok(format!("an HS256 token keyed with {name}"))
    }
}

keywords! {
    /// How `alg` disagrees with the issuer's key, which still signs the token.
    pub enum Mismatch {
        /// It names a sibling of the algorithm that signed.
        Mislabelled = "mislabelled",
        /// It names an algorithm for another type of key.
        OtherFamily = "other-family",
        /// It names no known algorithm.
        Unknown = "unknown",
        /// It names the algorithm that signed, but the key was published for another.
        NotTheKeysOwn = "not-the-keys-own",
    }
}

impl Tamper for Mismatch {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<String, Unfit> {
        let own = draft.grant.algorithm;
        let label = match (self, own) {
            (Self::Mislabelled, Algorithm::Rs512) => "RS256",
            (Self::Mislabelled, Algorithm::Es256 | Algorithm::EdDsa) => "ES384",
            (Self::Mislabelled, _) => "RS512",
            (Self::OtherFamily, Algorithm::Es256 | Algorithm::EdDsa) => "RS256",
            (Self::OtherFamily, _) => "ES256",
            (Self::Unknown, _) => "XS256",
            (Self::NotTheKeysOwn, Algorithm::Es256 | Algorithm::EdDsa) => {
                return Err(Unfit("only an RSA key can sign with several algorithms"));
            }
            (Self::NotTheKeysOwn, _) => {
                let other = if own == Algorithm::Ps256 { Algorithm::Rs256 } else { Algorithm::Ps256 };
                draft.parameter("alg", Some(json!(other)));
                draft.signer = Signer::Issuer(other);
                return Ok(format!("a token signed as {other} by a key that was published for {own}"));
            }
        };
        Ok(format!("{}, but that is signed as {own}", draft.parameter("alg", Some(json!(label)))))
    }
}

/// The issuer signs with this algorithm instead. Legal.
impl Tamper for Algorithm {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<String, Unfit> {
        draft.signer = Signer::Issuer(*self);
        draft.parameter("kid", Some(draft.forge.keys.jwk(*self)["kid"].take()));
        Ok(draft.parameter("alg", Some(json!(self))))
    }

    fn is_issuable(&self) -> bool {
        true
    }
}

keywords! {
    /// The `kid` of a token that the attacker signed.
    pub enum KeyId {
        /// One that the issuer never published.
        Unknown = "unknown",
        /// None.
        Absent = "absent",
        /// `""`.
        Empty = "empty",
        /// An object.
        NotAString = "not-a-string",
        /// A path to the null device, with HS256 and an empty key.
        EmptyFile = "empty-file",
    }
}

impl Tamper for KeyId {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<String, Unfit> {
        draft.signer = Signer::Attacker(draft.grant.algorithm);
        let kid = match self {
            Self::Unknown => Some(json!("unpublished-key")),
            Self::Absent => None,
            Self::Empty => Some(json!("")),
            Self::NotAString => Some(json!({"id": 1})),
            Self::EmptyFile => {
                Hmac::EmptyKey.apply(draft)?;
                Some(json!("../../../../../../../../dev/null"))
            }
        };
        Ok(draft.parameter("kid", kid) + ", signed by the attacker")
    }
}

keywords! {
    /// How a token that the attacker signed supplies the attacker's key.
    pub enum OwnKey {
        /// In `jwk`.
        Jwk = "jwk",
        /// In `jwk`, under the `kid` of the issuer's key.
        JwkUnderIssuersKid = "jwk-under-issuers-kid",
        /// As a certificate in `x5c`.
        X5c = "x5c",
        /// At the URL in `jku`.
        Jku = "jku",
        /// At a `jku` URL that starts with the issuer's origin, as its user name.
        JkuBehindIssuersName = "jku-behind-issuers-name",
        /// As a certificate at the URL in `x5u`.
        X5u = "x5u",
        /// Through the metadata of the issuer that `iss` names, which is the attacker's.
        IssuerDiscovery = "issuer-discovery",
    }
}

impl Tamper for OwnKey {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<String, Unfit> {
        let (forge, algorithm) = (draft.forge, draft.grant.algorithm);
        let mut jwk = forge.attacker_keys.jwk(algorithm);
        if *self == Self::JwkUnderIssuersKid {
            jwk["kid"] = draft.header.get("kid").cloned().unwrap_or_default();
        }
        draft.signer = Signer::Attacker(algorithm);
        draft.parameter("kid", Some(jwk["kid"].clone()));
        // The token's id in the URL ties a fetch to the trial that caused it.
        let folder = format!(
            "{}/{algorithm}/{}",
            forge.attacker,
            draft.claims.get("jti").and_then(|id| id.as_str()).unwrap_or_default()
        );
        let described = match self {
            Self::Jwk | Self::JwkUnderIssuersKid => {
                draft.parameter("jwk", Some(jwk));
                "a token with the attacker's key in jwk".to_owned()
            }
            Self::X5c => {
                draft.parameter("x5c", Some(json!([STANDARD.encode(forge.attacker_keys.certificate(algorithm))])));
                "a token with the attacker's certificate in x5c".to_owned()
            }
            Self::Jku => draft.parameter("jku", Some(json!(format!("{folder}/jwks.json")))),
            Self::JkuBehindIssuersName => {
                let origin: Vec<&str> = forge.issuer.split('/').take(3).collect();
                let host_and_path = folder.split_once("://").map_or("", |(_, rest)| rest);
                draft.parameter("jku", Some(json!(format!("{}@{host_and_path}/jwks.json", origin.join("/")))))
            }
            Self::X5u => draft.parameter("x5u", Some(json!(format!("{folder}/certificate.pem")))),
            Self::IssuerDiscovery => draft.claim("iss", Some(json!(folder))),
        };
        Ok(described + ", signed by the attacker")
    }
}

impl super::Forge {
    /// The attacker's certificate as PEM, which `x5u` leads to.
    pub fn attacker_certificate(&self, algorithm: Algorithm) -> String {
        pem("CERTIFICATE", &self.attacker_keys.certificate(algorithm))
    }
}

keywords! {
    /// What `crit` says.
    pub enum Critical {
        /// It names an extension that is in the header, and that no target knows.
        Unknown = "unknown",
        /// It names an unknown extension that is not in the header.
        UnknownAndMissing = "unknown-and-missing",
        /// It names the extension as a bare string.
        NotAnArray = "not-an-array",
    }
}

impl Tamper for Critical {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<String, Unfit> {
        const EXTENSION: &str = "https://hopcheck.test/restriction";
        if *self != Self::UnknownAndMissing {
            draft.parameter(EXTENSION, Some(json!(true)));
        }
        Ok(draft.parameter("crit", Some(if *self == Self::NotAnArray { json!(EXTENSION) } else { json!([EXTENSION]) })))
    }
}

keywords! {
    /// What `typ` says.
    pub enum Type {
        /// Nothing.
        Absent = "absent",
        /// `JWT`.
        Jwt = "jwt",
        /// `logout+jwt`.
        Logout = "logout",
        /// `application/at+jwt`. Legal.
        MediaType = "media-type",
    }
}

impl Tamper for Type {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<String, Unfit> {
        let media_type = match self {
            Self::Absent => None,
            Self::Jwt => Some("JWT"),
            Self::Logout => Some("logout+jwt"),
            Self::MediaType => Some("application/at+jwt"),
        };
        Ok(draft.parameter("typ", media_type.map(Into::into)))
    }

    fn is_issuable(&self) -> bool {
        *self == Self::MediaType
    }
}
