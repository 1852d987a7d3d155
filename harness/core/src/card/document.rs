//! Reads JSON as strictly as RFC 8785 needs it (I-JSON), and names the member at fault.
//!
//! Parsers disagree on which of two members with one name counts, so a signature over either proves nothing.

use std::cell::OnceCell;
use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::map::Entry;
use serde_json::{Map, Value};

use super::member::{Member, brief};

/// The size of the largest card that is read.
pub const MAX_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 100;
pub(super) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Why a card, or a file of keys, cannot be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct CardError {
    /// The member at fault. It is empty where the fault is the whole document's.
    pub member: String,
    /// What is wrong with it.
    pub problem: String,
}

impl CardError {
    pub(super) fn at(member: impl fmt::Display, problem: impl Into<String>) -> Self {
        Self { member: member.to_string(), problem: problem.into() }
    }

    pub(super) fn whole(problem: impl Into<String>) -> Self {
        Self::at(Member::Card, problem)
    }

    /// The same error, seen from outside the item of `array` in which it arose.
    pub(super) fn within(self, array: &str, index: usize) -> Self {
        Self { member: format!("{array}[{index}].{}", self.member), ..self }
    }
}

impl fmt::Display for CardError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.member.as_str() {
            "" => write!(f, "the document {}", self.problem),
            member => write!(f, "`{member}` {}", self.problem),
        }
    }
}

/// The JSON object in `bytes`.
pub(super) fn read(bytes: &[u8]) -> Result<Value, CardError> {
    let whole = |problem: &str| Err(CardError::whole(problem));
    let bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
    match bytes {
        _ if bytes.len() > MAX_BYTES => return whole(&format!("is larger than {} MiB", MAX_BYTES >> 20)),
        _ if bytes.trim_ascii().is_empty() => return whole("is empty"),
        _ if str::from_utf8(bytes).is_err() => return whole("is not UTF-8, as JSON must be"),
        _ => {}
    }
    let fault = OnceCell::new();
    let mut parser = serde_json::Deserializer::from_slice(bytes);
    let parsed = Strict { member: &Member::Card, depth: 0, fault: &fault }.deserialize(&mut parser);
    match parsed.and_then(|value| parser.end().map(|()| value)) {
        Ok(value) if value.is_object() => Ok(value),
        Ok(_) => whole("is not a JSON object"),
        Err(error) => {
            let member = fault.into_inner().unwrap_or_default();
            Err(CardError::at(
                member,
                if error.is_data() { error.to_string() } else { format!("is not JSON: {error}") },
            ))
        }
    }
}

/// Builds the value at `member`. The innermost member that fails leaves its name in `fault`.
#[derive(Clone, Copy)]
struct Strict<'a> {
    member: &'a Member<'a>,
    depth: usize,
    fault: &'a OnceCell<String>,
}

impl Strict<'_> {
    fn inner<'a>(&'a self, member: &'a Member<'a>) -> Strict<'a> {
        Strict { member, depth: self.depth + 1, fault: self.fault }
    }
}

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        if self.depth > MAX_DEPTH {
            self.fault.get_or_init(|| brief(&self.member.to_string()));
            return Err(de::Error::custom(format_args!("is nested more than {MAX_DEPTH} deep")));
        }
        parser.deserialize_any(self).inspect_err(|_| _ = self.fault.get_or_init(|| self.member.to_string()))
    }
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = array.next_element_seed(self.inner(&self.member.item(items.len())))? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while let Some(name) = object.next_key::<String>()? {
            match members.entry(name) {
                Entry::Vacant(entry) => {
                    let value = object.next_value_seed(self.inner(&self.member.named(entry.key())))?;
                    entry.insert(value);
                }
                Entry::Occupied(entry) => {
                    self.fault.get_or_init(|| self.member.named(entry.key()).to_string());
                    return Err(de::Error::custom("is a duplicate member"));
                }
            }
        }
        Ok(members.into())
    }
}
