//! The data model of A2A 1.0. Each type is both a protobuf message and its ProtoJSON form.
//!
//! A `oneof` is written as optional fields, which is what it is on the wire and in JSON.

/// Declares messages. A field is `name: Type = number [prost's type]`, and then `via` what writes it in JSON, if that
/// is not its Rust type. ProtoJSON leaves out a field that has its default value.
macro_rules! messages {
    ($(
        $(#[$attribute:meta])*
        $name:ident { $($field:ident: $type:ty = $number:tt [$($wire:tt)*] $(via $json:tt)?,)* }
    )*) => {$(
        #[derive(Clone, PartialEq, prost::Message, serde::Serialize, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        $(#[$attribute])*
        pub struct $name {$(
            #[prost($($wire)*, tag = $number)]
            #[serde(skip_serializing_if = "super::json::is_default" $(, with = $json)?)]
            pub $field: $type,
        )*}
    )*};
}

mod card;
pub mod json;
mod requests;
mod task;
mod well_known;

pub use card::AgentCard;
pub use requests::*;
pub use task::*;
pub use well_known::{Json, Object, Timestamp};
