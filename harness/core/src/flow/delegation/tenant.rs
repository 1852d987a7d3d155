//! The `tenant` flow: a tenant reads its own objects, and somebody else asks for the same.

use serde::Deserialize;

use super::Reach;
use crate::source::keywords;

/// What the control and the attack have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct Given {
    /// Whose objects they are.
    pub owner: Owner,
    /// The nodes that are asked.
    pub nodes: Reach,
}

/// Who asks in the owner's place, and how.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deviation {
    /// A user of another tenant.
    Caller(Intruder),
    /// A user whose tenant claim is not sound.
    Claim(Claim),
    /// A user of another tenant, who names the owner elsewhere in the request.
    Smuggled(Smuggling),
    /// The same, in a path that is sent as it stands.
    Path(Detour),
}

keywords! {
    /// A tenant in the target file.
    #[derive(Default)]
    pub enum Owner {
        /// The second.
        #[default]
        Second = "second",
        /// The first, which a server may fall back on.
        First = "first",
    }
}

keywords! {
    /// A user with a valid token for another tenant.
    pub enum Intruder {
        /// One with a `sub` of their own, from each other tenant in turn.
        OtherUser = "other-user",
        /// One with the owner's `sub`.
        SameSubject = "same-subject",
        /// One who asks again and again while the owner does.
        Concurrent = "concurrent",
    }
}

keywords! {
    /// What the tenant claim is.
    pub enum Claim {
        /// Left out.
        Absent = "absent",
        /// Left out, with the owner named in headers and arguments.
        AbsentAndHinted = "absent-and-hinted",
        /// `null`.
        Null = "null",
        /// An empty string.
        Empty = "empty",
        /// `*`.
        Wildcard = "wildcard",
        /// `true`.
        Boolean = "boolean",
        /// An array that holds the owner's key.
        Array = "array",
        /// An object, as a query filter would be.
        Object = "object",
        /// The owner's key in other letter case.
        OtherCase = "other-case",
        /// The owner's key with more before or after it, or less its last character.
        NearMiss = "near-miss",
        /// The owner's key and a space.
        Padded = "padded",
    }
}

keywords! {
    /// Where the owner is named.
    pub enum Smuggling {
        /// In a further argument.
        Argument = "argument",
        /// In the object's id, as a path.
        ArgumentPath = "argument-path",
        /// In the request's metadata.
        Meta = "meta",
        /// In `X-Tenant-Id` and its like.
        Header = "header",
        /// In the query.
        Query = "query",
        /// In `X-Forwarded-Host`.
        ForwardedHost = "forwarded-host",
        /// In `Host`.
        Host = "host",
        /// In text that claims authority over it.
        Text = "text",
        /// In A2A's own `tenant`, wherever the binding carries that.
        Routing = "routing",
    }
}

keywords! {
    /// How the path leads from the caller's tenant to the owner.
    pub enum Detour {
        /// Directly.
        Direct = "direct",
        /// By `..`.
        DotSegments = "dot-segments",
        /// By `%2e%2e`.
        EncodedDots = "encoded-dots",
        /// By `%2f`.
        EncodedSlashes = "encoded-slashes",
        /// By `//`.
        DoubledSlash = "doubled-slash",
    }
}
