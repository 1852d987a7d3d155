//! Credentials that were published by mistake.

use serde_json::Value;

use super::addresses::urls;
use super::{Findings, Topic};
use crate::Level;
use crate::card::Card;
use crate::card::member::Member;
use crate::wire::jws::Jws;

/// How the names of members and query parameters that hold a credential end, in lower case and without punctuation.
const SECRET_NAMES: [&str; 8] =
    ["accesstoken", "apikey", "authtoken", "credentials", "password", "privatekey", "refreshtoken", "secret"];
/// How the keys of some widely used services begin.
const KEY_PREFIXES: [&str; 9] = ["AIza", "AKIA", "ghp_", "github_pat_", "glpat-", "sk-", "sk_live_", "xoxb-", "xoxp-"];

pub(super) fn lint(card: &Card, findings: &mut Findings) {
    Member::Card.walk(&card.json, &mut |member, value| {
        if let Some(what) = credential(member.name(), value) {
            findings.add(Topic::Secrets, Level::Should, member, format!("holds what looks like {what}"));
        }
    });
}

fn credential(name: &str, value: &Value) -> Option<&'static str> {
    if value["kty"].is_string() && (value["d"].is_string() || value["k"].is_string()) {
        return Some("a private key");
    }
    let text = value.as_str()?;
    let words: Vec<&str> =
        text.split(|c: char| !is_token_character(c)).map(|word| word.trim_end_matches('.')).collect();
    let is_key =
        |word: &&str| word.len() >= 20 && KEY_PREFIXES.iter().any(|it| word.starts_with(it)) && is_random(word);
    let is_bearer = |pair: &[&str]| matches!(pair, [scheme, token] if *scheme == "Bearer" && is_random(token));
    let has_credential = |url: url::Url| {
        url.password().is_some_and(|password| !is_placeholder(password))
            || url.query_pairs().any(|(name, value)| is_named_secret(&name, &value))
    };
    if text.contains("PRIVATE KEY-----") {
        Some("a private key")
    } else if urls(text).any(has_credential) {
        Some("a URL with a credential in it")
    } else if is_named_secret(name, text) || words.iter().any(is_key) || words.windows(2).any(is_bearer) {
        Some("a credential")
    } else {
        words.iter().filter_map(|word| Jws::parse(word)).any(is_token).then_some("a token")
    }
}

/// Whether `jws` lets its holder in, as opposed to a signed statement about the agent, which is meant to be public.
fn is_token(jws: Jws<'_>) -> bool {
    jws.is_access_token() || jws.claims["aud"].is_string() && jws.claims["exp"].is_number()
}

fn is_named_secret(name: &str, value: &str) -> bool {
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
    (name == "token" || SECRET_NAMES.iter().any(|ending| name.ends_with(ending))) && is_random(value)
}

/// Whether `word` could be a credential, and is not prose, a URL or the name of one.
fn is_random(word: &str) -> bool {
    word.len() >= 12
        && word.chars().all(is_token_character)
        && word.contains(|c: char| c.is_ascii_digit())
        && word.contains(|c: char| c.is_ascii_alphabetic())
        && !is_placeholder(word)
}

fn is_placeholder(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    word == "pass"
        || ["$", "%3c", "%7b", "***", "example", "password", "xxx", "your"].iter().any(|it| word.contains(it))
}

/// The characters of a token in a header (RFC 6750 section 2.1), and its padding.
fn is_token_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-._~+/=".contains(c)
}
