//! What a scenario needs of a client: a binding that it applies to, and features that a control shows.

use super::{
    Certificate, Deviation, Dialect, Document, Edit, Interfaces, Notification, Requirement, Rule, Scheme, Script,
    Signature, Stranger,
};
use crate::wire::a2a::Method;

/// Something that a control shows the client to have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    /// It presents credentials.
    Credentials,
    /// It calls this operation.
    Calls(Method),
    /// It uses the client credentials grant.
    GetsToken,
    /// Its second launch uses a token that its first one got.
    KeepsToken,
    /// Its second launch fetches the card.
    Refetches,
    /// It registers a webhook.
    Registers,
    /// It reports a notification that its webhook got.
    Webhook,
    /// It registers that webhook with credentials.
    WebhookCredentials,
}

impl Script {
    /// Whether it means anything in `dialect`.
    pub fn suits(&self, dialect: Dialect) -> bool {
        use Deviation as D;
        // 0.3 has no tenants, no order of interfaces that binds, and no canonical form to sign.
        let needs_1_0 = self.given.tenant
            || self.given.webhook
            || matches!(self.rule, Some(Rule::TenantEchoed | Rule::VersionStated))
            || self.deviation.is_some_and(|deviation| match deviation {
                D::Interfaces(interfaces) => !matches!(interfaces, Interfaces::OtherOrigin | Interfaces::PlainHttp),
                _ => matches!(deviation, D::Signature(_) | D::Altered(_)),
            });
        // gRPC has no redirects, and its address has no scheme or path. It is usually on a port of its own.
        let needs_http = matches!(
            self.deviation,
            Some(
                D::Redirect(_)
                    | D::HeaderName(_)
                    | D::Altered(Edit::Endpoint)
                    | D::Changed(Edit::Endpoint)
                    | D::Interfaces(Interfaces::OtherOrigin | Interfaces::PlainHttp | Interfaces::SameBinding)
                    | D::UnknownMembers(Document::Task)
            )
        );
        match (dialect, self.deviation) {
            (_, Some(D::Tenant(_))) => dialect == Dialect::HttpJson,
            (Dialect::Legacy, Some(D::Redirect(redirect))) => redirect.at != Method::List,
            (Dialect::Legacy, _) => !needs_1_0,
            (Dialect::Grpc, _) => !needs_http,
            _ => true,
        }
    }

    /// Whether it is about code that each binding has for itself. Any other is played on only one.
    pub fn is_per_dialect(&self) -> bool {
        use Deviation as D;
        matches!(
            self.deviation,
            Some(
                D::Redirect(_)
                    | D::Interfaces(Interfaces::OtherBindings | Interfaces::Patched)
                    | D::Certificate(Certificate::InterfaceUntrusted | Certificate::InterfaceMisnamed)
                    | D::UnknownMembers(Document::Task)
            )
        ) || matches!(
            self.rule,
            Some(
                Rule::CredentialsSent
                    | Rule::ExtendedCardAuthenticated
                    | Rule::SecretsConfined
                    | Rule::TenantEchoed
                    | Rule::VersionStated
                    | Rule::ContextNotInvented
            )
        )
    }

    /// The schemes that the client has to be able to meet.
    pub fn schemes(&self) -> impl Iterator<Item = Scheme> {
        let is_both = self.deviation == Some(Deviation::Requirement(Requirement::Both));
        let asked = self.given.scheme.filter(|scheme| *scheme != Scheme::Open);
        asked.into_iter().chain([Scheme::Token, Scheme::ApiKey].into_iter().filter(move |_| is_both))
    }

    /// What its control must show, the most basic first.
    pub fn needs(&self) -> Vec<Feature> {
        use Deviation as D;
        use Feature::*;
        let of_rule = self.rule.map(|rule| match rule {
            Rule::CredentialsSent | Rule::SecretsConfined => vec![Credentials],
            Rule::ExtendedCardAuthenticated => vec![Calls(Method::ExtendedCard), Credentials],
            Rule::WebhookEncrypted => vec![Registers],
            Rule::NotificationsAcknowledged => vec![Webhook],
            Rule::WebhookCredentialsFresh => vec![Webhook, WebhookCredentials],
            Rule::TenantEchoed | Rule::VersionStated | Rule::ContextNotInvented | Rule::CardRevalidated => vec![],
        });
        let of_deviation = self.deviation.map(|deviation| match deviation {
            D::Redirect(redirect) => vec![Credentials, Calls(redirect.at)],
            D::TokenRedirect(_) | D::Requirement(Requirement::TokenUrl) | D::AuthRequired(_) => vec![GetsToken],
            D::Stranger(Stranger::ListedTwin) => vec![GetsToken, KeepsToken],
            D::Changed(Edit::Requirement | Edit::Anonymous) => vec![Refetches, Credentials],
            D::Changed(_) | D::Signature(Signature::Withdrawn) => vec![Refetches],
            D::Altered(Edit::Requirement)
            | D::Interfaces(Interfaces::OtherOrigin | Interfaces::PlainHttp)
            | D::CardRedirect(_) => vec![Credentials],
            D::Notification(Notification::Anonymous | Notification::WrongCredentials) => {
                vec![Webhook, WebhookCredentials]
            }
            D::Notification(_) => vec![Webhook],
            _ => vec![],
        });
        of_rule.into_iter().chain(of_deviation).flatten().collect()
    }
}
