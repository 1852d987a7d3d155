//! The server as one hop of a chain: the defences that any hop has, and approvals.
//!
//! `admission` adds to the checks on a token, and `calls` decides, carries out and records each call of a tool.

mod admission;
mod approvals;
mod calls;
mod links;
mod next_hop;
mod seal;

use std::time::Duration;

use crate::{
    Error,
    delegation::{Hop, Settings},
    environment::Environment,
    guard::Guards,
    issuer::Issuer,
    outbound::Outbound,
    store,
    tenants::Tenants,
};

pub struct Delegation {
    guards: Guards,
    origin: String,
    hop: Hop,
    pub tenants: Tenants,
    approvals: approvals::Approvals,
    pub links: links::Links,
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
        let issuer = Issuer::new(environment, outbound)?;
        Ok(Self {
            guards: guards.clone(),
            origin: environment.origin().to_owned(),
            hop: Hop::new(environment, settings, outbound, guards)?,
            tenants: Tenants::new(environment, guards),
            approvals: approvals::Approvals::new(environment, settings, &key, guards)?,
            links: links::Links::new(environment, settings, &issuer, &key, guards)?,
            task_delay: settings.task_delay,
        })
    }
}
