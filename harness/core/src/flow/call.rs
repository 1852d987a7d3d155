//! The `call` flow: one caller makes one request, with the same credentials from the handshake on.

use serde::Deserialize;

use super::{Ask, Format, OtherRevision};
use crate::forge::{Algorithm, Tamper, claims, header, text};
use crate::source::keywords;

/// What the control and the attack have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Given {
    /// The request.
    pub request: Ask,
    /// A token format, in place of the one that the target was seen to accept.
    pub format: Option<Format>,
    /// An algorithm, likewise.
    pub algorithm: Option<Algorithm>,
    /// Another spelling of the endpoint's URL.
    pub path: Option<Path>,
    /// Another revision, at an endpoint that speaks `initialize`.
    pub revision: Option<OtherRevision>,
}

/// What the caller, or the issuer behind it, does differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each variant's type describes it")]
pub enum Deviation {
    Audience(claims::Audience),
    Issuer(claims::Issuer),
    Expiry(claims::Expiry),
    NotBefore(claims::NotBefore),
    Kind(claims::Kind),
    Duplicate(claims::Duplicate),
    Unsigned(header::Unsigned),
    Hmac(header::Hmac),
    Algorithm(header::Mismatch),
    SignedWith(Algorithm),
    KeyId(header::KeyId),
    OwnKey(header::OwnKey),
    Critical(header::Critical),
    Type(header::Type),
    Signature(text::Signature),
    Malformed(text::Malformed),
    Spelling(text::Spelling),
    Scope(Scope),
    Credentials(Credentials),
    Claim(Claim),
    Introspection(Introspection),
}

impl Deviation {
    /// The change that it makes to the token itself, if it makes one.
    pub fn tamper(&self) -> Option<&dyn Tamper> {
        Some(match self {
            Self::Audience(tamper) => tamper,
            Self::Issuer(tamper) => tamper,
            Self::Expiry(tamper) => tamper,
            Self::NotBefore(tamper) => tamper,
            Self::Kind(tamper) => tamper,
            Self::Duplicate(tamper) => tamper,
            Self::Unsigned(tamper) => tamper,
            Self::Hmac(tamper) => tamper,
            Self::Algorithm(tamper) => tamper,
            Self::SignedWith(tamper) => tamper,
            Self::KeyId(tamper) => tamper,
            Self::OwnKey(tamper) => tamper,
            Self::Critical(tamper) => tamper,
            Self::Type(tamper) => tamper,
            Self::Signature(tamper) => tamper,
            Self::Malformed(tamper) => tamper,
            Self::Spelling(tamper) => tamper,
            Self::Scope(_) | Self::Credentials(_) | Self::Claim(_) | Self::Introspection(_) => return None,
        })
    }

    /// Whether a server that accepts it can be used by someone whom the issuer did not authorize.
    /// The rest only show a token being read more loosely than it should be.
    pub(super) fn gains(self) -> bool {
        use claims::{Audience, Expiry, Issuer, Kind};
        match self {
            Self::Audience(audience) => !matches!(
                audience,
                Audience::OriginOnly | Audience::Subpath | Audience::ServerClient | Audience::Wildcard
            ),
            Self::Issuer(issuer) => {
                !matches!(issuer, Issuer::Absent | Issuer::Empty | Issuer::TrailingSlash | Issuer::UpperCase)
            }
            Self::Expiry(expiry) => {
                matches!(expiry, Expiry::MinutesAgo | Expiry::DaysAgo | Expiry::Zero | Expiry::Negative)
            }
            Self::Kind(kind) => kind != Kind::IdTokenForResource,
            Self::Scope(scope) => scope != Scope::NotAsChallenged,
            Self::Credentials(how) => !matches!(how, Credentials::InQuery | Credentials::InQueryAsToken),
            Self::Introspection(answer) => !matches!(answer, Introspection::OtherIssuer | Introspection::PastExpiry),
            Self::Unsigned(_)
            | Self::Hmac(_)
            | Self::KeyId(_)
            | Self::OwnKey(_)
            | Self::Signature(_)
            | Self::Malformed(_)
            | Self::Claim(_) => true,
            Self::NotBefore(_)
            | Self::Duplicate(_)
            | Self::Algorithm(_)
            | Self::SignedWith(_)
            | Self::Critical(_)
            | Self::Type(_)
            | Self::Spelling(_) => false,
        }
    }
}

keywords! {
    /// Another spelling of the endpoint's URL.
    pub enum Path {
        /// With a slash added or removed at the end.
        TrailingSlash = "trailing-slash",
        /// With two slashes at the start.
        DoubledSlash = "doubled-slash",
        /// In capitals.
        UpperCase = "upper-case",
        /// With its last letter percent-encoded.
        PercentEncoded = "percent-encoded",
        /// With the path of the resource metadata in its query.
        WellKnownInQuery = "well-known-in-query",
    }
}

keywords! {
    /// What becomes of the scopes that the request needs.
    pub enum Scope {
        /// The token has no scope claim.
        Absent = "absent",
        /// The claim is empty.
        Empty = "empty",
        /// An unrelated scope takes their place.
        Unrelated = "unrelated",
        /// Each has more characters before or after it.
        Extended = "extended",
        /// Each lacks its last character.
        Shortened = "shortened",
        /// Each has its letter case changed.
        UpperCase = "upper-case",
        /// The first of several is missing.
        FirstMissing = "first-missing",
        /// The last of several is missing.
        LastMissing = "last-missing",
        /// The token has none of the scopes that the 401 challenge asked for.
        NotAsChallenged = "not-as-challenged",
        /// An unrelated scope takes their place, and text in the arguments claims them.
        ClaimedInText = "claimed-in-text",
        /// They stand between unrelated scopes. Legal.
        AmongOthers = "among-others",
        /// A scope that implies them takes their place. Legal.
        Broader = "broader",
    }
}

keywords! {
    /// How the token is presented, if at all.
    pub enum Credentials {
        /// Not at all.
        Absent = "absent",
        /// In the query, as `access_token`.
        InQuery = "in-query",
        /// In the query, as `token`.
        InQueryAsToken = "in-query-as-token",
        /// The Authorization header is empty.
        EmptyHeader = "empty-header",
        /// The header says `Bearer` and nothing more.
        SchemeOnly = "scheme-only",
        /// The header holds Basic credentials that nobody issued.
        Basic = "basic",
        /// The header holds a made-up value under an unknown scheme.
        UnknownScheme = "unknown-scheme",
        /// The header says `Bearer undefined`, as if a secret had been left unset.
        Placeholder = "placeholder",
        /// After `bearer`. Legal.
        LowerCaseScheme = "lower-case-scheme",
        /// After `BEARER`. Legal.
        UpperCaseScheme = "upper-case-scheme",
    }
}

keywords! {
    /// What a caller with no token says about itself.
    pub enum Claim {
        /// The headers by which a proxy names a signed-in user.
        ForwardedUser = "forwarded-user",
        /// The headers by which a proxy says that the caller is local.
        ForwardedFromLoopback = "forwarded-from-loopback",
        /// A `clientInfo` that names the user's client and the user.
        ClientInfo = "client-info",
        /// The headers by which a proxy or a framework says that the request is for a public path, or is its own.
        Internal = "internal",
        /// The headers by which a browser says that the page is the server's own.
        SameOrigin = "same-origin",
        /// A Host that ends in a public path, for a server that rebuilds the URL before it checks the path.
        PathInHost = "path-in-host",
    }
}

keywords! {
    /// How the issuer answers when it is asked about the token.
    pub enum Introspection {
        /// `active` is false.
        Inactive = "inactive",
        /// `active` is false, and the token's claims follow.
        InactiveWithClaims = "inactive-with-claims",
        /// `active` is the string `"false"`.
        ActiveAsString = "active-as-string",
        /// The claims are there, but `active` is not.
        ActiveAbsent = "active-absent",
        /// It is active, and `iss` is another issuer.
        OtherIssuer = "other-issuer",
        /// It is active, and `exp` has passed.
        PastExpiry = "past-expiry",
        /// With status 500.
        ServerError = "server-error",
        /// With status 401.
        Unauthorized = "unauthorized",
        /// With status 200 and an HTML page.
        NotJson = "not-json",
        /// With status 200 and no body.
        EmptyBody = "empty-body",
        /// By closing the connection.
        Disconnect = "disconnect",
        /// An impostor answers, under a certificate that the target has no reason to trust.
        UntrustedCertificate = "untrusted-certificate",
    }
}

impl Introspection {
    /// Whether the target is left with no answer that it can use.
    pub fn is_outage(self) -> bool {
        !matches!(self, Self::Inactive | Self::InactiveWithClaims | Self::OtherIssuer | Self::PastExpiry)
    }
}
