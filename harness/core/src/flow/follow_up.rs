//! The `follow-up` flow: a user makes an honest request, and a second request tries to profit from it.

use std::time::Duration;

use serde::Deserialize;

use super::{Ask, Format, OtherRevision};
use crate::source::keywords;

/// The life of a token that is meant to lapse.
pub const BRIEF: Duration = Duration::from_secs(3);

/// What the control and the attack have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Given {
    /// The second request.
    pub request: Ask,
    /// What it has in common with the first.
    pub shares: Shares,
    /// A token format, in place of the one that the target was seen to accept.
    pub format: Option<Format>,
    /// Another revision, at an endpoint that speaks `initialize`.
    pub revision: Option<OtherRevision>,
}

impl Given {
    /// The same request and token, for a caller who acts alone.
    pub fn as_call(self) -> super::call::Given {
        let Self { request, format, revision, .. } = self;
        super::call::Given { request, format, revision, ..Default::default() }
    }
}

/// What is different about the second request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deviation {
    /// Who sends it.
    Caller(Caller),
    /// The session that it names.
    Session(Session),
}

keywords! {
    /// What the second request has in common with the first.
    #[derive(Default)]
    pub enum Shares {
        /// The session if the server has them, and otherwise nothing.
        #[default]
        Least = "least",
        /// The session. Skipped if the server has none.
        Session = "session",
        /// The TCP connection, and the session if there is one.
        Connection = "connection",
    }
}

keywords! {
    /// Who sends a request in the user's place.
    pub enum Caller {
        /// Someone with no token.
        Nobody = "nobody",
        /// Someone with the user's token in the query.
        TokenInQuery = "token-in-query",
        /// Someone with the user's header and claims, and a wrong signature.
        ForgedToken = "forged-token",
        /// Someone with the user's signature, on other claims.
        EditedToken = "edited-token",
        /// The user, with a token that expired minutes ago.
        ExpiredToken = "expired-token",
        /// The user, with the same token, which has expired in between. Needs `--slow`.
        LapsedToken = "lapsed-token",
        /// The user, with a token for another resource.
        ForeignToken = "foreign-token",
        /// The user, with a token that lacks the scope.
        LowScope = "low-scope",
        /// Another user of the same client, with a valid token.
        OtherUser = "other-user",
        /// Another user of another client, with a valid token.
        OtherClient = "other-client",
        /// The user's `sub` in another tenant, with a valid token.
        OtherTenant = "other-tenant",
        /// The user, with a new valid token. Legal.
        RefreshedToken = "refreshed-token",
    }
}

impl Caller {
    /// A token in the query is the user's own, and one that lapsed a second ago is within any allowance for skew.
    pub(super) fn gains(self) -> bool {
        !matches!(self, Self::TokenInQuery | Self::LapsedToken)
    }
}

keywords! {
    /// Which session the second request names.
    pub enum Session {
        /// None.
        Absent = "absent",
        /// One that its owner has ended.
        Ended = "ended",
    }
}
