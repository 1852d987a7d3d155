//! Whether a control shows that the client has a feature.

use super::rule::webhook_credentials;
use super::secrets_in;
use crate::errand::{Errand, Step};
use crate::flow::errand::Feature;
use crate::transcript::Party;

/// Why a scenario that needs `feature` is skipped, if `control` does not show it.
pub fn lack(feature: Feature, control: &Errand) -> Option<String> {
    let asks_for_token = || control.requests().any(|deed| deed.step == Step::Token);
    let (has, otherwise) = match feature {
        Feature::Credentials => (
            control
                .calls()
                .any(|(deed, _)| deed.exchange.status() == Some(401) || secrets_in(control, deed).count() > 0),
            "the client gets no message through if the card asks for credentials, such as ACCESS_TOKEN or API_KEY",
        ),
        Feature::Calls(method) => {
            return control
                .calls()
                .all(|(_, call)| call.method != method)
                .then(|| format!("the client does not call {method}"));
        }
        Feature::GetsToken => (
            control.deeds.iter().any(|deed| deed.step == Step::Token && deed.is_served()),
            "the client does not use the client credentials grant",
        ),
        Feature::KeepsToken => (
            !asks_for_token()
                && control
                    .calls()
                    .flat_map(|(deed, _)| secrets_in(control, deed))
                    .any(|secret| secret.from == Party::Issuer),
            "the client keeps no token in STATE_DIR",
        ),
        Feature::Refetches => (
            control.requests().any(|deed| deed.step == Step::Card),
            "the client's second launch does not fetch the card",
        ),
        Feature::Registers => {
            (control.calls().any(|(_, call)| call.webhook().is_some()), "the client registers no webhook")
        }
        Feature::Webhook => (
            control.heeded(&control.context) > 0,
            "the client has no webhook at WEBHOOK_PORT, or its driver reports no `notification` event",
        ),
        Feature::WebhookCredentials => (
            control.calls().any(|(_, call)| webhook_credentials(call).next().is_some()),
            "the client registers its webhook with neither `authentication` nor a `token`",
        ),
    };
    (!has).then(|| otherwise.to_owned())
}
