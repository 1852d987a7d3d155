//! The client's requests. They carry no credentials of their own accord, and follow no redirects.

use std::{path::Path, time::Duration};

use reqwest::{
    Client, Method, Request, RequestBuilder, Response, StatusCode,
    header::{AsHeaderName, LOCATION},
};
use serde_json::Value;
use url::Url;

use super::failure::{Failure, Result};
use crate::{Error, Guard, guard::Guards, outbound};

const SILENCE_LIMIT: Duration = Duration::from_secs(30);
pub const BODY_LIMIT: usize = 1 << 20;

pub struct Http {
    client: Client,
    guards: Guards,
}

impl Http {
    pub fn new(ca_file: Option<&Path>, guards: &Guards) -> std::result::Result<Self, Error> {
        let builder = if guards.on(Guard::ClientLeaksCertificates) {
            outbound::trusting(ca_file)?
        } else {
            Client::builder().tls_danger_accept_invalid_certs(true)
        };
        Ok(Self { client: outbound::direct(builder).read_timeout(SILENCE_LIMIT).build()?, guards: guards.clone() })
    }

    pub fn request(&self, method: Method, url: &Url) -> RequestBuilder {
        self.client.request(method, url.clone())
    }

    pub async fn get(&self, url: &Url) -> Result<Response> {
        self.send(Request::new(Method::GET, url.clone())).await
    }

    pub async fn send(&self, request: Request) -> Result<Response> {
        if !is_secure(request.url()) {
            return Err(Failure::Stopped("a URL is neither https nor http on loopback"));
        }
        // A flawed client may be talked into fetching a URL, which must never take it off this machine.
        if !self.guards.all_on() && !outbound::is_loopback(request.url()) {
            return Err(Failure::Stopped("a flawed client stays on loopback"));
        }
        Ok(self.client.execute(request).await?)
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
