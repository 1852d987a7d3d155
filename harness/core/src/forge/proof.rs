//! DPoP proofs (RFC 9449), sound and unsound.

use serde_json::{Value, json};

use super::claims::shortened;
use super::statement::{Seal, Statement};
use super::{Algorithm, KeyRing};
use crate::ledger::unique;
use crate::source::keywords;
use crate::wire::jws::public_members;
use crate::wire::oauth::s256;

/// Far enough from now that no server's window covers it.
const HOUR: i64 = 3600;

/// The key of an HS256 proof. Each such proof shows it, so it is no secret.
const SHARED_SECRET: &str = "aG9wY2hlY2sgc2hvd3MgdGhpcyBrZXkgdG8gYWxsIQAA";

/// That key as a JWK, with its members in the order of a thumbprint.
pub fn symmetric_key() -> Value {
    json!({"k": SHARED_SECRET, "kty": "oct"})
}

keywords! {
    /// What is wrong with a proof.
    pub enum ProofFault {
        /// There is none.
        Absent = "absent",
        /// It is sound, and made with another key.
        OtherKey = "other-key",
        /// The same, with the right key's thumbprint as its `kid`.
        BorrowedKeyId = "borrowed-key-id",
        /// Another key signed it than the one in `jwk`.
        WrongSigner = "wrong-signer",
        /// Its `alg` is `none`.
        Unsigned = "unsigned",
        /// It is HS256, with the secret in `jwk`.
        Symmetric = "symmetric",
        /// Its `jwk` has the private key too.
        PrivateKey = "private-key",
        /// It has no `jwk`.
        NoKey = "no-key",
        /// Its `typ` is `JWT`.
        WrongType = "wrong-type",
        /// It has no `typ`.
        NoType = "no-type",
        /// It is no JWT.
        Malformed = "malformed",
        /// There are two.
        Repeated = "repeated",
        /// It has no `jti`.
        NoId = "no-id",
        /// It has no `htm`.
        NoMethod = "no-method",
        /// It has no `htu`.
        NoUrl = "no-url",
        /// It has no `iat`.
        NoTime = "no-time",
        /// Its `htm` is another method.
        OtherMethod = "other-method",
        /// Its `htu` has another path.
        OtherPath = "other-path",
        /// Its `htu` has another host.
        OtherHost = "other-host",
        /// Its `htu` has another port.
        OtherPort = "other-port",
        /// Its `htu` has another scheme.
        OtherScheme = "other-scheme",
        /// Its `htu` stops before the right one ends.
        UrlShortened = "url-shortened",
        /// Its `htu` goes on after the right one.
        UrlExtended = "url-extended",
        /// It was made an hour ago.
        Old = "old",
        /// It was made an hour from now.
        Future = "future",
        /// Its `nonce` is not the server's.
        WrongNonce = "wrong-nonce",
        /// It lacks the `nonce` that the server gave.
        NoNonce = "no-nonce",
        /// It has been used.
        Replayed = "replayed",
        /// The scheme of its `htu` is in capitals. Legal.
        UpperCaseScheme = "upper-case-scheme",
    }
}

impl ProofFault {
    /// What a request that has it is sent with.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Absent => "no proof",
            Self::OtherKey => "a proof from another key",
            Self::BorrowedKeyId => "a proof from another key, whose kid names the right one",
            Self::NoType => "a proof with no typ",
            Self::WrongSigner => "a proof that its own jwk did not sign",
            Self::Unsigned => "a proof whose alg is none",
            Self::Symmetric => "an HS256 proof",
            Self::PrivateKey => "a proof whose jwk holds the private key",
            Self::NoKey => "a proof with no jwk",
            Self::WrongType => "a proof whose typ is JWT",
            Self::Malformed => "a proof that is no JWT",
            Self::Repeated => "two proofs",
            Self::NoId => "a proof with no jti",
            Self::NoMethod => "a proof with no htm",
            Self::NoUrl => "a proof with no htu",
            Self::NoTime => "a proof with no iat",
            Self::OtherMethod => "a proof for another method",
            Self::OtherPath => "a proof for another path",
            Self::OtherHost => "a proof for another host",
            Self::OtherPort => "a proof for another port",
            Self::OtherScheme => "a proof for another scheme",
            Self::UrlShortened => "a proof whose htu stops before the right one ends",
            Self::UrlExtended => "a proof whose htu goes on after the right one",
            Self::Old => "a proof made an hour ago",
            Self::Future => "a proof made an hour from now",
            Self::WrongNonce => "a proof with a nonce that the server never gave",
            Self::NoNonce => "a proof without the server's nonce",
            Self::Replayed => "a proof that has been used",
            Self::UpperCaseScheme => "a proof whose htu has its scheme in capitals",
        }
    }
}

/// The request that a proof is for.
#[derive(Debug, Clone, Copy)]
pub struct Proof<'a> {
    /// Whose ES256 key makes it.
    pub keys: &'a KeyRing,
    /// The request's method.
    pub method: &'a str,
    /// Its URL, with no query.
    pub url: &'a str,
    /// The last nonce that the server gave.
    pub nonce: Option<&'a str>,
    /// The access token that it goes with, at a resource.
    pub token: Option<&'a str>,
    /// Its `jti`, where that is not a fresh one.
    pub id: Option<&'a str>,
    /// The time in Unix seconds.
    pub now: i64,
}

impl Proof<'_> {
    /// The values of the request's DPoP headers. A replay is for the caller to arrange, so that one is sound.
    pub fn headers(self, fault: Option<ProofFault>) -> Vec<String> {
        use ProofFault as Fault;
        let Self { keys, method, url, nonce, token, id, now } = self;
        let (id, hash) = (id.map_or_else(unique, str::to_owned), token.map(s256));
        let mut proof = Statement {
            header: json!({"typ": "dpop+jwt", "jwk": public_members(&keys.jwk(Algorithm::Es256))}),
            claims: json!({"jti": id, "htm": method, "htu": url, "iat": now, "nonce": nonce, "ath": hash}),
            seal: Seal::Key(keys),
        };
        let Some(fault) = fault else { return vec![proof.sign()] };
        let other = KeyRing::generate();
        let (scheme, rest) = url.split_once("://").unwrap_or_default();
        let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
        let Statement { header, claims, seal } = &mut proof;
        match fault {
            Fault::Absent => return Vec::new(),
            Fault::OtherKey => return Proof { keys: &other, ..self }.headers(None),
            Fault::Malformed => return vec![unique()],
            Fault::Repeated => return [self.headers(None), self.headers(None)].concat(),
            Fault::Replayed => {}
            Fault::BorrowedKeyId => {
                (header["jwk"], *seal) = (public_members(&other.jwk(Algorithm::Es256)), Seal::Key(&other));
                header["kid"] = keys.jwk(Algorithm::Es256)["kid"].take();
                header["jwk"]["kid"] = header["kid"].clone();
            }
            Fault::NoType => header["typ"] = Value::Null,
            Fault::WrongSigner => *seal = Seal::Key(&other),
            Fault::Unsigned => *seal = Seal::None,
            Fault::Symmetric => (header["jwk"], *seal) = (symmetric_key(), Seal::Secret(SHARED_SECRET)),
            Fault::PrivateKey => header["jwk"]["d"] = keys.ecdsa_scalar().into(),
            Fault::NoKey => header["jwk"] = Value::Null,
            Fault::WrongType => header["typ"] = "JWT".into(),
            Fault::NoId => claims["jti"] = Value::Null,
            Fault::NoMethod => claims["htm"] = Value::Null,
            Fault::NoUrl => claims["htu"] = Value::Null,
            Fault::NoTime => claims["iat"] = Value::Null,
            Fault::NoNonce => claims["nonce"] = Value::Null,
            Fault::WrongNonce => claims["nonce"] = unique().into(),
            Fault::OtherMethod => claims["htm"] = if method == "GET" { "POST" } else { "GET" }.into(),
            Fault::OtherPath => claims["htu"] = format!("{scheme}://{host}/other").into(),
            Fault::OtherHost => claims["htu"] = format!("{scheme}://other.test/{path}").into(),
            Fault::OtherPort => {
                let name =
                    host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(host, |(name, _)| name);
                claims["htu"] = format!("{scheme}://{name}:9/{path}").into();
            }
            Fault::OtherScheme => {
                claims["htu"] = format!("{}://{rest}", if scheme == "http" { "https" } else { "http" }).into();
            }
            Fault::UrlShortened => claims["htu"] = shortened(url.trim_end_matches('/')).into(),
            Fault::UrlExtended => claims["htu"] = format!("{url}-other").into(),
            Fault::UpperCaseScheme => claims["htu"] = format!("{}://{rest}", scheme.to_uppercase()).into(),
            Fault::Old => claims["iat"] = (now - HOUR).into(),
            Fault::Future => claims["iat"] = (now + HOUR).into(),
        }
        vec![proof.sign()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::jws::Jws;

    #[test]
    fn only_a_fault_in_the_key_or_the_signature_keeps_a_proof_from_verifying() {
        use ProofFault::{NoKey, Symmetric, Unsigned, WrongSigner};
        let keys = KeyRing::generate();
        let proof = Proof {
            keys: &keys,
            method: "POST",
            url: "https://issuer.test/token",
            nonce: None,
            token: None,
            id: None,
            now: 0,
        };
        for &fault in ProofFault::ALL {
            for jws in proof.headers(Some(fault)).iter().filter_map(|text| Jws::parse(text)) {
                let is_spoilt = matches!(fault, NoKey | Symmetric | Unsigned | WrongSigner);
                assert_eq!(jws.is_signed_by(&jws.header["jwk"]), !is_spoilt, "{fault}");
            }
        }
    }
}
