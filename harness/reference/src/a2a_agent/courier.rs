//! Delivers a task's events to a webhook, in order and once each (section 4.3.3).

use std::{sync::Arc, time::Duration};

use axum::http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{AUTHORIZATION, CONTENT_TYPE},
};
use futures_util::{Stream, StreamExt};
use serde_json::json;
use tokio::task::AbortHandle;
use url::Url;

use super::{
    binding::{MEDIA_TYPE, legacy},
    failure::Failure,
    model::{Event, Webhook},
    screened::{Screened, TIME_LIMIT},
    version::Version,
};
use crate::{
    Error,
    environment::{Environment, optional},
    guard::{Guard, Guards},
};

const TOKEN_HEADER: HeaderName = HeaderName::from_static("x-a2a-notification-token");
/// Even a flawed agent stops somewhere.
const FLAWED_TIME_LIMIT: Duration = Duration::from_secs(3600);
const FLAWED_TRIES: usize = 20;

pub struct Courier {
    screened: Screened,
    guards: Guards,
}

/// A webhook that may be delivered to.
pub struct Destination {
    pub webhook: Webhook,
    url: Url,
    credentials: HeaderMap,
    version: Version,
}

/// A webhook of a task, and the deliveries to it.
pub struct Route {
    pub webhook: Webhook,
    pub deliveries: AbortHandle,
}

impl Courier {
    pub fn new(environment: &Environment, guards: &Guards) -> Result<Self, Error> {
        let time_limit = optional("WEBHOOK_TIMEOUT")?.map_or(TIME_LIMIT, Duration::from_secs);
        let time_limit = if guards.on(Guard::AgentWebhooksOutage) { time_limit } else { FLAWED_TIME_LIMIT };
        let screened = Screened::behind(Guard::AgentWebhooksSsrf, time_limit, environment, guards)?;
        Ok(Self { screened, guards: guards.clone() })
    }

    /// The events are written in the `version` that the webhook was set up in.
    pub fn vet(&self, webhook: Webhook, version: Version) -> Result<Destination, Failure> {
        let url = self.screened.vet(&webhook.url)?;
        let authorization =
            webhook.authentication.as_ref().map(|given| format!("{} {}", given.scheme, given.credentials));
        let mut credentials = HeaderMap::new();
        for (name, text) in
            [(AUTHORIZATION, authorization.as_deref().unwrap_or_default()), (TOKEN_HEADER, &webhook.token)]
        {
            let value = HeaderValue::from_str(text.trim());
            let value = value.map_err(|_| Failure::invalid("A webhook's credentials must fit in a header"))?;
            if !value.is_empty() && self.guards.on(Guard::AgentWebhooksAuthentication) {
                credentials.insert(name, value);
            }
        }
        Ok(Destination { webhook, url, credentials, version })
    }

    pub fn start(
        self: &Arc<Self>,
        destination: Destination,
        mut events: impl Stream<Item = Event> + Send + Unpin + 'static,
    ) -> Route {
        let (courier, webhook) = (Arc::clone(self), destination.webhook.clone());
        let deliveries = tokio::spawn(async move {
            while let Some(event) = events.next().await {
                courier.deliver(&destination, &event).await;
            }
        });
        Route { webhook, deliveries: deliveries.abort_handle() }
    }

    async fn deliver(&self, Destination { url, credentials, version, .. }: &Destination, event: &Event) {
        let (media_type, body) = match version {
            Version::V0_3 => ("application/json", legacy::event(event)),
            Version::V1_0 => (MEDIA_TYPE, json!(event)),
        };
        let request = |client: &reqwest::Client, url| {
            client.post(url).headers(credentials.clone()).header(CONTENT_TYPE, media_type).json(&body)
        };
        let tries = if self.guards.on(Guard::AgentWebhooksOutage) { 1 } else { FLAWED_TRIES };
        for _ in 0..tries {
            let response =
                self.screened.send(url.clone(), self.guards.off(Guard::AgentWebhooksRedirect), request).await;
            if !response.is_some_and(|response| response.status().is_server_error()) {
                break;
            }
        }
    }
}
