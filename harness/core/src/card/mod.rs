//! A2A Agent Cards of every generation: reading, linting, signing and verifying.

mod canonical;
mod document;
mod interface;
mod jcs;
mod jws;
mod lint;
mod member;
mod private_key;
mod public_key;
mod scheme;
mod shape;
mod signing;
#[cfg(test)]
mod tests;
mod upgrade;
mod variant;
mod verification;

pub use canonical::canonical;
pub use document::{CardError, MAX_BYTES};
use indexmap::IndexMap;
pub use interface::{Binding, Interface};
pub use lint::{Finding, Topic};
pub use member::listed;
pub use private_key::PrivateKey;
pub use public_key::KeySet;
pub use scheme::{Flow, FlowKind, Place, Requirement, Scheme};
use serde_json::Value;
pub use signing::{sign, sign_with};
pub use variant::{Form, Variant};
pub use verification::{Rejection, Verified};

use crate::source::keywords;

/// Each signature costs a pass over the whole card, and rotating a key needs two.
const MAX_SIGNATURES: usize = 32;

keywords! {
    /// The version of A2A that a card is laid out for.
    pub enum Generation {
        /// One `url`, and scheme names under `authentication`.
        V0_1 = "0.1",
        /// Security schemes as in OpenAPI.
        V0_2 = "0.2",
        /// Adds signatures, mutual TLS and requirements for single skills.
        V0_3 = "0.3",
        /// `supportedInterfaces`. A card that also has the members of 0.3 counts as this.
        V1_0 = "1.0",
    }
}

/// An Agent Card, in the same terms whatever its generation.
#[derive(Debug, Clone, PartialEq)]
pub struct Card {
    /// The card as it was written.
    pub json: Value,
    /// Which layout it has.
    pub generation: Generation,
    /// The agent's name.
    pub name: String,
    /// Where the agent listens, the preferred interface first.
    pub interfaces: Vec<Interface>,
    /// The security schemes, by name.
    pub schemes: IndexMap<String, Scheme>,
    /// Alternatives, of which a caller must meet one.
    pub requirements: Vec<Requirement>,
    /// What the agent offers to do.
    pub skills: Vec<Skill>,
    /// The optional parts of the protocol that it has.
    pub capabilities: Capabilities,
}

/// One thing that an agent offers to do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Skill {
    /// Its identifier.
    pub id: String,
    /// Its name, for people.
    pub name: String,
    /// Messages that would use it.
    pub examples: Vec<String>,
    /// Alternatives, of which a caller of this skill must meet one.
    pub requirements: Vec<Requirement>,
}

/// The optional parts of the protocol that an agent has.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Capabilities {
    /// Whether it streams a task's events.
    pub streaming: bool,
    /// Whether it calls webhooks.
    pub push_notifications: bool,
    /// Whether it has a fuller card for callers that it knows.
    pub extended_card: bool,
    /// The URIs of the extensions that every caller must speak.
    pub required_extensions: Vec<String>,
}

impl Card {
    /// Reads a card. Schemes and requirements must be understood, since a guess would misjudge the agent. Any other
    /// member that is missing or of the wrong type reads as empty, and [`lint`](Self::lint) reports it.
    pub fn read(bytes: &[u8]) -> Result<Self, CardError> {
        let json = document::read(bytes)?;
        if items(&json["signatures"]).len() > MAX_SIGNATURES {
            return Err(CardError::at("signatures", format!("has more than {MAX_SIGNATURES} entries")));
        }
        let generation = Generation::of(&json);
        let (schemes, requirements) = match generation {
            Generation::V0_1 => scheme::from_authentication(&json["authentication"]),
            _ => (scheme::schemes(&json["securitySchemes"])?, scheme::requirements(&json)?),
        };
        let skills = items(&json["skills"]).iter().enumerate();
        let skills = skills.map(|(index, skill)| Skill::read(skill).map_err(|error| error.within("skills", index)));
        Ok(Self {
            generation,
            name: text(&json["name"]),
            interfaces: interface::interfaces(&json, generation),
            schemes,
            requirements,
            skills: skills.collect::<Result<_, _>>()?,
            capabilities: Capabilities::read(&json),
            json,
        })
    }

    /// Whether a caller with no credentials meets none of its requirements.
    pub fn needs_credentials(&self) -> bool {
        !self.requirements.is_empty() && !self.requirements.iter().any(Requirement::is_empty)
    }
}

impl Generation {
    fn of(card: &Value) -> Self {
        if !card["supportedInterfaces"].is_null() || card["url"].is_null() {
            return Self::V1_0;
        }
        match interface::version(&card["protocolVersion"]) {
            Some(version) if version.starts_with("0.") => version.parse().unwrap_or(Self::V0_3),
            Some(_) => Self::V1_0,
            // Cards began to state their version late in 0.2.
            None if card["authentication"].is_object() && is_unset(&card["securitySchemes"]) => Self::V0_1,
            None => Self::V0_2,
        }
    }
}

impl Skill {
    fn read(skill: &Value) -> Result<Self, CardError> {
        Ok(Self {
            id: text(&skill["id"]),
            name: text(&skill["name"]),
            examples: items(&skill["examples"]).iter().filter_map(Value::as_str).map(str::to_owned).collect(),
            requirements: scheme::requirements(skill)?,
        })
    }
}

impl Capabilities {
    fn read(card: &Value) -> Self {
        let capabilities = &card["capabilities"];
        let required = items(&capabilities["extensions"]).iter().filter(|extension| extension["required"] == true);
        Self {
            streaming: capabilities["streaming"] == true,
            push_notifications: capabilities["pushNotifications"] == true,
            extended_card: (capabilities["extendedAgentCard"].as_bool())
                .unwrap_or(card["supportsAuthenticatedExtendedCard"] == true),
            required_extensions: required.map(|extension| text(&extension["uri"])).collect(),
        }
    }
}

/// The string that `value` is, or an empty one.
fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// The items of `value`, if it is an array.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The members of `value`, if it is an object.
fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Whether a list or a map is absent or empty.
fn is_unset(value: &Value) -> bool {
    value.is_null()
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(|map| map.is_empty())
}
