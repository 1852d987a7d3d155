//! The defences of a server that acts for users of several tenants, on several nodes, as one hop of a chain.
//!
//! `admission` adds to the checks on a token, and `calls` decides, carries out and records each call of a tool.

mod actors;
mod admission;
mod approvals;
mod audit;
mod calls;
mod digest;
mod downstream;
mod dpop;
mod exchange;
mod issuer;
mod links;
mod persuasion;
mod revocation;
mod seal;
mod settings;
mod spent;
mod svid;
mod tenants;
mod workload;

use std::time::Duration;

pub use settings::Settings;

use super::store;
use crate::{Error, environment::Environment, guard::Guards, outbound::Outbound};

pub struct Delegation {
    guards: Guards,
    proofs: Option<dpop::Proofs>,
    workloads: Option<workload::Workloads>,
    actors: actors::Actors,
    revocations: revocation::Revocations,
    pub tenants: tenants::Tenants,
    approvals: approvals::Approvals,
    pub links: links::Links,
    downstream: downstream::Downstream,
    audit: audit::Log,
    task_delay: Duration,
}

impl Delegation {
    pub fn new(
        environment: &Environment,
        settings: &Settings,
        outbound: &Outbound,
        guards: &Guards,
    ) -> Result<Self, Error> {
        let key = store::shared_key(&environment.state_dir)?;
        let issuer = issuer::Issuer::new(environment, outbound)?;
        let exchange = exchange::Exchange::new(environment, settings, &issuer, guards);
        Ok(Self {
            guards: guards.clone(),
            proofs: dpop::Proofs::new(environment, settings, &key, guards)?,
            workloads: workload::Workloads::new(environment, settings, guards)?,
            actors: actors::Actors::new(environment, settings, guards),
            revocations: revocation::Revocations::new(&issuer, guards),
            tenants: tenants::Tenants::new(environment, guards),
            approvals: approvals::Approvals::new(environment, settings, &key, guards)?,
            links: links::Links::new(environment, settings, &issuer, &key, guards)?,
            downstream: downstream::Downstream::new(environment, exchange, outbound, guards),
            task_delay: settings.task_delay,
            audit: audit::Log::open(&environment.state_dir, guards)?,
        })
    }
}
