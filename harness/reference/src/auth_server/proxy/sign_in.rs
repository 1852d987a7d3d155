//! Sends a user who has consented to the upstream, with a `state` that works only in their browser.

use std::sync::Arc;

use axum::response::Response;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL};
use serde_json::{Value, json};

use super::Upstream;
use crate::{
    Guard,
    auth_server::{
        Server,
        authorization::Request,
        browser::{cookies::Cookie, redirect},
        routes,
    },
    bearer::now,
    guard::Guards,
    identifiers::random,
    secrets,
};

pub struct SignIn {
    pub state: String,
    pub request: Arc<Request>,
    /// The value of the browser's cookie. It is not `state`, which anyone who sees the link has.
    pub binding: String,
    /// Absent only through a flaw.
    pub verifier: Option<String>,
    pub expiry: f64,
}

impl Upstream {
    pub fn send_user(&self, server: &Server, request: Arc<Request>) -> Response {
        self.expect_user(server, request, |sign_in| {
            let challenge = sign_in.verifier.as_deref().map(secrets::s256);
            let mut url = self.authorization_endpoint.clone();
            url.query_pairs_mut()
                .append_pair("response_type", "code")
                .append_pair("client_id", &self.client.id)
                .append_pair("redirect_uri", &server.url(routes::CALLBACK))
                .append_pair("scope", &sign_in.request.scopes.to_string())
                .append_pair("state", &sign_in.state);
            if let Some(challenge) = challenge {
                url.query_pairs_mut()
                    .extend_pairs([("code_challenge", &*challenge), ("code_challenge_method", "S256")]);
            }
            redirect(url.as_str())
        })
    }

    /// Opens the callback to the browser that gets the response.
    pub fn expect_user(
        &self,
        server: &Server,
        request: Arc<Request>,
        respond: impl FnOnce(&SignIn) -> Response,
    ) -> Response {
        let guards = &server.guards;
        let sign_in = Arc::new(SignIn {
            state: draw_state(&request, guards),
            request,
            binding: random::<24>(),
            // PKCE would be a second defence against a link that the proxy never made.
            verifier: guards.on(Guard::ProxyStateAfterConsent).then(random::<32>),
            expiry: now() + server.lifetime,
        });
        self.sign_ins.insert(sign_in.state.clone(), sign_in.clone());
        Cookie::SIGN_IN.set(&sign_in.binding, respond(&sign_in), guards)
    }
}

fn draw_state(request: &Request, guards: &Guards) -> String {
    match request.callback() {
        _ if guards.off(Guard::ProxyStateAfterConsent) => request.id.clone(),
        Some(callback) if guards.off(Guard::ProxyStateRandom) => callback.state.clone().unwrap_or_else(random::<24>),
        Some(callback) if guards.off(Guard::ProxyStateForged) => {
            BASE64URL.encode(json!({ "redirect_uri": callback.uri, "id": random::<24>() }).to_string())
        }
        _ => random::<24>(),
    }
}

/// The redirect URI that a flawed proxy reads back out of `state`.
pub fn carried_redirect_uri(state: &str) -> Option<String> {
    let carried: Value = serde_json::from_slice(&BASE64URL.decode(state.trim_end_matches('=')).ok()?).ok()?;
    carried["redirect_uri"].as_str().map(String::from)
}
