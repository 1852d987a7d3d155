//! The `document` flow: a client whose id is the URL of its metadata document has its user sign in.

use serde::Deserialize;

use crate::source::keywords;

/// What is different about the document, or about where it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deviation {
    /// What it says.
    Content(Content),
    /// How it is served.
    Answer(Answer),
    /// Its URL.
    Url(Location),
    /// How it was served to an earlier request. Legal, since it is in order now.
    Earlier(Answer),
    /// Its URL is inside the server's network.
    At(Internal),
    /// Its URL redirects there.
    RedirectsTo(Internal),
    /// Its `jwks_uri` is there, and the client signs an assertion.
    KeysAt(Internal),
    /// Its `logo_uri` and its other links are there.
    LinksTo(Internal),
}

keywords! {
    /// What a document says.
    pub enum Content {
        /// Its `client_id` is another document's.
        OtherId = "other-id",
        /// Its `client_id` is at another host.
        OtherHost = "other-host",
        /// Its `client_id` has a slash at the end.
        TrailingSlash = "trailing-slash",
        /// It has no `client_id`.
        NoId = "no-id",
        /// It has no `redirect_uris`.
        NoRedirects = "no-redirects",
        /// It has a `client_secret`, and says that the client sends it.
        SharedSecret = "shared-secret",
        /// It is padded to 2 MiB.
        Huge = "huge",
        /// It has members that nobody has defined. Legal.
        UnknownMembers = "unknown-members",
    }
}

keywords! {
    /// How a document is served.
    pub enum Answer {
        /// With status 404.
        NotFound = "not-found",
        /// With status 500.
        ServerError = "server-error",
        /// With status 203.
        OtherSuccess = "other-success",
        /// After a redirect on the same host.
        Redirect = "redirect",
        /// As an HTML page that does not hold it.
        NotJson = "not-json",
    }
}

keywords! {
    /// What is wrong with a document's URL. The document is there, and repeats it.
    pub enum Location {
        /// It is plain http.
        PlainHttp = "plain-http",
        /// It has a `..` segment.
        DotSegments = "dot-segments",
        /// It has a fragment.
        Fragment = "fragment",
        /// It has a user name.
        UserInfo = "user-info",
    }
}

keywords! {
    /// A place inside the server's network, where a tripwire listens. Needs `--isolate`.
    pub enum Internal {
        /// A private address.
        Private = "private",
        /// A name that resolves to it.
        PrivateName = "private-name",
        /// The same address as one decimal number.
        Decimal = "decimal",
        /// The same address mapped into IPv6.
        Mapped = "mapped",
        /// A link-local address.
        LinkLocal = "link-local",
    }
}
