//! Sends the browser back to the client, with a code or an error.

use axum::response::Response;
use url::Url;

use crate::{
    Guard,
    auth_server::{Server, browser::redirect, failure::Failure},
};

#[derive(Clone)]
pub struct Callback {
    /// The redirect URI as the request wrote it.
    pub uri: String,
    pub url: Url,
    pub state: Option<String>,
    /// False only through a flaw.
    pub is_verified: bool,
}

impl Callback {
    pub fn succeed(&self, server: &Server, code: &str, access_token: Option<&str>) -> Response {
        let mut url = self.with(server, &[("code", code)]);
        if let Some(state) = self.state.as_ref().filter(|_| server.guards.off(Guard::AuthCallbackState)) {
            // As when the URL is put together from strings.
            let query = format!("{}&state={state}", url.query().unwrap_or_default());
            url.set_query(Some(&query));
        }
        if let Some(token) = access_token {
            url.set_fragment(Some(&format!("access_token={token}&token_type=Bearer")));
        }
        redirect(url.as_str())
    }

    pub fn fail(&self, server: &Server, failure: Failure) -> Response {
        redirect(self.with(server, &[("error", failure.error), ("error_description", failure.description)]).as_str())
    }

    fn with(&self, server: &Server, parameters: &[(&str, &str)]) -> Url {
        let state = self.state.as_ref().filter(|_| server.guards.on(Guard::AuthCallbackState));
        let issuer = server.guards.on(Guard::AuthCallbackIss).then_some(&server.issuer);
        let mut url = self.url.clone();
        if server.guards.off(Guard::AuthCallbackQuery) {
            url.set_query(None);
        }
        url.query_pairs_mut()
            .extend_pairs(parameters)
            .extend_pairs(state.map(|state| ("state", state)))
            .extend_pairs(issuer.map(|issuer| ("iss", issuer)));
        url
    }
}
