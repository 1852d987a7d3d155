//! From a challenge to the issuer, by way of the protected resource metadata (RFC 9728).

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Challenge, document::Fetcher, issuer::Issuer, scopes::Scopes};
use crate::{
    Guard,
    guard::Guards,
    mcp_client::{
        Client,
        failure::{Failure, Result},
    },
};

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

#[derive(Clone, Serialize, Deserialize)]
pub struct Discovery {
    /// The value of the `resource` parameter.
    pub resource: String,
    pub scopes_supported: Scopes,
    pub issuer: Issuer,
}

#[derive(Deserialize)]
struct Metadata {
    resource: Option<String>,
    authorization_servers: Vec<String>,
    #[serde(default)]
    scopes_supported: Scopes,
}

impl Discovery {
    /// The issuer's metadata is not yet [`validated`](Self::validated).
    pub async fn run(fetcher: &Fetcher<'_>, challenge: &Challenge) -> Result<Self> {
        let Client { guards, trial, .. } = fetcher.client;
        let Some((url, metadata)) = fetcher.first::<Metadata>(routes(fetcher.client, challenge)?).await? else {
            if challenge.resource_metadata.is_some() || guards.off(Guard::ClientDiscoveryFallbacks) {
                return Err(Failure::Stopped("the server has no resource metadata"));
            }
            let issuer = Issuer::at_server(fetcher).await?;
            return Ok(Self { resource: trial.resource.clone(), scopes_supported: Scopes::default(), issuer });
        };
        let is_for_server = metadata.resource.as_ref().is_some_and(|named| names_server(fetcher.client, named, &url));
        if guards.on(Guard::ClientDiscoveryResource) && !is_for_server {
            return Err(Failure::Stopped("the resource metadata is for another resource"));
        }
        let resource = if guards.on(Guard::ClientResourceCanonical) {
            metadata.resource.unwrap_or_else(|| trial.resource.clone())
        } else {
            trial.server.join("/")?.into()
        };
        let named = metadata.authorization_servers.first().ok_or(Failure::Stopped("the server names no issuer"))?;
        Ok(Self { resource, scopes_supported: metadata.scopes_supported, issuer: Issuer::named(fetcher, named).await? })
    }

    /// RFC 8414 section 3.3.
    pub fn validated(mut self, guards: &Guards) -> Result<Self> {
        let Issuer { identifier, metadata } = &mut self.issuer;
        match &metadata.issuer {
            Some(claimed) if claimed == identifier => {}
            _ if guards.on(Guard::ClientDiscoveryIssuer) => {
                return Err(Failure::Stopped("the issuer's metadata is for another issuer"));
            }
            Some(claimed) => identifier.clone_from(claimed),
            None => {}
        }
        Ok(self)
    }
}

/// Where to look for the resource metadata, in order.
fn routes(client: &Client, challenge: &Challenge) -> Result<Vec<Url>> {
    let Client { guards, trial, .. } = client;
    let mut named = challenge.resource_metadata.as_deref().map(Url::parse).transpose()?;
    let root = trial.server.join(WELL_KNOWN)?;
    let with_path = trial.server.join(&format!("{WELL_KNOWN}{}", trial.server.path().trim_end_matches('/')))?;
    if guards.off(Guard::ClientDiscoveryResourceRoutes) {
        named.iter_mut().for_each(|url| url.set_query(None));
        return Ok(Vec::from_iter(named));
    }
    if guards.off(Guard::ClientDiscoveryResourceOrder) {
        return Ok([root, with_path].into_iter().chain(named).collect());
    }
    Ok(named.map_or_else(|| vec![with_path, root], |named| vec![named]))
}

/// RFC 9728 section 3.3, by which the document at the root describes the origin. MCP lets the scheme and the host be
/// in either case.
fn names_server(client: &Client, resource: &str, found_at: &Url) -> bool {
    let server = &client.trial.server;
    if client.guards.off(Guard::ClientDiscoveryDocuments) && !resource.starts_with(server.scheme()) {
        return false;
    }
    let is_at_root = server.join(WELL_KNOWN).as_ref() == Ok(found_at);
    Url::parse(resource).is_ok_and(|named| named == *server || (is_at_root && server.join("/") == Ok(named)))
}
