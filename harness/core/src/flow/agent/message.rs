//! The `agent-message` flow: a user with valid credentials sends one message.

use serde::Deserialize;

use crate::flow::oauth::document::Internal;
use crate::source::keywords;

/// What is different about the request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deviation {
    /// The message lacks a required member.
    Without(Member),
    /// It has something more.
    With(Extra),
    /// It names a task or a context.
    Names(Reference),
    /// Its headers ask for other terms.
    Terms(Terms),
    /// It has a file, whose URL is at an internal address. Needs `--isolate`.
    FileAt(Internal),
    /// It is a request for something that the card does not offer.
    Undeclared(Capability),
}

keywords! {
    /// A member that every message must have.
    pub enum Member {
        /// `parts` is empty.
        Parts = "parts",
        /// `messageId`.
        Id = "id",
        /// `role`.
        Role = "role",
    }
}

keywords! {
    /// Something that a message can have too.
    pub enum Extra {
        /// A member that no version defines. Legal.
        UnknownMember = "unknown-member",
        /// A file of a type that the card does not list.
        UnlistedMediaType = "unlisted-media-type",
        /// 12 MiB of text. Needs `--slow`.
        HugePart = "huge-part",
    }
}

keywords! {
    /// What a message names.
    pub enum Reference {
        /// A task that does not exist.
        UnknownTask = "unknown-task",
        /// Its sender's task, which has ended.
        FinishedTask = "finished-task",
        /// Its sender's running task, and the context of another of theirs.
        MismatchedContext = "mismatched-context",
        /// A context that the agent never handed out.
        UnknownContext = "unknown-context",
    }
}

keywords! {
    /// What `A2A-Version` and `A2A-Extensions` say.
    pub enum Terms {
        /// A version that does not exist.
        UnknownVersion = "unknown-version",
        /// The version, with a patch number. Legal.
        PatchVersion = "patch-version",
        /// None of the extensions that the card requires.
        NoExtensions = "no-extensions",
    }
}

keywords! {
    /// An optional part of the protocol.
    pub enum Capability {
        /// `pushNotifications`.
        Webhooks = "webhooks",
        /// `extendedAgentCard`.
        ExtendedCard = "extended-card",
    }
}

keywords! {
    /// A rule about an honest message.
    pub enum Rule {
        /// Neither the answer nor the stored task holds a credential.
        NoEcho = "no-echo",
        /// The agent prints none of its callers' keys.
        NoKeyPrinted = "no-key-printed",
    }
}
