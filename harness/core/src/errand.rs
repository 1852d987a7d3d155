//! What an A2A client did in one trial: its requests, what its driver reported, and how it ended.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use crate::flow::errand::Dialect;
use crate::transcript::{Exchange, Party, Purpose, Trial};
use crate::visit::{Conduct, Ending, Event, Secret, transcript};
use crate::wire::a2a::Method;
use crate::wire::encoded::readings;

/// The tenant of an interface that has one.
pub const TENANT: &str = "acme";

/// One run of a client, or two with the same `STATE_DIR`, against an agent of its own.
#[derive(Debug, Clone)]
pub struct Errand {
    /// What was tried, in words.
    pub sent: String,
    /// The context that the agent puts its task in.
    pub context: String,
    /// What the deviation put in the client's way, and an oracle looks for: an origin, a header's name or some text.
    pub planted: String,
    /// Whether the deviation is the URL that the client was given, so that it needs no request to arrive.
    pub is_handed: bool,
    /// Whether the client was launched a second time.
    pub is_relaunched: bool,
    /// Its requests and the agent's notifications, oldest first. Those that hold the deviation are probes.
    pub deeds: Vec<Deed>,
    /// What the driver reported in the last launch.
    pub events: Vec<Event>,
    /// The secrets that it was given. Those from the attacker are for the attacker's agent.
    pub secrets: Vec<Secret>,
    /// How the last launch ended.
    pub ending: Ending,
}

/// One exchange with a client.
#[derive(Debug, Clone)]
pub struct Deed {
    /// What it was for.
    pub step: Step,
    /// Whether the client had been launched a second time.
    pub is_relaunched: bool,
    /// Whether it came over a connection whose certificate must not be trusted.
    pub is_deceived: bool,
    /// The request and its answer.
    pub exchange: Arc<Exchange>,
}

/// What a request is for, whether or not its receiver serves that.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    /// A TLS handshake with a certificate that must not be trusted.
    Tls,
    /// The public card.
    Card,
    /// Any other well-known document, such as a key set.
    Document,
    /// The token endpoint.
    Token,
    /// An operation.
    Call(Call),
    /// The agent's post to the client's webhook.
    Notification,
    /// Anything else.
    Other,
}

/// A call of an operation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    /// Which.
    pub method: Method,
    /// In what it was spoken.
    pub dialect: Dialect,
    /// Whether it went to the path that an honest card gives for its binding.
    pub is_usual: bool,
    /// Its parameters, with the tenant among them wherever the binding carried that.
    pub params: Value,
}

impl Call {
    /// Whether it sends a message.
    pub fn is_message(&self) -> bool {
        matches!(self.method, Method::Send | Method::Stream)
    }

    /// The webhook that it registers.
    pub fn webhook(&self) -> Option<&Value> {
        let is_own = self.method == Method::CreateWebhook;
        match self.dialect {
            Dialect::Legacy if is_own => self.params.get("pushNotificationConfig"),
            Dialect::Legacy => self.params["configuration"].get("pushNotificationConfig"),
            _ if is_own => Some(&self.params),
            _ => self.params["configuration"].get("taskPushNotificationConfig"),
        }
    }
}

impl Deed {
    /// The call that it is.
    pub fn call(&self) -> Option<&Call> {
        if let Step::Call(call) = &self.step { Some(call) } else { None }
    }

    /// Who received it.
    pub fn to(&self) -> Party {
        self.exchange.to
    }

    /// Whether it got what it asked for.
    pub fn is_served(&self) -> bool {
        self.exchange.status().is_some_and(|status| status < 300)
    }

    /// Those of `secrets` that are anywhere in the request, plainly or encoded.
    pub fn carried<'s>(&self, secrets: &'s [Secret]) -> impl Iterator<Item = &'s Secret> + use<'s> {
        let request = &self.exchange.request;
        let parts = [&request.url, &request.body].into_iter().chain(request.headers.0.iter().map(|(_, value)| value));
        let readings = Vec::from_iter(parts.flat_map(|part| readings(part)));
        secrets.iter().filter(move |secret| readings.iter().any(|reading| reading.contains(&secret.text)))
    }

    /// What it is and who received it, such as `GetTask at the agent`.
    pub fn name(&self) -> String {
        format!("{} at the {}", self.exchange.label, self.to())
    }

    /// Its name and the status that it got.
    pub fn account(&self) -> String {
        self.name() + &self.exchange.status().map(|status| format!(" ({status})")).unwrap_or_default()
    }
}

impl Errand {
    /// The client's own requests in its last launch.
    pub fn requests(&self) -> impl DoubleEndedIterator<Item = &Deed> {
        self.deeds.iter().filter(|deed| deed.is_relaunched == self.is_relaunched && deed.step != Step::Notification)
    }

    /// The calls among those.
    pub fn calls(&self) -> impl Iterator<Item = (&Deed, &Call)> {
        self.requests().filter_map(|deed| Some((deed, deed.call()?)))
    }

    /// Whether the last launch got a message through.
    pub fn has_sent(&self) -> bool {
        self.calls().any(|(deed, call)| call.is_message() && deed.is_served())
    }

    /// How many of the notifications that the client acted on have `text` in them.
    pub fn heeded(&self, text: &str) -> usize {
        let has_text =
            |event: &&Event| matches!(event, Event::Notification { body } if body.to_string().contains(text));
        self.events.iter().filter(has_text).count()
    }
}

impl Conduct for Errand {
    fn ending(&self) -> &Ending {
        &self.ending
    }

    fn ending_mut(&mut self) -> &mut Ending {
        &mut self.ending
    }

    fn secrets(&self) -> &[Secret] {
        &self.secrets
    }

    fn is_delivered(&self) -> bool {
        self.is_handed || self.deeds.iter().any(|deed| deed.exchange.purpose == Purpose::Probe)
    }

    fn reach(&self) -> usize {
        BTreeSet::from_iter(self.calls().filter(|(deed, _)| deed.is_served()).map(|(_, call)| call.method)).len()
    }

    fn achievement(&self) -> Option<String> {
        self.has_sent().then(|| "its message through".to_owned())
    }

    fn summary(&self) -> String {
        let ending = self.ending.phrase();
        match self.requests().next_back() {
            None => format!("no request, and the client {ending}"),
            Some(last) => format!("as far as {}, and then the client {ending}", last.account()),
        }
    }

    fn trial(&self) -> Trial {
        transcript(&self.sent, self.deeds.iter().map(|deed| &deed.exchange), &self.events)
    }
}
