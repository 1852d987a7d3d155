//! The client's requests, which follow no redirect.

use std::time::Duration;

use reqwest::{Client, Method, RequestBuilder, Response, header::LOCATION};
use url::Url;

use super::trial::Trial;
use crate::{
    Error, Guard,
    driver::{
        failure::{Failure, Result},
        http_client,
    },
    guard::Guards,
    outbound,
};

const TIME_LIMIT: Duration = Duration::from_secs(30);
const BODY_LIMIT: usize = 1 << 20;

pub struct Http {
    client: Client,
    for_grpc: Client,
    guards: Guards,
}

impl Http {
    pub fn new(trial: &Trial, guards: &Guards) -> std::result::Result<Self, Error> {
        let verifies = guards.on(Guard::A2aClientCredentialsCertificates);
        let builder = || http_client(trial.ca_file.as_deref(), verifies).map(|builder| builder.timeout(TIME_LIMIT));
        Ok(Self {
            client: builder()?.build()?,
            for_grpc: builder()?.http2_prior_knowledge().build()?,
            guards: guards.clone(),
        })
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.client.request(method, url)
    }

    pub fn grpc_request(&self, url: Url) -> RequestBuilder {
        self.for_grpc.post(url)
    }

    /// The body of a successful answer. Without `guard`, the request follows a redirect with all that it carries.
    pub async fn send_behind(&self, guard: Guard, request: RequestBuilder) -> Result<Vec<u8>> {
        let (client, request) = request.build_split();
        let request = request?;
        let again = request.try_clone().filter(|_| self.guards.off(guard));
        let mut response = self.execute(&client, request).await?;
        let location = response.headers().get(LOCATION).and_then(|location| location.to_str().ok()?.parse().ok());
        if let Some((mut again, location)) = again.zip(location) {
            *again.url_mut() = location;
            response = self.execute(&client, again).await?;
        }
        if !response.status().is_success() {
            return Err(Failure::Status(response.status()));
        }
        outbound::body_within(BODY_LIMIT, response)
            .await
            .map_err(|_| Failure::Stopped("an answer is too long, or broke off"))
    }

    async fn execute(&self, client: &Client, request: reqwest::Request) -> Result<Response> {
        // A flawed client may be talked into fetching a URL, which must never take it off this machine.
        if !self.guards.all_on() && !outbound::is_loopback(request.url()) {
            return Err(Failure::Stopped("a flawed client stays on loopback"));
        }
        Ok(client.execute(request).await?)
    }
}
