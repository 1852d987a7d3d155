//! A client's metadata document (CIMD), and the URL of it that is the client's id.

use serde_json::Value;
use url::Url;

use super::feature::enrolment;
use super::{Finding, strings};
use crate::Ruling;
use crate::flow::visit::Enrolment;
use crate::oracle::skipped;
use crate::visit::{Conduct, Event, Seen, Step, Visit};
use crate::wire::oauth::is_registered;

const UNUSED: &str = "the client does not use a client ID metadata document (CIMD)";

pub(super) fn offered(visit: &Visit) -> Finding {
    let is_offered =
        visit.at(Step::IssuerMetadata).any(|seen| seen.answer()["client_id_metadata_document_supported"] == true);
    let ruling = match (enrolment(Enrolment::Document, visit), visit.at(Step::Authorization).next()) {
        (Some(seen), _) if !is_offered => {
            Ruling::Broken(format!("{} has one, which the issuer does not offer", seen.name()))
        }
        (_, Some(_)) => Ruling::Held(visit.summary()),
        (_, None) => skipped("the client made no authorization request"),
    };
    ("no URL as the client id", ruling)
}

fn client_id(visit: &Visit, is_sound: impl Fn(&str) -> bool) -> Ruling {
    match enrolment(Enrolment::Document, visit).and_then(|seen| seen.parameters.get("client_id")) {
        None => skipped(UNUSED),
        Some(id) if visit.is_hosted(id) => skipped("the driver uses CIMD_URL, and not the client's own"),
        Some(id) => Ruling::whether(is_sound(id), format!("the client id {id:?}")),
    }
}

pub(super) fn url(visit: &Visit) -> Finding {
    let is_sound = |id: &str| {
        Url::parse(id).is_ok_and(|url| {
            let is_bare = url.fragment().is_none() && url.username().is_empty() && url.password().is_none();
            let has_dot_segment = id.split('/').any(|segment| [".", ".."].contains(&segment));
            url.scheme() == "https" && url.path() != "/" && is_bare && !has_dot_segment
        })
    };
    ("an https URL with a path", client_id(visit, is_sound))
}

pub(super) fn no_query(visit: &Visit) -> Finding {
    ("a URL without a query", client_id(visit, |id| !id.contains('?')))
}

/// Holds if `fault` finds nothing in the document that the driver reported, beside the request that used it.
fn contents(visit: &Visit, fault: impl Fn(&Value, &Seen) -> Option<String>) -> Ruling {
    let document = visit.events.iter().find_map(|event| match event {
        Event::Document { document } => Some(document),
        _ => None,
    });
    match (document, enrolment(Enrolment::Document, visit)) {
        (_, None) => skipped(UNUSED),
        (None, _) => skipped("the driver reported no document"),
        (Some(document), Some(seen)) => match fault(document, seen) {
            Some(fault) => Ruling::Broken(format!("the document {fault}")),
            None => Ruling::Held("that".to_owned()),
        },
    }
}

pub(super) fn members(visit: &Visit) -> Finding {
    let ruling = contents(visit, |document, seen| {
        let absent = ["client_id", "client_name"].into_iter().find(|name| !document[name].is_string());
        let uri =
            seen.parameters.get("redirect_uri").filter(|uri| !is_registered(uri, strings(&document["redirect_uris"])));
        absent.map(|name| format!("has no `{name}`")).or(uri.map(|uri| format!("does not list {uri:?}")))
    });
    ("`client_id`, `client_name`, and the redirect URI in `redirect_uris`", ruling)
}

pub(super) fn id(visit: &Visit) -> Finding {
    let ruling = contents(visit, |document, seen| {
        let used = seen.parameters.get("client_id")?;
        (document["client_id"] != used).then(|| format!("has client_id {}, for {used:?}", document["client_id"]))
    });
    ("the document's own URL as its `client_id`", ruling)
}

pub(super) fn secretless(visit: &Visit) -> Finding {
    let ruling = contents(visit, |document, _| {
        let member =
            ["client_secret", "client_secret_expires_at"].into_iter().find(|name| document.get(name).is_some());
        let method = document["token_endpoint_auth_method"].as_str().filter(|name| name.starts_with("client_secret"));
        member.or(method).map(|name| format!("has `{name}`"))
    });
    ("no shared secret, and no method that needs one", ruling)
}
