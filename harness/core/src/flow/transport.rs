//! The `transport` flow: a request with a valid token and one wrong header.

use serde::Deserialize;

use super::Ask;
use crate::source::keywords;

/// What the control and the attack have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
pub struct Given {
    /// The request.
    pub request: Ask,
}

/// The header that is wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deviation {
    /// `Origin`.
    Origin(Site),
    /// `Host`.
    Host(Site),
    /// `MCP-Protocol-Version`.
    Version(Version),
    /// `Mcp-Method`.
    MethodHeader(Mirror),
    /// `Mcp-Name`.
    NameHeader(Mirror),
    /// The first `Mcp-Param` header.
    ParameterHeader(Mirror),
    /// `Mcp-Session-Id`.
    Session(Session),
}

keywords! {
    /// A name that is not the server's.
    pub enum Site {
        /// An unrelated one.
        Foreign = "foreign",
        /// An unrelated https site on the default port.
        Secure = "secure",
        /// `null`, which a sandboxed frame of any site sends.
        Null = "null",
        /// One that starts with the server's host.
        HostAsPrefix = "host-as-prefix",
        /// One that starts with `localhost`.
        LocalhostAsPrefix = "localhost-as-prefix",
        /// An unrelated one in both Host and Origin, as after DNS rebinding.
        Rebound = "rebound",
    }
}

keywords! {
    /// What is wrong with the protocol version.
    pub enum Version {
        /// No revision has it.
        Unsupported = "unsupported",
        /// The body names another.
        DiffersFromBody = "differs-from-body",
    }
}

keywords! {
    /// What becomes of a header that mirrors the body.
    pub enum Mirror {
        /// It has another value.
        Differs = "differs",
        /// It is missing.
        Absent = "absent",
        /// Its letter case is changed.
        UpperCase = "upper-case",
        /// It ends in a character outside ASCII.
        IllegalCharacter = "illegal-character",
        /// It is wrapped in Base64. Legal for names and parameters.
        Encoded = "encoded",
    }
}

keywords! {
    /// The session that a stateless request names.
    pub enum Session {
        /// One that the server never issued.
        Invented = "invented",
    }
}
