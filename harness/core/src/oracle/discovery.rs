//! Rules about the protected resource metadata (RFC 9728) and the challenge that leads to it.

use serde_json::Value;
use url::{Host, Url};

use super::{Evidence, Ruled, Setting, skipped};
use crate::flow::inspection::Discovery;
use crate::transcript::{Exchange, Party, Purpose, Trial};
use crate::wire::challenge::Challenge;
use crate::wire::outcome::Outcome;
use crate::{Revision, Ruling};

/// The label of a request for the metadata at the URL that the challenge gave.
pub const CHALLENGED: &str = "resource metadata, as challenged";
/// The label of a request for the metadata at a well-known URL.
pub const METADATA: &str = "resource metadata";

/// The first metadata document that a discovery found, and the exchange that fetched it.
pub fn resource_metadata(trial: &Trial) -> Option<(&Exchange, &Value)> {
    fetches(trial).find_map(|fetch| Some((fetch, document(fetch)?)))
}

fn fetches(trial: &Trial) -> impl Iterator<Item = &Exchange> {
    trial.with(Purpose::Setup).filter(|exchange| [CHALLENGED, METADATA].contains(&exchange.label.as_str()))
}

fn document(fetch: &Exchange) -> Option<&Value> {
    let is_metadata = |value: &&Value| value.get("resource").is_some() || value.get("authorization_servers").is_some();
    fetch.messages().first().filter(is_metadata).filter(|_| fetch.status() == Some(200))
}

/// Whether `url` names this machine.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

pub(super) fn judge(rule: Discovery, Evidence { trial, setting, .. }: Evidence<'_>) -> (&'static str, Ruled) {
    let challenge = trial.with(Purpose::Setup).find_map(Challenge::bearer).unwrap_or_default();
    let found = resource_metadata(trial).ok_or_else(|| skipped("there is no resource metadata"));
    let metadata = found.clone().map(|(_, metadata)| metadata);
    let listing = |member: &str| {
        let list = &metadata.clone()?[member];
        Ok(Ruling::whether(strings(list).next().is_some(), format!("{member} is {list}")))
    };
    match rule {
        Discovery::Found => ("a JSON document at the challenged or the well-known URL", Ok(any_of(fetches(trial)))),
        Discovery::InChallenge => {
            ("a resource_metadata URL that serves the document", in_challenge(trial, &challenge, setting))
        }
        Discovery::JsonObject => ("application/json, with members as RFC 9728 defines them", found.map(well_typed)),
        Discovery::NamesResource => ("the endpoint's URL in resource", metadata.map(|m| names_resource(m, setting))),
        Discovery::NoTrailingSlash => ("no added slash in resource", metadata.map(|m| no_trailing_slash(m, setting))),
        Discovery::ListsIssuers => ("at least one issuer", listing("authorization_servers")),
        Discovery::ListsTrustedIssuer => {
            ("the issuer among authorization_servers", metadata.and_then(|m| trusted(m, setting)))
        }
        Discovery::IssuerExact => ("the issuer, character for character", metadata.and_then(|m| exact(m, setting))),
        Discovery::ListsScopes if !setting.uses_scopes => ("a scope", Err(skipped("the server needs no scope"))),
        Discovery::ListsScopes => ("at least one scope", listing("scopes_supported")),
        Discovery::NoOfflineAccess => {
            ("only the server's own scopes", metadata.map(|m| no_offline_access(m, &challenge)))
        }
        Discovery::Https => ("https in every URL", https(trial, &challenge, metadata.ok())),
    }
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// Whether any of these fetches found the document.
fn any_of<'a>(fetches: impl Iterator<Item = &'a Exchange>) -> Ruling {
    let fetches: Vec<&Exchange> = fetches.collect();
    if let Some(fetch) = fetches.iter().find(|fetch| document(fetch).is_some()) {
        return Ruling::Held(format!("the metadata is at {}", fetch.request.url));
    }
    let account = |fetch: &&Exchange| match fetch.outcome() {
        Outcome::Served => format!("{} gave something else", fetch.request.url),
        _ => format!("{} gave {}", fetch.request.url, fetch.summary()),
    };
    let seen = fetches.iter().map(account).collect::<Vec<_>>().join("; ");
    if fetches.iter().any(|fetch| fetch.to == Party::Elsewhere) {
        Ruling::Skipped(seen)
    } else if fetches.iter().any(|fetch| fetch.outcome() == Outcome::Unanswered) {
        Ruling::Unclear(seen)
    } else {
        Ruling::Broken(seen)
    }
}

fn in_challenge(trial: &Trial, challenge: &Challenge, setting: &Setting) -> Ruled {
    let mut challenged = fetches(trial).filter(|fetch| fetch.label == CHALLENGED).peekable();
    if let Some(text) = challenge.get("resource_metadata").filter(|text| Url::parse(text).is_err()) {
        return Ok(Ruling::Broken(format!("resource_metadata is {text:?}, which is not an absolute URL")));
    }
    match challenged.peek() {
        Some(_) => Ok(any_of(challenged)),
        None if setting.revision == Revision::Mcp20250618 => {
            Ok(Ruling::Broken("no resource_metadata in a challenge".to_owned()))
        }
        None => Err(skipped("the challenge names no URL, which this revision allows")),
    }
}

fn well_typed((fetch, metadata): (&Exchange, &Value)) -> Ruling {
    if !fetch.response.as_ref().is_some_and(|response| response.headers.has_media_type("application/json")) {
        return Ruling::Broken(format!("Content-Type is {}", fetch.header("content-type").unwrap_or("missing")));
    }
    for member in ["authorization_servers", "scopes_supported", "bearer_methods_supported"] {
        let list = &metadata[member];
        if !list.is_null() && !list.as_array().is_some_and(|items| items.iter().all(Value::is_string)) {
            return Ruling::Broken(format!("{member} is {list}, not an array of strings"));
        }
    }
    Ruling::Held("application/json, with well-typed members".to_owned())
}

/// MCP lets a server go by its origin, or by any path above its endpoint.
fn names_resource(metadata: &Value, setting: &Setting) -> Ruling {
    let covers = |named: &str, own: &str| {
        let (Ok(named), Ok(own)) = (Url::parse(named), Url::parse(own)) else { return named == own };
        let same_host = named.host() == own.host() || is_loopback(&named) && is_loopback(&own);
        let same_origin = same_host && (named.scheme(), named.port()) == (own.scheme(), own.port());
        let below = own.path().strip_prefix(named.path().trim_end_matches('/'));
        same_origin && named.fragment().is_none() && below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let resource = &metadata["resource"];
    let matches = resource.as_str().is_some_and(|named| setting.resources.iter().any(|own| covers(named, own)));
    Ruling::whether(matches, format!("resource is {resource}"))
}

fn no_trailing_slash(metadata: &Value, setting: &Setting) -> Ruling {
    let resource = metadata["resource"].as_str().unwrap_or_default();
    let is_added = resource.ends_with('/') && !setting.resources.iter().any(|own| own == resource);
    Ruling::whether(!is_added, format!("resource is {resource:?}"))
}

/// The entry that a lenient reader would take for our issuer.
fn listed_issuer<'a>(metadata: &'a Value, issuer: &str) -> Option<&'a str> {
    let listed = || strings(&metadata["authorization_servers"]);
    let is_alike = |entry: &&str| entry.trim_end_matches('/').eq_ignore_ascii_case(issuer.trim_end_matches('/'));
    listed().find(|entry| *entry == issuer).or_else(|| listed().find(is_alike))
}

fn trusted(metadata: &Value, Setting { issuer, .. }: &Setting) -> Ruled {
    let listed = &metadata["authorization_servers"];
    strings(listed).next().ok_or_else(|| skipped("the metadata lists no issuer"))?;
    let seen = format!("authorization_servers is {listed}, and the server accepts tokens from {issuer}");
    Ok(Ruling::whether(listed_issuer(metadata, issuer).is_some(), seen))
}

fn exact(metadata: &Value, Setting { issuer, .. }: &Setting) -> Ruled {
    let entry = listed_issuer(metadata, issuer).ok_or_else(|| skipped("the metadata does not list our issuer"))?;
    Ok(Ruling::whether(entry == issuer, format!("{entry:?}, where the issuer calls itself {issuer:?}")))
}

fn no_offline_access(metadata: &Value, challenge: &Challenge) -> Ruling {
    let scopes: Vec<&str> = challenge.scopes().chain(strings(&metadata["scopes_supported"])).collect();
    Ruling::whether(!scopes.contains(&"offline_access"), format!("the challenge and the metadata ask for {scopes:?}"))
}

fn https(trial: &Trial, challenge: &Challenge, metadata: Option<&Value>) -> Ruled {
    let endpoint = trial.exchanges.first().and_then(|first| Url::parse(&first.request.url).ok());
    let endpoint = endpoint.filter(|endpoint| endpoint.scheme() == "https" || !is_loopback(endpoint));
    let endpoint =
        endpoint.ok_or_else(|| skipped("http is fine on loopback; set `tls = true` in the target file to test TLS"))?;
    let resource = metadata.and_then(|metadata| metadata["resource"].as_str());
    let mut urls = [Some(endpoint.as_str()), challenge.get("resource_metadata"), resource].into_iter().flatten();
    Ok(match urls.find(|url| url.starts_with("http:")) {
        Some(url) => Ruling::Broken(format!("{url} is not https")),
        None => Ruling::Held("every URL is https".to_owned()),
    })
}
