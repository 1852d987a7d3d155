//! The flows for authorization servers and OAuth proxies, and what their parameters mean for a verdict.

pub mod authorize;
pub mod deputy;
pub mod document;
pub mod metadata;
pub mod registration;
pub mod token;
pub mod token_use;

use super::{Flow, Script};
use crate::source::keywords;

keywords! {
    /// The kind of client that a flow acts as.
    #[derive(Default)]
    pub enum ClientKind {
        /// The kind that was first seen to work. That is a public one, if the server has any.
        #[default]
        Default = "default",
        /// One with no credentials.
        Public = "public",
        /// One with a secret, sent in whichever way the server prefers.
        Confidential = "confidential",
        /// One with a secret in Basic credentials.
        Basic = "basic",
        /// One with a secret in the form.
        Post = "post",
        /// One that signs an assertion.
        Key = "private-key-jwt",
        /// A public one, whose id is the URL of its metadata document.
        Document = "document",
        /// The same, which signs an assertion.
        DocumentWithKey = "document-with-key",
    }
}

impl Flow {
    /// Whether it tests an authorization server.
    pub fn is_oauth(&self) -> bool {
        matches!(
            self,
            Self::IssuerMetadata(_)
                | Self::Authorize(_)
                | Self::Token(_)
                | Self::TokenUse(_)
                | Self::Registration(_)
                | Self::Document(_)
                | Self::Deputy(_)
        )
    }
}

/// Whether the deviation of `flow`, if it is served, hands a code, a token or a client to the wrong party.
pub(super) fn gains(flow: &Flow) -> bool {
    match flow {
        Flow::Authorize(script) => script.deviation.is_some_and(authorize::Deviation::gains),
        Flow::Token(script) => script.deviation.is_some_and(|deviation| deviation.gains(script.given)),
        Flow::TokenUse(script) => script.deviation.is_some_and(token_use::Deviation::gains),
        Flow::Registration(script) => script.deviation.is_some_and(registration::Deviation::gains),
        Flow::Deputy(script) => script.deviation.is_some_and(deputy::Deviation::gains),
        _ => false,
    }
}

/// Whether the control of `flow` asks for more than the sign-in that the survey saw working.
pub(super) fn is_optional(flow: &Flow) -> bool {
    match flow {
        Flow::Authorize(script) => script.given != authorize::Given::default(),
        Flow::Token(script) => script.given != token::Given::default(),
        Flow::Deputy(script) => script.given != deputy::Given::default(),
        Flow::TokenUse(_) | Flow::Document(_) => true,
        _ => false,
    }
}

/// Whether `flow` waits for something to expire.
pub(super) fn is_slow(flow: &Flow) -> bool {
    use token_use::Event::{RefreshReplayedLater, UpstreamExpired};
    matches!(
        flow,
        Flow::Token(Script { deviation: Some(token::Deviation::Grant(token::Grant::Lapsed)), .. })
            | Flow::Deputy(Script { deviation: Some(deputy::Deviation::State(deputy::State::Lapsed)), .. })
            | Flow::TokenUse(Script {
                deviation: Some(token_use::Deviation::After(RefreshReplayedLater | UpstreamExpired)),
                ..
            })
    )
}
