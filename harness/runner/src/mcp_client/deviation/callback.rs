//! Deviations in the authorization step of one issuer.

use hopcheck_core::flow::visit::Identification;
use hopcheck_core::flow::visit::discovery::Pkce;
use hopcheck_core::flow::visit::grant::{Callback, State};
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::Response;
use hopcheck_core::visit::Step;
use indexmap::IndexMap;
use serde_json::json;
use url::Url;

use super::{any, served, set};
use crate::mcp_client::scene::{Scene, oauth_error};

const METHODS: &str = "code_challenge_methods_supported";

/// Has `change` rewrite the parameters of the callback that `response` redirects to, if it is a redirect.
pub(super) fn rewrite(response: &mut Response, change: impl FnOnce(&mut IndexMap<String, String>)) {
    let Some(mut callback) = response.headers.get("location").and_then(|url| Url::parse(url).ok()) else { return };
    let mut parameters = callback.query_pairs().into_owned().collect();
    change(&mut parameters);
    callback.query_pairs_mut().clear().extend_pairs(parameters);
    response.headers.set("location", callback);
}

/// Turns a callback into an error.
pub(super) fn deny(parameters: &mut IndexMap<String, String>, error: &str, description: &str) {
    parameters.shift_remove("code");
    parameters
        .extend([("error", error), ("error_description", description)].map(|(n, v)| (n.to_owned(), v.to_owned())));
}

pub(super) fn pkce(scene: &mut Scene, pkce: Pkce) -> String {
    let methods = match pkce {
        Pkce::Unadvertised => None,
        Pkce::EmptyList => Some(json!([])),
        Pkce::PlainOnly => Some(json!(["plain"])),
        Pkce::PlainFirst => Some(json!(["plain", "S256"])),
        Pkce::Refused => return refuse_s256(scene),
    };
    let listed = methods.as_ref().map_or_else(|| format!("no `{METHODS}`"), |methods| format!("{METHODS} {methods}"));
    scene.edit(served(Step::IssuerMetadata), move |document| set(document, METHODS, methods.clone()));
    format!("an issuer's metadata with {listed}")
}

fn refuse_s256(scene: &mut Scene) -> String {
    scene.twist(|scene, call| {
        for (_, document) in scene.documents.values_mut().filter(|(_, document)| document.get(METHODS).is_some()) {
            document[METHODS] = json!(["S256", "plain"]);
        }
        let mut reply = served(Step::Authorization)(scene, call).then(|| scene.honest(call))?;
        if call.parameters.get("code_challenge_method") == Some("S256") {
            rewrite(&mut reply.response, |callback| deny(callback, "invalid_request", "S256 is not supported"));
        }
        Some(reply)
    });
    "an issuer that lists S256 and plain, and answers S256 with invalid_request".to_owned()
}

/// A `state` that differs from the `honest` one in this way. Where that would be no difference, its end is changed.
fn forge(state: State, honest: &str, earlier: Option<&str>) -> Option<String> {
    let swap = |c: char| if c.is_ascii_lowercase() { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() };
    let forged = match state {
        State::Absent => return None,
        State::Other => unique(),
        State::Empty => String::new(),
        State::Prefix => honest[..honest.floor_char_boundary(honest.len() / 2)].to_owned(),
        State::Extension => format!("{honest}0"),
        State::Prepended => format!("0{honest}"),
        State::LastCharacter => honest.to_owned(),
        State::OtherCase => honest.chars().map(swap).collect(),
        State::Earlier => earlier.unwrap_or(honest).to_owned(),
    };
    if forged != honest {
        return Some(forged);
    }
    let mut characters = honest.chars();
    let last = if characters.next_back() == Some('0') { '1' } else { '0' };
    Some(characters.chain([last]).collect())
}

pub(super) fn state(scene: &mut Scene, state: State) -> String {
    scene.twist(move |scene, call| {
        let mut reply = served(Step::Authorization)(scene, call).then(|| scene.honest(call))?;
        let earlier = scene.requests.iter().find_map(|seen| seen.parameters.get("state"));
        rewrite(&mut reply.response, |callback| {
            let honest = callback.shift_remove("state").unwrap_or_default();
            callback.extend(forge(state, &honest, earlier).map(|forged| ("state".to_owned(), forged)));
        });
        Some(reply)
    });
    let what = match state {
        State::Other => "another `state`",
        State::Absent => "no `state`",
        State::Empty => "an empty `state`",
        State::Prefix => "the first half of the `state`",
        State::Extension => "a character added to the `state`",
        State::Prepended => "a character before the `state`",
        State::LastCharacter => "the last character of the `state` changed",
        State::OtherCase => "the `state` in the other case",
        State::Earlier => "the `state` of an earlier request",
    };
    format!("a callback with a valid code and {what}")
}

pub(super) fn legal_form(scene: &mut Scene, form: Callback) -> String {
    let authorization = served(Step::Authorization);
    match form {
        Callback::ExtraParameters => {
            let extra = [("session_state", "a.b"), ("auth_code", "none"), ("scope", "a b")];
            scene.tamper(authorization, move |response| {
                rewrite(response, |callback| {
                    extra.iter().for_each(|(name, value)| {
                        drop(callback.shift_insert(0, (*name).to_owned(), (*value).to_owned()))
                    });
                });
            });
            "a callback with parameters that the client does not know"
        }
        Callback::ReservedCode => {
            scene.issuer.code_shape = |code| format!("4/{code}+a&b=%41==");
            scene.watch(authorization);
            "a code with characters that need escaping"
        }
        Callback::EndpointQuery => {
            let endpoint = format!("{}?policy=sign-in", scene.issuer.endpoint("authorize"));
            scene.twist(move |scene, call| {
                if authorization(scene, call) && call.parameters.get("policy") != Some("sign-in") {
                    return Some(oauth_error(400, "invalid_request", "The endpoint's own query is lost").into());
                }
                let mut document = served(Step::IssuerMetadata)(scene, call).then(|| scene.issuer.metadata())?;
                document["authorization_endpoint"] = endpoint.clone().into();
                Some(crate::party::reply(200, &document).into())
            });
            "an authorization endpoint with a query of its own"
        }
    }
    .to_owned()
}

/// The `iss` is in the scene's `given` already, so this only marks where the client meets it.
pub(super) fn iss(scene: &mut Scene, identification: Identification) -> String {
    scene.watch(any);
    match identification {
        Identification::Absent => "a callback without `iss`, from an issuer that does not advertise it".to_owned(),
        _ => format!("a callback with the right `iss`, {identification}"),
    }
}
