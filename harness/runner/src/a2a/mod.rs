//! What both A2A roles need to speak its bindings.

pub(crate) mod protobuf;
