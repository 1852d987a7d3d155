//! The reference MCP client, with the driver that hopcheck launches.
//!
//! A visit lists and calls tools over a connection, which speaks whichever revision the server does. The connection
//! sends its requests through the endpoint, which signs in when it is challenged.

mod address;
mod connection;
mod endpoint;
mod http;
mod install;
mod oauth;
mod questions;
mod tools;
mod trial;
mod user;
mod visit;

use self::{http::Http, trial::Trial, user::User};
use crate::{
    Error, Guard,
    driver::{
        self, failure,
        store::{self, Store},
    },
    guard::Guards,
};

/// The client's target file, less `command`, which depends on how it is launched.
pub const TARGET: &str = include_str!("hopcheck.toml");

const NAME: &str = "hopcheck-reference";
/// The client's own URLs. Nothing ever connects to either.
const REDIRECT_URI: &str = "http://localhost/callback";
const DOCUMENT_URL: &str = "https://client.test/hopcheck.json";

/// Visits the server at `url`, or without one runs the trials on standard input, with every guard on but `flaws`.
///
/// # Errors
///
/// A launched client fails if its visit does. A resident one fails only if its input is not trials.
pub async fn run(flaws: &[Guard], url: Option<&str>) -> Result<(), Error> {
    let guards = Guards::without(flaws);
    driver::run(url, async |order| run_trial(Trial::read(&order)?, &guards).await).await
}

/// What all parts of the client share during one trial.
struct Client {
    guards: Guards,
    http: Http,
    store: Store,
    user: User,
    trial: Trial,
}

async fn run_trial(trial: Trial, guards: &Guards) -> Result<(), Error> {
    let client = Client {
        guards: guards.clone(),
        http: Http::new(&trial, guards).await?,
        store: Store::new(&trial.state_dir),
        user: User::arrive(trial.declined.clone()),
        trial,
    };
    visit::run(&client).await.map_err(|failure| {
        if guards.on(Guard::ClientRegistrationRefused) {
            client.user.show_error(&failure);
        }
        Error::Visit(failure.to_string())
    })
}
