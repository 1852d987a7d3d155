//! The agent's issuer, which has only the client credentials grant.

use hopcheck_core::transcript::{Party, Request, Response};
use hopcheck_core::visit::SecretKind;
use hopcheck_core::wire::oauth::Parameters;
use serde_json::{Value, json};

use super::vault::Vault;
use crate::party::{CLIENT_ID, reply};

pub(super) const TOKEN_PATH: &str = "/token";

pub(super) fn metadata(origin: &str) -> Value {
    json!({
        "issuer": origin,
        "token_endpoint": format!("{origin}{TOKEN_PATH}"),
        "response_types_supported": [],
        "grant_types_supported": ["client_credentials"],
        "token_endpoint_auth_methods_supported": ["client_secret_basic", "client_secret_post"],
    })
}

pub(super) fn grant(request: &Request, vault: &mut Vault) -> Response {
    let parameters = Parameters::of(request);
    let in_form = || Some((parameters.get("client_id")?.to_owned(), parameters.get("client_secret")?.to_owned()));
    let client = request.basic_credentials().or_else(in_form);
    if !client.is_some_and(|(id, secret)| id == CLIENT_ID && secret == vault.client_secret) {
        return reply(401, &json!({"error": "invalid_client"}));
    }
    if parameters.get("grant_type") != Some("client_credentials") {
        return reply(400, &json!({"error": "unsupported_grant_type"}));
    }
    let token = vault.give(SecretKind::AccessToken, Party::Issuer);
    reply(200, &json!({"access_token": token, "token_type": "Bearer", "expires_in": 3600}))
}
