//! What the survey learnt about a server.

use crate::bearer::Admission;
use crate::mcp::{Message, Variant};

#[derive(Debug)]
pub(crate) struct Profile {
    pub(super) admission: Admission,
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
        self.admission.pass.is_some() && !self.proven().is_open
    }
}
