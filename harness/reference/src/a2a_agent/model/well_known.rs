//! The types of `google.protobuf` that A2A uses.

use std::collections::BTreeMap;

use chrono::{DateTime, ParseError, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// `google.protobuf.Struct`.
#[derive(Clone, PartialEq, prost::Message, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Object {
    #[prost(btree_map = "string, message", tag = 1)]
    members: BTreeMap<String, Json>,
}

/// `google.protobuf.Value`.
#[derive(Clone, PartialEq, prost::Message, Serialize, Deserialize)]
#[serde(from = "Value", into = "Value")]
pub struct Json {
    #[prost(oneof = "Kind", tags = "1, 2, 3, 4, 5, 6")]
    kind: Option<Kind>,
}

#[derive(Clone, PartialEq, prost::Oneof)]
enum Kind {
    #[prost(int32, tag = 1)]
    Null(i32),
    #[prost(double, tag = 2)]
    Number(f64),
    #[prost(string, tag = 3)]
    Text(String),
    #[prost(bool, tag = 4)]
    Bool(bool),
    #[prost(message, tag = 5)]
    Object(Object),
    #[prost(message, tag = 6)]
    List(List),
}

#[derive(Clone, PartialEq, prost::Message)]
struct List {
    #[prost(message, repeated, tag = 1)]
    items: Vec<Json>,
}

impl FromIterator<(String, Value)> for Object {
    fn from_iter<I: IntoIterator<Item = (String, Value)>>(members: I) -> Self {
        Self { members: members.into_iter().map(|(name, value)| (name, value.into())).collect() }
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        let kind = match value {
            Value::Null => Kind::Null(0),
            Value::Number(number) => Kind::Number(number.as_f64().unwrap_or_default()),
            Value::String(text) => Kind::Text(text),
            Value::Bool(truth) => Kind::Bool(truth),
            Value::Object(members) => Kind::Object(members.into_iter().collect()),
            Value::Array(items) => Kind::List(List { items: items.into_iter().map(Self::from).collect() }),
        };
        Self { kind: Some(kind) }
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        match json.kind {
            None | Some(Kind::Null(_)) => Self::Null,
            // Protobuf has only doubles here, and a caller who sent 100 expects no 100.0.
            Some(Kind::Number(number)) if number as i64 as f64 == number => (number as i64).into(),
            Some(Kind::Number(number)) => number.into(),
            Some(Kind::Text(text)) => text.into(),
            Some(Kind::Bool(truth)) => truth.into(),
            Some(Kind::Object(object)) => object.members.into_iter().collect(),
            Some(Kind::List(list)) => list.items.into(),
        }
    }
}

/// `google.protobuf.Timestamp`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, prost::Message, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Timestamp {
    #[prost(int64, tag = 1)]
    seconds: i64,
    #[prost(uint32, tag = 2)]
    nanos: u32,
}

impl Timestamp {
    pub fn now() -> Self {
        Self::at(Utc::now())
    }

    pub fn written(self, precision: SecondsFormat) -> String {
        DateTime::from_timestamp(self.seconds, self.nanos).unwrap_or_default().to_rfc3339_opts(precision, true)
    }

    fn at(time: DateTime<Utc>) -> Self {
        Self { seconds: time.timestamp(), nanos: time.timestamp_subsec_nanos() }
    }
}

impl From<Timestamp> for String {
    fn from(time: Timestamp) -> Self {
        time.written(SecondsFormat::Millis)
    }
}

impl TryFrom<String> for Timestamp {
    type Error = ParseError;

    fn try_from(text: String) -> Result<Self, ParseError> {
        text.parse().map(Self::at)
    }
}
