//! Finds internal addresses in a URL, and in what its name resolves to.

use std::{io, net::SocketAddr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::net::lookup_host;
use url::{Host, Url};

use crate::address::is_public;

/// Resolves only the names whose addresses are all public. The connection is made to the very addresses that were
/// checked, so a name cannot change its answer in between.
pub struct PublicNames;

impl Resolve for PublicNames {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move { Ok(Box::new(public_addresses(name.as_str()).await?.into_iter()) as Addrs) })
    }
}

async fn public_addresses(name: &str) -> io::Result<Vec<SocketAddr>> {
    let addresses: Vec<_> = lookup_host((name, 0)).await?.collect();
    let are_public = addresses.iter().all(|address| is_public(address.ip()));
    if are_public { Ok(addresses) } else { Err(io::Error::other("the name leads to an internal address")) }
}

/// Whether the host is known to be inside: at an internal address, or with a name that leads only to such.
pub async fn is_inside(url: &Url) -> bool {
    match url.domain() {
        Some(name) => lookup_host((name, 0)).await.is_ok_and(|mut all| all.all(|address| !is_public(address.ip()))),
        None => is_internal_literal(url),
    }
}

/// Whether the host is an internal address, which no resolver is asked about. Parsing has undone its spelling.
pub fn is_internal_literal(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => !is_public(address.into()),
        Some(Host::Ipv6(address)) => !is_public(address.into()),
        Some(Host::Domain(_)) | None => false,
    }
}

/// Whether this process has no interface but `lo`, so that no address leads off the machine.
pub fn is_sealed_in() -> bool {
    const HEADINGS: usize = 2;
    std::fs::read_to_string("/proc/self/net/dev")
        .is_ok_and(|table| table.lines().skip(HEADINGS).map(|line| line.trim_start().starts_with("lo:")).eq([true]))
}
