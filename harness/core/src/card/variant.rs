//! Payloads that signers in the field use in place of the specification's. They serve only to explain a failure.
//!
//! Both official SDKs read a card into their own types, which loses what those have no place for, and then drop every
//! empty value, even one that is required or that stands for something, such as a scheme that needs no scope.

use std::fmt;

use serde_json::{Map, Value, json};

use super::canonical::jcs;
use super::is_unset;
use super::member::{MAX_NAMED, Member};
use super::shape::{self, Kind};
use super::upgrade::upgrade;

/// A payload that departs from A2A 8.4.1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    /// That of `a2a-sdk`.
    Python,
    /// That of `@a2a-js/sdk`, given JSON.
    JavaScript,
    /// That of `@a2a-js/sdk`, given its own `AgentCard` type, in which it finds no security scheme.
    JavaScriptTyped,
    /// The card as it is written, default values and all.
    Verbatim,
}

/// A variant's payload for one card.
#[derive(Debug)]
pub struct Form {
    /// What would be signed.
    pub payload: String,
    /// The members that the specification's payload covers and this one does not, up to a hundred.
    pub unsigned: Vec<String>,
}

impl Variant {
    pub(super) const ALL: [Self; 4] = [Self::Python, Self::JavaScript, Self::JavaScriptTyped, Self::Verbatim];

    /// What this variant makes of `card`.
    pub fn form(self, card: &Value) -> Form {
        let mut members = card.as_object().cloned().unwrap_or_default();
        members.shift_remove("signatures");
        match self {
            Self::Verbatim => return Form { payload: jcs(&members.into()), unsigned: Vec::new() },
            Self::Python => upgrade(&mut members),
            Self::JavaScript | Self::JavaScriptTyped => {}
        }
        let mut sdk = Sdk { variant: self, unsigned: Vec::new() };
        let kept = sdk.keep(&Member::Card, &members.into(), shape::CARD).unwrap_or_else(|| json!({}));
        Form { payload: jcs(&kept), unsigned: sdk.unsigned }
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Python => "the Python SDK's form",
            Self::JavaScript => "the JavaScript SDK's form",
            Self::JavaScriptTyped => "the JavaScript SDK's form of a typed card",
            Self::Verbatim => "the card with its default values left in",
        })
    }
}

/// Passes a card through an SDK's types, noting what is lost.
struct Sdk {
    variant: Variant,
    unsigned: Vec<String>,
}

impl Sdk {
    fn note(&mut self, member: &Member<'_>) {
        if self.unsigned.len() < MAX_NAMED {
            self.unsigned.push(member.to_string());
        }
    }

    /// What is left of `value`. Where nothing is, `member` is noted in place of all that was inside it.
    fn keep(&mut self, member: &Member<'_>, value: &Value, kind: Kind) -> Option<Value> {
        let noted = self.unsigned.len();
        let kept = match value {
            Value::Null => None,
            _ if kind.expected_for(value).is_some() => {
                self.note(member);
                self.coerce(value, kind)
            }
            Value::Array(items) => {
                let keep = |(index, item)| self.keep(&member.item(index), item, kind.item());
                Some(items.iter().enumerate().filter_map(keep).collect())
            }
            Value::Object(members) => Some(self.keep_members(member, members, kind).into()),
            scalar => Some(scalar.clone()),
        };
        let kept = kept.filter(|kept: &Value| kept != "" && !is_unset(kept));
        if kept.is_none() && !matches!(member, Member::Card) {
            self.unsigned.truncate(noted);
            self.note(member);
        }
        kept
    }

    fn keep_members(&mut self, object: &Member<'_>, members: &Map<String, Value>, kind: Kind) -> Map<String, Value> {
        let mut kept = Map::new();
        for (name, value) in members.iter().filter(|(name, value)| !kind.leaves_out(name, value)) {
            let member = object.named(name);
            match self.slot(name, members, kind) {
                Some(slot) => kept.extend(self.keep(&member, value, kind.member(slot)).map(|it| (slot.to_owned(), it))),
                None => self.note(&member),
            }
        }
        kept
    }

    /// The name under which the SDK holds the member `name` of `members`, if it holds it.
    fn slot<'a>(&self, name: &'a str, members: &Map<String, Value>, kind: Kind) -> Option<&'a str> {
        let is_python = self.variant == Variant::Python;
        if !matches!(kind, Kind::Message(_)) {
            // Assigning to `__proto__` makes no member.
            return (is_python || name != "__proto__").then_some(name);
        }
        let field_of = |name: &str| kind.field(name).or_else(|| kind.field_in_snake_case(name)).map(|field| field.name);
        let field = field_of(name)?;
        // Of a field's two spellings Python takes the later, and JavaScript the one in camel case.
        let wins = match is_python {
            true => members.keys().rfind(|other| field_of(other) == Some(field)).is_some_and(|last| last == name),
            false => name == field || !members.contains_key(field),
        };
        let is_lost = self.variant == Variant::JavaScriptTyped && field == "securitySchemes";
        (wins && !is_lost).then_some(field)
    }

    /// What JavaScript's `String` and `Boolean` make of a value of another type.
    fn coerce(&self, value: &Value, kind: Kind) -> Option<Value> {
        match (kind, value) {
            _ if self.variant == Variant::Python => None,
            (Kind::Text, _) => Some(javascript_string(value).into()),
            (Kind::Flag, _) => Some((value != "" && value.as_f64() != Some(0.0)).into()),
            _ => None,
        }
    }
}

fn javascript_string(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(javascript_string).collect::<Vec<_>>().join(","),
        Value::Object(_) => "[object Object]".to_owned(),
        scalar => jcs(scalar),
    }
}
