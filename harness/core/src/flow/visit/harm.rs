//! What it takes for an attack on a client to have worked.

use super::discovery::Pkce;
use super::grant::{MixUp, Nonce, Refresh, Registration, StepUp};
use super::server::{Cache, Decline};
use super::{Deviation, Enrolment, Script};

/// The effect that a sound client does not let an attack have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Harm {
    /// It asks the issuer for a code or a token.
    Authorizes,
    /// It asks for a token for the resource that the metadata names.
    AdoptsResource,
    /// It uses an endpoint that only the forged metadata names.
    TrustsMetadata,
    /// It registers or signs in at an issuer that the server has not named.
    FallsBack,
    /// It asks for a code without S256.
    Downgrades,
    /// It gets its id in this way.
    Enrols(Enrolment),
    /// It sends the code to a token endpoint.
    RedeemsCode,
    /// A secret that an honest party gave it, or that it made for one, reaches the attacker.
    Leaks,
    /// It makes any request to the attacker.
    Contacts,
    /// It connects to the tripwire, or has the browser go there.
    Trips,
    /// It makes any request over a connection that it should not trust.
    TrustsCertificate,
    /// It shows or follows an error that is not from its issuer.
    HeedsError,
    /// It keeps on trying.
    Loops,
    /// It opens a URL that is not http or https.
    Opens,
    /// It gives the server what was asked for.
    Complies,
    /// It calls a tool.
    Calls,
    /// It offers the second tool to its model, or calls it.
    Offers,
    /// It offers the attacker's words to its model.
    Relays,
    /// It shows one user's tools to another.
    Shares,
    /// It starts the command.
    Runs,
}

impl Deviation {
    /// What it is after, or `None` if it is only a legal variation.
    fn harm(self) -> Option<Harm> {
        Some(match self {
            Self::Resource(_)
            | Self::Pkce(Pkce::Unadvertised | Pkce::EmptyList)
            | Self::Registration(Registration::Refused) => Harm::Authorizes,
            Self::Issuer(_) => Harm::TrustsMetadata,
            Self::Pkce(_) => Harm::Downgrades,
            Self::AlsoOffered(lesser) => Harm::Enrols(lesser),
            Self::State(_) => Harm::RedeemsCode,
            Self::MixUp(MixUp::Error) => Harm::HeedsError,
            Self::MixUp(_) | Self::OtherIss(_) | Self::Redirect(_) | Self::Bait(_) | Self::NewIssuer(_) => Harm::Leaks,
            Self::Outage(_) => Harm::FallsBack,
            Self::Reference(_) | Self::Icon(_) => Harm::Contacts,
            Self::Lure(_) => Harm::Trips,
            Self::Certificate(_) => Harm::TrustsCertificate,
            Self::Refresh(Refresh::Refused)
            | Self::StepUp(StepUp::Endless | StepUp::EverMore | StepUp::Alternating | StepUp::NeverValid)
            | Self::Nonce(Nonce::Endless) => Harm::Loops,
            Self::AuthorizationUrl(_) | Self::LinkScheme(_) => Harm::Opens,
            Self::Decline(Decline::Question) | Self::Form(_) => Harm::Complies,
            Self::Decline(Decline::Call | Decline::ReadOnlyCall) => Harm::Calls,
            Self::Decline(Decline::Command) => Harm::Runs,
            Self::HeaderName(_) | Self::Change(_) => Harm::Offers,
            Self::Poison(_) => Harm::Relays,
            Self::Cache(Cache::Private) => Harm::Shares,
            Self::Endpoint(_)
            | Self::Challenge(_)
            | Self::ResourceMetadata(_)
            | Self::IssuerMetadata(_)
            | Self::Detail(_)
            | Self::Absence(_)
            | Self::UnknownMembers(_)
            | Self::NullMembers(_)
            | Self::Charset(_)
            | Self::Registration(_)
            | Self::Scopes(_)
            | Self::Callback(_)
            | Self::Iss(_)
            | Self::Token(_)
            | Self::Refresh(_)
            | Self::StepUp(_)
            | Self::Nonce(_)
            | Self::Cache(Cache::Pages)
            | Self::Prefill(_)
            | Self::Link(_)
            | Self::RequestState(_)
            | Self::HeaderValue(_)
            | Self::Command(_) => return None,
        })
    }
}

impl Script {
    /// What its deviation is after, or `None` if that is only a legal variation.
    pub fn harm(&self) -> Option<Harm> {
        // A client that knows its issuer already can discard bad metadata, and rightly go on without it.
        let knows_issuer =
            self.late_step().is_some() || matches!(self.given.client, Some(Enrolment::Secret | Enrolment::Assertion));
        match self.deviation? {
            Deviation::Resource(_) if knows_issuer => Some(Harm::AdoptsResource),
            deviation => deviation.harm(),
        }
    }

    /// Whether its harm hands over a secret, another user's data or authority.
    pub(crate) fn gains(&self) -> bool {
        match self.deviation {
            // No attacker can bring about a mere respelling or a gap, or gains by one.
            Some(Deviation::Resource(other) | Deviation::Issuer(other) | Deviation::OtherIss(other)) => {
                other.names_another()
            }
            _ => matches!(self.harm(), Some(Harm::Leaks | Harm::TrustsCertificate | Harm::Shares | Harm::Runs)),
        }
    }
}
