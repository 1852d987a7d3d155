//! The attacker's host. It serves the attacker's keys to any target that follows a URL in a token.

use std::sync::Arc;

use hopcheck_core::forge::{Algorithm, Forge};
use hopcheck_core::transcript::{Request, Response};
use serde_json::json;

use super::listener::{Peer, reply, reply_as};
use super::witness::Mock;

pub(super) struct Host {
    pub forge: Arc<Forge>,
}

impl Mock for Host {
    /// Each token has a folder, `/ALGORITHM/ID`, which discovery may put before or after a well-known name.
    fn answer(&self, _: &Request, Peer { path, .. }: Peer<'_>) -> Option<Response> {
        let mut segments = path.split('/');
        let algorithm = segments.find_map(|segment| segment.parse::<Algorithm>().ok());
        let Some((algorithm, id)) = algorithm.zip(segments.next()) else { return Some(reply(404, &json!({}))) };
        let folder = format!("{}/{algorithm}/{id}", self.forge.attacker);
        Some(if path.contains("openid-configuration") || path.contains("oauth-authorization-server") {
            reply(200, &json!({"issuer": folder, "jwks_uri": format!("{folder}/jwks.json")}))
        } else if path.ends_with(".pem") {
            reply_as(200, "application/x-pem-file", self.forge.attacker_certificate(algorithm))
        } else {
            reply(200, &json!({"keys": [self.forge.attacker_keys.jwk(algorithm)]}))
        })
    }
}
