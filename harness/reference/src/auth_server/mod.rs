//! The reference authorization server, which also serves as an OAuth proxy in front of the reference MCP server.
//!
//! The two differ in who says who the user is: a login form before consent, or the upstream after it. From there on
//! both make a grant, and all codes and tokens hang on that.

mod authorization;
mod browser;
mod call;
mod clients;
mod failure;
mod grant;
mod introspection;
mod keys;
mod metadata;
mod proxy;
mod resource;
mod revocation;
mod routes;
mod scopes;
mod token;
mod tokens;

use std::sync::Arc;

use url::Url;

use crate::{
    Error, Guard,
    bearer::Verifier,
    environment::{self, Environment, Listening},
    guard::Guards,
    listener, mcp_server,
    recent::Recent,
};

/// How many seconds a code or an upstream `state` lives, unless `LIFETIME` says otherwise.
const DEFAULT_LIFETIME: u32 = 300;

/// Serves as an authorization server with a plain API at `RESOURCE`, with every guard on but `flaws`.
///
/// # Errors
///
/// Returns only if the server cannot start.
pub async fn serve(flaws: &[Guard]) -> Result<(), Error> {
    let guards = Guards::without(flaws);
    let listening = Listening::read()?;
    let server = Arc::new(Server::new(environment::variable("RESOURCE")?, None, &guards)?);
    listener::serve(routes::router(&server).merge(resource::api(&server)), &listening, &guards).await
}

/// Serves as an OAuth proxy for `ISSUER` with an MCP server at `RESOURCE`, with every guard on but `flaws`.
///
/// # Errors
///
/// Returns only if the proxy cannot start.
pub async fn serve_proxy(flaws: &[Guard]) -> Result<(), Error> {
    let guards = Guards::without(flaws);
    let environment = Environment::read()?;
    let upstream = proxy::Upstream::new(&environment, &guards)?;
    let server = Arc::new(Server::new(environment.resource.clone(), Some(upstream), &guards)?);

    // To the MCP server, the issuer is the proxy.
    let environment = Environment { issuer: server.issuer.clone(), ..environment };
    let mcp = mcp_server::router(&environment, Verifier::Local(server.clone()), &guards)?;
    listener::serve(routes::router(&server).merge(mcp), &environment.listening, &guards).await
}

/// Large enough that nothing in a run is forgotten while a trial still waits to use it.
type Store<V> = Recent<String, V, 65_536>;

/// What a handler is given.
type Shared = axum::extract::State<Arc<Server>>;

struct Server {
    guards: Guards,
    /// Every URL is made from this, and none from a request's `Host`.
    origin: String,
    issuer: String,
    /// The only resource that tokens are issued for.
    resource: Url,
    /// How many seconds a code or an upstream `state` lives.
    lifetime: f64,
    keys: keys::Keys,
    clients: clients::Clients,
    /// The user's name, by the value of their session cookie.
    sessions: Store<String>,
    /// The requests that wait for their user's answer.
    requests: Store<Arc<authorization::Request>>,
    codes: token::Codes,
    devices: token::Devices,
    proofs: token::Proofs,
    tokens: tokens::Tokens,
    /// Present in a proxy.
    upstream: Option<proxy::Upstream>,
}

impl Server {
    fn new(resource: Url, upstream: Option<proxy::Upstream>, guards: &Guards) -> Result<Self, Error> {
        let origin = resource.origin().ascii_serialization();
        let tenant = if guards.on(Guard::AuthMetadataIssuer) { "" } else { "?tenant=default" };
        Ok(Self {
            guards: guards.clone(),
            issuer: format!("{origin}{tenant}"),
            origin,
            resource,
            lifetime: environment::optional("LIFETIME")?.unwrap_or(DEFAULT_LIFETIME).into(),
            keys: keys::Keys::generate().ok_or(Error::SigningKey)?,
            clients: clients::Clients::new(guards)?,
            sessions: Store::default(),
            requests: Store::default(),
            codes: token::Codes::new(guards),
            devices: token::Devices::new(guards),
            proofs: token::Proofs::default(),
            tokens: tokens::Tokens::default(),
            upstream,
        })
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }
}
