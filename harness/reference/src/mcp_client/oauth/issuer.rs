//! Finds an authorization server's metadata (RFC 8414 and OpenID Connect Discovery).

use serde::{Deserialize, Serialize};
use url::Url;

use super::{document::Fetcher, scopes::Scopes};
use crate::{
    Guard,
    guard::Guards,
    mcp_client::failure::{Failure, Result},
};

const OAUTH: &str = "/.well-known/oauth-authorization-server";
const OPENID: &str = "/.well-known/openid-configuration";

#[derive(Clone, Serialize, Deserialize)]
pub struct Issuer {
    /// What the metadata's URL was made from. Not a `Url`: issuers are compared exactly.
    pub identifier: String,
    pub metadata: Metadata,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Metadata {
    pub issuer: Option<String>,
    pub authorization_endpoint: String,
    pub token_endpoint: String,
    pub registration_endpoint: Option<String>,
    pub scopes_supported: Scopes,
    pub code_challenge_methods_supported: Vec<String>,
    pub token_endpoint_auth_methods_supported: Vec<String>,
    pub dpop_signing_alg_values_supported: Vec<String>,
    pub authorization_response_iss_parameter_supported: bool,
    pub client_id_metadata_document_supported: bool,
}

impl Issuer {
    pub async fn named(fetcher: &Fetcher<'_>, identifier: &str) -> Result<Self> {
        let found = fetcher.first(routes(identifier, &fetcher.client.guards)?).await?;
        let (_, metadata) = found.ok_or(Failure::Stopped("the issuer has no metadata"))?;
        Ok(Self { identifier: identifier.to_owned(), metadata })
    }

    /// As in 2025-03-26, the server's origin is the issuer. It has default endpoints if it has no metadata.
    pub async fn at_server(fetcher: &Fetcher<'_>) -> Result<Self> {
        let origin = fetcher.client.trial.server.origin().ascii_serialization();
        let metadata = match fetcher.first(routes(&origin, &fetcher.client.guards)?).await? {
            Some((_, metadata)) => metadata,
            None => Metadata {
                issuer: Some(origin.clone()),
                authorization_endpoint: format!("{origin}/authorize"),
                token_endpoint: format!("{origin}/token"),
                registration_endpoint: Some(format!("{origin}/register")),
                code_challenge_methods_supported: vec!["S256".to_owned()],
                ..Metadata::default()
            },
        };
        Ok(Self { identifier: origin, metadata })
    }
}

/// Where to look for the metadata, in order.
fn routes(identifier: &str, guards: &Guards) -> Result<Vec<Url>> {
    if guards.off(Guard::ClientDiscoveryIssuerRoutes) {
        return Ok(vec![format!("{identifier}{OAUTH}").parse()?]);
    }
    let issuer = Url::parse(identifier)?;
    let (origin, path) = (issuer.origin().ascii_serialization(), issuer.path().trim_end_matches('/'));
    let mut routes: Vec<Url> = vec![
        format!("{origin}{OAUTH}{path}").parse()?,
        format!("{origin}{OPENID}{path}").parse()?,
        format!("{origin}{path}{OPENID}").parse()?,
    ];
    routes.dedup();
    if guards.off(Guard::ClientDiscoveryIssuerOrder) {
        routes.reverse();
    }
    Ok(routes)
}
