//! Gets cards and keys from files, and cards from URLs, within bounds of size and time.

use std::error::Error as _;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use hopcheck_core::card::{Card, CardError, MAX_BYTES};
use hopcheck_report::plain;
use reqwest::StatusCode;
use reqwest::redirect::{Attempt, Policy};
use url::Url;

use crate::{Error, files};

const MAX_REDIRECTS: usize = 5;
const WELL_KNOWN: &str = "/.well-known/agent-card.json";
/// Where agents kept their card before A2A 0.3.
const FORMER_WELL_KNOWN: &str = "/.well-known/agent.json";

#[derive(Clone, Copy, clap::Args)]
pub struct Fetcher {
    /// How long to wait for a card from a URL
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
}

/// An error about the file or URL `name`. It stays on one line, whatever the card held.
pub fn bad(name: impl Display, problem: impl Display) -> Error {
    Error::Usage(plain(&format!("{name}: {problem}")))
}

/// Hands the file at `path` to `read`, or just enough of it to show that it is too large.
pub fn load<T>(path: &Path, read: impl FnOnce(&[u8]) -> Result<T, CardError>) -> Result<T, Error> {
    let mut bytes = Vec::with_capacity(8 << 10);
    let file = File::open(path).map_err(files::failed(path))?;
    file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(files::failed(path))?;
    read(&bytes).map_err(|error| bad(path.display(), error))
}

impl Fetcher {
    /// The card that `name`, a path or a URL, stands for.
    pub async fn card(&self, name: &str) -> Result<Card, Error> {
        if !name.contains("://") {
            return load(Path::new(name), Card::read);
        }
        let url = Url::parse(name).map_err(|error| bad(name, error))?;
        let bytes = match tokio::time::timeout(Duration::from_secs(self.timeout.into()), fetch(url)).await {
            Ok(fetched) => fetched.map_err(|error| bad(name, explain(&error)))?,
            Err(_) => return Err(bad(name, format_args!("no whole card came within {} s", self.timeout))),
        };
        Card::read(&bytes).map_err(|error| bad(name, error))
    }
}

async fn fetch(mut url: Url) -> reqwest::Result<Vec<u8>> {
    let client = reqwest::Client::builder().no_proxy().redirect(Policy::custom(within_origin)).build()?;
    let is_origin = url.path() == "/" && url.query().is_none();
    if is_origin {
        url.set_path(WELL_KNOWN);
    }
    let get =
        |url: &Url| client.get(url.clone()).header("accept", "application/json").header("a2a-version", "1.0").send();
    let mut response = get(&url).await?;
    if is_origin && response.status() == StatusCode::NOT_FOUND {
        url.set_path(FORMER_WELL_KNOWN);
        response = get(&url).await?;
    }
    let mut response = response.error_for_status()?;
    let mut bytes = Vec::new();
    while bytes.len() <= MAX_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// The user named one origin, and a reply may not widen that.
fn within_origin(attempt: Attempt<'_>) -> reqwest::redirect::Action {
    let origin = attempt.url().origin();
    if attempt.previous().iter().any(|url| url.origin() != origin) {
        attempt.error(format!("it redirects to another origin, {}", origin.ascii_serialization()))
    } else if attempt.previous().len() > MAX_REDIRECTS {
        attempt.error(format!("it redirects more than {MAX_REDIRECTS} times"))
    } else {
        attempt.follow()
    }
}

/// The status, or else the first cause: reqwest's own words say only that a request failed.
fn explain(error: &reqwest::Error) -> String {
    match (error.status(), std::iter::successors(error.source(), |cause| (*cause).source()).last()) {
        (Some(status), _) => format!("the answer was {status}"),
        (None, Some(cause)) => cause.to_string(),
        (None, None) => error.to_string(),
    }
}
