//! A port for a launched target that nothing else will take before the target does.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::ops::Range;

use hopcheck_core::target::TargetFile;
use url::Url;

use crate::Error;

/// Below the ports that kernels hand out for outgoing connections, and above those that `fetch` refuses.
const PORTS: Range<u16> = 20_000..32_000;

/// Holding the UDP port of the same number keeps other hopcheck runs away, and leaves the TCP port free.
pub(crate) struct Port {
    number: u16,
    _claim: UdpSocket,
}

impl Port {
    pub fn reserve() -> Result<Self, Error> {
        let start = usize::from(RandomState::new().hash_one(()) as u16);
        let mut last = io::Error::from(io::ErrorKind::AddrInUse);
        for number in PORTS.cycle().skip(start).take(PORTS.len()) {
            let address = (Ipv4Addr::LOCALHOST, number);
            match UdpSocket::bind(address).and_then(|claim| TcpListener::bind(address).map(|_| claim)) {
                Ok(claim) => return Ok(Self { number, _claim: claim }),
                Err(error) => last = error,
            }
        }
        Err(Error::Listen { address: (Ipv4Addr::LOCALHOST, 0).into(), source: last })
    }

    pub fn address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.number).into()
    }

    /// The target's endpoint on this port.
    pub fn endpoint(&self, file: &TargetFile) -> Url {
        let scheme = if file.tls { "https" } else { "http" };
        let mut url = Url::parse(&format!("{scheme}://127.0.0.1:{}", self.number)).expect("the URL is well-formed");
        url.set_path(file.path.as_deref().unwrap_or(if file.role.is_a2a() { "/a2a" } else { "/mcp" }));
        url
    }
}
