//! The addresses that a stranger's URL may lead to.

use std::{
    io,
    net::{IpAddr, TcpListener},
};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::net::lookup_host;
use url::{Host, Url};

use crate::{Guard, address::is_public, guard::Guards};

#[derive(Clone, Copy)]
pub struct Addresses {
    internal_too: bool,
    loopback_too: bool,
    /// A flawed server may be talked into fetching any URL, which must never take it off this machine.
    local_only: bool,
}

impl Addresses {
    /// Public addresses, and without `guard` any. Loopback is allowed because the target itself listens nowhere else.
    pub fn behind(guard: Guard, guards: &Guards) -> Self {
        Self { internal_too: guards.off(guard), loopback_too: true, local_only: !guards.all_on() }
    }

    pub fn with_loopback(self, loopback_too: bool) -> Self {
        Self { loopback_too, ..self }
    }

    /// Checks a host that is an address, which no resolver is asked about. Parsing has undone its spelling.
    pub fn allow_literal(self, url: &Url) -> bool {
        match url.host() {
            Some(Host::Ipv4(address)) => self.allow(address.into()),
            Some(Host::Ipv6(address)) => self.allow(address.into()),
            Some(Host::Domain(_)) => true,
            None => false,
        }
    }

    fn allow(self, address: IpAddr) -> bool {
        let address = address.to_canonical();
        let is_open = is_public(address) || (self.loopback_too && address.is_loopback());
        (is_open || self.internal_too) && (!self.local_only || is_local(address))
    }
}

/// The connection is made to the very addresses that were checked, so a name cannot change its answer in between.
impl Resolve for Addresses {
    fn resolve(&self, name: Name) -> Resolving {
        let addresses = *self;
        Box::pin(async move {
            let found = lookup_host((name.as_str(), 0)).await?;
            let allowed: Vec<_> = found.filter(|found| addresses.allow(found.ip())).collect();
            if allowed.is_empty() {
                return Err(io::Error::other("the name leads to no allowed address").into());
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}

/// Only an address of this machine can be bound.
fn is_local(address: IpAddr) -> bool {
    !address.is_unspecified() && !address.is_multicast() && TcpListener::bind((address, 0)).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(flaws: &[Guard], url: &str) -> bool {
        Addresses::behind(Guard::AuthCimdSsrf, &Guards::without(flaws)).allow_literal(&url.parse().unwrap())
    }

    #[test]
    fn an_internal_address_is_refused_however_it_is_spelled() {
        assert!(allows(&[], "https://127.0.0.1/"));
        for url in ["https://10.0.0.7/", "https://167772167/", "https://[::ffff:10.0.0.7]/", "https://[fe80::1]/"] {
            assert!(!allows(&[], url), "{url}");
        }
    }

    #[test]
    fn a_flawed_server_stays_on_this_machine() {
        assert!(allows(&[Guard::AuthCimdSsrf], "https://127.0.0.1/"));
        assert!(!allows(&[Guard::AuthCimdSsrf], "https://203.0.113.7/"));
    }
}
