//! The clients: those that have registered, and those whose id is the URL of their metadata.

mod assertion;
mod authentication;
mod document;
mod fetch;
pub mod redirects;
pub mod registration;

use std::sync::Arc;

pub use authentication::{authenticate, named_client};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Store, failure::Failure, token};
use crate::{Error, guard::Guards};

pub struct Client {
    pub id: String,
    pub source: Source,
    pub secret: Option<String>,
    pub metadata: Metadata,
}

#[derive(PartialEq)]
pub enum Source {
    /// With the token that lets it change its registration.
    Registration(String),
    Document,
    /// A flawed server goes on with a client that it knows nothing about.
    MadeUp,
}

/// The members that this server acts on (RFC 7591, section 2). Any other is ignored.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Metadata {
    pub redirect_uris: Vec<String>,
    pub grant_types: Option<Vec<String>>,
    pub token_endpoint_auth_method: Option<Method>,
    pub dpop_bound_access_tokens: bool,
    pub jwks: Option<Value>,
    pub jwks_uri: Option<String>,
    pub client_name: Option<String>,
    pub client_uri: Option<String>,
    pub logo_uri: Option<String>,
    pub policy_uri: Option<String>,
    pub tos_uri: Option<String>,
}

impl Metadata {
    pub fn may_use(&self, grant_type: &str) -> bool {
        self.grant_types.as_ref().map_or(grant_type == token::CODE, |listed| listed.iter().any(|one| one == grant_type))
    }
}

/// How a client authenticates.
#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    None,
    ClientSecretBasic,
    ClientSecretPost,
    PrivateKeyJwt,
}

impl Method {
    pub const ALL: [Self; 4] = [Self::None, Self::ClientSecretBasic, Self::ClientSecretPost, Self::PrivateKeyJwt];

    fn needs_secret(self) -> bool {
        matches!(self, Self::ClientSecretBasic | Self::ClientSecretPost)
    }
}

impl Client {
    pub fn made_up(id: &str) -> Arc<Self> {
        Arc::new(Self { id: id.to_owned(), source: Source::MadeUp, secret: None, metadata: Metadata::default() })
    }

    pub fn method(&self) -> Method {
        self.metadata.token_endpoint_auth_method.unwrap_or(Method::None)
    }

    pub fn is_public(&self) -> bool {
        self.method() == Method::None
    }
}

pub struct Clients {
    registered: Store<Arc<Client>>,
    documents: document::Documents,
    fetcher: fetch::Fetcher,
}

impl Clients {
    pub fn new(guards: &Guards) -> Result<Self, Error> {
        let fetcher = fetch::Fetcher::new(guards)?;
        Ok(Self { registered: Store::default(), documents: document::Documents::new(guards), fetcher })
    }

    pub async fn find(&self, id: &str) -> Result<Arc<Client>, Failure> {
        if is_url(id) {
            return self.documents.find(id, &self.fetcher).await;
        }
        self.registered.get(id).ok_or(Failure::invalid_client("The client is not registered"))
    }

    pub fn add(&self, client: Arc<Client>) -> Arc<Client> {
        self.registered.insert(client.id.clone(), client.clone());
        client
    }
}

pub fn is_url(id: &str) -> bool {
    id.starts_with("https://") || id.starts_with("http://")
}

/// Whether a flawed server's strict schema takes the metadata.
fn has_only_familiar_members(metadata: &Value) -> bool {
    const FAMILIAR: &str = "application_type client_id client_name client_secret client_uri contacts \
        dpop_bound_access_tokens grant_types id_token_signed_response_alg jwks jwks_uri logo_uri policy_uri \
        redirect_uris response_types scope software_id software_version token_endpoint_auth_method \
        token_endpoint_auth_signing_alg tos_uri";
    let is_familiar = |name: &String| FAMILIAR.split(' ').any(|familiar| familiar == name);
    metadata.as_object().is_some_and(|members| members.keys().all(is_familiar))
}
