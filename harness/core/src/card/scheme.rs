//! How a card says that callers authenticate: its security schemes, and its requirements on them.

use indexmap::IndexMap;
use serde_json::Value;

use super::member::{Member, brief};
use super::shape::{self, Field};
use super::{CardError, is_unset, items, members, text};
use crate::source::keywords;

/// Schemes that a caller must use together, each with the scopes that it needs. An empty one admits anybody.
pub type Requirement = IndexMap<String, Vec<String>>;

/// A way to authenticate.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Scheme {
    /// A key that is sent as it is.
    ApiKey {
        /// Which part of the request carries it.
        place: Place,
        /// The name of the header, parameter or cookie.
        name: String,
    },
    /// The `Authorization` header.
    Http {
        /// Its first word, such as `Bearer`, in whatever case the card has it.
        scheme: String,
    },
    /// An OAuth access token.
    OAuth {
        /// The ways to get one.
        flows: Vec<Flow>,
        /// Where the authorization server's metadata is.
        metadata_url: Option<String>,
    },
    /// A token from an OpenID provider.
    OpenId {
        /// Where the provider's metadata is.
        url: String,
    },
    /// A client certificate.
    MutualTls,
}

keywords! {
    /// Which part of a request carries an API key.
    pub enum Place {
        /// A header.
        Header = "header",
        /// A query parameter.
        Query = "query",
        /// A cookie.
        Cookie = "cookie",
    }
}

/// A way to get an OAuth access token.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Flow {
    /// Its grant.
    pub kind: FlowKind,
    /// The token endpoint.
    pub token_url: Option<String>,
    /// The scopes on offer.
    pub scopes: Vec<String>,
}

keywords! {
    /// An OAuth grant, as a card names it.
    pub enum FlowKind {
        /// RFC 6749 section 4.1.
        AuthorizationCode = "authorizationCode",
        /// RFC 6749 section 4.4.
        ClientCredentials = "clientCredentials",
        /// RFC 6749 section 4.2.
        Implicit = "implicit",
        /// RFC 6749 section 4.3.
        Password = "password",
        /// RFC 8628.
        DeviceCode = "deviceCode",
    }
}

/// The `type` that OpenAPI, and so A2A before 1.0, gives to each member of [`shape::SCHEME`].
const TYPES: [&str; shape::SCHEME.len()] = ["apiKey", "http", "oauth2", "openIdConnect", "mutualTLS"];

/// The member of 1.0 that stands for the `type` of `scheme`.
pub(super) fn typed(scheme: &Value) -> Option<&'static Field> {
    TYPES.iter().zip(shape::SCHEME).find(|(word, _)| scheme["type"] == **word).map(|(_, field)| field)
}

impl Scheme {
    /// Reads either layout, or says why not. Where a scheme has both, that of 1.0 counts.
    fn read(scheme: &Value) -> Result<Self, String> {
        let mut wrapped = shape::SCHEME.iter().filter(|field| !scheme[field.name].is_null());
        let (field, body, place) = match (wrapped.next(), wrapped.next()) {
            (Some(one), Some(other)) => return Err(format!("it has both `{}` and `{}`", one.name, other.name)),
            (Some(field), None) => (field, &scheme[field.name], "location"),
            (None, _) => (typed(scheme).ok_or_else(|| why_untyped(scheme))?, scheme, "in"),
        };
        Ok(match field.name {
            _ if !body.is_object() => return Err(format!("its `{}` is not an object", field.name)),
            "apiKeySecurityScheme" => Self::ApiKey {
                place: (text(&body[place]).to_ascii_lowercase().parse())
                    .map_err(|_| format!("its `{place}` is not `header`, `query` or `cookie`"))?,
                name: text(&body["name"]),
            },
            "httpAuthSecurityScheme" => Self::Http { scheme: text(&body["scheme"]) },
            "oauth2SecurityScheme" => Self::OAuth {
                flows: FlowKind::ALL.iter().filter_map(|&kind| Flow::read(kind, &body["flows"])).collect(),
                metadata_url: url(&body["oauth2MetadataUrl"]),
            },
            "openIdConnectSecurityScheme" => Self::OpenId { url: text(&body["openIdConnectUrl"]) },
            _ => Self::MutualTls,
        })
    }
}

fn why_untyped(scheme: &Value) -> String {
    match scheme["type"].as_str() {
        Some(word) => format!("its `type` is `{}`, and not one of `{}`", brief(word), TYPES.join("`, `")),
        None if scheme["scheme"]["$case"].is_string() => {
            "`$case` is how the JavaScript SDK holds it in memory; serve `AgentCard.toJSON(card)`".to_owned()
        }
        None => "it has neither a `type` nor a member such as `httpAuthSecurityScheme`".to_owned(),
    }
}

impl Flow {
    fn read(kind: FlowKind, flows: &Value) -> Option<Self> {
        let flow = flows.get(kind.as_str()).filter(|flow| flow.is_object())?;
        let scopes = members(&flow["scopes"]).map(|(scope, _)| scope.clone()).collect();
        Some(Self { kind, token_url: url(&flow["tokenUrl"]), scopes })
    }
}

fn url(value: &Value) -> Option<String> {
    Some(text(value)).filter(|url| !url.is_empty())
}

/// Reads a card's `securitySchemes`.
pub(super) fn schemes(declared: &Value) -> Result<IndexMap<String, Scheme>, CardError> {
    let member = Member::Card.named("securitySchemes");
    if !declared.is_object() && !declared.is_null() {
        return Err(CardError::at(member, "is not an object"));
    }
    let read = |(name, scheme): (&String, &Value)| match Scheme::read(scheme) {
        Ok(scheme) => Ok((name.clone(), scheme)),
        Err(why) => Err(CardError::at(member.named(name), format!("is not a readable scheme: {why}"))),
    };
    members(declared).map(read).collect()
}

/// Which member of `owner`, a card or a skill, holds its requirements. An empty list is left out of what is signed,
/// so it must not be able to hide the other.
pub(super) fn requirements_member(owner: &Value) -> &'static str {
    if is_unset(&owner["securityRequirements"]) { "security" } else { "securityRequirements" }
}

/// The requirements of `owner`, a card or a skill.
pub(super) fn requirements(owner: &Value) -> Result<Vec<Requirement>, CardError> {
    let name = requirements_member(owner);
    if !owner[name].is_array() && !owner[name].is_null() {
        return Err(CardError::at(name, "is not an array"));
    }
    let read = |(index, written)| {
        requirement(written).ok_or_else(|| CardError::at(format!("{name}[{index}]"), "does not map schemes to scopes"))
    };
    items(&owner[name]).iter().enumerate().map(read).collect()
}

/// Reads `{"schemes": {name: {"list": scopes}}}`, or `{name: scopes}` as it was before 1.0.
fn requirement(written: &Value) -> Option<Requirement> {
    let stated = written.as_object()?.iter().filter(|(name, value)| !shape::REQUIREMENT.leaves_out(name, value));
    let schemes: Vec<_> = match written["schemes"].as_object() {
        Some(schemes) if !schemes.is_empty() => schemes.iter().collect(),
        _ => stated.collect(),
    };
    let scopes = |scopes: &Value| match if scopes.is_object() { &scopes["list"] } else { scopes } {
        Value::Null => Some(Vec::new()),
        list => list.as_array()?.iter().map(|scope| scope.as_str().map(str::to_owned)).collect(),
    };
    schemes.into_iter().map(|(name, list)| Some((name.clone(), scopes(list)?))).collect()
}

/// What the `authentication` of a 0.1 card says. It has only names, and an API key's name alone is of no use.
pub(super) fn from_authentication(authentication: &Value) -> (IndexMap<String, Scheme>, Vec<Requirement>) {
    let read = |name: String| match name.to_ascii_lowercase().as_str() {
        "basic" | "bearer" => Some((name.clone(), Scheme::Http { scheme: name })),
        "oauth2" => Some((name, Scheme::OAuth { flows: Vec::new(), metadata_url: None })),
        _ => None,
    };
    let schemes: IndexMap<_, _> = items(&authentication["schemes"]).iter().map(text).filter_map(read).collect();
    let requirements = schemes.keys().map(|name| Requirement::from([(name.clone(), Vec::new())])).collect();
    (schemes, requirements)
}
