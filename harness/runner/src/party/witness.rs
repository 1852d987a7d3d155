//! The record of what the target asked of our parties.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use hopcheck_core::transcript::{Exchange, Goal, Party, Purpose, Request, Response};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::listener::{Listener, Peer, Reply, Site};
use super::tls::Face;

/// Only this many requests are kept, and only this much of each body, whatever a target sends.
const KEPT_REQUESTS: usize = 1024;
const KEPT_BYTES: usize = 16 << 10;

/// The behaviour of a party that lasts for the whole run.
pub(super) trait Mock: Send + Sync + 'static {
    /// The response to `request`, or `None` to close the connection.
    fn answer(&self, request: &Request, peer: Peer<'_>) -> Option<Response>;

    /// While this is set, new connections meet an untrusted certificate, and are recorded under this tag.
    fn impostor(&self) -> Option<String> {
        None
    }
}

/// A party, with every request that it gets recorded.
struct Witnessed {
    origin: String,
    party: Party,
    mock: Arc<dyn Mock>,
    witness: Arc<Witness>,
}

impl Site for Witnessed {
    // With no connection left open, the next request always meets the certificate of the moment.
    const KEEPS_ALIVE: bool = false;

    fn answer(&self, request: Request, peer: Peer<'_>) -> Option<Reply> {
        let response = self.mock.answer(&request, peer);
        self.witness.record(self.party, format!("{} {}", request.method, peer.path), request, response.clone());
        response.map(Reply::from)
    }

    fn face(&self) -> Face {
        let Some(tag) = self.mock.impostor() else { return Face::Honest };
        let hello =
            Request { method: "CONNECT".to_owned(), url: format!("{}/#{tag}", self.origin), ..Request::default() };
        self.witness.record(self.party, "a TLS handshake with an impostor".to_owned(), hello, None);
        Face::Untrusted
    }
}

#[derive(Default)]
pub(crate) struct Witness {
    log: Mutex<Log>,
    arrival: Notify,
}

#[derive(Default)]
struct Log {
    recent: VecDeque<Arc<Exchange>>,
    total: usize,
}

/// A moment in the record.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Mark(usize);

impl Witness {
    /// Serves `mock` on `listener`, and records what it is asked.
    pub(super) async fn serve(self: Arc<Self>, listener: Listener, party: Party, mock: Arc<dyn Mock>) {
        let origin = listener.origin.clone();
        listener.serve(Witnessed { origin, party, mock, witness: self }).await;
    }

    pub(super) fn record(&self, to: Party, label: String, mut request: Request, response: Option<Response>) {
        request.body = request.body[..request.body.floor_char_boundary(KEPT_BYTES)].to_owned();
        let (from, purpose, goal) = (Party::Target, Purpose::Witness, Goal::Acknowledgement);
        let mut log = self.log.lock();
        if log.recent.len() == KEPT_REQUESTS {
            log.recent.pop_front();
        }
        log.recent.push_back(Arc::new(Exchange {
            from,
            to,
            purpose,
            label,
            request,
            response,
            fault: None,
            goal,
            marker: None,
        }));
        log.total += 1;
        self.arrival.notify_waiters();
    }

    /// The present moment.
    pub fn mark(&self) -> Mark {
        Mark(self.log.lock().total)
    }

    /// The requests since `mark`, oldest first.
    pub fn since(&self, Mark(mark): Mark) -> Vec<Arc<Exchange>> {
        let log = self.log.lock();
        log.recent.range(log.recent.len().saturating_sub(log.total - mark)..).cloned().collect()
    }

    /// Whether the downstream API has been called since `mark`, or is called within `window`.
    pub async fn sees_effect(&self, mark: Mark, window: Duration) -> bool {
        self.sees(mark, window, Exchange::is_effect).await
    }

    /// The same for any request that is `wanted`.
    pub async fn sees(&self, mark: Mark, window: Duration, wanted: impl Fn(&Exchange) -> bool) -> bool {
        let seen = || self.since(mark).iter().any(|exchange| wanted(exchange));
        let watch = async {
            loop {
                let arrival = self.arrival.notified();
                if seen() {
                    return;
                }
                arrival.await;
            }
        };
        tokio::time::timeout(window, watch).await.is_ok()
    }
}
