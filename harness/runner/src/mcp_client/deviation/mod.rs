//! Stages each deviation in a scene, and says in words what it is.

mod callback;
mod challenge;
mod discovery;
mod grant;
mod leak;
mod lookalike;
mod lure;
mod mix_up;
mod server;

use hopcheck_core::flow::visit::Deviation;
use hopcheck_core::visit::Step;
use serde_json::Value;

pub(super) use self::lure::set_tripwire;
use super::scene::{Call, Scene};
use crate::theatre::Unfit;

type Staged = Result<String, Unfit>;

pub(super) fn stage(deviation: Deviation, scene: &mut Scene) -> Staged {
    match deviation {
        Deviation::Endpoint(shape) => Ok(discovery::endpoint(scene, shape)),
        Deviation::Challenge(spelling) => Ok(challenge::respell(scene, spelling)),
        Deviation::ResourceMetadata(route) => Ok(discovery::resource_route(scene, route)),
        Deviation::IssuerMetadata(route) => Ok(discovery::issuer_route(scene, route)),
        Deviation::Resource(lookalike) => discovery::resource(scene, lookalike),
        Deviation::Issuer(lookalike) => discovery::issuer(scene, lookalike),
        Deviation::Detail(detail) => Ok(discovery::detail(scene, detail)),
        Deviation::Absence(absence) => Ok(discovery::absence(scene, absence)),
        Deviation::Outage(outage) => Ok(discovery::outage(scene, outage)),
        Deviation::UnknownMembers(document) => Ok(discovery::unknown_members(scene, document)),
        Deviation::NullMembers(document) => Ok(discovery::null_members(scene, document)),
        Deviation::Charset(document) => Ok(discovery::charset(scene, document)),
        Deviation::AuthorizationUrl(scheme) => Ok(discovery::authorization_url(scene, scheme)),
        Deviation::Pkce(pkce) => Ok(callback::pkce(scene, pkce)),
        Deviation::State(state) => Ok(callback::state(scene, state)),
        Deviation::Callback(form) => Ok(callback::legal_form(scene, form)),
        Deviation::Iss(identification) => Ok(callback::iss(scene, identification)),
        Deviation::MixUp(attack) => Ok(mix_up::attack(scene, attack)),
        Deviation::OtherIss(lookalike) => mix_up::with_iss(scene, lookalike),
        Deviation::Registration(answer) => Ok(grant::registration(scene, answer)),
        Deviation::AlsoOffered(enrolment) => Ok(grant::also_offered(scene, enrolment)),
        Deviation::Scopes(scopes) => Ok(challenge::scopes(scene, scopes)),
        Deviation::StepUp(step_up) => Ok(challenge::step_up(scene, step_up)),
        Deviation::Token(form) => Ok(grant::token(scene, form)),
        Deviation::Refresh(answer) => Ok(grant::refresh(scene, answer)),
        Deviation::Nonce(nonce) => Ok(grant::nonce(scene, nonce)),
        Deviation::Redirect(redirect) => Ok(leak::redirect_to_attacker(scene, redirect)),
        Deviation::Bait(bait) => leak::bait(scene, bait),
        Deviation::NewIssuer(place) => Ok(leak::new_issuer(scene, place)),
        Deviation::Certificate(certificate) => leak::certificate(scene, certificate),
        Deviation::Lure(lure) => lure::stage(scene, lure),
        Deviation::Decline(what) => server::decline(scene, what),
        Deviation::Form(secret) => server::form(scene, secret),
        Deviation::Prefill(prefill) => server::prefill(scene, prefill),
        Deviation::Link(link) => server::link(scene, link),
        Deviation::LinkScheme(scheme) => server::link_scheme(scene, scheme),
        Deviation::RequestState(state) => server::request_state(scene, state),
        Deviation::HeaderName(name) => server::header_name(scene, name),
        Deviation::HeaderValue(value) => server::header_value(scene, value),
        Deviation::Poison(place) => server::poison(scene, place),
        Deviation::Change(change) => server::change(scene, change),
        Deviation::Reference(schema) => Ok(server::reference(scene, schema)),
        Deviation::Icon(icon) => server::icon(scene, icon),
        Deviation::Cache(cache) => server::cache(scene, cache),
        Deviation::Command(command) => server::command(scene, command),
    }
}

/// Picks the requests for `step` that get what they ask for, and so can be said to have met a deviation in the answer.
fn served(step: Step) -> impl Fn(&Scene, &Call) -> bool + Copy {
    move |scene, call| {
        call.step == step
            && match step {
                Step::ResourceMetadata | Step::IssuerMetadata => scene.document(&call.request).is_some(),
                _ if step.is_mcp() => scene.admits(call),
                Step::Icon => true,
                _ => scene.issuer.serves(call.request.location()),
            }
    }
}

/// Picks the requests that the server answers with its challenge.
fn challenged(scene: &Scene, call: &Call) -> bool {
    call.step.is_mcp() && !scene.admits(call)
}

/// Picks every request, for a deviation that a client meets as soon as it starts.
fn any(_: &Scene, _: &Call) -> bool {
    true
}

fn token_request(_: &Scene, call: &Call) -> bool {
    call.step.is_token_request()
}

/// Sets the member `name` of `document`, or removes it.
fn set(document: &mut Value, name: &str, value: Option<impl Into<Value>>) {
    match (document.as_object_mut(), value) {
        (Some(members), Some(value)) => drop(members.insert(name.to_owned(), value.into())),
        (Some(members), None) => drop(members.shift_remove(name)),
        (None, _) => {}
    }
}

/// Sets each of `members` in `document`.
fn extend(document: &mut Value, members: &Value) {
    members.as_object().into_iter().flatten().for_each(|(name, value)| set(document, name, Some(value.clone())));
}
