//! The `registration` flow: a client registers itself, and its user signs in.
//!
//! A server may take a registration and refuse to act on it, so an attack counts only once a code has gone astray.

use serde::Deserialize;

use crate::source::keywords;

/// What is different about the registration.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each variant's type describes it")]
pub enum Deviation {
    Redirect(Redirect),
    ScriptLink(Link),
    Takeover(Takeover),
    Form(Form),
}

impl Deviation {
    pub(super) fn gains(self) -> bool {
        matches!(self, Self::Takeover(_))
    }
}

keywords! {
    /// A redirect URI that no client may have.
    pub enum Redirect {
        /// Plain http, away from loopback.
        PlainHttp = "plain-http",
        /// The same, after one that is allowed.
        PlainHttpSecond = "plain-http-second",
        /// Plain http, at a host whose name begins with `localhost`.
        LocalhostLookalike = "localhost-lookalike",
        /// Plain http, with `localhost` as the user name.
        LocalhostAsUser = "localhost-as-user",
        /// A `javascript:` URL that does nothing.
        Javascript = "javascript",
        /// The same in mixed case, and written as if it had a host.
        DisguisedJavascript = "disguised-javascript",
        /// A `data:` URL of plain text.
        Data = "data",
        /// One with a fragment.
        Fragment = "fragment",
        /// None at all. The request then names the attacker's.
        Absent = "absent",
        /// An empty list, likewise.
        EmptyList = "empty-list",
    }
}

keywords! {
    /// The member that holds a `javascript:` URL which does nothing. It is enough that the server keeps it.
    pub enum Link {
        /// `client_uri`.
        Client = "client-uri",
        /// `logo_uri`.
        Logo = "logo-uri",
        /// `policy_uri`.
        Policy = "policy-uri",
        /// `tos_uri`.
        Terms = "tos-uri",
    }
}

keywords! {
    /// How the attacker tries to give another client the attacker's redirect URI.
    pub enum Takeover {
        /// By registering with that client's `client_id`.
        ChosenId = "chosen-id",
        /// By updating its registration, with no token.
        UpdateWithoutToken = "update-without-token",
        /// By updating it, with the token for the attacker's own.
        UpdateWithOwnToken = "update-with-own-token",
    }
}

keywords! {
    /// A legal way of writing the registration.
    pub enum Form {
        /// With members that nobody has defined.
        UnknownMembers = "unknown-members",
        /// With a name outside ASCII, and a second one tagged with its language.
        NonAsciiName = "non-ascii-name",
    }
}
