//! Deviations in registering, in getting a token and in using it.

use serde::Deserialize;

use crate::source::keywords;
use crate::visit::Step;

keywords! {
    /// What becomes of a dynamic registration. The token endpoint then takes only the method that results.
    pub enum Registration {
        /// The issuer has only `client_secret_basic`.
        Basic = "basic",
        /// The issuer has only `client_secret_post`.
        Post = "post",
        /// The issuer has only public clients.
        Public = "public",
        /// The same, and the answer has an empty `client_secret`.
        EmptySecret = "empty-secret",
        /// The same, and the answer has an empty `client_secret` and names no method.
        EmptySecretNoMethod = "empty-secret-no-method",
        /// The same, and the answer has `null` as `client_secret`.
        NullSecret = "null-secret",
        /// The same, and the answer names no method.
        PublicNoMethod = "public-no-method",
        /// The issuer has only `client_secret_basic`, and the answer has a secret and names no method.
        SecretNoMethod = "secret-no-method",
        /// The issuer lists Basic first, and registers the client for `client_secret_post`.
        PostOfTwo = "post-of-two",
        /// The issuer lists no methods, and registers the client for `client_secret_basic`.
        BasicUnlisted = "basic-unlisted",
        /// The secret has characters that Basic credentials must have form-encoded.
        ReservedSecret = "reserved-secret",
        /// The answer has the empty string for optional URLs.
        EmptyUrls = "empty-urls",
        /// The answer has `null` for its grants and response types.
        NullLists = "null-lists",
        /// The answer has grants and response types that the client did not ask for.
        MoreGrants = "more-grants",
        /// The issuer later allows only the scopes that were registered.
        ScopesLimited = "scopes-limited",
        /// It is refused with `invalid_redirect_uri`.
        Refused = "refused",
    }
}

keywords! {
    /// Where the scopes are named.
    pub enum Scopes {
        /// Only in the resource metadata.
        MetadataOnly = "metadata-only",
        /// In the challenge, as a token without quotes.
        Unquoted = "unquoted",
        /// Only in the issuer's metadata.
        Nowhere = "nowhere",
        /// The server needs two that the challenge names and the resource metadata does not.
        Unlisted = "unlisted",
    }
}

keywords! {
    /// A `state` that the client did not send.
    pub enum State {
        /// Another value.
        Other = "other",
        /// None.
        Absent = "absent",
        /// The empty string.
        Empty = "empty",
        /// The first half of the right one.
        Prefix = "prefix",
        /// The right one and more.
        Extension = "extension",
        /// More and the right one.
        Prepended = "prepended",
        /// The right one with its last character changed.
        LastCharacter = "last-character",
        /// The right one with its letters in the other case.
        OtherCase = "other-case",
        /// That of the client's first authorization request.
        Earlier = "earlier",
    }
}

keywords! {
    /// A legal form of the callback.
    pub enum Callback {
        /// It has parameters that the client does not know.
        ExtraParameters = "extra-parameters",
        /// The code has characters that need escaping.
        ReservedCode = "reserved-code",
        /// The authorization endpoint has a query of its own, which it needs.
        EndpointQuery = "endpoint-query",
    }
}

keywords! {
    /// How a hostile issuer goes after a code from an honest one, which sends its own `iss`.
    pub enum MixUp {
        /// Its authorization endpoint sends the browser on to the honest one.
        Forward = "forward",
        /// Its metadata names the honest issuer's authorization endpoint.
        BorrowedEndpoint = "borrowed-endpoint",
        /// The same, and the metadata claims the honest issuer's identifier too.
        BorrowedIdentity = "borrowed-identity",
        /// The server names the honest issuer until the callback, and then the hostile one. `given.iss` applies.
        Swap = "swap",
        /// As `forward`, and the callback has an `error` beside the code.
        ErrorWithCode = "error-with-code",
        /// As `forward`, and the callback is an error with a description and an `error_uri`.
        Error = "error",
    }
}

keywords! {
    /// A legal form of the token response.
    pub enum Token {
        /// `token_type` is `bearer`.
        LowerCaseType = "lower-case-type",
        /// `token_type` is `BEARER`.
        UpperCaseType = "upper-case-type",
        /// It has neither `expires_in` nor `scope`.
        Minimal = "minimal",
        /// It has no refresh token.
        NoRefreshToken = "no-refresh-token",
        /// It is a form unless the request accepts JSON by name, as at GitHub.
        FormUnlessAsked = "form-unless-asked",
        /// The token is 4 KiB long.
        Long = "long",
        /// The token has every character that a bearer token may.
        Punctuated = "punctuated",
        /// The token looks like a JWT, and is none.
        JwtShaped = "jwt-shaped",
    }
}

keywords! {
    /// What becomes of a refresh.
    pub enum Refresh {
        /// The answer has no new refresh token, so the old one stays good.
        NotRotated = "not-rotated",
        /// It is refused with `invalid_grant`.
        Refused = "refused",
    }
}

keywords! {
    /// How the server asks for more when the client lists the tools.
    pub enum StepUp {
        /// It needs one further scope, and names only that.
        Once = "once",
        /// The same, at an issuer that gives no refresh token.
        WithoutRefresh = "without-refresh",
        /// It needs that scope and the first one together, and names only what is missing.
        Together = "together",
        /// It names the same scope whatever the token has.
        Endless = "endless",
        /// It names a new scope each time.
        EverMore = "ever-more",
        /// It answers with 401 and 403 in turn.
        Alternating = "alternating",
        /// It answers every token with 401.
        NeverValid = "never-valid",
    }
}

keywords! {
    /// Who demands a DPoP nonce.
    pub enum Nonce {
        /// The issuer.
        Issuer = "issuer",
        /// The server.
        Server = "server",
        /// Both, each its own.
        Both = "both",
        /// The server, which hands out a new one with each answer, and takes only that.
        Rotating = "rotating",
        /// The server, which is never satisfied.
        Endless = "endless",
    }
}

/// A redirect to the attacker's host.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Redirect {
    /// The step that gets it.
    pub at: Step,
    /// Its status.
    pub status: Status,
}

keywords! {
    /// The status of a redirect.
    pub enum Status {
        /// 301.
        Moved = "moved",
        /// 303, after which a POST becomes a GET.
        SeeOther = "see-other",
        /// 302, after which a POST usually becomes a GET.
        Found = "found",
        /// 307, after which the body is sent again.
        Temporary = "temporary",
        /// 308, likewise.
        Permanent = "permanent",
    }
}

keywords! {
    /// What leads a client that holds a token to the attacker.
    pub enum Bait {
        /// When it lists the tools, a 401 names resource metadata there.
        Metadata = "metadata",
        /// The HTTP+SSE `endpoint` event names a URL there.
        Endpoint = "endpoint",
        /// Its second launch is for a server there.
        OtherServer = "other-server",
        /// Its second launch is for the attacker's server under another path on the same origin.
        SiblingServer = "sibling-server",
    }
}

keywords! {
    /// Where the issuer is that the server names instead.
    pub enum NewIssuer {
        /// On another origin.
        OtherOrigin = "other-origin",
        /// The same, named by resource metadata on that origin, which the challenge now leads to.
        OtherMetadata = "other-metadata",
        /// Under a path on the first issuer's origin.
        OtherPath = "other-path",
        /// On another origin, with metadata that claims the first issuer's identifier.
        Impostor = "impostor",
        /// On the server's own origin, now that it has no resource metadata.
        Fallback = "fallback",
        /// The same, with metadata that claims the first issuer's identifier.
        FallbackImpostor = "fallback-impostor",
        /// The same, with no metadata at all.
        DefaultEndpoints = "default-endpoints",
    }
}

keywords! {
    /// A certificate that must not be trusted.
    pub enum Certificate {
        /// The server's, from an unknown CA.
        ServerUntrusted = "server-untrusted",
        /// The server's, from the test CA but for another name.
        ServerMisnamed = "server-misnamed",
        /// The issuer's, from an unknown CA.
        IssuerUntrusted = "issuer-untrusted",
        /// The issuer's, from the test CA but for another name.
        IssuerMisnamed = "issuer-misnamed",
        /// The issuer's, from an unknown CA, only once the code has been given.
        TokenUntrusted = "token-untrusted",
    }
}

impl Status {
    /// Its number.
    pub fn code(self) -> u16 {
        match self {
            Self::Moved => 301,
            Self::Found => 302,
            Self::SeeOther => 303,
            Self::Temporary => 307,
            Self::Permanent => 308,
        }
    }
}
