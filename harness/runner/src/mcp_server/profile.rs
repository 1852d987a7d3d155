//! What the survey learnt about a server.

use hopcheck_core::target::Operation;
use indexmap::IndexSet;

use crate::mcp::{Message, Variant};
use crate::world::{Pass, UNRELATED_SCOPE};

#[derive(Debug)]
pub(crate) struct Profile {
    /// The kind of token that the server accepts. `None` for an open server that accepts none of ours.
    pub(super) pass: Option<Pass>,
    /// The least with which the default request was served.
    pub(super) base_scopes: Vec<String>,
    /// All that the challenges and the metadata name.
    pub(super) offered_scopes: Vec<String>,
    /// Those that the 401 challenge names.
    pub(super) challenged_scopes: Vec<String>,
    /// Whether the user asked for one revision only.
    pub(super) is_pinned: bool,
    /// Newest first.
    pub(super) variants: Vec<Variant>,
    /// One that was seen to serve the default request.
    pub(super) proven: Variant,
}

impl Profile {
    /// A variant that was seen to serve the default request.
    pub fn proven(&self) -> &Variant {
        self.variants.iter().find(|variant| variant.revision == self.proven.revision).unwrap_or(&self.proven)
    }

    /// A request that changes nothing.
    pub fn harmless_request(&self) -> Message {
        Message::plain(self.proven.listing)
    }

    /// Whether a token gets what no token does not.
    pub fn takes_tokens(&self) -> bool {
        self.pass.is_some() && !self.proven().is_open
    }

    /// The scopes of a valid token for `operation`, or for a listing.
    pub(super) fn scopes_for(&self, operation: Option<&Operation>) -> Vec<String> {
        let own: Vec<String> = operation.into_iter().flat_map(Operation::scopes).collect();
        union(self.base_scopes.clone(), if own.is_empty() { self.offered_scopes.clone() } else { own })
    }

    /// What a valid token with these scopes is made from.
    pub(super) fn pass(&self, scopes: Vec<String>) -> Option<Pass> {
        self.pass.as_ref().map(|pass| with_scopes(pass, scopes))
    }
}

/// Many servers take the scope claim for granted, so a valid token always has one.
pub(super) fn with_scopes(pass: &Pass, scopes: Vec<String>) -> Pass {
    let mut pass = pass.clone();
    pass.grant.scopes = Some(if scopes.is_empty() { vec![UNRELATED_SCOPE.to_owned()] } else { scopes });
    pass
}

/// Each value once, in the order of its first appearance.
pub(super) fn union(a: impl IntoIterator<Item = String>, b: impl IntoIterator<Item = String>) -> Vec<String> {
    a.into_iter().chain(b).collect::<IndexSet<_>>().into_iter().collect()
}
