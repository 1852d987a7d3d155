//! What a card's signature covers (A2A 8.4.1).
//!
//! The specification does not say whether members that it does not know are signed. They are kept here: a client of
//! another version may act on them, as one of 0.3 does on `url`.

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::jcs;
use super::member::Member;
use super::shape::{self, Kind};

pub(super) const ROUNDED: &str = "has more digits than RFC 8785 signs; write it as a string";

/// The payload that a signature on `card` signs.
pub fn canonical(card: &Value) -> String {
    jcs::write(&Covered { value: card, kind: shape::CARD, is_card: true })
}

/// All of `value`, in the form of RFC 8785.
pub(super) fn jcs(value: &Value) -> String {
    jcs::write(&Covered { value, kind: Kind::Any, is_card: false })
}

/// The first integer in `card` that RFC 8785 would round, so that a signature would fit its neighbours too.
pub(super) fn rounded_member(card: &Value) -> Option<String> {
    let mut found = None;
    Member::Card.walk(card, &mut |member, value| {
        let digits = value.as_number().filter(|number| !number.is_f64()).map(ToString::to_string);
        if found.is_none() && digits.is_some_and(|digits| digits != jcs(value)) {
            found = Some(member.to_string());
        }
    });
    found
}

/// Serializes the part of `value` that is signed, without copying it.
struct Covered<'a> {
    value: &'a Value,
    kind: Kind,
    is_card: bool,
}

impl Serialize for Covered<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let inner = |value, kind| Covered { value, kind, is_card: false };
        let is_left_out = |name: &str, value| self.is_card && name == "signatures" || self.kind.leaves_out(name, value);
        match self.value {
            Value::Array(items) => serializer.collect_seq(items.iter().map(|item| inner(item, self.kind.item()))),
            Value::Object(members) => jcs::object(
                serializer,
                (members.iter().filter(|(name, value)| !is_left_out(name, value)))
                    .map(|(name, value)| (name, inner(value, self.kind.member(name)))),
            ),
            scalar => scalar.serialize(serializer),
        }
    }
}
