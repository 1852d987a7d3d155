//! Sends requests to the MCP server with the token, and answers its challenges.

use reqwest::{Request, Response, StatusCode};

use super::{
    Client,
    failure::{Failure, Result},
    oauth::{Account, Challenge},
};
use crate::Guard;

/// Enough for a refresh, a new authorization and a DPoP nonce.
const RETRY_LIMIT: usize = 3;

pub struct Endpoint<'a> {
    client: &'a Client,
    pub account: Account<'a>,
}

impl<'a> Endpoint<'a> {
    pub fn new(client: &'a Client) -> Result<Self> {
        Ok(Self { client, account: Account::load(client)? })
    }

    /// The server's first answer that is not a challenge.
    pub async fn send(&mut self, request: &Request) -> Result<Response> {
        let Client { guards, http, .. } = self.client;
        if guards.off(Guard::ClientLeaksEveryRequest) && self.account.access_token().is_some() {
            // The token is held back until the server asks for it.
            let response = http.send(copy(request)?).await?;
            if response.status() != StatusCode::UNAUTHORIZED {
                return Ok(response);
            }
        }
        self.account.refresh_if_expired().await?;
        let mut retries = 0;
        let mut has_refreshed = false;
        loop {
            let attempt = self.account.authorize(copy(request)?)?;
            let response = http.send_behind(Guard::ClientLeaksServerRedirects, attempt).await?;
            self.account.prover.note_nonce(&response);
            let status = response.status();
            if !matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
                return Ok(response);
            }
            if retries == RETRY_LIMIT && guards.on(Guard::ClientScopesBounded) {
                return Err(Failure::Stopped("the server keeps refusing the request"));
            }
            retries += 1;

            let challenge = Challenge::read(response.headers(), guards);
            match (status, challenge.error.as_deref()) {
                (StatusCode::UNAUTHORIZED, Some("use_dpop_nonce")) => {}
                (StatusCode::UNAUTHORIZED, _) => {
                    let discovery = self.account.discover(&challenge).await?;
                    has_refreshed = !has_refreshed && self.account.refresh(&discovery.issuer).await?;
                    if !has_refreshed {
                        self.account.sign_in(discovery, &challenge).await?;
                    }
                }
                (_, Some("insufficient_scope")) if guards.on(Guard::ClientScopesStepUp) => {
                    self.account.step_up(&challenge).await?;
                }
                _ => return Err(Failure::Stopped("the server forbids the request")),
            }
        }
    }
}

fn copy(request: &Request) -> Result<Request> {
    request.try_clone().ok_or(Failure::Stopped("a streamed request cannot be sent again"))
}
