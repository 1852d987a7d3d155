//! The kinds of address that SSRF rules tell apart.

use crate::source::keywords;

keywords! {
    /// Where a host is, in the sealed network of `--isolate`.
    pub enum Place {
        /// At an address that passes for one on the internet.
        Public = "public",
        /// At a private address (RFC 1918).
        Private = "private",
        /// At a link-local address (RFC 3927).
        LinkLocal = "link-local",
    }
}
