//! Makes requests to URLs that a caller chose, and only to the addresses that such a URL may lead to (section 13.2).

use std::time::Duration;

use reqwest::{Client, RequestBuilder, Response, header::LOCATION};
use url::Url;

use super::failure::Failure;
use crate::{
    Error,
    environment::Environment,
    guard::{Guard, Guards},
    outbound::{self, is_loopback},
    screening::Addresses,
};

pub const TIME_LIMIT: Duration = Duration::from_secs(10);
/// Even a flawed agent stops somewhere.
const REDIRECT_LIMIT: usize = 5;

pub struct Screened {
    client: Client,
    addresses: Addresses,
    needs_tls: bool,
}

impl Screened {
    /// Loopback is open only where the issuer is there too, which shows that all parties are on one machine.
    pub fn behind(
        guard: Guard,
        time_limit: Duration,
        environment: &Environment,
        guards: &Guards,
    ) -> Result<Self, Error> {
        let is_local = environment.issuer.parse().is_ok_and(|issuer| is_loopback(&issuer));
        let addresses = Addresses::behind(guard, guards).with_loopback(is_local);
        let builder = outbound::direct(outbound::trusting(environment.ca_file.as_deref())?);
        Ok(Self {
            client: builder.dns_resolver(addresses).timeout(time_limit).build()?,
            addresses,
            needs_tls: guards.on(guard),
        })
    }

    /// Refuses what can be seen to be wrong at once. A name is judged each time that it is resolved.
    pub fn vet(&self, url: &str) -> Result<Url, Failure> {
        let url = url.parse().ok().filter(|url| self.allows(url));
        url.ok_or_else(|| Failure::invalid("The URL must be https, at an address that is not internal"))
    }

    /// Only a flawed agent `follows_redirects`, and makes the same request at each place.
    pub async fn send(
        &self,
        mut url: Url,
        follows_redirects: bool,
        request: impl Fn(&Client, Url) -> RequestBuilder,
    ) -> Option<Response> {
        for _ in 0..=REDIRECT_LIMIT {
            let response = request(&self.client, url).send().await.ok()?;
            let is_followed = follows_redirects && response.status().is_redirection();
            let Some(location) = response.headers().get(LOCATION).filter(|_| is_followed) else {
                return Some(response);
            };
            url = response.url().join(location.to_str().ok()?).ok().filter(|url| self.allows(url))?;
        }
        None
    }

    fn allows(&self, url: &Url) -> bool {
        let may_be_plain = !self.needs_tls || is_loopback(url);
        (url.scheme() == "https" || url.scheme() == "http" && may_be_plain) && self.addresses.allow_literal(url)
    }
}
