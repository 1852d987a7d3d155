//! Reads OAuth's JSON documents: metadata, and the answers to registrations and token requests.

use reqwest::{Method, Response, header::CONTENT_TYPE};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::{
    Guard,
    guard::Guards,
    mcp_client::{
        Client,
        failure::{Failure, Result},
        http,
    },
};

/// The members that a closed schema would list, by name or by ending.
const FAMILIAR: &str = "_supported _endpoint _uri _uris _types _type _token _at _name _required issuer resource \
    authorization_servers client_id client_secret token_endpoint_auth_method expires_in scope";

/// Fetches metadata.
pub struct Fetcher<'a> {
    pub client: &'a Client,
    /// A flawed client sends its access token along.
    pub stray_token: Option<&'a str>,
}

impl Fetcher<'_> {
    /// The document at the first of these URLs that has one.
    pub async fn first<T: DeserializeOwned>(&self, urls: Vec<Url>) -> Result<Option<(Url, T)>> {
        let Client { guards, http, .. } = self.client;
        for url in urls {
            let mut request = http.request(Method::GET, &url);
            if let Some(token) = self.stray_token {
                request = request.bearer_auth(token);
            }
            let response = http.follow(request.build()?).await?;
            if !response.status().is_client_error() {
                return Ok(Some((url, read(response, Guard::ClientDiscoveryDocuments, guards).await?)));
            }
        }
        Ok(None)
    }
}

/// Unknown members are ignored, and `null` is taken as absence. Without `guard`, anything unusual is refused.
pub async fn read<T: DeserializeOwned>(response: Response, guard: Guard, guards: &Guards) -> Result<T> {
    if !response.status().is_success() {
        return Err(refusal(response).await);
    }
    let is_plain_json = http::header(&response, CONTENT_TYPE) == Some("application/json");
    let mut members: serde_json::Map<String, Value> = serde_json::from_value(http::json(response).await?)?;
    if guards.off(guard) && !(is_plain_json && members.iter().all(is_familiar)) {
        return Err(Failure::Stopped("a document does not match its schema"));
    }
    members.retain(|_, value| !value.is_null());
    Ok(serde_json::from_value(members.into())?)
}

fn is_familiar((name, value): (&String, &Value)) -> bool {
    !value.is_null() && FAMILIAR.split(' ').any(|ending| name.ends_with(ending))
}

async fn refusal(response: Response) -> Failure {
    let status = response.status();
    let body = http::json(response).await.unwrap_or_default();
    let text = |member: &str| body[member].as_str().map(str::to_owned);
    match text("error") {
        Some(error) => Failure::Issuer { error, description: text("error_description").unwrap_or_default() },
        None => Failure::Stopped(if status.is_redirection() { "the issuer redirects" } else { "the issuer failed" }),
    }
}
