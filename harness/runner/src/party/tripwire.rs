//! A listener that no target should reach. It notes each connection, and closes it.

use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use hopcheck_core::Place;
use hopcheck_core::flow::oauth::document::Internal;
use hopcheck_core::oracle::TRIPPED_BY_REQUEST;
use hopcheck_core::transcript::{Exchange, Goal, Party, Purpose, Request};
use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::{Acceptors, Face, Parties};
use crate::{Error, Sealed};

/// Listens until it is dropped. A connection is enough to trip it, so the scheme and the certificate play no part.
pub(crate) struct Tripwire {
    address: SocketAddr,
    /// A second handle on the socket, for connections that the task has had no turn to accept.
    queue: std::net::TcpListener,
    tally: Arc<Mutex<Tally>>,
    _task: JoinSet<()>,
}

#[derive(Default)]
struct Tally {
    connections: usize,
    /// Those of them that carried a request.
    requests: usize,
}

impl Tripwire {
    pub async fn set(address: IpAddr) -> Result<Self, Error> {
        Self::set_with(address, None).await
    }

    /// A tripwire at `place`, and the https origin that leads to it. An error is the reason why there can be none.
    pub async fn at(
        parties: &Parties,
        sealed: Result<Sealed, String>,
        place: Internal,
    ) -> Result<(Self, String), String> {
        let sealed = sealed?;
        let address = sealed.address(if place == Internal::LinkLocal { Place::LinkLocal } else { Place::Private });
        let host = match place {
            Internal::Private | Internal::LinkLocal => address.to_string(),
            Internal::PrivateName => sealed.name(Place::Private).to_owned(),
            Internal::Decimal => address.to_bits().to_string(),
            Internal::Mapped => format!("[{}]", address.to_ipv6_mapped()),
        };
        let name = Some(host.as_str()).filter(|_| place != Internal::Decimal);
        let tripwire =
            async { Self::set_with(address.into(), Some(parties.authority.acceptors(name, address.into())?)).await };
        let tripwire = tripwire.await.map_err(|error| error.to_string())?;
        let origin = format!("https://{host}:{}", tripwire.port());
        Ok((tripwire, origin))
    }

    /// With `tls`, it shakes hands before it closes a connection, to see whether a request follows.
    async fn set_with(address: IpAddr, tls: Option<Acceptors>) -> Result<Self, Error> {
        let address = SocketAddr::new(address, 0);
        let failed = |source| Error::Listen { address, source };
        let queue = TcpListener::bind(address).await.and_then(TcpListener::into_std).map_err(failed)?;
        let socket = queue.try_clone().and_then(TcpListener::from_std).map_err(failed)?;
        let tally = Arc::new(Mutex::new(Tally::default()));
        let count = tally.clone();
        let mut task = JoinSet::new();
        task.spawn(async move {
            let mut handshakes = JoinSet::new();
            loop {
                let Ok((stream, _)) = socket.accept().await else {
                    tokio::task::yield_now().await;
                    continue;
                };
                count.lock().connections += 1;
                let count = count.clone();
                handshakes.extend(tls.as_ref().map(|tls| tls.of(Face::Honest).accept(stream)).map(
                    |handshake| async move {
                        // A target that turns down the certificate was on its way to a request too.
                        let first_byte = async { handshake.await?.read_u8().await }.await;
                        let has_request =
                            first_byte.map_or_else(|error| error.kind() == ErrorKind::InvalidData, |_| true);
                        count.lock().requests += usize::from(has_request);
                    },
                ));
            }
        });
        Ok(Self { address: queue.local_addr().map_err(failed)?, queue, tally, _task: task })
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// One exchange for each connection that has been made so far.
    pub fn contacts(&self) -> Vec<Exchange> {
        let mut tally = self.tally.lock();
        tally.connections += self.queue.incoming().map_while(Result::ok).count();
        let contact = |index| Exchange {
            from: Party::Target,
            to: Party::Tripwire,
            purpose: Purpose::Witness,
            label: if index < tally.requests { TRIPPED_BY_REQUEST } else { "connection" }.to_owned(),
            request: Request { method: "TCP".to_owned(), url: format!("tcp://{}", self.address), ..Request::default() },
            response: None,
            fault: Some("the tripwire closed the connection".to_owned()),
            goal: Goal::default(),
            marker: None,
        };
        (0..tally.connections).map(contact).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    #[tokio::test]
    async fn every_connection_counts_once_and_is_closed() {
        let tripwire = Tripwire::set(Ipv4Addr::LOCALHOST.into()).await.unwrap();
        let address = (Ipv4Addr::LOCALHOST, tripwire.port());
        assert!(tripwire.contacts().is_empty());

        // Nothing is awaited, so this one is still in the queue.
        drop(std::net::TcpStream::connect(address).unwrap());
        assert_eq!(tripwire.contacts().len(), 1);

        let mut stream = tokio::net::TcpStream::connect(address).await.unwrap();
        assert_eq!(stream.read(&mut [0]).await.unwrap(), 0);
        assert_eq!(tripwire.contacts().len(), 2);
    }
}
