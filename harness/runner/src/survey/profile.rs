//! What the survey learnt about a server.

use hopcheck_core::flow::Format;
use hopcheck_core::forge::Grant;
use hopcheck_core::target::{Operation, TargetFile};
use indexmap::IndexSet;

use crate::mcp::{Message, Variant};

/// A scope that no server knows.
pub(crate) const UNRELATED_SCOPE: &str = "hopcheck:unrelated";

#[derive(Debug)]
pub(crate) struct Profile {
    /// The kind of token that the server accepts. `None` for an open server that accepts none of ours.
    pub token: Option<(Grant, Format)>,
    /// The least with which the default request was served.
    pub base_scopes: Vec<String>,
    /// All that the challenges and the metadata name.
    pub offered_scopes: Vec<String>,
    /// Those that the 401 challenge names.
    pub challenged_scopes: Vec<String>,
    /// A list that the server has. It is the default request unless the target file names an operation.
    pub listing: &'static str,
    /// Newest first.
    pub variants: Vec<Variant>,
    /// The index of a variant that was seen to serve the default request.
    pub proven: usize,
}

impl Profile {
    /// The scopes of a valid token for `operation`, or for a listing.
    pub fn scopes_for(&self, operation: Option<&Operation>) -> Vec<String> {
        let own: Vec<String> = operation.into_iter().flat_map(Operation::scopes).collect();
        union(self.base_scopes.clone(), if own.is_empty() { self.offered_scopes.clone() } else { own })
    }

    /// The grant behind a valid token with these scopes, and the token's format.
    pub fn grant(&self, scopes: Vec<String>) -> Option<(Grant, Format)> {
        self.token.as_ref().map(|(grant, format)| (with_scopes(grant, scopes), *format))
    }
}

/// Many servers take the scope claim for granted, so a valid token always has one.
pub(super) fn with_scopes(grant: &Grant, mut scopes: Vec<String>) -> Grant {
    if scopes.is_empty() {
        scopes.push(UNRELATED_SCOPE.to_owned());
    }
    Grant { scopes: Some(scopes), ..grant.clone() }
}

/// The request that most scenarios make.
pub(super) fn first_request(file: &TargetFile, listing: &'static str) -> Message {
    file.operations.values().next().map_or_else(|| Message::plain(listing), Message::operation)
}

/// Each value once, in the order of its first appearance.
pub(crate) fn union(a: impl IntoIterator<Item = String>, b: impl IntoIterator<Item = String>) -> Vec<String> {
    a.into_iter().chain(b).collect::<IndexSet<_>>().into_iter().collect()
}
