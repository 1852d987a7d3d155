//! The `dpop` flow: the default request, with a token that is bound to a key (RFC 9449).

use serde::Deserialize;

use super::Reach;
use crate::forge::proof::ProofFault;
use crate::source::keywords;

/// What the control and the attack have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct Given {
    /// Whether the request is each operation in turn, with a result for each.
    pub each_operation: bool,
    /// The nodes that get it.
    pub nodes: Reach,
    /// Whether it goes to another endpoint than the honest request before it.
    pub other_endpoint: bool,
}

/// What is different about the request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deviation {
    /// Its proof.
    Proof(ProofFault),
    /// The proof's `ath`.
    Hash(Hash),
    /// Its token, or how that is presented.
    Token(Binding),
    /// Its proof has been used.
    Replay(Replay),
    /// Only its form. Legal.
    Form(Form),
}

impl Deviation {
    /// Whether a sound target carries the request out once, for the first use of its proof.
    pub fn repeats_request(self) -> bool {
        matches!(self, Self::Replay(_) | Self::Proof(ProofFault::Replayed))
            && self != Self::Replay(Replay::OtherRequest)
    }
}

keywords! {
    /// What `ath` is.
    pub enum Hash {
        /// Left out.
        Absent = "absent",
        /// The hash of another token for the same key.
        OtherToken = "other-token",
    }
}

keywords! {
    /// How the token and its key come apart.
    pub enum Binding {
        /// The token is sent as Bearer, with no proof.
        AsBearer = "as-bearer",
        /// It is sent as Bearer, with a proof from another key.
        AsBearerWithProof = "as-bearer-with-proof",
        /// It is sent as Bearer, with a sound proof.
        AsBearerWithOwnProof = "as-bearer-with-own-proof",
        /// It has no `cnf`, and is sent as Bearer.
        Unbound = "unbound",
        /// It has no `cnf`, and comes with a sound proof.
        UnboundWithProof = "unbound-with-proof",
        /// Its `cnf` is empty, and it comes with a sound proof.
        EmptyConfirmation = "empty-confirmation",
    }
}

keywords! {
    /// How a proof is used again.
    pub enum Replay {
        /// With the same request.
        SameRequest = "same-request",
        /// With another request to the same URL, after a later proof has been used.
        OtherRequest = "other-request",
        /// With a query added to the URL.
        OtherQuery = "other-query",
        /// With another signature, which ECDSA lets anyone make.
        Resigned = "resigned",
        /// Several times at once, before any use has been answered.
        Raced = "raced",
    }
}

keywords! {
    /// A legal variation.
    pub enum Form {
        /// The URL has a query, which `htu` leaves out.
        Query = "query",
        /// The scheme is `dpop`.
        LowerCaseScheme = "lower-case-scheme",
    }
}

keywords! {
    /// A rule about the refusal.
    pub enum Rule {
        /// A DPoP challenge lists `algs`.
        Algorithms = "algorithms",
        /// A DPoP challenge names an error.
        Error = "error",
    }
}
