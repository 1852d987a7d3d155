//! Addresses that would carry a credential in the clear, or that give away a private network.

use serde_json::Value;
use url::{Host, Url};

use super::{Findings, Topic};
use crate::Level;
use crate::card::member::{Member, brief};
use crate::card::{Card, Interface};
use crate::oracle::is_loopback;

/// The endings of names that resolve only inside a network.
const INTERNAL_ENDINGS: [&str; 6] = [".corp", ".home.arpa", ".internal", ".lan", ".local", ".svc"];

pub(super) fn lint(card: &Card, findings: &mut Findings) {
    // An agent that lives only in a private network has no other address to give, and nobody outside to give it to.
    let is_reachable = |Interface { url, .. }: &Interface| address(url).is_some_and(|url| !is_internal(&url));
    let is_public = card.interfaces.iter().any(is_reachable);
    Member::Card.walk(&card.json, &mut |member, value| {
        let Value::String(text) = value else { return };
        if is_endpoint(member) && address(text).is_some_and(|url| url.scheme() == "http" && !is_loopback(&url)) {
            findings.add(Topic::Transport, Level::Must, member, "uses plain HTTP to reach another machine");
        }
        if is_public && let Some(host) = urls(text).find(is_internal).and_then(|url| url.host_str().map(brief)) {
            findings.add(Topic::Secrets, Level::Should, member, format!("names the internal host `{host}`"));
        }
    });
}

/// Whether a client sends calls or credentials to the URL at `member`, or learns there where to send them.
fn is_endpoint(member: &Member<'_>) -> bool {
    match member {
        Member::Named(Member::Card, "url") => true,
        Member::Named(Member::Item(Member::Named(Member::Card, list), _), "url") => list.ends_with("Interfaces"),
        _ => member.name().ends_with("Url") && member.is_within("securitySchemes"),
    }
}

/// Reads a URL, or the `host:port` of gRPC, which says nothing about TLS.
fn address(text: &str) -> Option<Url> {
    if text.contains("://") { Url::parse(text).ok() } else { Url::parse(&format!("https://{text}")).ok() }
}

/// The URLs anywhere in `text`.
pub(super) fn urls(text: &str) -> impl Iterator<Item = Url> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`<>(),".contains(c));
    words.filter(|word| word.contains("://")).filter_map(|word| Url::parse(word.trim_end_matches('.')).ok())
}

fn is_internal(url: &Url) -> bool {
    // Only the web's own schemes have their hosts parsed as addresses.
    match url.host_str().and_then(|host| Host::parse(host).ok()) {
        Some(Host::Domain(name)) => INTERNAL_ENDINGS.iter().any(|ending| name.ends_with(ending)),
        Some(Host::Ipv4(address)) => address.is_private() || address.is_link_local(),
        Some(Host::Ipv6(address)) => address.is_unique_local() || address.is_unicast_link_local(),
        None => false,
    }
}
