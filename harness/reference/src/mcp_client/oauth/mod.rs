//! The client's account at one server: how it gets a token, keeps it and presents it.

mod authentication;
mod authorization;
mod callback;
mod challenge;
mod discovery;
mod document;
mod dpop;
mod issuer;
mod registration;
mod scopes;
mod signing;
mod token;

use reqwest::{Request, header::AUTHORIZATION};
use serde::{Deserialize, Serialize};

pub use self::challenge::Challenge;
use self::{
    authentication::Credentials,
    discovery::Discovery,
    document::Fetcher,
    dpop::Prover,
    issuer::Issuer,
    scopes::Scopes,
    token::{Exchange, Tokens},
};
use super::{
    Client,
    failure::{Failure, Result},
    store::Key,
};
use crate::Guard;

pub struct Account<'a> {
    client: &'a Client,
    grant: Option<Grant>,
    pub prover: Prover,
}

/// Tokens, with where they came from and what they were asked for.
#[derive(Serialize, Deserialize)]
struct Grant {
    discovery: Discovery,
    credentials: Credentials,
    scopes: Scopes,
    tokens: Tokens,
}

impl<'a> Account<'a> {
    pub fn load(client: &'a Client) -> Result<Self> {
        Ok(Self { client, grant: client.store.load(grant_key(client)), prover: Prover::load(client)? })
    }

    pub fn access_token(&self) -> Option<&str> {
        self.grant.as_ref().map(|grant| grant.tokens.access_token.as_str())
    }

    /// Adds the access token, if there is one, to a request for the server.
    pub fn authorize(&self, mut request: Request) -> Result<Request> {
        let Some(Grant { tokens, .. }) = &self.grant else { return Ok(request) };
        let token = &tokens.access_token;
        let scheme = if tokens.is_bound { "DPoP" } else { "Bearer" };
        let value = format!("{scheme} {token}").parse().map_err(|_| Failure::Stopped("the token is malformed"))?;
        request.headers_mut().insert(AUTHORIZATION, value);
        if tokens.is_bound {
            self.prover.prove(&mut request, Some(token))?;
        }
        if self.client.guards.off(Guard::ClientLeaksHeader) {
            request.url_mut().query_pairs_mut().append_pair("access_token", token);
        }
        Ok(request)
    }

    pub async fn discover(&self, challenge: &Challenge) -> Result<Discovery> {
        let Client { guards, trial, .. } = self.client;
        if let Some(grant) = self.grant.as_ref().filter(|_| guards.off(Guard::ClientIssuersChange)) {
            return Ok(grant.discovery.clone());
        }
        let stray_token = self.access_token().filter(|_| guards.off(Guard::ClientLeaksOwnServer));
        let discovery = Discovery::run(&Fetcher { client: self.client, stray_token }, challenge).await?;
        // A client that does not bind its credentials to an issuer no longer cares who that is once it has them.
        let has_credentials = self.grant.is_some() || trial.pre_registered.is_some();
        if guards.off(Guard::ClientIssuersCredentials) && has_credentials {
            return Ok(discovery);
        }
        discovery.validated(guards)
    }

    pub async fn sign_in(&mut self, discovery: Discovery, challenge: &Challenge) -> Result<()> {
        let scopes = Scopes::select(challenge, &discovery, &self.client.guards);
        self.obtain(discovery, scopes, challenge).await
    }

    pub async fn step_up(&mut self, challenge: &Challenge) -> Result<()> {
        let discovery = self.discover(challenge).await?;
        self.obtain(discovery, challenge.scopes.clone(), challenge).await
    }

    pub fn sign_out(&mut self) -> Result<()> {
        self.grant = None;
        self.save()
    }

    pub async fn refresh_if_expired(&mut self) -> Result<()> {
        if let Some(grant) = self.grant.as_ref().filter(|grant| grant.tokens.have_expired()) {
            self.refresh(&grant.discovery.issuer.clone()).await?;
        }
        Ok(())
    }

    /// Whether `issuer` gave a new access token.
    pub async fn refresh(&mut self, issuer: &Issuer) -> Result<bool> {
        let client = self.client;
        let Some(grant) = self.grant.as_mut().filter(|grant| grant.is_from(issuer, client)) else { return Ok(false) };
        let Some(spent) = grant.tokens.refresh_token.take() else { return Ok(false) };
        let exchange =
            Exchange { client, issuer, credentials: &grant.credentials, resource: &grant.discovery.resource };
        let has_refreshed = match exchange.refresh(&mut self.prover, spent).await {
            Ok(tokens) => {
                grant.tokens = tokens;
                true
            }
            Err(Failure::Issuer { .. }) => false,
            Err(failure) => return Err(failure),
        };
        self.save()?;
        Ok(has_refreshed)
    }

    async fn obtain(&mut self, mut discovery: Discovery, mut scopes: Scopes, challenge: &Challenge) -> Result<()> {
        let client = self.client;
        if let Some(earlier) = self.grant.as_ref().filter(|grant| grant.is_from(&discovery.issuer, client))
            && client.guards.on(Guard::ClientScopesUnion)
        {
            scopes = earlier.scopes.union(&scopes);
        }
        let credentials = registration::credentials(client, &discovery.issuer, &scopes).await?;
        let code = if client.trial.without_user {
            None
        } else {
            Some(authorization::request_code(client, &discovery, &credentials.client_id, &scopes).await?)
        };
        if code.is_some() && client.guards.off(Guard::ClientMixUpSwap) {
            discovery = self.discover(challenge).await?;
        }
        let Discovery { issuer, resource, .. } = &discovery;
        let exchange = Exchange { client, issuer, credentials: &credentials, resource };
        let tokens = match code {
            Some(code) => exchange.redeem(&mut self.prover, code).await?,
            None => exchange.client_credentials(&mut self.prover, &scopes).await?,
        };
        self.grant = Some(Grant { discovery, credentials, scopes, tokens });
        self.save()
    }

    fn save(&self) -> Result<()> {
        self.client.store.save(grant_key(self.client), &self.grant)
    }
}

impl Grant {
    fn is_from(&self, issuer: &Issuer, client: &Client) -> bool {
        self.discovery.issuer.identifier == issuer.identifier || client.guards.off(Guard::ClientIssuersCredentials)
    }
}

fn grant_key(client: &Client) -> Key<'_> {
    Key::Grant { server: if client.guards.on(Guard::ClientLeaksOwnServer) { &client.trial.resource } else { "any" } }
}
