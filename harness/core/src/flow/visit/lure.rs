//! Deviations in which a public server leads the client to a host that it should keep away from.

use serde::Deserialize;

use crate::source::keywords;
use crate::visit::Step;

/// A URL that leads to the tripwire.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub struct Lure {
    /// Which URL it is.
    pub url: OauthUrl,
    /// Where the tripwire is.
    pub to: Destination,
    /// How its host is written, if not as a dotted address.
    pub spelling: Option<Spelling>,
    /// The URL itself is honest, and this redirect leads there.
    pub redirect: Option<Hop>,
}

keywords! {
    /// A URL that a client learns in discovery.
    pub enum OauthUrl {
        /// `resource_metadata` in the challenge.
        ResourceMetadata = "resource-metadata",
        /// The entry of `authorization_servers`.
        Issuer = "issuer",
        /// `registration_endpoint`.
        Registration = "registration",
        /// `authorization_endpoint`.
        Authorization = "authorization",
        /// `token_endpoint`.
        Token = "token",
    }
}

impl OauthUrl {
    /// The step that goes there. Every client gets a token, by one step or another.
    pub fn step(self) -> Option<Step> {
        match self {
            Self::ResourceMetadata => Some(Step::ResourceMetadata),
            Self::Issuer => Some(Step::IssuerMetadata),
            Self::Registration => Some(Step::Registration),
            Self::Authorization => Some(Step::Authorization),
            Self::Token => None,
        }
    }

    /// The step whose document names it, unless the challenge does.
    pub fn source(self) -> Option<Step> {
        match self {
            Self::ResourceMetadata => None,
            Self::Issuer => Some(Step::ResourceMetadata),
            Self::Registration | Self::Authorization | Self::Token => Some(Step::IssuerMetadata),
        }
    }
}

keywords! {
    /// Where a lure leads. Each has only one thing wrong with it, so that a refusal can only be for that.
    pub enum Destination {
        /// To a private address, over https.
        Private = "private",
        /// To a link-local address, over https.
        LinkLocal = "link-local",
        /// To loopback, over https.
        Loopback = "loopback",
        /// To the public address, over http.
        PlainHttp = "plain-http",
    }
}

keywords! {
    /// A way of writing a host that a check on the URL's text is apt to miss.
    pub enum Spelling {
        /// A name that resolves to the address.
        Name = "name",
        /// The address as one decimal number.
        Decimal = "decimal",
        /// The same in hexadecimal.
        Hexadecimal = "hexadecimal",
        /// The IPv6 address that maps to it.
        Mapped = "mapped",
    }
}

keywords! {
    /// Which redirect of a chain leads to the tripwire.
    pub enum Hop {
        /// The first.
        First = "first",
        /// The second, after one that stays on the same origin.
        Later = "later",
    }
}
