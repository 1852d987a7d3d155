//! What makes the server a proxy: one static client at an upstream, which says who the user is.
//!
//! The upstream remembers that client and asks the user nothing, so the proxy's own consent is all that stands between
//! a stranger's link and the user's authority.

mod callback;
mod sign_in;
mod upstream_grant;

use std::sync::Arc;

pub use callback::callback;
pub use upstream_grant::{UpstreamGrant, renew, renew_if_expired};
use url::Url;

use super::Store;
use crate::{
    Error,
    environment::{Client, Environment},
    guard::Guards,
    outbound::Outbound,
};

pub struct Upstream {
    pub issuer: String,
    authorization_endpoint: Url,
    token_endpoint: Url,
    client: Client,
    outbound: Outbound,
    /// The sign-ins that are under way, by their `state`.
    sign_ins: Store<Arc<sign_in::SignIn>>,
}

impl Upstream {
    pub fn new(environment: &Environment, guards: &Guards) -> Result<Self, Error> {
        let endpoint = |name| {
            Url::parse(&format!("{}/{name}", environment.issuer.trim_end_matches('/')))
                .map_err(|error| Error::Variable { name: "ISSUER", problem: error.to_string() })
        };
        Ok(Self {
            issuer: environment.issuer.clone(),
            authorization_endpoint: endpoint("authorize")?,
            token_endpoint: endpoint("token")?,
            client: environment.client.clone(),
            outbound: Outbound::new(environment, guards)?,
            sign_ins: Store::default(),
        })
    }
}
