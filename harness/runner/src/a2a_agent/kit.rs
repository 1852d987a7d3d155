//! What it takes to meet one of a card's security requirements.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hopcheck_core::card::{Card, Place, Requirement, Scheme};
use hopcheck_core::transcript::Headers;
use url::Url;

use crate::http::Certificate;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Kit {
    /// Whether it has an access token from our issuer.
    pub token: bool,
    /// Where the caller's key goes.
    pub slots: Vec<Slot>,
    pub certificate: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Slot {
    ApiKey(Place, String),
    /// As the password of Basic.
    Password,
    /// As a bearer token that no issuer stands behind.
    Bearer,
}

/// What one caller presents beside a token.
#[derive(Debug, Clone, Default)]
pub(super) struct Outfit {
    pub slots: Vec<Slot>,
    /// The user name of Basic.
    pub name: &'static str,
    pub key: String,
    pub certificate: Certificate,
}

impl Kit {
    pub const TOKEN: Self = Self { token: true, slots: Vec::new(), certificate: false };

    /// The kit for `requirement`, unless that has a scheme which we cannot present.
    pub fn of(card: &Card, requirement: &Requirement) -> Option<Self> {
        let mut kit = Self::default();
        for name in requirement.keys() {
            match card.schemes.get(name)? {
                Scheme::ApiKey { place, name } => kit.slots.push(Slot::ApiKey(*place, name.clone())),
                Scheme::Http { scheme } => match scheme.to_ascii_lowercase().as_str() {
                    "bearer" | "dpop" => kit.token = true,
                    "basic" => kit.slots.push(Slot::Password),
                    _ => return None,
                },
                Scheme::OAuth { .. } | Scheme::OpenId { .. } => kit.token = true,
                Scheme::MutualTls => kit.certificate = true,
            }
        }
        Some(kit)
    }

    /// One that has all of this and of `other`.
    pub fn joined(&self, other: &Self) -> Self {
        let more = other.slots.iter().filter(|slot| !self.slots.contains(slot));
        Self {
            token: self.token || other.token,
            slots: self.slots.iter().chain(more).cloned().collect(),
            certificate: self.certificate || other.certificate,
        }
    }

    /// Its parts, in words.
    pub fn parts(&self) -> Vec<&'static str> {
        let parts = [(self.token, "a token"), (!self.slots.is_empty(), "a key"), (self.certificate, "a certificate")];
        parts.into_iter().filter(|(has, _)| *has).map(|(_, part)| part).collect()
    }
}

impl Outfit {
    /// That of a caller who has nothing.
    pub fn bare() -> Self {
        Self { certificate: Certificate::None, ..Self::default() }
    }

    /// Puts the key into each of its slots that is still free.
    pub fn fill(&self, url: &mut Url, headers: &mut Headers) {
        let key = &self.key;
        for slot in &self.slots {
            let (name, value) = match slot {
                Slot::ApiKey(Place::Query, name) => {
                    url.query_pairs_mut().append_pair(name, key);
                    continue;
                }
                Slot::ApiKey(Place::Header, name) => (name.to_ascii_lowercase(), key.clone()),
                Slot::ApiKey(Place::Cookie, name) => ("cookie".to_owned(), format!("{name}={key}")),
                Slot::Password => {
                    ("authorization".to_owned(), format!("Basic {}", STANDARD.encode(format!("{}:{key}", self.name))))
                }
                Slot::Bearer => ("authorization".to_owned(), format!("Bearer {key}").trim_end().to_owned()),
            };
            if headers.get(&name).is_none() {
                headers.set(&name, value);
            }
        }
    }
}
