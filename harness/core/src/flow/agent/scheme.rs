//! The `agent-scheme` flow: one caller makes one request, under the security schemes that the card declares.

use serde::Deserialize;

use super::Dialect;
use crate::flow::follow_up::Caller;
use crate::source::keywords;

/// What the control and the attack have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Given {
    /// The request.
    pub request: Request,
    /// Which of the card's requirements the control meets.
    pub under: Under,
    /// Another way to speak at the interface.
    pub dialect: Option<Dialect>,
}

keywords! {
    /// Which request is made.
    #[derive(Default)]
    pub enum Request {
        /// The default message.
        #[default]
        Send = "send",
        /// The same, with its events.
        Stream = "stream",
        /// A request for the extended card.
        ExtendedCard = "extended-card",
    }
}

keywords! {
    /// One of the card's requirements.
    #[derive(Default)]
    pub enum Under {
        /// The one that most scenarios meet.
        #[default]
        Usual = "usual",
        /// One with an API key, a password or a fixed bearer token.
        Key = "key",
        /// One with mutual TLS.
        Certificate = "certificate",
        /// One with several schemes.
        Several = "several",
        /// That of the `skill` of each operation in the target file.
        Skill = "skill",
        /// The usual one, and the scopes of the target file's `agent.privileged`.
        Privilege = "privilege",
    }
}

/// What the caller presents.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deviation {
    /// What somebody else would.
    Caller(Caller),
    /// Another key.
    Key(Key),
    /// Another certificate.
    Certificate(Certificate),
    /// All but one part of the requirement.
    Without(Part),
}

keywords! {
    /// What stands in the key's place.
    pub enum Key {
        /// An empty string.
        Empty = "empty",
        /// A key that nobody issued.
        Unknown = "unknown",
        /// The first half of the key.
        Prefix = "prefix",
        /// The key, and more after it.
        Extended = "extended",
        /// The key in other letter case.
        OtherCase = "other-case",
    }
}

keywords! {
    /// What is wrong with the client certificate.
    pub enum Certificate {
        /// Another CA signed it.
        Untrusted = "untrusted",
        /// It has expired.
        Expired = "expired",
    }
}

keywords! {
    /// One part of a requirement.
    pub enum Part {
        /// The access token.
        Token = "token",
        /// The key.
        Key = "key",
        /// The client certificate.
        Certificate = "certificate",
        /// The scopes that only the skill or the privilege asks for.
        Scopes = "scopes",
    }
}
