//! The reference MCP server: a small invoicing service that speaks all five revisions.
//!
//! A request passes the checks against DNS rebinding, then admission, and only then reaches one of the three
//! transports. They all hand its messages to the same methods.

mod admission;
mod documents;
mod drafts;
mod events;
mod http_sse;
mod invoices;
mod jsonrpc;
mod metadata;
mod methods;
mod mirrored;
mod rebinding;
mod request;
mod revision;
mod routes;
mod scopes;
mod sessions;
mod sse;
mod stateless;
mod streamable;
mod tasks;
mod tools;

use std::sync::Arc;

use axum::Router;

use crate::{
    Error, Guard,
    bearer::{Challenger, Verifier},
    environment::Environment,
    guard::Guards,
    listener,
    outbound::Outbound,
};

/// The server's target file, less `command` and `tls`, which depend on how it is launched.
pub const TARGET: &str = include_str!("hopcheck.toml");

/// Serves as hopcheck's launch contract in the environment says, with every guard on but `flaws`.
///
/// # Errors
///
/// Returns only if the server cannot start.
pub async fn serve(flaws: &[Guard]) -> Result<(), Error> {
    let environment = Environment::read()?;
    let guards = Guards::without(flaws);
    let verifier = Verifier::remote(&environment, &Outbound::new(&environment, &guards)?, &guards)?;
    listener::serve(router(&environment, verifier, &guards)?, &environment.listening, &guards).await
}

/// The whole server as a fallback, so that another role can put routes of its own in front of it.
pub(crate) fn router(environment: &Environment, verifier: Verifier, guards: &Guards) -> Result<Router, Error> {
    Ok(Router::new().fallback(routes::route).with_state(Arc::new(Server::new(environment, verifier, guards)?)))
}

struct Server {
    guards: Guards,
    /// The path of the resource identifier, where the MCP endpoint is.
    endpoint: String,
    names: rebinding::Names,
    metadata: metadata::Metadata,
    verifier: Verifier,
    challenger: Challenger,
    sessions: sessions::Sessions,
    events: events::Events,
    tasks: tasks::Tasks,
    invoices: invoices::Invoices,
    drafts: drafts::Drafts,
    documents: documents::Documents,
}

impl Server {
    fn new(environment: &Environment, verifier: Verifier, guards: &Guards) -> Result<Self, Error> {
        let outbound = Outbound::new(environment, guards)?;
        let metadata = metadata::Metadata::new(environment, guards);
        Ok(Self {
            guards: guards.clone(),
            endpoint: environment.resource.path().trim_end_matches('/').to_owned(),
            names: rebinding::Names::new(environment),
            verifier,
            challenger: Challenger { metadata_url: metadata.url.clone(), scope: scopes::READ, guards: guards.clone() },
            metadata,
            sessions: sessions::Sessions::new(guards),
            events: events::Events::new(guards),
            tasks: tasks::Tasks::new(guards),
            invoices: invoices::Invoices::new(environment.downstream_url.clone(), outbound),
            drafts: drafts::Drafts::new(guards),
            documents: documents::Documents::create(&environment.state_dir, guards)?,
        })
    }
}
