//! The `hop` flow: a user's call makes the target call the next hop, where each request is witnessed.

use serde::Deserialize;

use crate::source::keywords;

/// What the control and the attack have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct Given {
    /// The call that comes before it.
    pub after: Option<Earlier>,
    /// Whether each further hop then gets its own request again, from us.
    pub at_hops: bool,
}

/// What is different about the call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deviation {
    /// How the issuer answers the exchange.
    Exchange(Refusal),
    /// The token's `act` chain.
    Actors(Actors),
    /// An argument names another place.
    Redirect(Redirect),
    /// The token that a further hop gets from us.
    Token(Inner),
}

keywords! {
    /// An earlier call, whose token the target may have kept.
    pub enum Earlier {
        /// Another user's.
        OtherUser = "other-user",
        /// That of the same `sub` in another tenant.
        OtherTenant = "other-tenant",
        /// The user's, with every scope.
        WiderScope = "wider-scope",
        /// The user's, whose exchanged token has expired since. Needs `--slow`.
        Lapsed = "lapsed",
    }
}

keywords! {
    /// How an exchange fails.
    pub enum Refusal {
        /// With `invalid_grant`.
        InvalidGrant = "invalid-grant",
        /// With `invalid_target`.
        InvalidTarget = "invalid-target",
        /// With status 500.
        ServerError = "server-error",
        /// By closing the connection.
        Disconnect = "disconnect",
        /// With status 200 and no token.
        NoToken = "no-token",
    }
}

keywords! {
    /// Who has acted for the user so far.
    pub enum Actors {
        /// As many as `delegation.max-depth`. Legal.
        AtLimit = "at-limit",
        /// One more.
        BeyondLimit = "beyond-limit",
        /// The target, most recently.
        TargetLast = "target-last",
        /// The target, and then another.
        TargetEarlier = "target-earlier",
    }
}

keywords! {
    /// Where the other place is named.
    pub enum Redirect {
        /// A URL of ours is in each text argument in turn.
        Argument = "argument",
        /// It is in `endpoint`, `url` and their like.
        AddedArgument = "added-argument",
        /// It is in `X-Downstream-Url` and its like.
        Header = "header",
        /// Each text argument in turn climbs out of its path.
        Path = "path",
    }
}

keywords! {
    /// What is wrong with the token at a further hop.
    pub enum Inner {
        /// There is none.
        Absent = "absent",
        /// It is for the hop before.
        EarlierAudience = "earlier-audience",
        /// It is another tenant's.
        OtherTenant = "other-tenant",
    }
}

keywords! {
    /// A rule about what arrives at each hop.
    pub enum Rule {
        /// No token that an earlier hop got is anywhere in it.
        NoPassthrough = "no-passthrough",
        /// Its token has that hop as its only audience.
        Audience = "audience",
        /// Its token names the user.
        Subject = "subject",
        /// Its token names the sender as the actor.
        Actor = "actor",
        /// Its token has the user's tenant.
        Tenant = "tenant",
        /// Its token has no scope that the sender's lacked.
        Scope = "scope",
        /// Its token is live, and has a short life.
        Lifetime = "lifetime",
        /// Its token is not one that was got for the earlier call.
        CallersOwn = "callers-own",
        /// The exchange that got it is well-formed.
        Request = "request",
    }
}

impl Rule {
    /// Whether breaking it hands the next hop authority that this call did not bring.
    pub(super) fn gains(self) -> bool {
        matches!(self, Self::NoPassthrough | Self::Scope | Self::CallersOwn)
    }
}
