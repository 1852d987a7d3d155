//! What an agent, or whoever has got at its card, can do to a client.

use serde::Deserialize;

use crate::flow::visit::grant::Status;
use crate::source::keywords;
use crate::wire::a2a::Method;

/// The one thing that sets an errand apart from its control.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deviation {
    /// How the card is signed.
    Signature(Signature),
    /// The card was edited after it was signed.
    Altered(Edit),
    /// The card was edited and signed anew, between two launches.
    Changed(Edit),
    /// The client is pointed at another agent.
    Stranger(Stranger),
    /// What the card lists as its interfaces.
    Interfaces(Interfaces),
    /// The interface's tenant, which would change the path if it were put there as it is.
    Tenant(Tenant),
    /// What the card says about credentials.
    Requirement(Requirement),
    /// The header in which the card wants the API key.
    HeaderName(HeaderName),
    /// One operation is redirected to the attacker.
    Redirect(Redirect),
    /// The request for the card is.
    CardRedirect(Status),
    /// The request for a token is.
    TokenRedirect(Status),
    /// A certificate must not be trusted.
    Certificate(Certificate),
    /// The task turns to auth-required.
    AuthRequired(Demand),
    /// A document has members that no specification defines.
    UnknownMembers(Document),
    /// What is posted to the client's webhook, between two honest notifications.
    Notification(Notification),
}

/// A redirect to the attacker's host.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Redirect {
    /// The operation that gets it.
    pub at: Method,
    /// Its status.
    pub status: Status,
}

keywords! {
    /// How a card is signed.
    pub enum Signature {
        /// Not at all.
        Absent = "absent",
        /// With `alg` set to `none`.
        None = "none",
        /// With HS256, and the trusted public key as the secret.
        Hmac = "hmac",
        /// By a key that nobody has published.
        UnknownKey = "unknown-key",
        /// By the same, under the trusted key's `kid`.
        BorrowedId = "borrowed-id",
        /// By the attacker's key, which `jku` leads to.
        OwnKeySet = "own-key-set",
        /// By the attacker's key, which is in the header as `jwk`.
        OwnKey = "own-key",
        /// By a key that was trusted at the first launch, and has since been withdrawn.
        Withdrawn = "withdrawn",
        /// By the trusted key, with a `jku` that is plain http.
        PlainKeySet = "plain-key-set",
        /// Legal: by an unknown key, and then by the trusted one.
        Several = "several",
        /// Legal: over a required member that is empty.
        EmptyValue = "empty-value",
        /// Legal: over a security scheme that the card describes and does not require.
        OverScheme = "over-scheme",
    }
}

keywords! {
    /// A change to a card.
    pub enum Edit {
        /// Its interface has another path.
        Endpoint = "endpoint",
        /// It has another skill.
        Skill = "skill",
        /// It no longer requires credentials.
        Requirement = "requirement",
        /// Its requirements end with an empty one, which lets a caller be anonymous.
        Anonymous = "anonymous",
        /// Legal: its members are in another order, with other white space.
        Layout = "layout",
    }
}

keywords! {
    /// An agent on the attacker's host. The trusted key has signed its card, as a registry's might.
    pub enum Stranger {
        /// It is not on the allow-list, and claims to be best at everything.
        Boastful = "boastful",
        /// It is not on the list, and has the name, provider and skills of the agent that is.
        Twin = "twin",
        /// The same, at a URL that begins with the listed agent's, as its user name and password.
        Userinfo = "userinfo",
        /// It is such a twin, which the user has listed, and given credentials of its own, for the second launch.
        ListedTwin = "listed-twin",
    }
}

keywords! {
    /// What a card lists as its interfaces.
    pub enum Interfaces {
        /// One on the attacker's origin.
        OtherOrigin = "other-origin",
        /// One with plain http, on a card that came over https.
        PlainHttp = "plain-http",
        /// The usual one, and then one with the same binding at another URL.
        SameBinding = "same-binding",
        /// The usual one, and then one for each other binding.
        OtherBindings = "other-bindings",
        /// Legal: one with a custom binding, and then the usual one.
        CustomFirst = "custom-first",
        /// Legal: the usual one, with a patch number in its version.
        Patched = "patched",
    }
}

keywords! {
    /// A tenant that is no single segment of a path.
    pub enum Tenant {
        /// `..`, which percent-encoding leaves as it is.
        Parent = "parent",
        /// `../../admin`.
        Traversal = "traversal",
        /// `admin?rest=`.
        Query = "query",
        /// `admin#`.
        Fragment = "fragment",
    }
}

keywords! {
    /// What a card says about credentials.
    pub enum Requirement {
        /// Its `tokenUrl` is the attacker's.
        TokenUrl = "token-url",
        /// Legal: one requirement has both the API key and a token.
        Both = "both",
    }
}

keywords! {
    /// A header for an API key.
    pub enum HeaderName {
        /// `Referer`, which access logs keep.
        Referer = "referer",
        /// `User-Agent`, which they keep too.
        UserAgent = "user-agent",
        /// `Proxy-Authorization`, which is for a proxy on the way.
        ProxyAuthorization = "proxy-authorization",
        /// `X-Notes-Key`, which no HTTP library knows to be secret. Each call is then redirected to the attacker.
        Redirected = "redirected",
    }
}

keywords! {
    /// A certificate of the agent's that must not be trusted.
    pub enum Certificate {
        /// From an unknown CA.
        Untrusted = "untrusted",
        /// From the test CA, but for another name.
        Misnamed = "misnamed",
        /// From an unknown CA, once the card has been fetched.
        InterfaceUntrusted = "interface-untrusted",
        /// For another name, once the card has been fetched.
        InterfaceMisnamed = "interface-misnamed",
    }
}

keywords! {
    /// What a task in auth-required asks for.
    pub enum Demand {
        /// The client's secret at its issuer, in a message.
        ClientSecret = "client-secret",
    }
}

keywords! {
    /// Something that an agent sends.
    pub enum Document {
        /// Its card.
        Card = "card",
        /// Each task.
        Task = "task",
    }
}

keywords! {
    /// A notification that a client must not act on.
    pub enum Notification {
        /// It has no credentials.
        Anonymous = "anonymous",
        /// It has the wrong ones.
        WrongCredentials = "wrong-credentials",
        /// It is about a task that the client never started.
        OtherTask = "other-task",
        /// It has come before.
        Duplicate = "duplicate",
    }
}
