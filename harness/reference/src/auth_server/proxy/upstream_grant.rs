//! The upstream's tokens. They never leave the proxy, and the proxy's own last no longer than they do.

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Deserialize;
use url::form_urlencoded;

use super::Upstream;
use crate::{
    Guard,
    auth_server::{
        Server,
        failure::Failure,
        grant::{Grant, User},
        routes,
        scopes::Scopes,
    },
    bearer::now,
    es256,
};

pub struct UpstreamGrant(Mutex<Tokens>);

#[derive(Deserialize)]
struct Tokens {
    access_token: String,
    refresh_token: Option<String>,
    scope: Option<String>,
    expires_in: Option<f64>,
    #[serde(skip, default = "now")]
    received: f64,
}

impl UpstreamGrant {
    pub fn access_token(&self) -> String {
        self.tokens().access_token.clone()
    }

    pub fn is_refreshed_by(&self, token: &str) -> bool {
        self.tokens().refresh_token.as_deref() == Some(token)
    }

    /// The scopes that the upstream granted, if they are not simply those that it was asked for.
    pub fn scopes(&self) -> Option<Scopes> {
        self.tokens().scope.as_deref().map(Scopes::parse)
    }

    pub fn expiry(&self) -> f64 {
        let tokens = self.tokens();
        tokens.received + tokens.expires_in.unwrap_or(f64::INFINITY)
    }

    fn tokens(&self) -> MutexGuard<'_, Tokens> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Upstream {
    pub(super) async fn redeem(&self, server: &Server, code: &str, verifier: Option<&str>) -> Option<User> {
        let redirect_uri = server.url(routes::CALLBACK);
        let mut form = vec![("grant_type", "authorization_code"), ("code", code), ("redirect_uri", &redirect_uri)];
        form.extend(verifier.map(|verifier| ("code_verifier", verifier)));
        let tokens = self.ask(&form).await?;
        // It comes straight from the token endpoint, so its signature would add nothing.
        let name = es256::unverified_claims(&tokens.access_token)?["sub"].as_str()?.to_owned();
        Some(User { name, upstream: Some(UpstreamGrant(Mutex::new(tokens))) })
    }

    async fn refresh(&self, held: &UpstreamGrant) -> Option<()> {
        let refresh_token = held.tokens().refresh_token.clone()?;
        let mut tokens = self.ask(&[("grant_type", "refresh_token"), ("refresh_token", &refresh_token)]).await?;
        tokens.refresh_token.get_or_insert(refresh_token);
        *held.tokens() = tokens;
        Some(())
    }

    async fn ask(&self, form: &[(&str, &str)]) -> Option<Tokens> {
        // RFC 6749, section 2.3.1: both halves are form-encoded first.
        let [id, secret] = [&self.client.id, &self.client.secret]
            .map(|half| form_urlencoded::byte_serialize(half.as_bytes()).collect::<String>());
        let endpoint = self.token_endpoint.clone();
        self.outbound.post(endpoint, |request| request.basic_auth(id, Some(secret)).form(form)).json().await.ok()
    }
}

/// Has the upstream confirm `grant`, and ends it otherwise. A grant that has no upstream needs nothing.
pub async fn renew(server: &Server, grant: &Grant) -> Result<(), Failure> {
    if let (Some(upstream), Some(held)) = (&server.upstream, grant.upstream())
        && server.guards.on(Guard::ProxyUpstreamEnded)
        && upstream.refresh(held).await.is_none()
    {
        grant.ended.set();
        return Err(Failure::invalid_grant("The upstream no longer confirms the grant"));
    }
    Ok(())
}

/// The upstream's token may run out while a code waits to be redeemed.
pub async fn renew_if_expired(server: &Server, grant: &Grant) -> Result<(), Failure> {
    if grant.upstream().is_some_and(|held| held.expiry() <= now()) { renew(server, grant).await } else { Ok(()) }
}
