//! Verifies an SVID against a trust domain's bundle, and reads the SPIFFE id in it.

use std::{fs, path::Path};

use jsonwebtoken::{DecodingKey, jwk::JwkSet};
use rustls::pki_types::CertificateDer;
use serde_json::Value;
use webpki::EndEntityCert;

use super::settings::Spiffe;
use crate::{
    Error,
    bearer::now,
    es256,
    guard::{Guard, Guards},
    roots::Roots,
};

pub struct Bundle {
    roots: Roots,
    keys: Vec<DecodingKey>,
    audience: String,
    guards: Guards,
}

impl Bundle {
    pub fn read(spiffe: &Spiffe, audience: String, guards: &Guards) -> Result<Self, Error> {
        Ok(Self {
            roots: Roots::read(&spiffe.roots_file)?,
            keys: keys(&spiffe.keys_file)?,
            audience,
            guards: guards.clone(),
        })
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
        if self.guards.on(Guard::WorkloadProof) && !self.roots.vouch_for(chain) {
            return None;
        }
        let leaf = EndEntityCert::try_from(chain.first()?).ok()?;
        // X509-SVID, section 2: exactly one URI.
        let mut uris = leaf.valid_uri_names();
        uris.next().filter(|_| uris.next().is_none()).map(String::from)
    }
}

fn keys(path: &Path) -> Result<Vec<DecodingKey>, Error> {
    let JwkSet { keys } =
        serde_json::from_slice(&fs::read(path).map_err(Error::bundle(path))?).map_err(Error::bundle(path))?;
    keys.iter().map(|jwk| DecodingKey::from_jwk(jwk).map_err(Error::bundle(path))).collect()
}
