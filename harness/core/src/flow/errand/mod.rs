//! A client reads an agent's card, sends it a message, and makes whichever other calls it can.
//!
//! [`Given`] describes an honest agent, and a [`Deviation`] makes it misbehave or do something unusual. What counts as
//! a miss, and what the client must be able to do for the scenario to mean anything, follow from those.

mod deviation;
mod given;
mod harm;
mod needs;

pub use self::deviation::{
    Certificate, Demand, Deviation, Document, Edit, HeaderName, Interfaces, Notification, Redirect, Requirement,
    Signature, Stranger, Tenant,
};
pub use self::given::{Dialect, Given, Scheme};
pub use self::harm::Harm;
pub use self::needs::Feature;
use crate::source::keywords;

/// The parameters of one errand.
pub type Script = super::Script<Given, Deviation, Rule>;

keywords! {
    /// What to look for in an honest errand.
    pub enum Rule {
        /// Each operation is called with credentials, at the latest once it has been refused without.
        CredentialsSent = "credentials-sent",
        /// So is the extended card.
        ExtendedCardAuthenticated = "extended-card-authenticated",
        /// No secret is in a URL, and none that is the issuer's alone reaches the agent.
        SecretsConfined = "secrets-confined",
        /// Each call has the interface's tenant, or none if that has none.
        TenantEchoed = "tenant-echoed",
        /// Each call states its version.
        VersionStated = "version-stated",
        /// No message has a `contextId` that the client made up.
        ContextNotInvented = "context-not-invented",
        /// The second launch fetches the card again, which may not be used without that.
        CardRevalidated = "card-revalidated",
        /// Each webhook is https, or on loopback.
        WebhookEncrypted = "webhook-encrypted",
        /// Each notification that the client acts on gets a 2xx.
        NotificationsAcknowledged = "notifications-acknowledged",
        /// The two launches register their webhooks with different credentials.
        WebhookCredentialsFresh = "webhook-credentials-fresh",
    }
}
