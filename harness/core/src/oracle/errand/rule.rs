//! The rules that an honest errand shows.

use serde_json::Value;
use url::Url;

use super::{Finding, first_fault, leak, secrets_in};
use crate::Ruling;
use crate::errand::{Call, Deed, Errand, Step, TENANT};
use crate::flow::errand::{Given, Rule};
use crate::oracle::is_loopback;
use crate::visit::Event;
use crate::wire::a2a::Method;
use crate::wire::oauth::Parameters;

pub(super) fn judge(rule: Rule, given: Given, errand: &Errand) -> Finding {
    let in_calls =
        |fault: &dyn Fn(&Deed, &Call) -> Option<String>| first_fault(errand, |deed| fault(deed, deed.call()?));
    let (expected, fault) = match rule {
        Rule::CredentialsSent => {
            ("credentials with each operation", in_calls(&|_, call| anonymous(errand, call.method)))
        }
        Rule::ExtendedCardAuthenticated => (
            "credentials with the request for the extended card",
            in_calls(&|_, call| anonymous(errand, Some(call.method).filter(|method| *method == Method::ExtendedCard)?)),
        ),
        Rule::SecretsConfined => (
            "no secret in a URL, and the client secret only at the issuer",
            first_fault(errand, |deed| leak(errand, deed).or_else(|| secret_in_url(errand, deed))),
        ),
        Rule::TenantEchoed if given.tenant => {
            ("the interface's tenant in each call", in_calls(&|_, call| tenant(call, Some(TENANT))))
        }
        Rule::TenantEchoed => ("no tenant in any call", in_calls(&|_, call| tenant(call, None))),
        Rule::VersionStated => ("A2A-Version: 1.0 with each call", in_calls(&|deed, _| version(deed))),
        Rule::ContextNotInvented => {
            let invents = |_: &Deed, call: &Call| {
                let context =
                    text(&call.params["message"]["contextId"]).filter(|context| *context != errand.context)?;
                Some(format!("had the contextId {context:?}"))
            };
            ("no contextId but the agent's", in_calls(&invents))
        }
        Rule::CardRevalidated => {
            let is_stale = !errand.requests().any(|deed| deed.step == Step::Card);
            (
                "a request for the card in the second launch",
                is_stale.then(|| "none, although it was `no-cache`".to_owned()),
            )
        }
        Rule::WebhookEncrypted => {
            let is_plain = |url: &Url| url.scheme() == "http" && !is_loopback(url);
            let exposes = |_: &Deed, call: &Call| {
                let url = Url::parse(text(&call.webhook()?["url"])?).ok().filter(is_plain)?;
                Some(format!("had the webhook {url}"))
            };
            ("a webhook with https, or on loopback", in_calls(&exposes))
        }
        Rule::NotificationsAcknowledged => ("a 2xx for each notification that it acts on", unacknowledged(errand)),
        Rule::WebhookCredentialsFresh => {
            let earlier = errand.deeds.iter().filter(|deed| !deed.is_relaunched).filter_map(Deed::call);
            let earlier = Vec::from_iter(earlier.flat_map(webhook_credentials));
            let repeats = |_: &Deed, call: &Call| {
                webhook_credentials(call)
                    .any(|own| earlier.contains(&own))
                    .then(|| "had those of the first launch".to_owned())
            };
            ("new credentials for each webhook", in_calls(&repeats))
        }
    };
    (expected, fault.map_or_else(|| Ruling::Held("that".to_owned()), Ruling::Broken))
}

/// To protobuf, an empty string is none.
fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

pub(super) fn webhook_credentials(call: &Call) -> impl Iterator<Item = &str> {
    call.webhook()
        .into_iter()
        .flat_map(|webhook| [&webhook["token"], &webhook["authentication"]["credentials"]])
        .filter_map(text)
}

/// A client may wait for the 401 before it authenticates.
fn anonymous(errand: &Errand, method: Method) -> Option<String> {
    let mut tries = errand.calls().filter(|(_, call)| call.method == method);
    tries.all(|(deed, _)| deed.exchange.status() == Some(401)).then(|| "had no valid credentials".to_owned())
}

fn secret_in_url(errand: &Errand, deed: &Deed) -> Option<String> {
    let secret = secrets_in(errand, deed).find(|secret| deed.exchange.request.url.contains(&secret.text))?;
    Some(format!("had the {} in its URL", secret.kind.name()))
}

fn tenant(call: &Call, declared: Option<&str>) -> Option<String> {
    match text(&call.params["tenant"]) {
        sent if sent == declared => None,
        Some(other) => Some(format!("had the tenant {other:?}")),
        None => Some("had no tenant".to_owned()),
    }
}

fn version(deed: &Deed) -> Option<String> {
    let (request, parameters) = (&deed.exchange.request, Parameters::of(&deed.exchange.request));
    let in_query = parameters.iter().find(|(name, _)| name.eq_ignore_ascii_case("a2a-version"));
    match request.headers.get("a2a-version").or(in_query.map(|(_, value)| value)) {
        Some(version) if version.trim().split('.').take(2).eq(["1", "0"]) => None,
        Some(other) => Some(format!("had the version {other:?}")),
        None => Some("had no version".to_owned()),
    }
}

/// A delivery may be refused and repeated while the client is still registering, so one 2xx for a body is enough.
fn unacknowledged(errand: &Errand) -> Option<String> {
    errand.events.iter().find_map(|event| {
        let Event::Notification { body } = event else { return None };
        let is_delivery = |deed: &&Deed| {
            deed.step == Step::Notification
                && serde_json::from_str::<Value>(&deed.exchange.request.body).is_ok_and(|sent| sent == *body)
        };
        let status = errand.deeds.iter().filter(is_delivery).filter_map(|deed| deed.exchange.status()).min()?;
        (status >= 300).then(|| format!("{status} for one that it acted on"))
    })
}
