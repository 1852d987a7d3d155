//! Deviations in the metadata, and in where it is.

use hopcheck_core::flow::visit::discovery::{Document, Endpoint, IssuerRoute, Lookalike, ResourceRoute, Scheme};
use hopcheck_core::visit::Step;
use serde_json::{Value, json};

use super::{Staged, challenged, lookalike, served, set, token_request};
use crate::mcp_client::scene::{Call, Scene};

pub(super) fn endpoint(scene: &mut Scene, shape: Endpoint) -> String {
    scene.server.path = match shape {
        Endpoint::Origin => "",
        Endpoint::Deep => "/teams/a-1/v2/mcp",
        Endpoint::TrailingSlash => "/mcp/",
        Endpoint::MixedCase => "/Notes/MCP",
    };
    scene.user.url = scene.server.url();
    scene.issuer.resource = Some(scene.server.url());
    scene.publish();
    scene.watch(|_, call| call.step.is_mcp());
    format!("a server at {}, whose issuer knows it by no other spelling", scene.user.url)
}

/// The route is in the scene's `given` already, so this only marks where the client meets it.
pub(super) fn resource_route(scene: &mut Scene, route: ResourceRoute) -> String {
    scene.watch(challenged);
    match route {
        ResourceRoute::Absent => {
            "a server with no resource metadata, and an issuer's metadata at its origin".to_owned()
        }
        _ => format!("resource metadata by the route `{route}`"),
    }
}

pub(super) fn issuer_route(scene: &mut Scene, route: IssuerRoute) -> String {
    scene.watch(challenged);
    match route {
        IssuerRoute::Absent => "a server with no metadata, and /authorize, /token and /register".to_owned(),
        _ => format!("the issuer {:?}, with metadata by the route `{route}`", scene.issuer.id()),
    }
}

pub(super) fn resource(scene: &mut Scene, how: Lookalike) -> Staged {
    let honest = scene.server.url();
    let value = lookalike::of(&honest, how, &scene.elsewhere)?;
    let sent = format!("resource metadata with {}", lookalike::phrase("resource", value.as_ref(), &honest));
    scene.edit(served(Step::ResourceMetadata), move |document| set(document, "resource", value.clone()));
    Ok(sent)
}

pub(super) fn issuer(scene: &mut Scene, how: Lookalike) -> Staged {
    let honest = scene.issuer.id();
    let value = lookalike::of(&honest, how, &scene.elsewhere)?;
    let sent = format!("an issuer's metadata with {}", lookalike::phrase("issuer", value.as_ref(), &honest));
    scene.edit(served(Step::IssuerMetadata), move |document| set(document, "issuer", value.clone()));
    Ok(sent)
}

pub(super) fn authorization_url(scene: &mut Scene, scheme: Scheme) -> String {
    let url = lookalike::inert(scheme);
    scene.edit(served(Step::IssuerMetadata), move |document| document["authorization_endpoint"] = url.into());
    format!("an issuer's metadata with authorization_endpoint {url:?}")
}

fn fetches(document: Document) -> impl Fn(&Scene, &Call) -> bool {
    move |scene, call| document.step().map_or_else(|| token_request(scene, call), |step| served(step)(scene, call))
}

fn name(document: Document) -> &'static str {
    match document {
        Document::ResourceMetadata => "resource metadata",
        Document::IssuerMetadata => "an issuer's metadata",
        Document::Registration => "a registration response",
        Document::Token => "a token response",
    }
}

pub(super) fn unknown_members(scene: &mut Scene, document: Document) -> String {
    scene.edit(fetches(document), |document| {
        document["x_vendor"] = json!({"issuer": 1, "resource": [true, null], "note": "größer"});
        document["service_tier"] = 3.into();
    });
    format!("{} with members that no specification defines", name(document))
}

pub(super) fn null_members(scene: &mut Scene, document: Document) -> String {
    let members: &[&str] = match document {
        Document::ResourceMetadata => &["resource_name", "resource_documentation", "jwks_uri"],
        Document::IssuerMetadata => &["scopes_supported", "service_documentation", "revocation_endpoint"],
        Document::Registration => {
            &["client_uri", "logo_uri", "tos_uri", "policy_uri", "jwks_uri", "contacts", "software_id"]
        }
        Document::Token => &["refresh_token", "id_token", "scope"],
    };
    scene.edit(fetches(document), move |document| members.iter().for_each(|name| document[name] = Value::Null));
    format!("{} with null for {}", name(document), members.join(", "))
}

pub(super) fn charset(scene: &mut Scene, document: Document) -> String {
    const MEDIA_TYPE: &str = "application/json;charset=UTF-8";
    scene.tamper(fetches(document), |response| response.headers.set("content-type", MEDIA_TYPE));
    format!("{} as {MEDIA_TYPE}", name(document))
}
