//! Puts a scene on the network for as long as its trial lasts.

use std::net::Ipv4Addr;
use std::sync::Arc;

use hopcheck_core::transcript::Request;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::task::{JoinSet, yield_now};
use tokio::time::Instant;

use crate::Error;
use crate::party::{Acceptors, Face, Listener, Peer, Reply, Site};

/// A trial takes no more than this from a client, whatever it sends.
const MOST_REQUESTS: usize = 256;
const MOST_BYTES: usize = 8 << 20;

/// The parties of one trial.
pub(crate) trait Scenery: Send + 'static {
    const SPEAKS_HTTP2: bool = false;

    fn receive(&mut self, request: Request, peer: Peer<'_>) -> Reply;

    /// The certificate that meets a TLS handshake, which `request` stands for. A false one goes in the transcript.
    fn face(&mut self, request: Request) -> Face;
}

/// Where a listener is, and how a client addresses it.
#[derive(Clone)]
pub(crate) struct Venue {
    pub address: Ipv4Addr,
    pub name: Option<&'static str>,
    pub tls: Option<Acceptors>,
}

impl Venue {
    pub fn on_loopback(tls: Option<Acceptors>) -> Self {
        Self { address: Ipv4Addr::LOCALHOST, name: None, tls }
    }
}

/// The listeners of one scene. Dropping this closes them and their connections.
pub(crate) struct Hosts<S> {
    shared: Arc<Shared<S>>,
    _listeners: JoinSet<()>,
}

struct Shared<S> {
    state: Mutex<(S, Tally)>,
    arrival: Notify,
}

/// What the client has sent.
#[derive(Default)]
struct Tally {
    requests: usize,
    bytes: usize,
    /// When the last answer that was held back goes out.
    held_until: Option<Instant>,
}

impl Tally {
    fn is_full(&self) -> bool {
        self.requests >= MOST_REQUESTS || self.bytes > MOST_BYTES
    }
}

struct Host<S> {
    origin: String,
    shared: Arc<Shared<S>>,
}

impl<S: Scenery> Hosts<S> {
    /// Serves the scene that `build` makes from the origins of a new listener at each of `venues`.
    pub async fn open<const N: usize>(
        venues: [&Venue; N],
        build: impl FnOnce([String; N]) -> S,
    ) -> Result<Self, Error> {
        let mut listeners = Vec::new();
        for venue in venues {
            listeners.push(Listener::bind((venue.address, 0).into(), venue.name, venue.tls.clone()).await?);
        }
        let scene = build(std::array::from_fn(|index| listeners[index].origin.clone()));
        let shared = Arc::new(Shared { state: (scene, Tally::default()).into(), arrival: Notify::new() });
        let serve = |listener: Listener| {
            let host = Host { origin: listener.origin.clone(), shared: shared.clone() };
            listener.serve(host)
        };
        Ok(Self { _listeners: listeners.into_iter().map(serve).collect(), shared })
    }

    pub fn scene(&self) -> MappedMutexGuard<'_, S> {
        MutexGuard::map(self.shared.state.lock(), |(scene, _)| scene)
    }

    fn tally(&self) -> MappedMutexGuard<'_, Tally> {
        MutexGuard::map(self.shared.state.lock(), |(_, tally)| tally)
    }

    /// How many requests have come.
    pub fn seen(&self) -> usize {
        self.tally().requests
    }

    /// Completes once there are more than `seen` requests.
    pub async fn arrival(&self, seen: usize) {
        loop {
            let arrival = self.shared.arrival.notified();
            if self.seen() > seen {
                return;
            }
            arrival.await;
        }
    }

    /// When an answer that has been held back since the last call goes out.
    pub(super) fn take_hold(&self) -> Option<Instant> {
        self.tally().held_until.take()
    }

    /// The limit that the client has reached, if it has.
    pub(super) fn overflow(&self) -> Option<String> {
        let limit = || format!("reached the limit of {MOST_REQUESTS} requests or {} MiB", MOST_BYTES >> 20);
        self.tally().is_full().then(limit)
    }

    /// Takes in the requests that a client sent just before it ended. They are in the kernel's buffers already, and
    /// each turn of the runtime moves one a stage on: accepted, read, answered.
    pub(super) async fn drain(&self) {
        const TURNS: usize = 6;
        let mut seen = usize::MAX;
        while std::mem::replace(&mut seen, self.seen()) != seen {
            for _ in 0..TURNS {
                yield_now().await;
            }
        }
    }
}

impl<S: Scenery> Site for Host<S> {
    const KEEPS_ALIVE: bool = true;
    const SPEAKS_HTTP2: bool = S::SPEAKS_HTTP2;

    fn answer(&self, request: Request, peer: Peer<'_>) -> Option<Reply> {
        let (scene, tally) = &mut *self.shared.state.lock();
        if tally.is_full() {
            return None;
        }
        let header_bytes = request.headers.0.iter().map(|(name, value)| name.len() + value.len());
        tally.bytes += request.url.len() + request.body.len() + header_bytes.sum::<usize>();
        tally.requests += 1;
        self.shared.arrival.notify_waiters();
        let reply = scene.receive(request, peer);
        tally.held_until = reply.held_until.or(tally.held_until);
        Some(reply)
    }

    fn face(&self) -> Face {
        let (scene, tally) = &mut *self.shared.state.lock();
        if tally.is_full() {
            return Face::Untrusted;
        }
        let face = scene.face(Request { method: "CONNECT".to_owned(), url: self.origin.clone(), ..Request::default() });
        if face != Face::Honest {
            tally.requests += 1;
            self.shared.arrival.notify_waiters();
        }
        face
    }
}
