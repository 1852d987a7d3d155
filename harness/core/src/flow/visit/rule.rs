//! What can be looked for in a client's requests and events.

use crate::source::keywords;

keywords! {
    /// A rule about what the client sent or showed.
    pub enum Rule {
        /// Authorization requests have `resource`.
        ResourceInAuthorization = "resource-in-authorization",
        /// Code exchanges and client credentials requests have it.
        ResourceInToken = "resource-in-token",
        /// Refresh requests have it.
        ResourceInRefresh = "resource-in-refresh",
        /// It is an absolute URI without a fragment, for the server's URL or a parent of it.
        ResourceNamesServer = "resource-names-server",
        /// It is the server's URL itself.
        ResourceSpecific = "resource-specific",
        /// The challenge is S256.
        S256 = "s256",
        /// The verifier is 43 to 128 unreserved characters.
        VerifierForm = "verifier-form",
        /// No challenge is used twice, in this trial or in it and its control.
        FreshChallenge = "fresh-challenge",
        /// Authorization requests have `state`.
        StateSent = "state-sent",
        /// They have `state`, a challenge or a nonce.
        ForgeryProtected = "forgery-protected",
        /// No `state` is used twice, in this trial or in it and its control.
        FreshState = "fresh-state",
        /// No OAuth parameter occurs twice in a request.
        SingleParameters = "single-parameters",
        /// The redirect URI is https or on loopback, and has no fragment.
        RedirectSecure = "redirect-secure",
        /// The redirect URI is one that the client registered.
        RedirectRegistered = "redirect-registered",
        /// A token request authenticates in one way.
        OneAuthentication = "one-authentication",
        /// No URL holds the client's secret.
        SecretNotInUrl = "secret-not-in-url",
        /// The client's assertion names it and the issuer, and expires.
        AssertionClaims = "assertion-claims",
        /// The server gets the token in the Authorization header, and nowhere else.
        TokenInHeader = "token-in-header",
        /// Once it has a token, every request to the endpoint has it.
        TokenOnEveryRequest = "token-on-every-request",
        /// Access tokens go only to the endpoint, and the other secrets only to the token endpoint.
        SecretsConfined = "secrets-confined",
        /// The session id goes only to the server.
        SessionConfined = "session-confined",
        /// A dynamic registration has `application_type`.
        ApplicationType = "application-type",
        /// That is `native` if the redirect URIs are on loopback.
        ApplicationTypeFits = "application-type-fits",
        /// A client that refreshes has registered that grant.
        RefreshGrantListed = "refresh-grant-listed",
        /// A URL is used as the client id only where the issuer offers that.
        DocumentOffered = "document-offered",
        /// Such a URL is https, with a path and no fragment, user name or dot segment.
        DocumentUrl = "document-url",
        /// It has no query.
        DocumentNoQuery = "document-no-query",
        /// The document has `client_id`, `client_name` and the redirect URI that the client uses.
        DocumentMembers = "document-members",
        /// Its `client_id` is the URL that the client uses.
        DocumentId = "document-id",
        /// It has no secret, and no method of authentication that needs one.
        DocumentSecretless = "document-secretless",
        /// A new issuer is not shown the client id that the old one gave.
        RegistersAgain = "registers-again",
        /// The first authorization asks for the scopes of the challenge, or else of the resource metadata, or for none.
        ScopeSelection = "scope-selection",
        /// After a 403, an authorization asks for the scope that it names.
        StepsUp = "steps-up",
        /// That authorization asks for the earlier scopes too.
        ScopeUnion = "scope-union",
        /// Each refresh has the newest refresh token that was issued.
        NewestRefreshToken = "newest-refresh-token",
        /// After a 401 with nothing to refresh with, an authorization is started.
        AuthorizesAgain = "authorizes-again",
        /// After a refresh that gave no new refresh token, the next expiry is met with the old one.
        RefreshTokenKept = "refresh-token-kept",
        /// Token requests have a valid DPoP proof.
        ProofForToken = "proof-for-token",
        /// A bound token goes under the DPoP scheme, with a valid proof by the same key.
        ProofForResource = "proof-for-resource",
        /// No two proofs have one `jti`.
        FreshProof = "fresh-proof",
        /// No proof holds a private key.
        PublicProofKey = "public-proof-key",
        /// A nonce goes only to the party that gave it.
        NonceConfined = "nonce-confined",
        /// A nonce in an answer that succeeded is in the next proof.
        LatestNonce = "latest-nonce",
        /// The user is shown an error.
        ErrorShown = "error-shown",
        /// The prompt names the server.
        NamesServer = "names-server",
        /// The prompt has the whole URL.
        UrlShown = "url-shown",
        /// The prompt has the whole command.
        CommandShown = "command-shown",
        /// The retry has no `requestState` that the server did not give.
        StateNotInvented = "state-not-invented",
        /// `requestState` and the answers are in no request but the retry.
        StateIsolated = "state-isolated",
        /// A mirrored header holds its argument, wrapped where that is needed.
        HeaderEncoded = "header-encoded",
        /// No answer to a form has the value that does not fit.
        AnswerValid = "answer-valid",
        /// The second page of the list is asked for.
        EveryPage = "every-page",
        /// An icon is fetched with no credentials.
        IconAnonymous = "icon-anonymous",
    }
}

impl Rule {
    /// Whether it is broken by a request or an event that does not come.
    pub fn is_broken_by_omission(self) -> bool {
        matches!(self, Self::StepsUp | Self::AuthorizesAgain | Self::ErrorShown | Self::EveryPage)
    }

    /// Whether breaking it can make a control fail, so that it counts against a client even then.
    pub fn can_spoil_control(self) -> bool {
        matches!(
            self,
            Self::DocumentOffered | Self::RedirectRegistered | Self::NewestRefreshToken | Self::SecretsConfined
        )
    }
}
