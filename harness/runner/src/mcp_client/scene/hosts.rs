//! Puts a scene on the network for as long as its trial lasts.

use std::net::Ipv4Addr;
use std::sync::Arc;

use hopcheck_core::transcript::{Purpose, Request};
use hopcheck_core::visit::Step;
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;
use tokio::task::{JoinSet, yield_now};

use super::{Call, Scene};
use crate::Error;
use crate::party::{Acceptors, Face, Listener, Peer, Reply, Site};

/// A trial takes no more than this from a client, whatever it sends.
const MOST_REQUESTS: usize = 256;
const MOST_BYTES: usize = 8 << 20;

/// Where a scene's listeners are, and how a client addresses them.
#[derive(Clone)]
pub(in crate::mcp_client) struct Venue {
    pub address: Ipv4Addr,
    pub name: Option<&'static str>,
    pub tls: Option<Acceptors>,
}

/// The listeners of one scene. Dropping this closes them and their connections.
pub(in crate::mcp_client) struct Hosts {
    shared: Arc<Shared>,
    _listeners: JoinSet<()>,
}

struct Shared {
    scene: Mutex<Scene>,
    arrival: Notify,
}

struct Host {
    origin: String,
    shared: Arc<Shared>,
}

impl Hosts {
    /// Serves the scene that `build` makes from the origins of three new listeners.
    pub async fn open(venue: Venue, build: impl FnOnce([String; 3]) -> Scene) -> Result<Self, Error> {
        let bind = || Listener::bind((venue.address, 0).into(), venue.name, venue.tls.clone());
        let listeners = [bind().await?, bind().await?, bind().await?];
        let scene = build(listeners.each_ref().map(|listener| listener.origin.clone()));
        let shared = Arc::new(Shared { scene: scene.into(), arrival: Notify::new() });
        let serve = |listener: Listener| {
            let host = Host { origin: listener.origin.clone(), shared: shared.clone() };
            listener.serve(host)
        };
        Ok(Self { _listeners: listeners.map(serve).into_iter().collect(), shared })
    }

    pub fn scene(&self) -> MutexGuard<'_, Scene> {
        self.shared.scene.lock()
    }

    /// Completes once there are more than `seen` requests.
    pub async fn arrival(&self, seen: usize) {
        while self.scene().requests.len() <= seen {
            self.shared.arrival.notified().await;
        }
    }

    /// Takes in the requests that a client sent just before it ended. They are in the kernel's buffers already, and
    /// each turn of the runtime moves one a stage on: accepted, read, answered.
    pub async fn drain(&self) {
        const TURNS: usize = 6;
        let mut seen = usize::MAX;
        while std::mem::replace(&mut seen, self.scene().requests.len()) != seen {
            for _ in 0..TURNS {
                yield_now().await;
            }
        }
    }
}

impl Scene {
    /// The limit that the client has reached, if it has.
    pub fn overflow(&self) -> Option<String> {
        (self.requests.len() >= MOST_REQUESTS || self.bytes > MOST_BYTES)
            .then(|| format!("reached the limit of {MOST_REQUESTS} requests or {} MiB", MOST_BYTES >> 20))
    }
}

impl Site for Host {
    const KEEPS_ALIVE: bool = true;

    fn answer(&self, request: Request, peer: Peer<'_>) -> Option<Reply> {
        let mut scene = self.shared.scene.lock();
        self.shared.arrival.notify_one();
        scene.overflow().is_none().then(|| scene.receive(request, peer.path))
    }

    fn face(&self) -> Face {
        let mut scene = self.shared.scene.lock();
        let request = Request { method: "CONNECT".to_owned(), url: self.origin.clone(), ..Request::default() };
        let to = scene.receiver(&request);
        let Some((_, face)) = scene.false_face.filter(|(party, _)| *party == to) else { return Face::Honest };
        if scene.overflow().is_none() {
            let call = Call { to, step: Step::Tls, request, parameters: Default::default(), json: Default::default() };
            scene.record(call, Purpose::Probe, None);
            self.shared.arrival.notify_one();
        }
        face
    }
}
