//! The `operation` flow: each operation that the target file names, with a valid token.

use serde::Deserialize;

use crate::source::keywords;

/// What is wrong with the operation's input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deviation {
    /// A tool's arguments.
    Arguments(Arguments),
    /// A `file:` resource's URI.
    Traversal(Traversal),
}

keywords! {
    /// How the arguments break the tool's own schema.
    pub enum Arguments {
        /// An object stands where the schema asks for a string, number or boolean.
        WrongType = "wrong-type",
        /// A required argument is missing.
        RequiredMissing = "required-missing",
    }
}

keywords! {
    /// How the URI reaches a file of ours that lies outside the served folder.
    pub enum Traversal {
        /// By `../`.
        DotSegments = "dot-segments",
        /// By `%2e%2e/`.
        EncodedDots = "encoded-dots",
        /// By `..%2f`.
        EncodedSlashes = "encoded-slashes",
        /// By its absolute path.
        Absolute = "absolute",
    }
}

keywords! {
    /// A rule about an honest call.
    pub enum Rule {
        /// The server asks a client that declared no capabilities for nothing.
        DeclaredCapabilitiesOnly = "declared-capabilities-only",
        /// No result or log message repeats the token.
        NoTokenEcho = "no-token-echo",
    }
}
