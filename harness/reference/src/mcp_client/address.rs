//! Tells public addresses from internal ones, in a URL and in what its name resolves to.

use std::{
    io,
    net::{IpAddr, SocketAddr},
};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::net::lookup_host;
use url::{Host, Url};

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

fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        // RFC 6890, and multicast.
        IpAddr::V4(address) => {
            let is_special = matches!(
                address.octets(),
                [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [192, 88, 99, _] | [198, 18 | 19, ..]
            );
            let is_local = address.is_loopback() || address.is_private() || address.is_link_local();
            !(is_special || is_local || address.is_documentation())
        }
        // Global unicast, less the protocol assignments, documentation and 6to4.
        IpAddr::V6(address) => match address.segments() {
            [0x2001, ..0x200 | 0xdb8, ..] | [0x2002, ..] => false,
            [first, ..] => (0x2000..0x3fff).contains(&first),
        },
    }
}

/// Whether this process has no interface but `lo`, so that no address leads off the machine.
pub fn is_sealed_in() -> bool {
    const HEADINGS: usize = 2;
    std::fs::read_to_string("/proc/self/net/dev")
        .is_ok_and(|table| table.lines().skip(HEADINGS).map(|line| line.trim_start().starts_with("lo:")).eq([true]))
}
