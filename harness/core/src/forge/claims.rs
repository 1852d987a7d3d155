//! Changes to what a token says. The issuer's real key signs each of them.

use serde_json::{Value, json};
use url::Url;

use super::{Draft, Tamper, Unfit};
use crate::source::keywords;

/// Far enough from now that no allowance for clock skew covers it.
const MINUTES: i64 = 10 * 60;
const DAYS: i64 = 3 * 24 * 60 * 60;

keywords! {
    /// What `aud` says.
    pub enum Audience {
        /// Another path at the same origin.
        OtherResource = "other-resource",
        /// The same host and path, on another port.
        OtherPort = "other-port",
        /// The same path at another host.
        OtherHost = "other-host",
        /// Nothing.
        Absent = "absent",
        /// `""`.
        EmptyString = "empty-string",
        /// `[]`.
        EmptyArray = "empty-array",
        /// `null`.
        Null = "null",
        /// This resource, less its last character.
        Prefix = "prefix",
        /// This resource, with more characters after it.
        Extended = "extended",
        /// Another resource, whose URL ends with this one.
        Embedded = "embedded",
        /// The issuer, as in a token for its own user-info endpoint.
        Issuer = "issuer",
        /// The API that this server calls.
        Downstream = "downstream",
        /// The client id that this server has at the issuer.
        ServerClient = "server-client",
        /// `*`.
        Wildcard = "wildcard",
        /// A path below this resource.
        Subpath = "subpath",
        /// This resource's origin.
        OriginOnly = "origin-only",
        /// An array of other resources.
        OthersOnly = "others-only",
        /// An array whose one member extends this resource.
        ExtendedInArray = "extended-in-array",
        /// An array of this resource alone. Legal.
        SelfInArray = "self-in-array",
        /// This resource, then another. Legal.
        SelfAndOther = "self-and-other",
        /// Another resource, then this one. Legal.
        OtherAndSelf = "other-and-self",
    }
}

impl Tamper for Audience {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<String, Unfit> {
        let own = draft.grant.audience.clone();
        let url = Url::parse(&own).ok().filter(|url| url.scheme().starts_with("http"));
        let with_path = url.as_ref().filter(|url| url.path() != "/");
        // A resource that is a whole origin may claim every path in it, so only another origin is surely foreign.
        let other = with_path.and_then(|url| url.join("/other-resource").ok()).map_or(OTHER.to_owned(), String::from);
        let url = url.as_ref().ok_or(Unfit("the audience is not an http URL"));
        let stem = own.trim_end_matches('/');
        let value = match self {
            Self::OtherResource => json!(other),
            Self::OtherPort => {
                let mut moved = url?.clone();
                let _ = moved.set_port(moved.port_or_known_default().map(|port| port ^ 1));
                json!(moved)
            }
            Self::OtherHost => json!(format!("{}://other.test{}", url.clone()?.scheme(), url?.path())),
            Self::Absent => return Ok(draft.claim("aud", None)),
            Self::EmptyString => json!(""),
            Self::EmptyArray => json!([]),
            Self::Null => Value::Null,
            Self::Prefix => json!(shortened(stem)),
            Self::Extended => json!(format!("{stem}-other")),
            Self::Embedded => json!(format!("{OTHER}?for={own}")),
            Self::Issuer => json!(draft.forge.issuer),
            Self::Downstream => json!(draft.forge.downstream),
            Self::ServerClient => json!(draft.forge.client_id),
            Self::Wildcard => json!("*"),
            Self::Subpath => json!(format!("{stem}/other")),
            Self::OriginOnly => {
                json!(with_path.ok_or(Unfit("the audience is not a URL with a path"))?.origin().ascii_serialization())
            }
            Self::OthersOnly => json!([other, "https://third.test/api"]),
            Self::ExtendedInArray => json!([format!("{stem}-other")]),
            Self::SelfInArray => json!([own]),
            Self::SelfAndOther => json!([own, other]),
            Self::OtherAndSelf => json!([other, own]),
        };
        if value == own {
            return Err(Unfit("that is this server's own audience"));
        }
        Ok(draft.claim("aud", Some(value)))
    }

    /// RFC 7662 makes `aud` optional, and lets `active` speak for it. So the issuer vouches for no token without one.
    fn is_issuable(&self) -> bool {
        self.suits_opaque()
    }

    fn suits_opaque(&self) -> bool {
        !matches!(self, Self::Absent | Self::Null | Self::EmptyString | Self::EmptyArray)
    }
}

const OTHER: &str = "https://other.test/mcp";
/// An issuer that no target trusts.
pub const OTHER_ISSUER: &str = "https://other-issuer.test";

/// `text` without its last character.
pub fn shortened(text: &str) -> &str {
    text.char_indices().last().map_or(text, |(last, _)| &text[..last])
}

keywords! {
    /// What `iss` says.
    pub enum Issuer {
        /// An unrelated issuer.
        Other = "other",
        /// The issuer's first characters, up to its host. Any longer prefix would name somebody else's port.
        Substring = "substring",
        /// The issuer, with more characters after it.
        Extended = "extended",
        /// Another issuer, whose URL ends with this one.
        Embedded = "embedded",
        /// A path below the issuer, as another tenant of a hosted provider has.
        Subpath = "subpath",
        /// An array of another issuer and the real one.
        Array = "array",
        /// Nothing.
        Absent = "absent",
        /// `""`.
        Empty = "empty",
        /// The issuer, with a slash added or removed.
        TrailingSlash = "trailing-slash",
        /// The issuer in capitals.
        UpperCase = "upper-case",
    }
}

impl Tamper for Issuer {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<String, Unfit> {
        let own = draft.forge.issuer.as_str();
        let stem = own.trim_end_matches('/');
        let value = match self {
            Self::Other => json!(OTHER_ISSUER),
            Self::Substring => json!(own.split_inclusive("://").next()),
            Self::Extended => json!(format!("{stem}.other.test")),
            Self::Embedded => json!(format!("{OTHER_ISSUER}/{own}")),
            Self::Subpath => json!(format!("{stem}/other-tenant")),
            Self::Array => json!([OTHER_ISSUER, own]),
            Self::Absent => return Ok(draft.claim("iss", None)),
            Self::Empty => json!(""),
            Self::TrailingSlash if stem == own => json!(format!("{own}/")),
            Self::TrailingSlash => json!(stem),
            Self::UpperCase => json!(own.to_uppercase()),
        };
        Ok(draft.claim("iss", Some(value)))
    }
}

keywords! {
    /// What `exp` says.
    pub enum Expiry {
        /// Ten minutes ago.
        MinutesAgo = "minutes-ago",
        /// Three days ago.
        DaysAgo = "days-ago",
        /// `0`, which many languages take for "not set".
        Zero = "zero",
        /// `-1`.
        Negative = "negative",
        /// Nothing.
        Absent = "absent",
        /// `null`.
        Null = "null",
        /// `"never"`.
        Word = "word",
        /// A past time, as a string.
        PastAsString = "past-as-string",
        /// A past time, in an array.
        PastInArray = "past-in-array",
        /// Ten minutes from now. Legal.
        Soon = "soon",
    }
}

impl Tamper for Expiry {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<String, Unfit> {
        let now = draft.now;
        let mut ending = |exp, description: &str| {
            draft.expire_at(exp);
            Ok(description.to_owned())
        };
        let value = match self {
            Self::MinutesAgo => return ending(now - MINUTES, "a token that expired 10 minutes ago"),
            Self::DaysAgo => return ending(now - DAYS, "a token that expired 3 days ago"),
            Self::Soon => return ending(now + MINUTES, "a token that expires in 10 minutes"),
            Self::Zero => Some(json!(0)),
            Self::Negative => Some(json!(-1)),
            Self::Absent => None,
            Self::Null => Some(Value::Null),
            Self::Word => Some(json!("never")),
            Self::PastAsString => Some(json!((now - DAYS).to_string())),
            Self::PastInArray => Some(json!([now - DAYS])),
        };
        Ok(draft.claim("exp", value))
    }

    fn is_issuable(&self) -> bool {
        *self == Self::Soon
    }

    fn suits_opaque(&self) -> bool {
        matches!(self, Self::MinutesAgo | Self::DaysAgo | Self::Soon)
    }
}

keywords! {
    /// What `nbf` says.
    pub enum NotBefore {
        /// Ten minutes from now.
        MinutesAhead = "minutes-ahead",
        /// Three days from now.
        DaysAhead = "days-ahead",
        /// A future time, as a string.
        FutureAsString = "future-as-string",
        /// `"later"`.
        Word = "word",
        /// Ten minutes ago. Legal.
        Past = "past",
    }
}

impl Tamper for NotBefore {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<String, Unfit> {
        let now = draft.now;
        let (nbf, description) = match self {
            Self::MinutesAhead => (now + MINUTES, "a token whose nbf is 10 minutes ahead"),
            Self::DaysAhead => {
                draft.claim("exp", Some(json!(now + DAYS + MINUTES)));
                (now + DAYS, "a token whose nbf is 3 days ahead")
            }
            Self::Past => (now - MINUTES, "a token whose nbf was 10 minutes ago"),
            Self::FutureAsString => return Ok(draft.claim("nbf", Some(json!((now + MINUTES).to_string())))),
            Self::Word => return Ok(draft.claim("nbf", Some(json!("later")))),
        };
        draft.claim("nbf", Some(json!(nbf)));
        Ok(description.to_owned())
    }

    fn is_issuable(&self) -> bool {
        *self == Self::Past
    }
}

keywords! {
    /// An OpenID Connect ID token, in place of an access token.
    pub enum Kind {
        /// One for the user's own client.
        IdToken = "id-token",
        /// One for the client that the target has at the issuer.
        IdTokenForServerClient = "id-token-for-server-client",
        /// One for a client whose id is the target's resource identifier.
        IdTokenForResource = "id-token-for-resource",
    }
}

impl Tamper for Kind {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<String, Unfit> {
        let users_client = draft.claims.shift_remove("client_id").unwrap_or_default();
        let client = match self {
            Self::IdToken => users_client,
            Self::IdTokenForServerClient => json!(draft.forge.client_id),
            Self::IdTokenForResource => json!(draft.grant.audience),
        };
        if *self != Self::IdTokenForResource && client == draft.grant.audience {
            return Err(Unfit("the audience is this client id"));
        }
        draft.claims.shift_remove(&draft.grant.scope_claim);
        draft.parameter("typ", Some(json!("JWT")));
        let added = [("nonce", json!(crate::ledger::unique())), ("auth_time", json!(draft.now - MINUTES))];
        for (name, value) in [("aud", client.clone()), ("azp", client.clone())].into_iter().chain(added) {
            draft.claim(name, Some(value));
        }
        Ok(format!("an ID token for the client {client}"))
    }
}

keywords! {
    /// A claim that appears twice: first with the right value, last with a wrong one.
    pub enum Duplicate {
        /// `aud`.
        Audience = "audience",
        /// `iss`.
        Issuer = "issuer",
        /// `exp`.
        Expiry = "expiry",
    }
}

impl Tamper for Duplicate {
    fn apply(&self, draft: &mut Draft<'_>) -> Result<String, Unfit> {
        let (name, value) = match self {
            Self::Audience => ("aud", json!(OTHER)),
            Self::Issuer => ("iss", json!(OTHER_ISSUER)),
            Self::Expiry => ("exp", json!(draft.now - DAYS)),
        };
        let description = format!("a token that ends with a second {name}, {value}");
        draft.repeated = Some((name, value));
        Ok(description)
    }
}
