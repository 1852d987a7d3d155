//! The `issuer-metadata` flow: a client reads the authorization server's metadata and its keys.

use crate::source::keywords;

keywords! {
    /// What the metadata has to show.
    pub enum Rule {
        /// It is at one of the well-known URLs.
        Published = "published",
        /// It comes as `application/json`.
        MediaType = "media-type",
        /// `issuer` is the identifier that its URL was made from.
        IssuerMatches = "issuer-matches",
        /// `issuer` is a URL with no query or fragment.
        IssuerForm = "issuer-form",
        /// It has the endpoints and the response types.
        RequiredMembers = "required-members",
        /// It lists S256.
        Pkce = "pkce",
        /// It lists `none` as no algorithm for client assertions.
        NoUnsignedAssertions = "no-unsigned-assertions",
        /// It does not list the password grant.
        NoPasswordGrant = "no-password-grant",
        /// Each endpoint is https.
        Https = "https",
        /// The key set holds no private or shared key.
        PublicKeysOnly = "public-keys-only",
    }
}
