//! The reference MCP server: a small invoicing service that speaks all five revisions.
//!
//! A request passes the checks against DNS rebinding, then admission, and only then reaches one of the three
//! transports. They all hand its messages to the same methods. With `DELEGATION=1`, admission and the calls of
//! tools also pass through `delegation`.

mod admission;
mod delegation;
mod documents;
mod drafts;
mod events;
mod http_sse;
mod jsonrpc;
mod methods;
mod mirrored;
mod parameter;
mod rebinding;
mod request;
mod revision;
mod routes;
mod sessions;
mod stateless;
mod streamable;
mod tasks;
mod tools;

use std::sync::Arc;

use axum::Router;

use self::{delegation::Delegation, tools::Toolset};
use crate::{
    Error, Guard,
    bearer::{Challenger, Scheme, Verifier},
    delegation::Settings,
    environment::Environment,
    guard::Guards,
    invoices::Invoices,
    listener,
    outbound::Outbound,
    resource_metadata::Metadata,
    scopes,
};

/// The server's target file, less `command` and `tls`, which depend on how it is launched.
pub const TARGET: &str = include_str!("hopcheck.toml");

/// The same for two nodes with the defences of delegation on.
pub const CLUSTER: &str = include_str!("cluster.toml");

/// Serves as hopcheck's launch contract in the environment says, with every guard on but `flaws`.
///
/// # Errors
///
/// Returns only if the server cannot start.
pub async fn serve(flaws: &[Guard]) -> Result<(), Error> {
    let mut environment = Environment::read()?;
    let settings = Settings::read()?;
    if let Some(identity) = &mut environment.listening.identity {
        identity.asks_for_client_certificate = settings.as_ref().is_some_and(Settings::takes_certificates);
    }
    let guards = Guards::without(flaws);
    let verifier = Verifier::remote(&environment, &Outbound::new(&environment, &guards)?, &guards)?;
    let server = Server::new(&environment, settings.as_ref(), verifier, &guards)?;
    listener::serve(server.into_router(), &environment.listening, &guards).await
}

/// The whole server as a fallback, so that another role can put routes of its own in front of it.
pub(crate) fn router(environment: &Environment, verifier: Verifier, guards: &Guards) -> Result<Router, Error> {
    Server::new(environment, None, verifier, guards).map(Server::into_router)
}

struct Server {
    guards: Guards,
    /// The path of the resource identifier, where the MCP endpoint is.
    endpoint: String,
    names: rebinding::Names,
    metadata: Metadata,
    verifier: Verifier,
    challenger: Challenger,
    sessions: sessions::Sessions,
    events: events::Events,
    tasks: tasks::Tasks,
    invoices: Invoices,
    drafts: drafts::Drafts,
    documents: documents::Documents,
    tools: Toolset,
    delegation: Option<Arc<Delegation>>,
}

impl Server {
    fn new(
        environment: &Environment,
        settings: Option<&Settings>,
        verifier: Verifier,
        guards: &Guards,
    ) -> Result<Self, Error> {
        let outbound = Outbound::new(environment, guards)?;
        let metadata = Metadata::new(environment, settings, guards);
        let scheme = settings.map_or(Scheme::Bearer, Settings::scheme);
        let delegation = settings.map(|settings| Delegation::new(environment, settings, &outbound, guards));
        Ok(Self {
            guards: guards.clone(),
            endpoint: environment.resource.path().trim_end_matches('/').to_owned(),
            names: rebinding::Names::new(environment),
            verifier,
            challenger: Challenger {
                scheme,
                metadata_url: metadata.url.clone(),
                scope: scopes::READ,
                guards: guards.clone(),
            },
            metadata,
            sessions: sessions::Sessions::new(guards),
            events: events::Events::new(guards),
            tasks: tasks::Tasks::new(guards),
            invoices: Invoices::new(environment.downstream_url.clone(), outbound),
            drafts: drafts::Drafts::new(settings.map(|_| &*environment.state_dir), guards)?,
            documents: documents::Documents::create(&environment.state_dir, guards)?,
            tools: if settings.is_some() { Toolset::DELEGATED } else { Toolset::PLAIN },
            delegation: delegation.transpose()?.map(Arc::new),
        })
    }

    fn into_router(self) -> Router {
        Router::new().fallback(routes::route).with_state(Arc::new(self))
    }
}
