//! Fetches a URL that a stranger chose: over https, from an allowed address, in one hop, and only so much.

use std::time::Duration;

use reqwest::{Response, StatusCode, header::LOCATION};
use url::Url;

use crate::{Error, Guard, environment, guard::Guards, outbound, screening::Addresses};

const TIME_LIMIT: Duration = Duration::from_secs(5);
const SIZE_LIMIT: usize = 16 * 1024;
/// Even a flawed server stops somewhere.
const FLAWED_SIZE_LIMIT: usize = 8 << 20;
const FLAWED_REDIRECT_LIMIT: usize = 5;

pub struct Fetcher {
    client: reqwest::Client,
    addresses: Addresses,
    guards: Guards,
}

impl Fetcher {
    pub fn new(guards: &Guards) -> Result<Self, Error> {
        let addresses = Addresses::behind(Guard::AuthCimdSsrf, guards);
        let builder = outbound::direct(outbound::trusting(environment::ca_file().as_deref())?);
        Ok(Self {
            client: builder.dns_resolver(addresses).timeout(TIME_LIMIT).build()?,
            addresses,
            guards: guards.clone(),
        })
    }

    pub async fn get(&self, url: &str) -> Option<Vec<u8>> {
        let guards = &self.guards;
        let mut response = self.send(url.parse().ok()?).await?;
        if guards.off(Guard::AuthCimdFetch) || guards.off(Guard::AuthCimdSsrf) {
            response = self.follow(response).await?;
        }
        if guards.on(Guard::AuthCimdFetch) && response.status() != StatusCode::OK {
            return None;
        }
        let limit = if guards.on(Guard::AuthCimdSize) { SIZE_LIMIT } else { FLAWED_SIZE_LIMIT };
        outbound::body_within(limit, response).await.ok()
    }

    async fn follow(&self, mut response: Response) -> Option<Response> {
        for _ in 0..FLAWED_REDIRECT_LIMIT {
            let Some(location) = response.headers().get(LOCATION) else { break };
            response = self.send(response.url().join(location.to_str().ok()?).ok()?).await?;
        }
        Some(response)
    }

    async fn send(&self, url: Url) -> Option<Response> {
        let takes_http = self.guards.off(Guard::AuthCimdUrl) || self.guards.off(Guard::AuthCimdSsrf);
        if !(url.scheme() == "https" || takes_http) || !self.addresses.allow_literal(&url) {
            return None;
        }
        self.client.get(url).send().await.ok()
    }
}
