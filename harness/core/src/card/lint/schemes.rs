//! Schemes that are unsafe to follow, and requirements that nobody could meet.

use serde_json::Value;

use super::{Findings, Topic};
use crate::Level;
use crate::card::member::{Member, brief};
use crate::card::{Card, FlowKind, Place, Requirement, Scheme, is_unset, items, scheme};

/// Headers that steer a request or describe its body. A client that obeys the card would put its key in one.
const RESERVED: &[&str] = &[
    "a2a-extensions",
    "a2a-version",
    "accept",
    "accept-encoding",
    "connection",
    "cookie",
    "expect",
    "forwarded",
    "host",
    "keep-alive",
    "origin",
    "referer",
    "set-cookie",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "user-agent",
    "via",
    "x-a2a-extensions",
    "x-method-override",
    "x-original-url",
    "x-real-ip",
    "x-rewrite-url",
];
const RESERVED_PREFIXES: &[&str] = &["content-", "grpc-", "proxy-", "sec-", "x-forwarded-", "x-http-method"];

pub(super) fn lint(card: &Card, findings: &mut Findings) {
    let schemes = Member::Card.named("securitySchemes");
    for (name, scheme) in &card.schemes {
        let member = schemes.named(name);
        match scheme {
            Scheme::OAuth { flows, .. } => {
                for flow in flows.iter().filter(|flow| matches!(flow.kind, FlowKind::Implicit | FlowKind::Password)) {
                    let message =
                        format!("offers the {} flow, which A2A 1.0 deprecates and OAuth 2.1 removes", flow.kind);
                    findings.add(Topic::Flows, Level::Hardening, member, message);
                }
            }
            Scheme::ApiKey { place: Place::Header, name } => {
                if let Some(why) = oddness(name) {
                    let message = format!("sends its key in `{}`, {why}", brief(name));
                    findings.add(Topic::Headers, Level::Hardening, member, message);
                }
            }
            _ => {}
        }
    }
    requirements(card, &Member::Card, &card.json, &card.requirements, findings);
    let skills = Member::Card.named("skills");
    for (index, (skill, json)) in card.skills.iter().zip(items(&card.json["skills"])).enumerate() {
        requirements(card, &skills.item(index), json, &skill.requirements, findings);
    }
}

fn oddness(header: &str) -> Option<&'static str> {
    let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    let header = header.to_ascii_lowercase();
    if header.is_empty() || !header.bytes().all(is_token) {
        return Some("which is not a header name");
    }
    let is_reserved =
        RESERVED.contains(&header.as_str()) || RESERVED_PREFIXES.iter().any(|prefix| header.starts_with(prefix));
    is_reserved.then_some("a header that has a meaning of its own")
}

/// Checks the requirements of `owner`, a card or a skill, as they are written and as they were read.
fn requirements(card: &Card, owner: &Member<'_>, json: &Value, read: &[Requirement], findings: &mut Findings) {
    let list = owner.named(scheme::requirements_member(json));
    for (index, requirement) in read.iter().enumerate() {
        for name in requirement.keys().filter(|name| !card.schemes.contains_key(*name)) {
            let message = format!("names `{}`, which is not in `securitySchemes`", brief(name));
            findings.add(Topic::Fields, Level::Must, list.item(index), message);
        }
        if !requirement.is_empty()
            && list.name() == "securityRequirements"
            && is_unset(&json[list.name()][index]["schemes"])
        {
            let message = "has no `schemes`, so a client of 1.0 reads it as needing no credential";
            findings.add(Topic::Fields, Level::Must, list.item(index), message);
        }
    }
}
