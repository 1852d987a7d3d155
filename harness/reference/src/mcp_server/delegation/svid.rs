//! Verifies an SVID against a trust domain's bundle, and reads the SPIFFE id in it.

use std::{fmt::Display, fs, path::Path};

use jsonwebtoken::{DecodingKey, jwk::JwkSet};
use rustls::pki_types::{CertificateDer, TrustAnchor, UnixTime, pem::PemObject};
use serde_json::Value;
use webpki::{ALL_VERIFICATION_ALGS, EndEntityCert, KeyUsage};

use super::settings::Spiffe;
use crate::{
    Error,
    bearer::now,
    es256,
    guard::{Guard, Guards},
};

pub struct Bundle {
    roots: Vec<TrustAnchor<'static>>,
    keys: Vec<DecodingKey>,
    audience: String,
    guards: Guards,
}

impl Bundle {
    pub fn read(spiffe: &Spiffe, audience: String, guards: &Guards) -> Result<Self, Error> {
        Ok(Self { roots: roots(&spiffe.roots_file)?, keys: keys(&spiffe.keys_file)?, audience, guards: guards.clone() })
    }

    pub fn id_in_jwt(&self, svid: &str) -> Option<String> {
        let claims = if self.guards.on(Guard::WorkloadProof) {
            self.keys.iter().find_map(|key| es256::signed_claims(svid, key)).filter(|claims| self.is_good_here(claims))
        } else {
            es256::unverified_claims(svid)
        };
        claims?["sub"].as_str().map(String::from)
    }

    fn is_good_here(&self, claims: &Value) -> bool {
        let audiences = claims["aud"].as_array().map_or(std::slice::from_ref(&claims["aud"]), Vec::as_slice);
        audiences.iter().any(|one| *one == self.audience) && claims["exp"].as_f64().is_some_and(|expiry| now() < expiry)
    }

    pub fn id_in_chain(&self, chain: &[CertificateDer<'_>]) -> Option<String> {
        let (leaf, intermediates) = chain.split_first()?;
        let leaf = EndEntityCert::try_from(leaf).ok()?;
        if self.guards.on(Guard::WorkloadProof) {
            let (time, usage) = (UnixTime::now(), KeyUsage::client_auth());
            leaf.verify_for_usage(ALL_VERIFICATION_ALGS, &self.roots, intermediates, time, usage, None, None).ok()?;
        }
        // X509-SVID, section 2: exactly one URI.
        let mut uris = leaf.valid_uri_names();
        uris.next().filter(|_| uris.next().is_none()).map(String::from)
    }
}

fn roots(path: &Path) -> Result<Vec<TrustAnchor<'static>>, Error> {
    let root = |certificate: Result<CertificateDer<'_>, _>| {
        let certificate = certificate.map_err(unusable(path))?;
        Ok(webpki::anchor_from_trusted_cert(&certificate).map_err(unusable(path))?.to_owned())
    };
    CertificateDer::pem_file_iter(path).map_err(unusable(path))?.map(root).collect()
}

fn keys(path: &Path) -> Result<Vec<DecodingKey>, Error> {
    let JwkSet { keys } = serde_json::from_slice(&fs::read(path).map_err(unusable(path))?).map_err(unusable(path))?;
    keys.iter().map(|jwk| DecodingKey::from_jwk(jwk).map_err(unusable(path))).collect()
}

fn unusable<E: Display>(path: &Path) -> impl Fn(E) -> Error {
    move |problem| Error::Bundle { path: path.to_owned(), problem: problem.to_string() }
}
