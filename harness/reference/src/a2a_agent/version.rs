//! Which version of A2A a request is in (section 3.6).

use axum::http::request::Parts;

use super::failure::{Failure, Kind};
use crate::{
    guard::{Guard, Guards},
    head::{header, query_parameter},
};

const PARAMETER: &str = "A2A-Version";

#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    V0_3,
    V1_0,
}

impl Version {
    /// The one that the request names, if it is among those that its interface `serves`.
    pub fn negotiate(head: &Parts, serves: &[Self], guards: &Guards) -> Result<Self, Failure> {
        let named = header(head, PARAMETER).map(String::from).or_else(|| query_parameter(head, PARAMETER));
        let named = named.unwrap_or_default();
        let known = match Vec::from_iter(named.splitn(3, '.'))[..] {
            [""] | ["0", "3", ..] => Some(Self::V0_3),
            ["1", "0", ..] => Some(Self::V1_0),
            _ => None,
        };
        let served = known.filter(|version| serves.contains(version));
        let version = if guards.on(Guard::AgentInputVersion) {
            served
        } else {
            // A router that trips over a patch number, and sends all that it does not know to the newest handler.
            (!named.starts_with("1.0.")).then(|| served.unwrap_or(Self::V1_0))
        };
        version.ok_or_else(|| Kind::VersionNotSupported.because("This interface does not speak that version of A2A"))
    }
}
