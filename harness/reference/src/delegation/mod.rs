//! The defences of a target that acts for users of several tenants, on several nodes, as one hop of a chain.
//!
//! They name no protocol: the MCP server and the A2A agent both stand behind them.

mod actors;
pub mod audit;
pub mod digest;
pub mod downstream;
mod dpop;
mod exchange;
mod persuasion;
mod revocation;
mod settings;
pub mod spent;
mod svid;
mod workload;

use axum::http::request::Parts;

pub use persuasion::is_talked_into;
pub use settings::Settings;

use crate::{
    Error,
    bearer::{Principal, Refusal, require},
    environment::Environment,
    guard::{Guard, Guards},
    issuer::Issuer,
    listener::Connection,
    outbound::Outbound,
    store, tenants,
};

pub struct Hop {
    proofs: Option<dpop::Proofs>,
    workloads: Option<workload::Workloads>,
    actors: actors::Actors,
    pub revocations: revocation::Revocations,
    pub downstream: downstream::Downstream,
    pub audit: audit::Log,
    guards: Guards,
}

/// A request, as far as it shows who sent it.
#[derive(Clone, Copy)]
pub struct Arrival<'a> {
    /// Where the target knows that it was sent, since the caller writes the Host header.
    pub origin: &'a str,
    pub head: &'a Parts,
    pub connection: &'a Connection,
}

impl Hop {
    pub fn new(
        environment: &Environment,
        settings: &Settings,
        outbound: &Outbound,
        guards: &Guards,
    ) -> Result<Self, Error> {
        let key = store::shared_key(&environment.state_dir)?;
        let issuer = Issuer::new(environment, outbound)?;
        let exchange = exchange::Exchange::new(environment, settings, &issuer, guards);
        Ok(Self {
            proofs: dpop::Proofs::new(environment, settings, &key, guards)?,
            workloads: workload::Workloads::new(environment, settings, guards)?,
            actors: actors::Actors::new(environment, settings, guards),
            revocations: revocation::Revocations::new(&issuer, guards),
            downstream: downstream::Downstream::new(environment, exchange, outbound, guards),
            audit: audit::Log::open(&environment.state_dir, guards)?,
            guards: guards.clone(),
        })
    }

    /// What a request needs besides a `token` that stands for `user`.
    ///
    /// Only `revocations` is left to check. It comes last, so that a stolen token costs the issuer nothing.
    pub async fn vet(&self, arrival: Arrival<'_>, token: &str, mut user: Principal) -> Result<Principal, Refusal> {
        if self.guards.off(Guard::AuditOutput) {
            eprintln!("{} {} token={token}", arrival.head.method, arrival.head.uri.path());
        }
        if let Some(workloads) = &self.workloads {
            user.workload = workloads.identify(arrival, &user)?;
        }
        if self.guards.on(Guard::WorkloadAlone) {
            require(!workload::is_spiffe_id(&user.subject), "The token is a workload's, and not a user's")?;
        }
        if let Some(proofs) = &self.proofs {
            proofs.check(arrival, token, &user.claims).await?;
        }
        user.tenant = tenants::in_token(&user.claims, &self.guards)?.map(String::from);
        self.actors.check(&user.claims)?;
        Ok(Principal { token: Some(token.into()), ..user })
    }

    /// The flaw that takes a workload's SVID for a user's token.
    pub fn stand_in(&self, token: &str) -> Option<Principal> {
        let workloads = self.workloads.as_ref().filter(|_| self.guards.off(Guard::WorkloadAlone))?;
        Some(Principal::unchecked(&workloads.bundle.id_in_jwt(token)?))
    }
}
