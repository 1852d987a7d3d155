//! Reads a client from the metadata document that its id points at (Client ID Metadata Documents).

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::{Client, Metadata, Method, Source, fetch::Fetcher, has_only_familiar_members, redirects};
use crate::{
    Guard,
    auth_server::{Store, failure::Failure},
    bearer::now,
    guard::Guards,
};

/// How long a change to a document can go unseen.
const CACHE_SECONDS: f64 = 60.0;

type Outcome = Result<Arc<Client>, Failure>;

pub struct Documents {
    /// Each with the time until which it is used.
    cache: Store<(Outcome, f64)>,
    guards: Guards,
}

impl Documents {
    pub fn new(guards: &Guards) -> Self {
        Self { cache: Store::default(), guards: guards.clone() }
    }

    pub async fn find(&self, id: &str, fetcher: &Fetcher) -> Outcome {
        if let Some((outcome, _)) = self.cache.get(id).filter(|(_, until)| now() < *until) {
            return outcome;
        }
        let outcome = self.load(id, fetcher).await;
        if outcome.is_ok() || self.guards.off(Guard::AuthCimdErrors) {
            self.cache.insert(id.to_owned(), (outcome.clone(), now() + CACHE_SECONDS));
        }
        outcome
    }

    async fn load(&self, id: &str, fetcher: &Fetcher) -> Outcome {
        if self.guards.on(Guard::AuthCimdUrl) {
            Failure::invalid_client("The client id is not a plain URL").unless(is_plain(id))?;
        }
        let body = fetcher.get(id).await.ok_or(Failure::invalid_client("The client's document cannot be fetched"))?;
        let Some(document) = serde_json::from_slice(&body).ok().filter(Value::is_object) else {
            return Failure::invalid_client("The client's document is not JSON")
                .unless(self.guards.off(Guard::AuthCimdContents))
                .map(|()| Client::made_up(id));
        };
        if let Some(logo) = document["logo_uri"].as_str().filter(|_| self.guards.off(Guard::AuthCimdSsrf)) {
            // As a server does that keeps a copy for its consent page.
            fetcher.get(logo).await;
        }
        self.read(id, &document)
    }

    fn read(&self, id: &str, document: &Value) -> Outcome {
        let unusable = Failure::invalid_client("The client's document cannot be used");
        let metadata = Metadata::deserialize(document).map_err(|_| unusable)?;
        let secret = document["client_secret"].as_str().map(String::from);

        if self.guards.on(Guard::AuthCimdIdentity) {
            Failure::invalid_client("The document is another client's").unless(document["client_id"] == id)?;
        }
        if self.guards.on(Guard::AuthCimdContents) {
            // Anyone can read the document, so nothing in it is a secret.
            let needs_secret = metadata.token_endpoint_auth_method.is_some_and(Method::needs_secret);
            unusable.unless(secret.is_none() && !needs_secret)?;
        } else {
            unusable.unless(has_only_familiar_members(document))?;
        }
        unusable.unless(metadata.redirect_uris.iter().all(|uri| redirects::is_safe(uri)))?;
        Ok(Arc::new(Client { id: id.to_owned(), source: Source::Document, secret, metadata }))
    }
}

/// Whether the URL leads where it seems to. Parsing removes dot segments, so they are looked for in the text.
fn is_plain(id: &str) -> bool {
    let text = id.split('?').next().unwrap_or_default().to_ascii_lowercase().replace("%2e", ".");
    let is_disguised = text.split('/').any(|segment| matches!(segment, "." | ".."))
        || id.contains(|c: char| c == '\\' || c.is_whitespace() || c.is_control());
    !is_disguised
        && Url::parse(id).is_ok_and(|url| {
            url.path() != "/" && url.fragment().is_none() && url.username().is_empty() && url.password().is_none()
        })
}
