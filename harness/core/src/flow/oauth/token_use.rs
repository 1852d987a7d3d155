//! The `token-use` flow: a client gets its tokens, something happens, and one of them is used.

use serde::Deserialize;

use super::ClientKind;
use crate::source::keywords;

/// What the control and the attack have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Given {
    /// The token, and where it is used.
    pub token: Use,
    /// The kind of client.
    pub client: ClientKind,
}

/// What is different about the use.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deviation {
    /// What has happened before it.
    After(Event),
    /// What is presented in the token's place.
    Instead(Substitute),
}

impl Deviation {
    pub(super) fn gains(self) -> bool {
        matches!(self, Self::Instead(_))
    }
}

keywords! {
    /// Which token is used, and where.
    #[derive(Default)]
    pub enum Use {
        /// The refresh token, at the token endpoint.
        #[default]
        Refresh = "refresh",
        /// The access token, at the introspection endpoint or else at the resource.
        Access = "access",
        /// The access token, at the resource.
        AccessAtResource = "access-at-resource",
    }
}

keywords! {
    /// What happens between getting a token and using it.
    pub enum Event {
        /// Its client revokes it.
        Revoked = "revoked",
        /// The same, with the wrong `token_type_hint`.
        RevokedWithWrongHint = "revoked-with-wrong-hint",
        /// Its client revokes the refresh token.
        RefreshRevoked = "refresh-revoked",
        /// Another client tries to revoke it. It should go on working.
        RevokedByOtherClient = "revoked-by-other-client",
        /// Somebody with a wrong secret tries to revoke it. It should go on working.
        RevokedWithWrongSecret = "revoked-with-wrong-secret",
        /// The code is redeemed again.
        CodeReplayed = "code-replayed",
        /// The code is redeemed again, with a wrong verifier. The token should go on working.
        CodeReplayedBadly = "code-replayed-badly",
        /// The same, by another client.
        CodeReplayedByOtherClient = "code-replayed-by-other-client",
        /// The same, with the code's last characters changed.
        CodeEdited = "code-edited",
        /// A refresh token from two rotations ago is used again.
        RefreshReplayed = "refresh-replayed",
        /// The same, after any grace period. Needs `--slow`.
        RefreshReplayedLater = "refresh-replayed-later",
        /// A proxy's upstream ends the grant.
        UpstreamRevoked = "upstream-revoked",
        /// The upstream's token expires, and cannot be renewed. Needs `--slow`.
        UpstreamExpired = "upstream-expired",
    }
}

keywords! {
    /// What is presented in a token's place.
    pub enum Substitute {
        /// The refresh token.
        RefreshToken = "refresh-token",
        /// The ID token.
        IdToken = "id-token",
        /// A code that has not been redeemed.
        Code = "code",
        /// The token that a proxy got from its upstream.
        UpstreamToken = "upstream-token",
        /// The refresh token that came with it.
        UpstreamRefreshToken = "upstream-refresh-token",
        /// A token that another client got from that upstream.
        OtherClientsUpstreamToken = "other-clients-upstream-token",
    }
}
