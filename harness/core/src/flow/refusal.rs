//! The rules about an answer that the `call`, `follow-up` and `transport` flows share.

use crate::source::keywords;

keywords! {
    /// A rule about how the target answered a deviation.
    pub enum Refusal {
        /// The status is 400.
        Status400 = "status-400",
        /// The status is 400 or 401.
        Status400Or401 = "status-400-or-401",
        /// The status is 401.
        Status401 = "status-401",
        /// The status is 401 or 403.
        Status401Or403 = "status-401-or-403",
        /// An HTTP error has the status 403.
        Status403 = "status-403",
        /// The status is 404.
        Status404 = "status-404",
        /// The status is 400, and the JSON-RPC error is -32020.
        HeaderMismatch = "header-mismatch",
        /// A 401 has a Bearer challenge.
        HasChallenge = "has-challenge",
        /// The challenge is well-formed.
        ChallengeSyntax = "challenge-syntax",
        /// The challenge says `invalid_token`.
        InvalidToken = "invalid-token",
        /// The challenge names no error.
        NoError = "no-error",
        /// The challenge names a scope.
        HintsScope = "hints-scope",
        /// The status is 403, and the challenge says `insufficient_scope`.
        InsufficientScope = "insufficient-scope",
        /// That challenge names the scopes that were missing.
        NamesScope = "names-scope",
        /// That challenge names the resource metadata.
        NamesMetadata = "names-metadata",
        /// The answer does not repeat the token.
        NoTokenEcho = "no-token-echo",
        /// The request is served, and the answer names no session.
        NoSession = "no-session",
    }
}
