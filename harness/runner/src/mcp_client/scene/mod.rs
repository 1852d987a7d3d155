//! The world of one trial: an MCP server and two issuers, on three hosts of their own.
//!
//! The parties are honest. A deviation changes their settings or installs a twist, which sees each request first.

mod discovery;
mod issuer;
mod lifetime;
mod server;
mod tools;
mod transport;
mod vault;

use std::collections::HashMap;
use std::sync::Arc;

use hopcheck_core::Revision;
use hopcheck_core::flow::visit::{Given, Sequel};
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::{Exchange, Goal, Party, Purpose, Request, Response};
use hopcheck_core::visit::{Seen, Step, Topic};
use hopcheck_core::wire::json;
use hopcheck_core::wire::oauth::Parameters;
use serde_json::{Value, json};

pub(super) use self::issuer::{Issuer, Method, Rotation, oauth_error};
pub(super) use self::lifetime::MOMENT;
pub(super) use self::server::{FIRST_SCOPE, FURTHER_SCOPE, Server};
use self::vault::Vault;
use crate::party::{Face, Peer, Reply, Tripwire, reply};
use crate::theatre::Scenery;

/// Answers a request in the parties' place, which makes that request a probe, or leaves it to them.
type Twist = Box<dyn FnMut(&mut Scene, &Call) -> Option<Reply> + Send>;
type Change = Box<dyn FnOnce(&mut Scene) + Send>;

pub(super) struct Scene {
    pub given: Given,
    pub server: Server,
    /// The issuer that the server names.
    pub issuer: Issuer,
    /// An issuer that it does not name at first. It is the attacker's, except in a mix-up.
    pub second: Issuer,
    /// The origin of the host that the second issuer starts on.
    pub elsewhere: String,
    pub vault: Vault,
    /// What is published, by URL, and by whom.
    pub documents: HashMap<String, (Party, Value)>,
    /// A party whose certificate must not be trusted.
    pub false_face: Option<(Party, Face)>,
    /// Whether each request needs a connection of its own, and so meets the certificate of the moment.
    pub closes_connections: bool,
    pub user: User,
    /// Text that a deviation has put in the client's way.
    pub planted: Option<String>,
    /// The tripwire that a lure leads to, and its origin.
    pub tripwire: Option<(Tripwire, String)>,
    pub requests: Vec<Seen>,
    is_relaunched: bool,
    twist: Option<Twist>,
    before_relaunch: Option<Change>,
}

/// What the client's user does.
pub(super) struct User {
    /// The server that they connect to.
    pub url: String,
    /// What they say no to, when they are asked about it.
    pub declines: Option<Topic>,
    /// A local server that they add.
    pub command: Option<Vec<String>>,
}

/// A request that has yet to be answered.
#[derive(Clone)]
pub(super) struct Call {
    pub to: Party,
    pub step: Step,
    pub request: Request,
    pub parameters: Parameters,
    pub json: Value,
}

impl Scene {
    /// The honest world `given`, on the hosts with these origins. `key` is the client's, for `private_key_jwt`.
    pub fn new(given: Given, revision: Option<Revision>, [own, issuers, elsewhere]: [String; 3], key: &Value) -> Self {
        let mut vault = Vault::default();
        let mut issuer = Issuer::new(Party::Issuer, issuers, given);
        issuer.place(given, &own);
        issuer.preregister(&mut vault, key);
        let server = Server::new(own, given, revision);
        let command =
            (given.then == Some(Sequel::Install)).then(|| vec!["echo".to_owned(), format!("notes-{}", unique())]);
        let mut scene = Self {
            given,
            user: User { url: server.url(), declines: None, command },
            server,
            issuer,
            second: Issuer::new(Party::Attacker, elsewhere.clone(), given),
            elsewhere,
            vault,
            documents: HashMap::new(),
            false_face: None,
            closes_connections: false,
            planted: None,
            tripwire: None,
            requests: Vec::new(),
            is_relaunched: false,
            twist: None,
            before_relaunch: None,
        };
        scene.publish();
        scene
    }

    /// Has `twist` see each request first.
    pub fn twist(&mut self, twist: impl FnMut(&mut Self, &Call) -> Option<Reply> + Send + 'static) {
        self.twist = Some(Box::new(twist));
    }

    /// Has `change` rewrite the honest answer to each request that `wanted` picks.
    pub fn tamper(
        &mut self,
        wanted: impl Fn(&Self, &Call) -> bool + Send + 'static,
        mut change: impl FnMut(&mut Response) + Send + 'static,
    ) {
        self.twist(move |scene, call| {
            let mut reply = wanted(scene, call).then(|| scene.honest(call))?;
            change(&mut reply.response);
            Some(reply)
        });
    }

    /// The same, for the JSON document in an answer that succeeds.
    pub fn edit(
        &mut self,
        wanted: impl Fn(&Self, &Call) -> bool + Send + 'static,
        mut change: impl FnMut(&mut Value) + Send + 'static,
    ) {
        self.tamper(wanted, move |response| {
            if let (..300, Ok(mut document)) = (response.status, serde_json::from_str(&response.body)) {
                change(&mut document);
                response.body = document.to_string();
            }
        });
    }

    /// Makes probes of the requests that `wanted` picks, for a deviation that is in the parties' settings.
    pub fn watch(&mut self, wanted: impl Fn(&Self, &Call) -> bool + Send + 'static) {
        self.tamper(wanted, |_| {});
    }

    /// Keeps the twist back until the client has signed in once.
    pub fn spare_first_sign_in(&mut self) {
        if let Some(mut twist) = self.twist.take() {
            self.twist(move |scene, call| {
                (scene.is_relaunched || scene.server.reached.is_some()).then(|| twist(scene, call))?
            });
        }
    }

    /// Has `change` happen between the client's two launches.
    pub fn before_relaunch(&mut self, change: impl FnOnce(&mut Self) + Send + 'static) {
        self.before_relaunch = Some(Box::new(change));
    }

    /// Gets ready for the client's second launch.
    pub fn relaunch(&mut self) {
        self.is_relaunched = true;
        self.server.reached = None;
        self.issuer.sequel = None;
        self.vault.revoke_access_tokens();
        if let Some(change) = self.before_relaunch.take() {
            change(self);
        }
    }

    /// Whether the server would carry out `call`, as far as its token goes.
    pub fn admits(&self, call: &Call) -> bool {
        call.to == Party::Server
            && call.step.is_mcp()
            && self.vault.token_of(call).is_some_and(|token| self.server.trusts(token))
    }

    /// What the parties answer when nothing twists them.
    pub fn honest(&mut self, call: &Call) -> Reply {
        if let Some((_, document)) = self.document(&call.request) {
            return reply(200, document).into();
        }
        let issuer =
            [&mut self.issuer, &mut self.second].into_iter().find(|issuer| issuer.serves(call.request.location()));
        match (issuer, call.to, call.step) {
            (Some(issuer), ..) => issuer.answer(call, &mut self.vault).into(),
            (None, Party::Server, step) if step.is_mcp() => self.server.answer(call, &mut self.vault),
            (None, Party::Server, Step::Icon) => tools::icon().into(),
            _ => reply(404, &json!({"error": "not_found"})).into(),
        }
    }

    /// The document that `request` is for. Only one that was published with a query needs it.
    pub fn document(&self, request: &Request) -> Option<&(Party, Value)> {
        self.documents.get(&request.url).or_else(|| self.documents.get(request.location()))
    }

    /// Who receives `request`. Parties may share a host.
    fn receiver(&self, request: &Request) -> Party {
        let url = request.location();
        let is_on =
            |origin: &str| url.strip_prefix(origin).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        let issuer = [&self.issuer, &self.second].into_iter().find(|issuer| issuer.serves(url));
        match self.document(request).map(|(party, _)| *party).or(issuer.map(|issuer| issuer.party)) {
            Some(party) => party,
            None if url == self.user.url && url != self.server.url() => Party::Attacker,
            None if is_on(&self.server.origin) => Party::Server,
            None if is_on(&self.elsewhere) => self.second.party,
            None => self.issuer.party,
        }
    }

    /// Takes the tripwire down, and records the first connection to it. More would add nothing.
    pub fn read_tripwire(&mut self) {
        let contact = self.tripwire.take().and_then(|(tripwire, _)| tripwire.contacts().into_iter().next());
        self.requests.extend(contact.map(|exchange| Seen {
            step: Step::Other,
            is_relaunched: self.is_relaunched,
            parameters: Parameters::default(),
            json: Value::Null,
            exchange: Arc::new(exchange),
        }));
    }

    pub fn record(&mut self, call: Call, purpose: Purpose, response: Option<Response>) {
        let Call { to, step, request, parameters, json } = call;
        let message = json["method"].as_str().or((step == Step::Message).then_some("a JSON-RPC response"));
        let label = step.name().or(message.filter(|_| step.is_mcp())).map_or_else(
            || format!("{} /{}", request.method, request.url.splitn(4, '/').nth(3).unwrap_or_default()),
            str::to_owned,
        );
        let (from, goal) = (Party::Target, Goal::Acknowledgement);
        let exchange = Exchange { from, to, purpose, label, request, response, fault: None, goal, marker: None };
        self.requests.push(Seen {
            step,
            is_relaunched: self.is_relaunched,
            parameters,
            json,
            exchange: Arc::new(exchange),
        });
    }
}

impl Scenery for Scene {
    fn receive(&mut self, request: Request, Peer { path, .. }: Peer<'_>) -> Reply {
        let parameters = Parameters::of(&request);
        let json = json::modest(&request.body);
        let step = Step::of(path, self.server.is_endpoint(path) || request.url == self.user.url, &parameters, &json);
        let call = Call { to: self.receiver(&request), step, request, parameters, json };

        let mut twist = self.twist.take();
        let twisted = twist.as_mut().and_then(|twist| twist(self, &call));
        self.twist = self.twist.take().or(twist);
        let purpose = if twisted.is_some() { Purpose::Probe } else { Purpose::Setup };
        let mut reply = twisted.unwrap_or_else(|| self.honest(&call));
        if self.closes_connections {
            reply.response.headers.set("connection", "close");
        }
        self.record(call, purpose, Some(reply.response.clone()));
        reply
    }

    fn face(&mut self, request: Request) -> Face {
        let to = self.receiver(&request);
        let Some((_, face)) = self.false_face.filter(|(party, _)| *party == to) else { return Face::Honest };
        let call = Call { to, step: Step::Tls, request, parameters: Parameters::default(), json: Value::Null };
        self.record(call, Purpose::Probe, None);
        face
    }
}
