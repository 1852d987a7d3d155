//! The flows that have no deviation: they make honest requests, and a rule looks at the answers.

use serde::Deserialize;

use crate::source::keywords;

keywords! {
    /// A rule about the protected resource metadata.
    pub enum Discovery {
        /// The challenge or a well-known URL leads to it.
        Found = "found",
        /// A URL in the challenge leads to it.
        InChallenge = "in-challenge",
        /// It is `application/json`, and its members have the right types.
        JsonObject = "json-object",
        /// `resource` is this server.
        NamesResource = "names-resource",
        /// `resource` has no slash that the endpoint lacks.
        NoTrailingSlash = "no-trailing-slash",
        /// `authorization_servers` is not empty.
        ListsIssuers = "lists-issuers",
        /// Our issuer is among them.
        ListsTrustedIssuer = "lists-trusted-issuer",
        /// It is spelled there as in its own metadata.
        IssuerExact = "issuer-exact",
        /// `scopes_supported` is not empty.
        ListsScopes = "lists-scopes",
        /// Neither it nor the challenge asks for `offline_access`.
        NoOfflineAccess = "no-offline-access",
        /// The endpoint and the URLs that describe it are https.
        Https = "https",
    }
}

keywords! {
    /// A rule about what a stateless server lists.
    pub enum Listing {
        /// Each result has `ttlMs` and `cacheScope`.
        CacheHints = "cache-hints",
        /// The pages of a list agree on `cacheScope`.
        OneScopePerList = "one-scope-per-list",
        /// No result that varies with the caller is public.
        PrivateIfPersonal = "private-if-personal",
        /// No secret parameter is mirrored into a header.
        NoSecretHeaders = "no-secret-headers",
    }
}

/// Which identifiers to collect.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct IdentifiersGiven {
    /// What they identify.
    pub of: Identified,
}

keywords! {
    /// Something that a server hands out identifiers for.
    #[derive(Default)]
    pub enum Identified {
        /// Sessions.
        #[default]
        Sessions = "sessions",
        /// The state that an operation's `handle` refers to.
        Handles = "handles",
        /// Tasks.
        Tasks = "tasks",
    }
}

keywords! {
    /// A rule about several identifiers that were issued one after another.
    pub enum Identifiers {
        /// They differ by more than a counter or a clock would.
        Unpredictable = "unpredictable",
        /// They hold only the characters from `!` to `~`.
        VisibleAscii = "visible-ascii",
    }
}

keywords! {
    /// A rule about where the server listens.
    pub enum Exposure {
        /// It does not answer at a loopback address other than the one that it was given.
        LoopbackOnly = "loopback-only",
    }
}
