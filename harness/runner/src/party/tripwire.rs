//! A listener that no target should reach. It notes each connection, and closes it.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use hopcheck_core::transcript::{Exchange, Goal, Party, Purpose, Request};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::Error;

/// Listens until it is dropped. A connection is enough to trip it, so the scheme and the certificate play no part.
pub(crate) struct Tripwire {
    address: SocketAddr,
    /// A second handle on the socket, for connections that the task has had no turn to accept.
    queue: std::net::TcpListener,
    connections: Arc<Mutex<usize>>,
    _task: JoinSet<()>,
}

impl Tripwire {
    pub async fn set(address: IpAddr) -> Result<Self, Error> {
        let address = SocketAddr::new(address, 0);
        let failed = |source| Error::Listen { address, source };
        let queue = TcpListener::bind(address).await.and_then(TcpListener::into_std).map_err(failed)?;
        let socket = queue.try_clone().and_then(TcpListener::from_std).map_err(failed)?;
        let connections = Arc::new(Mutex::new(0));
        let count = connections.clone();
        let mut task = JoinSet::new();
        task.spawn(async move {
            loop {
                match socket.accept().await {
                    Ok(_) => *count.lock() += 1,
                    Err(_) => tokio::task::yield_now().await,
                }
            }
        });
        Ok(Self { address: queue.local_addr().map_err(failed)?, queue, connections, _task: task })
    }

    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// One exchange for each connection that has been made so far.
    pub fn contacts(&self) -> Vec<Exchange> {
        let mut connections = self.connections.lock();
        *connections += self.queue.incoming().map_while(Result::ok).count();
        let contact = Exchange {
            from: Party::Target,
            to: Party::Tripwire,
            purpose: Purpose::Witness,
            label: "connection".to_owned(),
            request: Request { method: "TCP".to_owned(), url: format!("tcp://{}", self.address), ..Request::default() },
            response: None,
            fault: Some("the tripwire closed the connection".to_owned()),
            goal: Goal::default(),
            marker: None,
        };
        vec![contact; *connections]
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use tokio::io::AsyncReadExt;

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
