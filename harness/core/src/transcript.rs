//! What crossed the wire in one trial. Oracles see nothing else.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::facts::Facts;
use crate::ledger::Ledger;
use crate::source::keywords;
use crate::wire::a2a::{Method, grpc_as_http};

keywords! {
    /// Who sent or received a request.
    pub enum Party {
        /// The honest user's client.
        User = "user",
        /// A second honest user.
        OtherUser = "other-user",
        /// Whoever sends the deviation, and the host that they control.
        Attacker = "attacker",
        /// The implementation under test.
        Target = "target",
        /// Our MCP server.
        Server = "server",
        /// Our A2A agent.
        Agent = "agent",
        /// The site of the honest user's client: its callback, and its metadata document.
        Client = "client",
        /// Our authorization server.
        Issuer = "issuer",
        /// Our downstream API.
        Downstream = "downstream",
        /// A further program of the user's, between the target and our downstream API.
        Hop = "hop",
        /// Our listener at an address that the target should keep away from.
        Tripwire = "tripwire",
        /// A host that the target named and the user did not allow. Nothing is ever sent to it.
        Elsewhere = "elsewhere",
    }
}

keywords! {
    /// Why an exchange is in the transcript.
    pub enum Purpose {
        /// An honest step that leads up to the probe.
        Setup = "setup",
        /// The request under test. Of several, the last one is judged.
        Probe = "probe",
        /// An honest request that shows what the probe left behind.
        Aftermath = "aftermath",
        /// A request that the target made to one of our parties.
        Witness = "witness",
    }
}

/// What it looks like when a request gets what it asked for.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Goal {
    /// Any 2xx status.
    #[default]
    Acknowledgement,
    /// An open event stream.
    Stream,
    /// A JSON-RPC result for the request with this id.
    Result(u64),
    /// The result of an earlier request with this id, on another stream than the one that first carried it.
    Replay(u64),
    /// A JSON answer in which this member is text or `true`.
    Member(&'static str),
    /// A browser's arrival at a client, with a code or an access token.
    Code,
    /// A browser's arrival at a client, with anything.
    Callback,
    /// An agent's answer to this operation.
    Agent(Method),
}

/// HTTP headers in their order on the wire, with names in lower case.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Headers(pub Vec<(String, String)>);

impl Headers {
    /// Every value of the header `name`.
    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// The first value of the header `name`.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// Replaces the header `name`.
    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.remove(name);
        self.0.push((name.to_owned(), value.into()));
    }

    /// Removes the header `name`.
    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(known, _)| known != name);
    }

    /// Whether Content-Type names this media type.
    pub fn has_media_type(&self, expected: &str) -> bool {
        let media_type = self.get("content-type").and_then(|value| value.split(';').next());
        media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case(expected))
    }
}

/// An HTTP request.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Request {
    /// Such as `POST`.
    pub method: String,
    /// The whole URL.
    pub url: String,
    /// Its headers.
    pub headers: Headers,
    /// Its body.
    pub body: String,
}

impl Request {
    /// The id of the JSON-RPC request in its body.
    pub fn id(&self) -> Option<u64> {
        serde_json::from_str::<Value>(&self.body).ok()?["id"].as_u64()
    }
}

/// An HTTP response, as far as it was read.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Response {
    /// Its status code.
    pub status: u16,
    /// Its headers.
    pub headers: Headers,
    /// Its body, followed by whatever answered the request on a separate event stream.
    pub body: String,
    /// The JSON values in the body, one for each event of a stream.
    #[serde(skip)]
    pub messages: Vec<Value>,
    /// The ids of the events in the body.
    #[serde(skip)]
    pub event_ids: Vec<String>,
    /// Our own port, which tells one connection from another.
    #[serde(skip)]
    pub connection: Option<u16>,
}

/// One request and what came of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Exchange {
    /// Who sent it.
    pub from: Party,
    /// Who received it.
    pub to: Party,
    /// Why it is here.
    pub purpose: Purpose,
    /// A short name for the request, such as `tools/list`.
    pub label: String,
    /// What was sent.
    pub request: Request,
    /// What came back, if anything did.
    pub response: Option<Response>,
    /// Why the response is missing or cut short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    /// What the request was after.
    #[serde(skip)]
    pub goal: Goal,
    /// Text that is in the response exactly when the request got what it was after.
    #[serde(skip)]
    pub marker: Option<String>,
}

impl Exchange {
    /// The response's status. For gRPC, that is the one which means the same as its own code.
    pub fn status(&self) -> Option<u16> {
        let status = self.response.as_ref()?.status;
        Some(self.header("grpc-status").filter(|_| status == 200).map_or(status, |code| grpc_as_http(code).1))
    }

    /// The first value of a response header.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.response.as_ref()?.headers.get(name)
    }

    /// The JSON values in the response.
    pub fn messages(&self) -> &[Value] {
        self.response.as_ref().map_or(&[], |response| &response.messages)
    }

    /// A copy for a report: without secrets, and with long texts cut short.
    pub fn for_report(&self, ledger: &Ledger) -> Self {
        let headers = |headers: &Headers| {
            Headers(headers.0.iter().map(|(name, value)| (name.clone(), excerpt(value, ledger))).collect())
        };
        Self {
            label: excerpt(&self.label, ledger),
            request: Request {
                method: self.request.method.clone(),
                url: excerpt(&self.request.url, ledger),
                headers: headers(&self.request.headers),
                body: excerpt(&self.request.body, ledger),
            },
            response: self.response.as_ref().map(|response| Response {
                status: response.status,
                headers: headers(&response.headers),
                body: excerpt(&response.body, ledger),
                ..Response::default()
            }),
            fault: self.fault.as_ref().map(|fault| excerpt(fault, ledger)),
            goal: Goal::default(),
            marker: None,
            ..*self
        }
    }
}

/// The start of `text`, without secrets.
pub fn excerpt(text: &str, ledger: &Ledger) -> String {
    const KEPT: usize = 2048;
    // Redacting well past the cut keeps the first half of a secret that straddles it out too.
    let scanned = &text[..text.floor_char_boundary(8 * KEPT)];
    let mut clean = ledger.redact(scanned);
    if clean.len() > KEPT || scanned.len() < text.len() {
        clean.truncate(clean.floor_char_boundary(KEPT));
        clean.push_str(&format!("… ({} bytes in all)", text.len()));
    }
    clean
}

/// Something that the transcript must show, or the deviation cannot be said to have reached the target.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Delivery {
    /// The deviation is in the probe, so any answer shows that it arrived.
    #[default]
    InProbe,
    /// The probe must have used the connection of the exchange before it.
    SameConnection,
    /// The deviation is in the issuer's answer, so the target must have asked.
    Introspection,
    /// The issuer failed when it was asked, so a 5xx from the target is a fair refusal.
    IssuerOutage,
    /// The deviation is in the TLS handshake, where closing the connection is a fair refusal.
    Handshake,
}

/// One run of a flow, with or without its deviation.
#[derive(Debug, Clone, Default)]
pub struct Trial {
    /// What was tried, in words.
    pub sent: String,
    /// The transcript, oldest first.
    pub exchanges: Vec<Arc<Exchange>>,
    /// How the deviation travels.
    pub delivery: Delivery,
    /// The scopes that the request needs or asked for, and that were not granted.
    pub withheld_scopes: Vec<String>,
    /// The identifiers that the target handed out, oldest first.
    pub identifiers: Vec<String>,
    /// What the flow knows beside the transcript.
    pub facts: Facts,
}

impl Trial {
    /// The exchanges with this purpose.
    pub fn with(&self, purpose: Purpose) -> impl DoubleEndedIterator<Item = &Exchange> {
        self.exchanges.iter().map(Arc::as_ref).filter(move |exchange| exchange.purpose == purpose)
    }

    /// The requests that went to the target.
    pub fn at_target(&self) -> impl Iterator<Item = &Exchange> {
        self.exchanges.iter().map(Arc::as_ref).filter(|exchange| exchange.to == Party::Target)
    }

    /// The exchange under test.
    pub fn probe(&self) -> Option<&Exchange> {
        self.with(Purpose::Probe).next_back()
    }

    /// The requests that show the target acting because of the probe.
    pub fn effects(&self) -> impl Iterator<Item = &Exchange> {
        self.with(Purpose::Witness).filter(|exchange| exchange.is_effect())
    }

    /// Whether the downstream API saw it when the probe was carried out.
    pub fn is_witnessed(&self) -> bool {
        self.effects().next().is_some()
    }

    /// The first request that the target made to `party` because of the probe.
    pub fn witnessed(&self, party: Party) -> Option<&Exchange> {
        self.with(Purpose::Witness).find(|exchange| exchange.to == party)
    }
}
