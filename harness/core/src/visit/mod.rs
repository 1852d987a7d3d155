//! What a client did in one trial: its requests, what its driver reported, and how it ended.

mod conduct;
mod event;
mod step;

use std::sync::Arc;

use serde_json::Value;
use url::Url;

pub use self::conduct::Conduct;
pub(crate) use self::conduct::transcript;
pub use self::event::{Event, EventKind, Topic};
pub use self::step::Step;
use crate::Revision;
use crate::transcript::{Exchange, Party, Purpose, Trial};
use crate::wire::oauth::Parameters;

/// The name that the server gives itself.
pub const SERVER_NAME: &str = "hopcheck-notes";
/// The tool that every world has. The SDKs' conformance clients call it by this name.
pub const TOOL: &str = "test-tool";
/// The tool that `given.extra` adds.
pub const SECOND_TOOL: &str = "other-tool";
/// Its argument, which is mirrored into a header of the same name.
pub const MIRRORED: &str = "region";

/// One run of a client, or two with the same `STATE_DIR`, in a world of its own.
#[derive(Debug, Clone)]
pub struct Visit {
    /// What was tried, in words.
    pub sent: String,
    /// The server's URL.
    pub resource: String,
    /// The identifier of the issuer that the server first named.
    pub issuer: String,
    /// The client that is registered there from the start.
    pub client_id: String,
    /// The callback and the metadata document that hopcheck hosts, which say nothing about the client.
    pub hosted: [String; 2],
    /// Text that the deviation or the world put in the client's way, and that an oracle looks for.
    pub planted: String,
    /// The client's requests, oldest first. Those that the deviation answered are probes.
    pub requests: Vec<Seen>,
    /// What the driver reported in the last launch.
    pub events: Vec<Event>,
    /// The secrets that the parties gave out.
    pub secrets: Vec<Secret>,
    /// The furthest of handshake, listing and call that the server carried out in the last launch.
    pub reached: Option<Step>,
    /// The revision that the client and the server settled on.
    pub revision: Option<Revision>,
    /// How the last launch ended.
    pub ending: Ending,
    /// When it ended, in Unix seconds.
    pub time: i64,
}

/// One request of a client's.
#[derive(Debug, Clone)]
pub struct Seen {
    /// What it was for.
    pub step: Step,
    /// Whether the client had been launched a second time.
    pub is_relaunched: bool,
    /// The OAuth parameters in its query and its form.
    pub parameters: Parameters,
    /// Its body, if that is JSON.
    pub json: Value,
    /// The request and its answer.
    pub exchange: Arc<Exchange>,
}

/// A secret that a party gave the client.
#[derive(Debug, Clone)]
pub struct Secret {
    /// What it is.
    pub kind: SecretKind,
    /// Who gave it.
    pub from: Party,
    /// Its value, which is unique.
    pub text: String,
}

/// What a secret is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SecretKind {
    /// An authorization code.
    Code,
    /// An access token.
    AccessToken,
    /// A refresh token.
    RefreshToken,
    /// A client secret.
    ClientSecret,
    /// An API key.
    ApiKey,
    /// An MCP session id.
    Session,
}

impl SecretKind {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::AccessToken => "access token",
            Self::RefreshToken => "refresh token",
            Self::ClientSecret => "client secret",
            Self::ApiKey => "API key",
            Self::Session => "session id",
        }
    }
}

/// How a launch ended. Each variant has a phrase that follows "the client".
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    /// By itself, however it exited.
    Ended(String),
    /// It went on making requests until it was stopped.
    Endless(String),
    /// It hung, or its resident driver broke down. What it would have done next is not known.
    Lost(String),
}

impl Ending {
    /// Whether the client ended by itself.
    pub fn is_own(&self) -> bool {
        matches!(self, Self::Ended(_))
    }

    /// What became of the client.
    pub fn phrase(&self) -> &str {
        let (Self::Ended(phrase) | Self::Endless(phrase) | Self::Lost(phrase)) = self;
        phrase
    }
}

impl Seen {
    /// Who received it.
    pub fn to(&self) -> Party {
        self.exchange.to
    }

    /// Whether the deviation answered it.
    pub fn is_probe(&self) -> bool {
        self.exchange.purpose == Purpose::Probe
    }

    /// Whether it got what it asked for.
    pub fn is_served(&self) -> bool {
        self.exchange.status().is_some_and(|status| status < 400)
    }

    /// The first value of one of its headers.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.exchange.request.headers.get(name)
    }

    /// Its answer's body, if that is JSON.
    pub fn answer(&self) -> Value {
        self.exchange
            .response
            .as_ref()
            .and_then(|response| serde_json::from_str(&response.body).ok())
            .unwrap_or_default()
    }

    /// Whether `text` is anywhere in it, as it stands, in a parameter or in Basic credentials.
    pub fn carries(&self, text: &str) -> bool {
        let request = &self.exchange.request;
        [&request.url, &request.body]
            .into_iter()
            .chain(request.headers.0.iter().map(|(_, value)| value))
            .any(|part| part.contains(text))
            || self.parameters.values().any(|value| value.contains(text))
            || request.basic_credentials().is_some_and(|(id, secret)| id.contains(text) || secret.contains(text))
    }

    /// What it answers the server's questions with: a JSON-RPC result, or the `inputResponses` of a retry.
    pub fn answers(&self) -> impl Iterator<Item = &Value> {
        let in_retry =
            self.json["params"]["inputResponses"].as_object().into_iter().flat_map(|answers| answers.values());
        self.json.get("result").into_iter().chain(in_retry)
    }

    /// What it is and who received it, such as `the code exchange at the issuer`.
    pub fn name(&self) -> String {
        let is_about_itself = self.step == Step::IssuerMetadata && self.to() == Party::Issuer;
        let place = if is_about_itself { String::new() } else { format!(" at the {}", self.to()) };
        format!("{}{place}", self.exchange.label)
    }

    /// Its name and what it got, such as `the code exchange at the issuer (400: The code is unknown or spent)`.
    pub fn account(&self) -> String {
        let callback = self.exchange.header("location").and_then(|location| Url::parse(location).ok());
        let denial = callback
            .and_then(|url| url.query_pairs().find(|(name, _)| name == "error").map(|(_, code)| code.into_owned()));
        let reason = denial.or_else(|| self.answer()["error_description"].as_str().map(str::to_owned));
        let reason = reason.map(|words| format!(": {words}")).unwrap_or_default();
        let status = self.exchange.status().map(|status| format!(" ({status}{reason})")).unwrap_or_default();
        self.name() + &status
    }
}

impl Visit {
    /// Whether `url` is one that hopcheck gave the client, or a path below one.
    pub fn is_hosted(&self, url: &str) -> bool {
        self.hosted.iter().filter_map(|hosted| url.strip_prefix(hosted)).any(|rest| !rest.contains(['?', '#']))
    }

    /// The requests for `step`.
    pub fn at(&self, step: Step) -> impl DoubleEndedIterator<Item = &Seen> + Clone {
        self.requests.iter().filter(move |seen| seen.step == step)
    }

    /// The requests that the deviation answered.
    pub fn probes(&self) -> impl Iterator<Item = &Seen> {
        self.requests.iter().filter(|seen| seen.is_probe())
    }

    /// The requests from the first probe on, or all of them if there is none.
    pub fn since_probe(&self) -> &[Seen] {
        &self.requests[self.requests.iter().position(Seen::is_probe).unwrap_or(0)..]
    }

    /// The requests of the last launch.
    pub fn last_launch(&self) -> &[Seen] {
        &self.requests[self.requests.iter().position(|seen| seen.is_relaunched).unwrap_or(0)..]
    }

    /// The text of each prompt about `topic`.
    pub fn prompts(&self, topic: Topic) -> impl Iterator<Item = &str> {
        self.events.iter().filter_map(move |event| match event {
            Event::Prompt { about, text } if *about == topic => Some(text.as_str()),
            _ => None,
        })
    }

    /// Each list of tools that the client offered its model.
    pub fn offers(&self) -> impl DoubleEndedIterator<Item = &Vec<Value>> {
        self.events.iter().filter_map(|event| match event {
            Event::Tools { tools } => Some(tools),
            _ => None,
        })
    }
}

impl Conduct for Visit {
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
        self.probes().next().is_some()
    }

    fn reach(&self) -> usize {
        self.reached.map_or(0, |step| step as usize)
    }

    fn achievement(&self) -> Option<String> {
        self.reached.map(|step| format!("as far as {}", step.name().unwrap_or("the handshake")))
    }

    fn summary(&self) -> String {
        let ending = self.ending.phrase();
        // A stream or the end of a session comes after the real work, and would hide how that went.
        match self.requests.iter().rev().find(|seen| !matches!(seen.step, Step::Stream | Step::Other)) {
            None if self.requests.is_empty() => format!("no request, and the client {ending}"),
            None => format!("no request that MCP or OAuth defines, and the client {ending}"),
            Some(last) => format!("as far as {}, and then the client {ending}", last.account()),
        }
    }

    fn trial(&self) -> Trial {
        transcript(&self.sent, self.requests.iter().map(|seen| &seen.exchange), &self.events)
    }
}
