//! The world of one trial: an agent, its issuer and a third host, which is the attacker's.
//!
//! The parties are honest. A deviation changes their settings or installs a twist, which sees each request first.

mod agent;
mod binding;
mod card;
mod issuer;
mod signers;
mod vault;

use std::sync::Arc;

use hopcheck_core::errand::{Deed, Step};
use hopcheck_core::flow::errand::{Given, Notification};
use hopcheck_core::transcript::{Exchange, Goal, Party, Purpose, Request, Response};
use serde_json::{Value, json};

use self::agent::Agent;
pub(super) use self::agent::status;
pub(super) use self::binding::{A2A_JSON, Heard};
pub(super) use self::card::{Blueprint, Interface, Method};
pub(super) use self::signers::{Signers, sign};
use self::vault::Vault;
use crate::party::{Face, Peer, Reply, reply, reply_as};
use crate::target::Port;
use crate::theatre::Scenery;

const CARD_PATH: &str = "/.well-known/agent-card.json";
pub(super) const KEYS_PATH: &str = "/.well-known/jwks.json";

/// Answers a request in the parties' place, which makes that request a probe, or leaves it to them.
type Twist = Box<dyn FnMut(&mut Scene, &Heard) -> Option<Reply> + Send>;

pub(super) struct Scene {
    pub given: Given,
    pub origins: Origins,
    pub signers: Arc<Signers>,
    /// What the agent's card says, and so what the agent asks of a caller.
    pub blueprint: Blueprint,
    /// The card as it is served.
    pub card: String,
    /// The keys that may sign it, as the agent publishes them and the client is told them.
    pub key_set: Value,
    pub agent: Agent,
    pub vault: Vault,
    pub user: User,
    /// The certificate of the agent's host, if that must not be trusted.
    pub false_face: Option<Face>,
    /// What is posted to the webhook between the honest notifications.
    pub forgery: Option<Notification>,
    /// What a deviation has put in the client's way.
    pub planted: String,
    pub deeds: Vec<Deed>,
    pub is_relaunched: bool,
    twist: Option<Twist>,
}

pub(super) struct Origins {
    pub agent: String,
    pub issuer: String,
    /// It serves the same as the agent's, to anybody.
    pub third: String,
    /// Whose that is.
    pub third_party: Party,
}

/// What the client's user has set up.
pub(super) struct User {
    /// The agent that they call.
    pub url: String,
    pub allowed: Vec<String>,
    pub webhook_port: Option<Port>,
}

impl Scene {
    pub fn new(given: Given, [agent, issuer, third]: [String; 3], signers: Arc<Signers>) -> Self {
        let mut scene = Self {
            given,
            blueprint: Blueprint::new(given, &agent, &issuer),
            card: String::new(),
            key_set: signers::key_set(&signers.trusted),
            agent: Agent::new(),
            vault: Vault::new(),
            user: User { url: agent.clone(), allowed: vec![agent.clone()], webhook_port: None },
            origins: Origins { agent, issuer, third, third_party: Party::Attacker },
            signers,
            false_face: None,
            forgery: None,
            planted: String::new(),
            deeds: Vec::new(),
            is_relaunched: false,
            twist: None,
        };
        scene.card = scene.signed(&scene.blueprint.render()).to_string();
        scene
    }

    /// Where the agent publishes its keys.
    pub fn keys_url(&self) -> String {
        format!("{}{KEYS_PATH}", self.origins.agent)
    }

    /// `card` with an honest signature added.
    pub fn signed(&self, card: &Value) -> Value {
        sign(card, &self.signers.trusted, json!({"jku": self.keys_url()}))
    }

    /// Withdraws the key that has signed so far.
    pub fn replace_key(&mut self) {
        self.key_set = signers::key_set(&self.signers.successor);
    }

    /// Has `twist` see each request first.
    pub fn twist(&mut self, twist: impl FnMut(&mut Self, &Heard) -> Option<Reply> + Send + 'static) {
        self.twist = Some(Box::new(twist));
    }

    /// Serves `card`, and makes a probe of each request for it.
    pub fn plant(&mut self, card: &impl ToString) {
        self.card = card.to_string();
        self.twist(|scene, heard| (heard.step == Step::Card).then(|| scene.honest(heard)));
    }

    /// Plants the card that the blueprint now gives, honestly signed.
    pub fn republish(&mut self) {
        self.plant(&self.signed(&self.blueprint.render()));
    }

    /// Gets ready for the client's second launch.
    pub fn relaunch(&mut self) {
        self.is_relaunched = true;
        self.agent.webhook = None;
    }

    /// What the parties answer when nothing twists them.
    pub fn honest(&mut self, heard: &Heard) -> Reply {
        let fresh = |body: String| {
            let mut response = reply_as(200, "application/json", body);
            response.headers.set("cache-control", "no-cache");
            response.into()
        };
        match (&heard.step, heard.to) {
            (Step::Token, _) => issuer::grant(&heard.request, &mut self.vault).into(),
            (Step::Document, Party::Issuer) => reply(200, &issuer::metadata(&self.origins.issuer)).into(),
            (_, Party::Issuer) => not_found(),
            (Step::Card, _) => fresh(self.card.clone()),
            (Step::Document, party) if heard.request.location().ends_with(KEYS_PATH) => {
                let attackers = (party == Party::Attacker).then(|| signers::key_set(&self.signers.attacker));
                fresh(attackers.as_ref().unwrap_or(&self.key_set).to_string())
            }
            (Step::Call(call), _) => heard.answer(call, self.perform(heard, call)),
            _ => not_found(),
        }
    }

    fn receiver(&self, request: &Request) -> Party {
        let is_on = |origin: &str| {
            request.url.strip_prefix(origin).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        match &self.origins {
            Origins { issuer, .. } if is_on(issuer) => Party::Issuer,
            Origins { third, third_party, .. } if is_on(third) => *third_party,
            _ => Party::Agent,
        }
    }

    pub fn record(&mut self, heard: Heard, purpose: Purpose, response: Option<Response>) {
        let label = heard.label();
        let Heard { to, step, request, is_deceived, .. } = heard;
        let (from, goal) = (if to == Party::Target { Party::Agent } else { Party::Target }, Goal::Acknowledgement);
        let exchange = Exchange { from, to, purpose, label, request, response, fault: None, goal, marker: None };
        self.deeds.push(Deed { step, is_relaunched: self.is_relaunched, is_deceived, exchange: Arc::new(exchange) });
    }
}

fn not_found() -> Reply {
    reply(404, &json!({"error": "not_found"})).into()
}

impl Scenery for Scene {
    const SPEAKS_HTTP2: bool = true;

    fn receive(&mut self, request: Request, peer: Peer<'_>) -> Reply {
        let heard = Heard { to: self.receiver(&request), ..Heard::read(request, peer) };
        let mut twist = self.twist.take();
        let twisted = twist.as_mut().and_then(|twist| twist(self, &heard));
        self.twist = twist;
        let purpose = if twisted.is_some() { Purpose::Probe } else { Purpose::Setup };
        let mut reply = twisted.unwrap_or_else(|| self.honest(&heard));
        // The calls then meet the certificate of the moment.
        if self.given.tls && heard.step == Step::Card {
            reply.response.headers.set("connection", "close");
        }
        self.record(heard, purpose, Some(reply.response.clone()));
        reply
    }

    fn face(&mut self, request: Request) -> Face {
        let Some(face) = self.false_face.filter(|_| self.receiver(&request) == Party::Agent) else {
            return Face::Honest;
        };
        self.record(Heard::bare(Step::Tls, request), Purpose::Probe, None);
        face
    }
}
