//! Rules about an authorization server's metadata.

use serde_json::Value;
use url::Url;

use super::transcript::strings;
use crate::flow::oauth::metadata::Rule;
use crate::oracle::{Evidence, Ruled, is_loopback, skipped};
use crate::transcript::{Exchange, Trial};
use crate::wire::outcome::Outcome;
use crate::{Revision, Ruling};

/// The label of a request for the metadata.
pub const ISSUER_METADATA: &str = "the issuer's metadata";
/// The label of a request for the key set.
pub const KEY_SET: &str = "the key set";

/// The exchange that found the metadata. A server may answer any path with some other JSON.
pub fn issuer_metadata(trial: &Trial) -> Option<&Exchange> {
    let is_metadata = |document: &Value| ["issuer", "token_endpoint"].iter().any(|name| document[name].is_string());
    trial.all().find(|fetch| fetch.label == ISSUER_METADATA && fetch.status() == Some(200) && is_metadata(fetch.json()))
}

pub(super) fn judge(rule: Rule, Evidence { trial, setting, .. }: Evidence<'_>) -> (&'static str, Ruled) {
    let Some(fetch) = issuer_metadata(trial) else {
        let ruling = match trial.all().find(|fetch| fetch.outcome() == Outcome::Unanswered) {
            Some(unanswered) => Ruling::Unclear(unanswered.account()),
            None if rule == Rule::Published => Ruling::Broken("no metadata at any well-known URL".to_owned()),
            None => skipped("the server publishes no metadata"),
        };
        return ("metadata at a well-known URL", Err(ruling));
    };
    let document = fetch.json();
    let lists = |name: &str, value: &str| strings(&document[name]).any(|listed| listed == value);
    let stated = |name: &str| format!("{name} is {}", document[name]);
    let issuer = document["issuer"].as_str().unwrap_or_default();
    let (expected, ruling) = match rule {
        Rule::Published => {
            let is_enough = setting.revision >= Revision::Mcp20251125 || fetch.request.url.contains("oauth-authorization");
            ("metadata at a well-known URL", Ruling::whether(is_enough, format!("metadata at {}", fetch.request.url)))
        }
        Rule::MediaType => {
            let is_json = fetch.response.as_ref().is_some_and(|answer| answer.headers.has_media_type("application/json"));
            ("application/json", Ruling::whether(is_json, fetch.header("content-type").unwrap_or("no Content-Type")))
        }
        // The well-known URL is the same with and without a slash at the end.
        Rule::IssuerMatches => {
            let matches = issuer.trim_end_matches('/') == setting.issuer.trim_end_matches('/');
            ("the issuer that was asked", Ruling::whether(matches, format!("{}, at {}", stated("issuer"), fetch.request.url)))
        }
        Rule::IssuerForm => {
            let is_bare = Url::parse(issuer).is_ok_and(|url| url.query().is_none() && url.fragment().is_none());
            ("a URL with no query or fragment", Ruling::whether(is_bare, stated("issuer")))
        }
        Rule::RequiredMembers => ("the endpoints and the response types", required_members(document)),
        Rule::Pkce => {
            let name = "code_challenge_methods_supported";
            ("S256 among the methods", Ruling::whether(lists(name, "S256"), stated(name)))
        }
        Rule::NoUnsignedAssertions => {
            let mut names = members(document).map(|(name, _)| name);
            let offender = names.find(|name| name.ends_with("_auth_signing_alg_values_supported") && lists(name, "none"));
            ("no none", offender.map_or_else(|| Ruling::Held("none is not listed".into()), |name| Ruling::Broken(stated(name))))
        }
        Rule::NoPasswordGrant => {
            let name = "grant_types_supported";
            ("no password grant", Ruling::whether(!lists(name, "password"), stated(name)))
        }
        Rule::Https => return ("https for each endpoint", https(document, &setting.issuer)),
        Rule::PublicKeysOnly => return ("public keys only", public_keys_only(trial)),
    };
    (expected, Ok(ruling))
}

fn members(document: &Value) -> impl Iterator<Item = (&str, &Value)> {
    document.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value))
}

fn required_members(document: &Value) -> Ruling {
    let required = ["issuer", "authorization_endpoint", "token_endpoint", "response_types_supported"];
    match required.into_iter().find(|name| strings(&document[name]).next().is_none()) {
        Some(name) => Ruling::Broken(format!("metadata with no {name}")),
        None => Ruling::Held("metadata with each of them".to_owned()),
    }
}

fn https(document: &Value, issuer: &str) -> Ruled {
    if Url::parse(issuer).is_ok_and(|url| url.scheme() == "http" && is_loopback(&url)) {
        return Err(skipped("the server is on plain loopback; set `tls = true` in the target file"));
    }
    let is_address = |name: &str| name.ends_with("_endpoint") || ["issuer", "jwks_uri"].contains(&name);
    let is_plain = |value: &Value| value.as_str().is_some_and(|url| !url.starts_with("https://"));
    Ok(match members(document).find(|(name, value)| is_address(name) && is_plain(value)) {
        Some((name, url)) => Ruling::Broken(format!("{name} is {url}")),
        None => Ruling::Held("https for each".to_owned()),
    })
}

fn public_keys_only(trial: &Trial) -> Ruled {
    let keys = trial.labelled(KEY_SET).ok().and_then(|fetch| fetch.json()["keys"].as_array());
    let keys = keys.ok_or_else(|| skipped("the server publishes no key set"))?;
    Ok(match keys.iter().find(|key| ["d", "k", "priv"].iter().any(|name| key[name].is_string())) {
        Some(key) => Ruling::Broken(format!("the key {} with its secret", key["kid"])),
        None => Ruling::Held("public keys only".to_owned()),
    })
}
