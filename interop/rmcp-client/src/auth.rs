//! Answers the server's challenges. It follows rmcp's guide `docs/OAUTH_SUPPORT.md`.

use std::{error::Error, mem};

use rmcp::{
    ServiceError,
    service::ClientInitializeError,
    transport::auth::{
        AuthClient, AuthorizationManager, AuthorizationRequest, ClientCredentialsConfig, CredentialStore,
        JwtSigningAlgorithm, OAuthClientConfig, OAuthState, WWWAuthenticateParams,
    },
};
use serde::Deserialize;

use crate::{Result, Trial, store::FileStore, user};

/// rmcp leaves it to the application to authorize and retry, and so to bound the retries.
const MOST_SIGN_INS: usize = 3;

/// An error that may carry a `WWW-Authenticate` header.
pub trait Challenged: Error + 'static {
    fn challenge(&self) -> Option<&str>;
}

impl Challenged for ClientInitializeError {
    fn challenge(&self) -> Option<&str> {
        self.auth_challenge()
    }
}

impl Challenged for ServiceError {
    fn challenge(&self) -> Option<&str> {
        self.auth_challenge()
    }
}

/// A client that is already registered, from `MCP_CONFORMANCE_CONTEXT`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Registered {
    issuer: Option<String>,
    client_id: String,
    client_secret: String,
    private_key_pem: String,
    signing_algorithm: String,
}

pub struct Authorizer<'a> {
    pub http: AuthClient<reqwest::Client>,
    trial: &'a Trial,
    registered: Registered,
}

impl<'a> Authorizer<'a> {
    /// Starts from the credentials that an earlier launch stored, if there are any.
    pub async fn new(trial: &'a Trial) -> Result<Self> {
        let context = trial.setting("MCP_CONFORMANCE_CONTEXT").unwrap_or("{}");
        let registered: Registered = serde_json::from_str(context)?;
        let mut manager = new_manager(trial, &registered).await?;
        // The store has no place for a secret.
        if manager.initialize_from_store().await? && !registered.client_secret.is_empty() {
            let config = OAuthClientConfig::new(&registered.client_id, trial.setting("REDIRECT_URI")?);
            manager.configure_client(config.with_client_secret(&registered.client_secret))?;
        }
        Ok(Self { http: AuthClient::new(reqwest::Client::default(), manager), trial, registered })
    }

    /// Runs the operation, and runs it again after answering each challenge.
    pub async fn authorized<T, E: Challenged>(&self, operation: impl AsyncFn() -> Result<T, E>) -> Result<T> {
        for _ in 0..MOST_SIGN_INS {
            match operation().await {
                Ok(value) => return Ok(value),
                Err(error) => match error.challenge() {
                    Some(challenge) => self.answer(challenge).await?,
                    None => return Err(error.into()),
                },
            }
        }
        Ok(operation().await?)
    }

    pub async fn sign_out(&self) -> Result<()> {
        Ok(store(self.trial)?.clear().await?)
    }

    async fn answer(&self, challenge: &str) -> Result<()> {
        let parsed = WWWAuthenticateParams::parse(challenge, &self.trial.url.parse()?);
        let scope = parsed.scope.as_deref().unwrap_or_default();
        // `OAuthState` must own the manager that the transport shares, so a spare takes its place meanwhile.
        let spare = new_manager(self.trial, &self.registered).await?;
        let mut shared = self.http.auth_manager.lock().await;
        let manager = mem::replace(&mut *shared, spare);

        let mut state;
        if let Some(grant) = self.client_credentials(scope)? {
            state = OAuthState::Unauthorized(manager);
            state.authenticate_client_credentials(grant).await?;
        } else {
            let redirect_uri = self.trial.setting("REDIRECT_URI")?;
            if parsed.is_insufficient_scope() {
                state = OAuthState::Authorized(manager);
                state.request_scope_upgrade(scope, redirect_uri).await?;
            } else {
                state = OAuthState::Unauthorized(manager);
                state.start_authorization(self.request(redirect_uri).with_challenge(challenge)).await?;
            }
            let callback = user::sign_in(&state.get_authorization_url().await?).await?;
            state.handle_callback_url(callback.as_str()).await?;
        }
        *shared = state.into_authorization_manager().ok_or("Authorization did not finish")?;
        Ok(())
    }

    fn request(&self, redirect_uri: &str) -> AuthorizationRequest {
        let mut request = AuthorizationRequest::new(redirect_uri).with_client_name("rmcp-client");
        if let Ok(url) = self.trial.setting("CIMD_URL") {
            request = request.with_client_metadata_url(url);
        }
        if !self.registered.client_id.is_empty() {
            request = request.with_preregistered_client(&self.registered.client_id);
        }
        if !self.registered.client_secret.is_empty() {
            request = request.with_client_secret(&self.registered.client_secret);
        }
        request
    }

    fn client_credentials(&self, scope: &str) -> Result<Option<ClientCredentialsConfig>> {
        let client_id = self.registered.client_id.clone();
        let scopes = scope.split_whitespace().map(String::from).collect();
        let resource = Some(self.trial.url.clone());
        Ok(match self.trial.setting("MCP_CONFORMANCE_SCENARIO") {
            Ok("auth/client-credentials-basic") => Some(ClientCredentialsConfig::ClientSecret {
                client_id,
                client_secret: self.registered.client_secret.clone(),
                scopes,
                resource,
            }),
            Ok("auth/client-credentials-jwt") => Some(ClientCredentialsConfig::PrivateKeyJwt {
                client_id,
                signing_key: self.registered.private_key_pem.clone().into(),
                signing_algorithm: match self.registered.signing_algorithm.as_str() {
                    "ES256" => JwtSigningAlgorithm::ES256,
                    "RS256" => JwtSigningAlgorithm::RS256,
                    other => return Err(format!("Cannot sign with {other}").into()),
                },
                token_endpoint_audience: None,
                scopes,
                resource,
            }),
            _ => None,
        })
    }
}

fn store(trial: &Trial) -> Result<FileStore> {
    Ok(FileStore::new(trial.setting("STATE_DIR")?, &trial.url))
}

async fn new_manager(trial: &Trial, registered: &Registered) -> Result<AuthorizationManager> {
    let mut manager = AuthorizationManager::new(&trial.url).await?;
    manager.set_credential_store(store(trial)?);
    if let Some(issuer) = &registered.issuer {
        manager.set_expected_issuer(issuer)?;
    }
    Ok(manager)
}
