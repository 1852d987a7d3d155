//! Proofs of possession (RFC 9449).

use std::collections::HashMap;

use chrono::Utc;
use reqwest::{Request, Response};
use serde_json::json;
use url::{Origin, Position};

use super::signing::{SigningKey, s256};
use crate::{
    Guard,
    guard::Guards,
    identifiers::random,
    mcp_client::{
        Client,
        failure::{Failure, Result},
        http,
        store::Key,
    },
};

pub struct Prover {
    guards: Guards,
    key: SigningKey,
    nonces: HashMap<Origin, String>,
}

impl Prover {
    /// The key is kept, because the tokens that are bound to it are.
    pub fn load(client: &Client) -> Result<Self> {
        let pkcs8 = client.store.load(Key::Prover).map_or_else(SigningKey::generate_pkcs8, Ok)?;
        client.store.save(Key::Prover, &pkcs8)?;
        Ok(Self { guards: client.guards.clone(), key: SigningKey::from_pkcs8(&pkcs8)?, nonces: HashMap::new() })
    }

    pub fn note_nonce(&mut self, response: &Response) {
        if let Some(nonce) = http::header(response, "dpop-nonce")
            && self.guards.on(Guard::ClientDpopNonces)
        {
            self.nonces.insert(response.url().origin(), nonce.to_owned());
        }
    }

    pub fn prove(&self, request: &mut Request, access_token: Option<&str>) -> Result<()> {
        let url = request.url();
        let (jwk, mut claims) = if self.guards.on(Guard::ClientDpopProofs) {
            let (method, target) = (request.method().as_str(), &url[..Position::AfterPath]);
            let mut claims =
                json!({"jti": random::<16>(), "htm": method, "htu": target, "iat": Utc::now().timestamp()});
            if let Some(token) = access_token {
                claims["ath"] = s256(token).into();
            }
            (self.key.public_jwk(), claims)
        } else {
            // One proof does for every request, and the key is exported whole.
            (self.key.private_jwk()?, json!({"jti": "proof", "iat": Utc::now().timestamp()}))
        };
        if let Some(nonce) = self.nonces.get(&url.origin()) {
            claims["nonce"] = nonce.as_str().into();
        }
        let proof = self.key.sign(json!({"typ": "dpop+jwt", "jwk": jwk}), &claims)?;
        request.headers_mut().insert("dpop", proof.parse().map_err(|_| Failure::Stopped("the proof is malformed"))?);
        Ok(())
    }
}
