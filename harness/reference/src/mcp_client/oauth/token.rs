//! The three token requests, and what they yield.

use chrono::Utc;
use reqwest::header::{ACCEPT, HeaderValue};
use serde::{Deserialize, Serialize};

use super::{
    authentication::{Credentials, Parameters},
    authorization::{Code, redirect_uri},
    document,
    dpop::Prover,
    issuer::Issuer,
    scopes::Scopes,
    signing::ALGORITHM,
};
use crate::{
    Guard,
    guard::Guards,
    mcp_client::{
        Client,
        failure::{Failure, Result},
    },
};

#[derive(Serialize, Deserialize)]
pub struct Tokens {
    pub access_token: String,
    pub refresh_token: Option<String>,
    /// The access token is good only with a DPoP proof.
    pub is_bound: bool,
    expires_at: Option<i64>,
}

impl Tokens {
    pub fn have_expired(&self) -> bool {
        self.expires_at.is_some_and(|end| end <= Utc::now().timestamp())
    }
}

/// Who asks whom for tokens, and for which resource.
pub struct Exchange<'a> {
    pub client: &'a Client,
    pub issuer: &'a Issuer,
    pub credentials: &'a Credentials,
    pub resource: &'a str,
}

impl Exchange<'_> {
    pub async fn redeem(&self, prover: &mut Prover, Code { code, verifier }: Code) -> Result<Tokens> {
        let mut form = self.form("authorization_code", Guard::ClientResourceToken);
        form.extend([("code", code), ("code_verifier", verifier), ("redirect_uri", redirect_uri(self.client).into())]);
        let tokens = self.send(prover, form).await?;
        if self.client.guards.off(Guard::ClientRefreshAbsent) && tokens.refresh_token.is_none() {
            return Err(Failure::Stopped("the issuer gave no refresh token"));
        }
        Ok(tokens)
    }

    pub async fn client_credentials(&self, prover: &mut Prover, scopes: &Scopes) -> Result<Tokens> {
        let mut form = self.form("client_credentials", Guard::ClientResourceToken);
        form.extend(scopes.parameter());
        self.send(prover, form).await
    }

    pub async fn refresh(&self, prover: &mut Prover, refresh_token: String) -> Result<Tokens> {
        let mut form = self.form("refresh_token", Guard::ClientResourceRefresh);
        form.push(("refresh_token", refresh_token.clone()));
        let mut tokens = loop {
            match self.send(prover, form.clone()).await {
                Err(Failure::Issuer { .. }) if self.client.guards.off(Guard::ClientScopesBounded) => {}
                outcome => break outcome?,
            }
        };
        if tokens.refresh_token.is_none() || self.client.guards.off(Guard::ClientRefreshRotation) {
            tokens.refresh_token = Some(refresh_token);
        }
        Ok(tokens)
    }

    fn form(&self, grant_type: &str, resource_guard: Guard) -> Parameters {
        let resource = self.client.guards.on(resource_guard).then(|| ("resource", self.resource.to_owned()));
        [("grant_type", grant_type.to_owned())].into_iter().chain(resource).collect()
    }

    async fn send(&self, prover: &mut Prover, form: Parameters) -> Result<Tokens> {
        match self.send_once(prover, form.clone()).await {
            Err(Failure::Issuer { error, .. }) if error == "use_dpop_nonce" => self.send_once(prover, form).await,
            outcome => outcome,
        }
    }

    async fn send_once(&self, prover: &mut Prover, form: Parameters) -> Result<Tokens> {
        let Client { guards, http, .. } = self.client;
        let mut request = self.credentials.request(self.client, self.issuer, form)?;
        if guards.on(Guard::ClientTokensLegalForms) {
            request.headers_mut().insert(ACCEPT, HeaderValue::from_static("application/json"));
        }
        if self.issuer.metadata.dpop_signing_alg_values_supported.iter().any(|algorithm| algorithm == ALGORITHM) {
            prover.prove(&mut request, None)?;
        }
        let response = http.send_behind(Guard::ClientLeaksTokenRedirects, request).await?;
        prover.note_nonce(&response);
        document::read::<Answer>(response, Guard::ClientTokensLegalForms, guards).await?.tokens(guards)
    }
}

#[derive(Deserialize)]
struct Answer {
    access_token: String,
    token_type: String,
    expires_in: Option<i64>,
    refresh_token: Option<String>,
}

impl Answer {
    fn tokens(self, guards: &Guards) -> Result<Tokens> {
        if guards.off(Guard::ClientTokensLegalForms) && !self.is_usual() {
            return Err(Failure::Stopped("the token response does not match its schema"));
        }
        let is_bound = self.token_type.eq_ignore_ascii_case("DPoP");
        if !is_bound && !self.token_type.eq_ignore_ascii_case("Bearer") {
            return Err(Failure::Stopped("the token is of an unknown type"));
        }
        let expires_at = self.expires_in.map(|seconds| Utc::now().timestamp().saturating_add(seconds));
        Ok(Tokens { access_token: self.access_token, refresh_token: self.refresh_token, is_bound, expires_at })
    }

    /// What a client expects that has only ever met one issuer.
    fn is_usual(&self) -> bool {
        matches!(self.token_type.as_str(), "Bearer" | "DPoP")
            && self.expires_in.is_some()
            && self.access_token.len() <= 255
            && self.access_token.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    }
}
