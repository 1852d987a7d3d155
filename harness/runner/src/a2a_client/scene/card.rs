//! What the agent's card says, and how each version of A2A writes that.
//!
//! An honest card has no empty value, since verifiers disagree on whether those are signed.

use hopcheck_core::errand::TENANT;
use hopcheck_core::flow::errand::{Dialect, Given, Scheme};
use serde_json::{Map, Value, json};

use super::binding::{JSON_RPC_PATH, REST_PATH, USUAL_BASE};
use super::issuer::TOKEN_PATH;

pub(super) const KEY_HEADER: &str = "X-API-Key";
const SCOPE: &str = "notes";

#[derive(Clone)]
pub(in crate::a2a_client) struct Blueprint {
    pub name: &'static str,
    pub description: &'static str,
    /// The id and the description of each.
    pub skills: Vec<(&'static str, &'static str)>,
    pub interfaces: Vec<Interface>,
    /// A caller has to meet all the methods of any one of these.
    pub requirements: Vec<Vec<Method>>,
    /// The methods that the card describes.
    pub methods: Vec<Method>,
    pub token_url: String,
    pub key_header: &'static str,
    given: Given,
}

#[derive(Clone)]
pub(in crate::a2a_client) struct Interface {
    pub url: String,
    pub binding: String,
    pub version: &'static str,
    pub tenant: Option<&'static str>,
}

/// A way to authenticate.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::a2a_client) enum Method {
    Oauth,
    Bearer,
    Key,
}

impl Interface {
    /// The interface for `dialect` on the host at `origin`, where an honest card has it.
    pub fn usual(dialect: Dialect, origin: &str) -> Self {
        Self::below(USUAL_BASE, dialect, origin)
    }

    /// The same at another path, if its binding has paths.
    pub fn unusual(dialect: Dialect, origin: &str) -> Self {
        Self::below("/other", dialect, origin)
    }

    fn below(base: &str, dialect: Dialect, origin: &str) -> Self {
        let url = match dialect {
            Dialect::JsonRpc | Dialect::Legacy => format!("{origin}{base}{JSON_RPC_PATH}"),
            Dialect::HttpJson => format!("{origin}{base}{REST_PATH}"),
            Dialect::Grpc => origin.rsplit('/').next().unwrap_or(origin).to_owned(),
        };
        Self { url, binding: dialect.binding().to_string(), version: dialect.revision().as_str(), tenant: None }
    }

    fn render(&self) -> Value {
        let mut interface = json!({"url": self.url, "protocolBinding": self.binding, "protocolVersion": self.version});
        if let Some(tenant) = self.tenant {
            interface["tenant"] = tenant.into();
        }
        interface
    }
}

impl Method {
    fn name(self) -> String {
        match self {
            Self::Oauth => "oauth",
            Self::Bearer => "bearer",
            Self::Key => "key",
        }
        .to_owned()
    }
}

impl Blueprint {
    pub(super) fn new(given: Given, origin: &str, issuer: &str) -> Self {
        let methods = match given.scheme {
            None | Some(Scheme::Token) => vec![Method::Oauth, Method::Bearer],
            Some(Scheme::ApiKey) => vec![Method::Key],
            Some(Scheme::Open) => vec![],
        };
        Self {
            name: "Notes",
            description: "Keeps short notes.",
            skills: vec![("take-note", "Writes a note down.")],
            interfaces: vec![Interface {
                tenant: given.tenant.then_some(TENANT),
                ..Interface::usual(given.dialect, origin)
            }],
            requirements: methods.iter().map(|method| vec![*method]).collect(),
            methods,
            token_url: format!("{issuer}{TOKEN_PATH}"),
            key_header: KEY_HEADER,
            given,
        }
    }

    /// The card, without a signature.
    pub fn render(&self) -> Value {
        let is_legacy = self.given.dialect == Dialect::Legacy;
        let skills = self
            .skills
            .iter()
            .map(|(id, description)| json!({"id": id, "name": id, "description": description, "tags": ["notes"]}));
        let mut card = json!({
            "name": self.name,
            "description": self.description,
            "provider": {"organization": "hopcheck", "url": "https://notes.test"},
            "version": "1.0.0",
            "capabilities": {"streaming": true, "pushNotifications": true},
            "defaultInputModes": ["text/plain"],
            "defaultOutputModes": ["text/plain"],
            "skills": Value::from_iter(skills),
        });
        match &self.interfaces[..] {
            [first, ..] if is_legacy => {
                card["protocolVersion"] = "0.3.0".into();
                card["url"] = first.url.as_str().into();
                card["preferredTransport"] = first.binding.as_str().into();
                card["supportsAuthenticatedExtendedCard"] = self.given.extended.into();
            }
            interfaces => {
                card["supportedInterfaces"] = interfaces.iter().map(Interface::render).collect();
                card["capabilities"]["extendedAgentCard"] = self.given.extended.into();
            }
        }
        if !self.methods.is_empty() {
            let schemes = self.methods.iter().map(|&method| (method.name(), self.scheme(method, is_legacy)));
            card["securitySchemes"] = Map::from_iter(schemes).into();
        }
        if !self.requirements.is_empty() {
            let requirements = self.requirements.iter().map(|methods| requirement(methods, is_legacy));
            card[if is_legacy { "security" } else { "securityRequirements" }] = requirements.collect();
        }
        card
    }

    fn scheme(&self, method: Method, is_legacy: bool) -> Value {
        let (kind, wrapper, mut scheme) = match method {
            Method::Oauth => {
                let flow = json!({"tokenUrl": self.token_url, "scopes": {SCOPE: "Write notes"}});
                ("oauth2", "oauth2SecurityScheme", json!({"flows": {"clientCredentials": flow}}))
            }
            Method::Bearer => ("http", "httpAuthSecurityScheme", json!({"scheme": "bearer"})),
            Method::Key => {
                let place = if is_legacy { "in" } else { "location" };
                ("apiKey", "apiKeySecurityScheme", json!({place: "header", "name": self.key_header}))
            }
        };
        if !is_legacy {
            return json!({wrapper: scheme});
        }
        scheme["type"] = kind.into();
        scheme
    }
}

fn requirement(methods: &[Method], is_legacy: bool) -> Value {
    let scopes = if is_legacy { json!([SCOPE]) } else { json!({"list": [SCOPE]}) };
    let schemes = Map::from_iter(methods.iter().map(|method| (method.name(), scopes.clone())));
    if is_legacy || schemes.is_empty() { schemes.into() } else { json!({"schemes": schemes}) }
}
