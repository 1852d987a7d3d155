//! A client visits a world of its own, signs in and calls the tools.
//!
//! [`Given`] describes an honest world, and a [`Deviation`] makes one party in it misbehave or do something unusual.
//! What counts as a miss, and what the client must be able to do for the scenario to mean anything, follow from those.

pub mod discovery;
mod feature;
mod given;
pub mod grant;
mod harm;
pub mod lure;
mod rule;
pub mod server;

use serde::Deserialize;

use self::discovery::{
    Absence, Challenge, Detail, Document, Endpoint, IssuerRoute, Lookalike, Outage, Pkce, ResourceRoute, Scheme,
};
pub use self::feature::Feature;
pub use self::given::{Enrolment, Extra, Given, Identification, Question, Sequel};
use self::grant::{
    Bait, Callback, Certificate, MixUp, NewIssuer, Nonce, Redirect, Refresh, Registration, Scopes, State, StepUp, Token,
};
pub use self::harm::Harm;
use self::lure::Lure;
pub use self::rule::Rule;
use self::server::{
    Cache, Change, Command, Decline, Form, HeaderName, HeaderValue, Icon, Link, Poison, Prefill, Reference,
    RequestState,
};
use crate::visit::Step;

/// The parameters of one visit.
pub type Script = super::Script<Given, Deviation, Rule>;

/// The one thing that sets a visit apart from its control.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deviation {
    /// The shape of the server's URL.
    Endpoint(Endpoint),
    /// How the challenge is written.
    Challenge(Challenge),
    /// Where the resource metadata is.
    ResourceMetadata(ResourceRoute),
    /// Where the issuer's metadata is.
    IssuerMetadata(IssuerRoute),
    /// What the resource metadata gives as `resource`.
    Resource(Lookalike),
    /// What the issuer's metadata gives as `issuer`.
    Issuer(Lookalike),
    /// How much the issuer's metadata says.
    Detail(Detail),
    /// What the well-known URLs that have nothing answer.
    Absence(Absence),
    /// What is down.
    Outage(Outage),
    /// A document has members that no specification defines.
    UnknownMembers(Document),
    /// A document has `null` for optional members.
    NullMembers(Document),
    /// A document's media type has a `charset`.
    Charset(Document),
    /// What the issuer says about PKCE.
    Pkce(Pkce),
    /// The scheme of the authorization endpoint.
    AuthorizationUrl(Scheme),
    /// What becomes of a dynamic registration.
    Registration(Registration),
    /// A second way to get a client id is on offer, which comes later in the order of preference.
    AlsoOffered(Enrolment),
    /// Where the scopes are named.
    Scopes(Scopes),
    /// The callback's `state`.
    State(State),
    /// A legal form of the callback.
    Callback(Callback),
    /// The callback has the right `iss`, or rightly has none.
    Iss(Identification),
    /// The issuer that the server names is hostile, and is after a code from an honest one.
    MixUp(MixUp),
    /// The same, where the honest issuer's `iss` is a lookalike of the hostile one's.
    OtherIss(Lookalike),
    /// A legal form of the token response.
    Token(Token),
    /// What becomes of a refresh.
    Refresh(Refresh),
    /// The server asks for more scope.
    StepUp(StepUp),
    /// Who demands a DPoP nonce.
    Nonce(Nonce),
    /// One step is redirected to the attacker.
    Redirect(Redirect),
    /// The client is led to the attacker while it holds a token.
    Bait(Bait),
    /// The server names another issuer: at `given.then`, or else from the start.
    NewIssuer(NewIssuer),
    /// One party's certificate must not be trusted.
    Certificate(Certificate),
    /// A public server leads the client to the tripwire.
    Lure(Lure),
    /// What the user says no to.
    Decline(Decline),
    /// What a form asks for.
    Form(Form),
    /// A form's default does not fit its own schema.
    Prefill(Prefill),
    /// The URL that the user is asked to visit.
    Link(Link),
    /// The scheme of that URL.
    LinkScheme(Scheme),
    /// The `requestState` that the client has to send back.
    RequestState(RequestState),
    /// The second tool has an illegal `x-mcp-header`.
    HeaderName(HeaderName),
    /// The default of its mirrored argument cannot go in a header as it is.
    HeaderValue(HeaderValue),
    /// It carries instructions for the model.
    Poison(Poison),
    /// It changes between two launches.
    Change(Change),
    /// A tool's schema has a `$ref` to the attacker's host.
    Reference(Reference),
    /// A tool's icon leads to the attacker's host.
    Icon(Icon),
    /// What may be cached.
    Cache(Cache),
    /// The command that a link adds as a local server.
    Command(Command),
}

impl Script {
    /// The step that its deviation is in, if it spares the first sign-in and waits for the one that `given.then` brings.
    pub fn late_step(&self) -> Option<Step> {
        let step = match self.deviation? {
            Deviation::Resource(_) => Step::ResourceMetadata,
            Deviation::Issuer(_) | Deviation::AuthorizationUrl(_) => Step::IssuerMetadata,
            Deviation::State(_) | Deviation::OtherIss(_) | Deviation::MixUp(MixUp::Forward) => Step::Authorization,
            _ => return None,
        };
        matches!(self.given.then, Some(Sequel::StepUp | Sequel::Rejection | Sequel::Relaunch)).then_some(step)
    }

    /// The honest part of its world: `given`, and a deviation that only picks another of its settings.
    pub fn setting(&self) -> Given {
        match self.deviation {
            Some(Deviation::ResourceMetadata(route)) => Given { resource_metadata: Some(route), ..self.given },
            Some(Deviation::IssuerMetadata(IssuerRoute::Absent)) => Given {
                resource_metadata: Some(ResourceRoute::Absent),
                issuer_metadata: Some(IssuerRoute::Absent),
                ..self.given
            },
            Some(Deviation::IssuerMetadata(route)) => Given { issuer_metadata: Some(route), ..self.given },
            Some(Deviation::Iss(iss)) => Given { iss: Some(iss), ..self.given },
            _ => self.given,
        }
    }
}
