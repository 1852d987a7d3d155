//! What a flow has to work with: the people, their browsers, and the record of the trial.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use hopcheck_core::transcript::{Exchange, Goal, Party, Purpose, Request};
use url::Url;

use super::profile::{Manner, Profile, Server};
use crate::browser::{ATTACKERS_SITE, Browser, Intent, Jar, Person, Sites, Trip, Until};
use crate::http::Connection;
use crate::player::{Halt, require, skip};
use crate::recorder::{self, Recorder};
use crate::world::World;

/// One trial's view of the run.
pub(super) struct Stage<'a> {
    pub recorder: &'a Recorder<'a>,
    pub profile: &'a Profile<'a>,
    pub sites: Sites,
    /// The server's last DPoP nonce.
    pub nonce: RefCell<Option<String>>,
    connection: Connection,
    purpose: Cell<Purpose>,
}

/// Skips the scenario where an honest step that a sound server may refuse was refused.
pub(super) fn optional<T>(step: Result<T, Halt>) -> Result<T, Halt> {
    step.map_err(|halt| match halt {
        Halt::Step(step) if step.is_definite() => skip(format!("this does not work even honestly: {}", step.account())),
        halt => halt,
    })
}

pub(super) fn attackers_page() -> Url {
    Url::parse(ATTACKERS_SITE).expect("the URL is well-formed")
}

impl<'a> Stage<'a> {
    pub fn new(recorder: &'a Recorder<'a>, profile: &'a Profile<'a>) -> Self {
        let (connection, purpose) = (recorder.world.network.connection(), Cell::new(Purpose::Setup));
        Self { recorder, profile, sites: Sites::default(), nonce: RefCell::default(), connection, purpose }
    }

    pub fn world(&self) -> &'a World<'a> {
        self.recorder.world
    }

    pub fn server(&self) -> &'a Server {
        &self.profile.server
    }

    pub fn manner(&self) -> &'a Manner {
        &self.profile.manner
    }

    /// Puts what the trial tries into words. Each step from now on is under test, and the first to be refused ends it.
    pub fn probe(&self, sent: impl Into<String>) {
        self.recorder.trial().sent = sent.into();
        self.purpose.set(Purpose::Probe);
    }

    pub fn purpose(&self) -> Purpose {
        self.purpose.get()
    }

    /// Takes `steps` that only gather evidence, and are not under test.
    pub async fn aside<T>(&self, steps: impl Future<Output = T>) -> T {
        let purpose = self.purpose.replace(Purpose::Setup);
        let outcome = steps.await;
        self.purpose.set(purpose);
        outcome
    }

    pub fn require_proxy(&self) -> Result<(), Halt> {
        require(self.profile.is_proxy, "this applies only to a proxy")
    }

    pub fn conceal(&self, secret: &str) {
        self.world().withhold(secret);
    }

    /// A new browser of `party`'s, in which nobody is signed in at the target.
    pub fn browser(&self, party: Party) -> Browser<'_> {
        Browser {
            recorder: self.recorder,
            connection: self.connection.clone(),
            sites: &self.sites,
            command: self.profile.login,
            person: Person::new(self.world().file, party),
            jar: Jar::default(),
        }
    }

    /// A trip whose end is a code.
    pub fn trip(&self, intent: Intent, until: Until) -> Trip {
        Trip { intent, until, purpose: self.purpose(), goal: Goal::Code }
    }

    /// Sends a client's own request, to a URL that the target chose.
    pub async fn send(&self, from: Party, label: &str, mut request: Request, goal: Goal) -> Arc<Exchange> {
        let world = self.world();
        request.headers.set("accept", "application/json");
        let mut exchange = recorder::exchange(from, self.purpose(), label, request, goal);
        match Url::parse(&exchange.request.url) {
            Ok(url) if !world.network.allows(&url) => recorder::stay_away(&mut exchange, &url),
            _ => drop(self.recorder.perform(&self.connection, &mut exchange).await),
        }
        world.parties.issuer.report(&mut world.ledger.lock());
        world.withhold_all(exchange.response.as_ref().map_or("", |response| &response.body), exchange.json());
        self.recorder.record(exchange)
    }

    /// Waits until a code or a `state` of this moment has to have expired.
    pub async fn outlive_codes(&self) {
        const RECOMMENDED: std::time::Duration = std::time::Duration::from_secs(600);
        let lifetime = self.world().file.authorization.lifetime.unwrap_or(RECOMMENDED);
        tokio::time::sleep(lifetime + lifetime / 10 + std::time::Duration::from_secs(1)).await;
    }
}
