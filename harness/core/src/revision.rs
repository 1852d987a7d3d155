//! The protocol revisions that set a requirement's level.

use crate::source::keywords;

keywords! {
    /// A revision of MCP or a version of A2A, oldest first within each protocol.
    pub enum Revision {
        /// HTTP+SSE, with no authorization rules.
        Mcp20241105 = "2024-11-05",
        /// Streamable HTTP and OAuth 2.1.
        Mcp20250326 = "2025-03-26",
        /// Resource metadata and audience binding.
        Mcp20250618 = "2025-06-18",
        /// Scope challenges and tasks.
        Mcp20251125 = "2025-11-25",
        /// Stateless requests.
        Mcp20260728 = "2026-07-28",
        /// A2A 0.3.
        A2a03 = "0.3",
        /// A2A 1.0.
        A2a10 = "1.0",
    }
}

impl Revision {
    /// The protocol's name.
    pub fn protocol(self) -> &'static str {
        if self < Self::A2a03 { "MCP" } else { "A2A" }
    }

    /// Every revision of the same protocol, oldest first.
    pub fn siblings(self) -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(move |other| other.protocol() == self.protocol())
    }
}
