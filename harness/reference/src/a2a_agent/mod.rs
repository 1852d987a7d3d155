//! The reference A2A agent: the invoicing service on JSON-RPC, HTTP+JSON and gRPC, in 1.0 and 0.3.
//!
//! A `binding` reads a request as an `operation`, `admission` says whom it acts for, and `call` hands it on to the
//! module that carries it out. With `DELEGATION=1` the agent also has the defences of one hop in a chain.

mod admission;
mod api_keys;
mod binding;
mod bookkeeper;
mod call;
mod card;
mod certificates;
mod contexts;
mod courier;
mod failure;
mod input;
mod interfaces;
mod lease;
mod listing;
mod messages;
mod model;
mod operation;
mod screened;
mod settings;
mod skills;
mod task;
mod tasks;
mod tokens;
mod version;
mod webhooks;

use std::sync::Arc;

use self::{
    admission::Schemes,
    bookkeeper::Bookkeeper,
    card::Cards,
    contexts::Contexts,
    courier::Courier,
    interfaces::Interfaces,
    screened::{Screened, TIME_LIMIT},
    settings::Settings,
    tasks::Tasks,
};
use crate::{
    Error, Guard,
    delegation::Hop,
    environment::{Environment, Identity, Listening},
    guard::Guards,
    issuer::Issuer,
    listener,
    outbound::Outbound,
    resource_metadata::Metadata,
    tenants::Tenants,
};

/// The agent's target file, less `command` and `tls`, which depend on how it is launched.
pub const TARGET: &str = include_str!("hopcheck.toml");

/// The same for two nodes with the defences of delegation on.
pub const CLUSTER: &str = include_str!("cluster.toml");

/// Serves as hopcheck's launch contract in the environment says, with every guard on but `flaws`.
///
/// # Errors
///
/// Returns only if the agent cannot start.
pub async fn serve(flaws: &[Guard]) -> Result<(), Error> {
    let mut environment = Environment::read()?;
    let settings = Settings::read()?;
    if let Some(identity) = &mut environment.listening.identity {
        identity.asks_for_client_certificate = settings.takes_certificates();
    }
    let identity = environment.listening.identity.clone().map(|identity| Identity { offers_http2: true, ..identity });
    let grpc = Listening { port: settings.grpc_port, identity };
    let guards = Guards::without(flaws);
    let agent = Arc::new(Agent::new(&environment, settings, &guards).await?);

    // gRPC is bound first, because an open `PORT` is the sign that the agent is ready.
    tokio::select! {
        biased;
        ended = listener::serve(binding::grpc(&agent), &grpc, &guards) => ended,
        ended = listener::serve(binding::http(&agent), &environment.listening, &guards) => ended,
    }
}

struct Agent {
    guards: Guards,
    settings: Settings,
    interfaces: Interfaces,
    cards: Cards,
    metadata: Metadata,
    schemes: Schemes,
    issuer: Issuer,
    tenants: Tenants,
    tasks: Tasks,
    contexts: Contexts,
    bookkeeper: Bookkeeper,
    courier: Arc<Courier>,
    files: Screened,
}

impl Agent {
    async fn new(environment: &Environment, settings: Settings, guards: &Guards) -> Result<Self, Error> {
        let outbound = Outbound::new(environment, guards)?;
        let issuer = Issuer::new(environment, &outbound)?;
        let delegation = settings.delegation.as_ref();
        let hop =
            delegation.map(|settings| Hop::new(environment, settings, &outbound, guards).map(Arc::new)).transpose()?;
        let interfaces = Interfaces::new(environment, settings.grpc_port).await?;
        let metadata = Metadata::new(environment, delegation, guards);
        let tokens = tokens::Tokens::new(environment, hop.clone(), &outbound, guards)?;
        Ok(Self {
            guards: guards.clone(),
            cards: Cards::publish(&environment.state_dir, &settings, &interfaces, &issuer, guards)?,
            schemes: Schemes::new(environment, &settings, tokens, &metadata, guards)?,
            tenants: Tenants::new(environment, guards),
            tasks: Tasks::new(guards),
            contexts: Contexts::new(guards),
            bookkeeper: Bookkeeper::new(environment, hop, outbound),
            courier: Courier::new(environment, guards)?.into(),
            files: Screened::behind(Guard::AgentInputFileUrl, TIME_LIMIT, environment, guards)?,
            settings,
            interfaces,
            metadata,
            issuer,
        })
    }
}
