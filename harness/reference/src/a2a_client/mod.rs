//! The reference A2A client, with the driver that hopcheck launches.
//!
//! An errand vets the agent's card, opens a connection to the first interface that it speaks, and calls each operation.

mod card;
mod connection;
mod credentials;
mod errand;
mod http;
mod trial;
mod webhook;

use self::{http::Http, trial::Trial};
use crate::{
    Error, Guard,
    driver::{self, Order, store::Store},
    guard::Guards,
};

/// The client's target file, less `command`, which depends on how it is launched.
pub const TARGET: &str = include_str!("hopcheck.toml");

/// Calls the agent at `url`, or without one runs the trials on standard input, with every guard on but `flaws`.
///
/// # Errors
///
/// A launched client fails if its errand does. A resident one fails only if its input is not trials.
pub async fn run(flaws: &[Guard], url: Option<&str>) -> Result<(), Error> {
    let guards = Guards::without(flaws);
    driver::run(url, async |order| run_trial(&order, &guards).await).await
}

/// What all parts of the client share during one trial.
struct Client {
    guards: Guards,
    http: Http,
    store: Store,
    trial: Trial,
}

async fn run_trial(order: &Order<'_>, guards: &Guards) -> Result<(), Error> {
    let trial = Trial::read(order)?;
    let (http, store) = (Http::new(&trial, guards)?, Store::new(&trial.state_dir));
    errand::run(&Client { guards: guards.clone(), http, store, trial })
        .await
        .map_err(|failure| Error::Visit(failure.to_string()))
}
