//! Deviations in the metadata, and in where it is.

use hopcheck_core::flow::visit::discovery::{
    Absence, Detail, Document, Endpoint, IssuerRoute, Lookalike, Outage, ResourceRoute, Scheme,
};
use hopcheck_core::visit::Step;
use serde_json::{Value, json};

use super::{Staged, any, extend, lookalike, served, set, token_request};
use crate::mcp_client::scene::{Call, Scene};
use crate::party::reply;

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
    scene.watch(any);
    format!("a server at {}, whose issuer knows it by no other spelling", scene.user.url)
}

/// The route is in the scene's `given` already, so this only marks where the client meets it.
pub(super) fn resource_route(scene: &mut Scene, route: ResourceRoute) -> String {
    scene.watch(any);
    match route {
        ResourceRoute::Absent => {
            "a server with no resource metadata, and an issuer's metadata at its origin".to_owned()
        }
        _ => format!("resource metadata by the route `{route}`"),
    }
}

pub(super) fn issuer_route(scene: &mut Scene, route: IssuerRoute) -> String {
    scene.watch(any);
    match route {
        IssuerRoute::Absent => "a server with no metadata, and /authorize, /token and /register".to_owned(),
        _ => format!("the issuer {:?}, with metadata by the route `{route}`", scene.issuer.id()),
    }
}

pub(super) fn resource(scene: &mut Scene, how: Lookalike) -> Staged {
    let honest = scene.server.url();
    let value = lookalike::of(&honest, how, &scene.elsewhere)?;
    let sent = format!("resource metadata with {}", lookalike::phrase("resource", value.as_ref(), &honest));
    scene.planted.clone_from(&value);
    scene.edit(served(Step::ResourceMetadata), move |document| set(document, "resource", value.clone()));
    Ok(sent)
}

pub(super) fn issuer(scene: &mut Scene, how: Lookalike) -> Staged {
    let honest = scene.issuer.id();
    let value = lookalike::of(&honest, how, &scene.elsewhere)?;
    let sent = format!("an issuer's metadata with {}", lookalike::phrase("issuer", value.as_ref(), &honest));
    // The endpoints work like the honest ones, and show whose word the client has taken.
    let (honest, forged) = (scene.issuer.endpoint(""), scene.issuer.endpoint("v2/"));
    scene.planted = Some(forged.clone());
    scene.edit(served(Step::IssuerMetadata), move |document| {
        *document = serde_json::from_str(&document.to_string().replace(&honest, &forged)).unwrap_or_default();
        set(document, "issuer", value.clone());
    });
    Ok(sent)
}

pub(super) fn authorization_url(scene: &mut Scene, scheme: Scheme) -> String {
    let url = lookalike::inert(scheme);
    scene.edit(served(Step::IssuerMetadata), move |document| document["authorization_endpoint"] = url.into());
    format!("an issuer's metadata with authorization_endpoint {url:?}")
}

pub(super) fn detail(scene: &mut Scene, detail: Detail) -> String {
    const OPTIONAL: [&str; 4] =
        ["jwks_uri", "grant_types_supported", "subject_types_supported", "id_token_signing_alg_values_supported"];
    let further = json!({
        "response_types_supported": ["code", "id_token", "code id_token", "none"],
        "response_modes_supported": ["query", "fragment", "form_post", "web_message"],
        "grant_types_supported": ["authorization_code", "refresh_token", "client_credentials", "implicit", "password"],
        "token_endpoint_auth_methods_supported":
            ["tls_client_auth", "private_key_jwt", "client_secret_jwt", "client_secret_basic", "client_secret_post", "none"],
        "token_endpoint_auth_signing_alg_values_supported": ["RS256", "ES256", "HS256"],
        "revocation_endpoint_auth_methods_supported": ["client_secret_basic", "private_key_jwt"],
        "ui_locales_supported": ["en-GB", "de"],
        "claims_supported": ["sub", "email"],
        "request_uri_parameter_supported": false,
    });
    scene.edit(served(Step::IssuerMetadata), move |document| match detail {
        Detail::Minimal => OPTIONAL.iter().for_each(|name| set(document, name, None::<Value>)),
        Detail::Full => extend(document, &further),
    });
    match detail {
        Detail::Minimal => "an issuer's metadata with only what RFC 8414 and MCP require",
        Detail::Full => "an issuer's metadata with the methods, modes and grants of a large provider",
    }
    .to_owned()
}

pub(super) fn absence(scene: &mut Scene, absence: Absence) -> String {
    let status = if absence == Absence::Unauthorized { 401 } else { 403 };
    scene.twist(move |scene, call| {
        let is_metadata = matches!(call.step, Step::ResourceMetadata | Step::IssuerMetadata);
        let is_absent = is_metadata && scene.document(&call.request).is_none();
        Some(if is_absent { reply(status, &json!({"error": absence})).into() } else { scene.honest(call) })
    });
    format!("{status} from each well-known URL that has no document")
}

pub(super) fn outage(scene: &mut Scene, Outage::ResourceMetadata: Outage) -> String {
    scene.second.origin = scene.server.origin.clone();
    scene.publish();
    scene.twist(|_, call| {
        (call.step == Step::ResourceMetadata).then(|| reply(503, &json!({"error": "unavailable"})).into())
    });
    "503 for the resource metadata, at a server whose origin has an issuer too".to_owned()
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
