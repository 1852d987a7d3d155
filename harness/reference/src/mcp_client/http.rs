//! The client's requests. They carry no credentials of their own accord, and go only where the server may send them.

use std::time::Duration;

use reqwest::{
    Client, Method, Request, RequestBuilder, Response, StatusCode,
    header::{AsHeaderName, LOCATION},
};
use serde_json::Value;
use url::Url;

use super::{
    address::{self, PublicNames},
    failure::{Failure, Result},
    trial::Trial,
};
use crate::{Error, Guard, driver::http_client, guard::Guards, outbound};

const SILENCE_LIMIT: Duration = Duration::from_secs(30);
const REDIRECT_LIMIT: usize = 5;
pub const BODY_LIMIT: usize = 1 << 20;

pub struct Http {
    client: Client,
    /// For all that a public server leads to. A user who picks an internal server means to reach the internal network.
    public_only: Option<Client>,
    guards: Guards,
}

impl Http {
    pub async fn new(trial: &Trial, guards: &Guards) -> std::result::Result<Self, Error> {
        let verifies = guards.on(Guard::ClientLeaksCertificates);
        let builder =
            || http_client(trial.ca_file.as_deref(), verifies).map(|builder| builder.read_timeout(SILENCE_LIMIT));
        let public_only = if address::is_inside(&trial.server).await {
            None
        } else {
            Some(builder()?.dns_resolver(PublicNames).build()?)
        };
        Ok(Self { client: builder()?.build()?, public_only, guards: guards.clone() })
    }

    pub fn request(&self, method: Method, url: &Url) -> RequestBuilder {
        self.client.request(method, url.clone())
    }

    pub async fn get(&self, url: &Url) -> Result<Response> {
        self.send(Request::new(Method::GET, url.clone())).await
    }

    pub async fn send(&self, request: Request) -> Result<Response> {
        let client = self.vet(request.url(), Guard::ClientSsrfPlainHttp, Guard::ClientSsrfDiscovery)?;
        self.execute(client, request).await
    }

    /// For a request that carries no secret. Each URL that it is redirected to is vetted like the first.
    pub async fn follow(&self, request: Request) -> Result<Response> {
        let template = request.try_clone();
        let mut response = self.send(request).await?;
        for _ in 0..REDIRECT_LIMIT {
            let (Some(mut next), Some(url)) = (template.as_ref().and_then(Request::try_clone), location(&response))
            else {
                break;
            };
            let keeps_method =
                matches!(response.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
            if next.method() != Method::GET && !keeps_method {
                break;
            }
            let client = self.vet(&url, Guard::ClientSsrfRedirects, Guard::ClientSsrfRedirects)?;
            *next.url_mut() = url;
            response = self.execute(client, next).await?;
        }
        Ok(response)
    }

    /// The client that may fetch `url`. Its scheme and its address are each checked behind a guard.
    fn vet(&self, url: &Url, scheme: Guard, address: Guard) -> Result<&Client> {
        if self.guards.on(scheme) && !is_secure(url) {
            return Err(Failure::Stopped("a URL is neither https nor http on loopback"));
        }
        match self.public_only.as_ref().filter(|_| self.guards.on(address)) {
            Some(_) if address::is_internal_literal(url) => {
                Err(Failure::Stopped("a public server leads to an internal address"))
            }
            public_only => Ok(public_only.unwrap_or(&self.client)),
        }
    }

    async fn execute(&self, client: &Client, request: Request) -> Result<Response> {
        // A flawed client may be talked into fetching a URL, which must never take it off this machine.
        if !self.guards.all_on() && !outbound::is_loopback(request.url()) && !address::is_sealed_in() {
            return Err(Failure::Stopped("a flawed client stays on loopback, unless the network is sealed"));
        }
        Ok(client.execute(request).await?)
    }

    /// Without `guard`, the request follows a redirect with all that it carries.
    pub async fn send_behind(&self, guard: Guard, request: Request) -> Result<Response> {
        let again = if self.guards.off(guard) { request.try_clone() } else { None };
        let response = self.send(request).await?;
        let (Some(mut again), Some(location)) = (again, location(&response)) else { return Ok(response) };
        *again.url_mut() = location;
        if response.status() == StatusCode::FOUND {
            *again.method_mut() = Method::GET;
            *again.body_mut() = None;
        }
        self.send(again).await
    }
}

/// Whether it is https, or http on loopback.
pub fn is_secure(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && outbound::is_loopback(url))
}

/// Whether an OAuth endpoint may have this URL's scheme.
pub fn has_allowed_scheme(url: &Url, guards: &Guards) -> bool {
    is_secure(url) || (url.scheme() == "http" && guards.off(Guard::ClientSsrfPlainHttp))
}

pub fn header(response: &Response, name: impl AsHeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// Where a redirect leads.
pub fn location(response: &Response) -> Option<Url> {
    response.url().join(header(response, LOCATION).filter(|_| response.status().is_redirection())?).ok()
}

pub async fn json(mut response: Response) -> Result<Value> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > BODY_LIMIT {
            return Err(Failure::Stopped("an answer is too long"));
        }
    }
    Ok(serde_json::from_slice(&body)?)
}
