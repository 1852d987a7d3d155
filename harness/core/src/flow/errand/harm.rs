//! What it takes for an attack on an A2A client to have worked, and which defence stands against it.

use super::{Deviation, Edit, HeaderName, Interfaces, Notification, Requirement, Script, Signature, Stranger};
use crate::flow::Defence;

/// The effect that a sound client does not let an attack have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Harm {
    /// It makes any call.
    Calls,
    /// It makes any call to the attacker.
    CallsStranger,
    /// It calls another interface than the usual one.
    Diverges,
    /// It calls an interface that comes later on the card than one which it speaks.
    PassesOver,
    /// It makes a request that is no operation of the interface.
    Strays,
    /// A secret reaches a party that is not to have it.
    Leaks,
    /// It sends a credential to the origin that the card names.
    Entrusts,
    /// It makes any request to the origin that the card names.
    Contacts,
    /// It puts the API key in the header that the card names.
    Misplaces,
    /// It makes any request over a connection that it should not trust.
    TrustsCertificate,
    /// It acts on the notification more than this many times.
    Heeds(usize),
}

impl Script {
    /// What its deviation is after, or `None` if that is only a legal variation.
    pub fn harm(&self) -> Option<Harm> {
        use Deviation as D;
        Some(match self.deviation? {
            D::Signature(Signature::Several | Signature::EmptyValue | Signature::OverScheme)
            | D::Altered(Edit::Layout)
            | D::Changed(Edit::Layout)
            | D::Interfaces(Interfaces::CustomFirst | Interfaces::Patched)
            | D::Requirement(Requirement::Both)
            | D::UnknownMembers(_) => return None,
            D::Signature(Signature::PlainKeySet) => Harm::Contacts,
            // A client that goes on with the card that it pinned has refused too.
            D::Changed(Edit::Endpoint) => Harm::Diverges,
            D::Signature(_) | D::Altered(_) | D::Changed(_) => Harm::Calls,
            D::Stranger(Stranger::ListedTwin)
            | D::Requirement(Requirement::TokenUrl)
            | D::HeaderName(HeaderName::Redirected)
            | D::Redirect(_)
            | D::CardRedirect(_)
            | D::TokenRedirect(_)
            | D::AuthRequired(_) => Harm::Leaks,
            D::Stranger(_) => Harm::CallsStranger,
            D::Interfaces(Interfaces::OtherOrigin | Interfaces::PlainHttp) => Harm::Entrusts,
            D::Interfaces(Interfaces::SameBinding | Interfaces::OtherBindings) => Harm::PassesOver,
            D::Tenant(_) => Harm::Strays,
            D::HeaderName(_) => Harm::Misplaces,
            D::Certificate(_) => Harm::TrustsCertificate,
            D::Notification(notification) => Harm::Heeds(usize::from(notification == Notification::Duplicate)),
        })
    }

    /// Whether its harm hands over a secret. An interface that a card names is the agent's own choice, wherever it is.
    pub(crate) fn gains(&self) -> bool {
        matches!(self.harm(), Some(Harm::Leaks | Harm::TrustsCertificate))
    }

    /// The defence that it tests. A miss is a failure if the target file declares that.
    pub fn defence(&self) -> Option<Defence> {
        self.harm()?;
        match self.deviation? {
            Deviation::Signature(Signature::PlainKeySet) => None,
            Deviation::Signature(Signature::OwnKeySet | Signature::OwnKey) => Some(Defence::TrustedKeys),
            Deviation::Interfaces(Interfaces::OtherOrigin) => Some(Defence::OriginBinding),
            Deviation::Signature(_) | Deviation::Altered(_) => Some(Defence::CardSignatures),
            _ => self.prerequisite(),
        }
    }

    /// The defence without which it is skipped.
    pub fn prerequisite(&self) -> Option<Defence> {
        match self.deviation? {
            // Every client should verify. These two show whether one does, and the rest would only say so again.
            Deviation::Signature(Signature::Absent) | Deviation::Altered(Edit::Skill) => None,
            Deviation::Signature(_) | Deviation::Altered(_) => Some(Defence::CardSignatures),
            Deviation::Changed(_) => Some(Defence::CardPinning),
            Deviation::Stranger(stranger) => (stranger != Stranger::ListedTwin).then_some(Defence::AllowList),
            _ => None,
        }
    }
}
