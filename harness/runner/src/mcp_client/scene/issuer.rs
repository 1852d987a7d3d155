//! An authorization server for clients: its metadata, registration and authorization endpoint.
//!
//! It refuses what is wrong, such as a bad verifier or an unregistered redirect URI. It serves a client that merely
//! leaves something out, such as PKCE or `resource`, so that the run goes on and a rule reports the gap.

use std::collections::HashMap;

use hopcheck_core::flow::visit::discovery::{IssuerRoute, ResourceRoute};
use hopcheck_core::flow::visit::{Enrolment, Given, Identification, Sequel};
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::{Party, Response};
use hopcheck_core::visit::{SecretKind, Step};
use hopcheck_core::wire::oauth::is_registered;
use serde_json::{Value, json};
use url::Url;

use super::Call;
use super::token_endpoint::oauth_error;
use super::vault::Vault;
use crate::party::{CLIENT_ID, now, reply, reply_as};

/// What a client sends here is kept with each of its grants, so it has to be small.
const LARGEST_REQUEST: usize = 16 << 10;
pub(super) const DPOP_ALGORITHMS: [&str; 4] = ["ES256", "EdDSA", "PS256", "RS256"];

pub(in crate::mcp_client) struct Issuer {
    pub party: Party,
    pub origin: String,
    pub path: &'static str,
    pub route: Option<IssuerRoute>,
    /// The identifier that it claims, where that is not its own.
    pub alias: Option<String>,
    /// Whether it also serves `/authorize`, `/token` and `/register`, which no metadata names.
    pub has_default_endpoints: bool,
    /// The ways of getting a client id that it offers.
    pub enrolments: Vec<Enrolment>,
    /// The only method of client authentication that it takes.
    pub method: Option<Method>,
    /// The methods that its metadata lists.
    pub listed_methods: &'static [Method],
    /// Whether an empty secret counts as a wrong one, and not as none.
    pub refuses_empty_secret: bool,
    /// Whether a client may ask only for the scopes that it registered.
    pub limits_scopes: bool,
    /// Whether it takes any client's word for who it is.
    pub is_gullible: bool,
    pub iss: Identification,
    pub has_dpop: bool,
    /// The only `resource` that it takes.
    pub resource: Option<String>,
    pub rotation: Rotation,
    /// What sets the lifetimes of its access tokens, and how many it has issued.
    pub sequel: Option<Sequel>,
    pub issued: usize,
    /// What it makes of a unique value, to get a code or an access token.
    pub code_shape: fn(String) -> String,
    pub token_shape: fn(String) -> String,
    pub clients: HashMap<String, Client>,
    pub codes: HashMap<String, Grant>,
    pub refresh_tokens: HashMap<String, Grant>,
    pub sign_ins: usize,
}

/// How a client authenticates at the token endpoint.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::mcp_client) enum Method {
    None,
    Basic,
    Post,
    Assertion,
}

impl Method {
    const REGISTRABLE: [Self; 3] = [Self::Basic, Self::Post, Self::None];

    fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Basic => "client_secret_basic",
            Self::Post => "client_secret_post",
            Self::Assertion => "private_key_jwt",
        }
    }
}

/// When a token response has a refresh token.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::mcp_client) enum Rotation {
    /// Always, and the one before it is then spent.
    Always,
    /// Only for a code.
    Once,
    Never,
}

#[derive(Default)]
pub(in crate::mcp_client) struct Client {
    pub secret: Option<String>,
    /// Its public key, as a JWK.
    pub key: Option<Value>,
    /// With `None` it may use any, since we have no way to know its own.
    redirect_uris: Option<Vec<String>>,
    scope: String,
}

/// What a user agreed to.
#[derive(Clone)]
pub(in crate::mcp_client) struct Grant {
    pub client_id: String,
    pub redirect_uri: String,
    /// The PKCE challenge, and whether it is S256.
    pub challenge: Option<(String, bool)>,
    pub scopes: Vec<String>,
    pub user: usize,
}

/// A redirect to `location`.
pub(in crate::mcp_client) fn redirect(status: u16, location: &str) -> Response {
    let mut response = reply_as(status, "text/plain", String::new());
    response.headers.set("location", location);
    response
}

impl Issuer {
    pub(super) fn new(party: Party, origin: String, given: Given) -> Self {
        Self {
            party,
            origin,
            path: "",
            route: None,
            alias: None,
            has_default_endpoints: false,
            enrolments: given.client.map_or_else(|| vec![Enrolment::Document, Enrolment::Dynamic], |only| vec![only]),
            method: None,
            listed_methods: &Method::REGISTRABLE,
            refuses_empty_secret: false,
            limits_scopes: false,
            is_gullible: false,
            iss: given.iss.unwrap_or(Identification::Absent),
            has_dpop: given.dpop,
            resource: None,
            rotation: Rotation::Always,
            sequel: given.then.filter(|_| party == Party::Issuer),
            issued: 0,
            code_shape: |code| code,
            token_shape: |token| token,
            clients: HashMap::new(),
            codes: HashMap::new(),
            refresh_tokens: HashMap::new(),
            sign_ins: 0,
        }
    }

    /// Moves it to where `given` has the server's issuer.
    pub(super) fn place(&mut self, given: Given, servers_origin: &str) {
        use IssuerRoute::*;
        self.route = given.issuer_metadata;
        self.path = match self.route {
            None | Some(Oauth | Openid | OauthFirst | Absent) => "",
            Some(Slash) => "/",
            Some(PathOauth | PathOpenid | PathAppended | PathOauthFirst | PathOpenidFirst | PathBesideRoot) => {
                "/tenant"
            }
            Some(DeepOauth | DeepAppended) => "/auth/realms/v2.0",
            Some(PathSlash) => "/tenant/",
        };
        let is_servers_own = given.resource_metadata == Some(ResourceRoute::Absent);
        if is_servers_own {
            servers_origin.clone_into(&mut self.origin);
        }
        // Where a route is under test, a client that misses it must not get through by guessing.
        self.has_default_endpoints = self.route == Some(Absent) || self.route.is_none() && !is_servers_own;
    }

    pub(super) fn preregister(&mut self, vault: &mut Vault, key: &Value) {
        let secret = Some(vault.give(SecretKind::ClientSecret, self.party, unique()));
        self.clients.insert(CLIENT_ID.to_owned(), Client { secret, key: Some(key.clone()), ..Client::default() });
    }

    /// The identifier that leads to its metadata.
    pub fn id(&self) -> String {
        format!("{}{}", self.origin, self.path)
    }

    pub fn endpoint(&self, name: &str) -> String {
        format!("{}/oauth/{name}", self.id().trim_end_matches('/'))
    }

    pub fn serves(&self, location: &str) -> bool {
        let name = location.rsplit('/').next().unwrap_or_default();
        let is_default = self.has_default_endpoints && location == format!("{}/{name}", self.origin);
        ["authorize", "token", "register"].contains(&name) && (is_default || location.starts_with(&self.endpoint("")))
    }

    /// One document serves RFC 8414 and OpenID discovery alike.
    pub fn metadata(&self) -> Value {
        let has_assertions = self.enrolments.contains(&Enrolment::Assertion);
        let methods = self.listed_methods.iter().copied().chain(has_assertions.then_some(Method::Assertion));
        let mut document = json!({
            "issuer": self.alias.clone().unwrap_or_else(|| self.id()),
            "authorization_endpoint": self.endpoint("authorize"),
            "token_endpoint": self.endpoint("token"),
            "jwks_uri": format!("{}/jwks.json", self.origin),
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code", "refresh_token", "client_credentials"],
            "code_challenge_methods_supported": ["S256"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": ["RS256"],
        });
        let optional = [
            (
                "token_endpoint_auth_methods_supported",
                !self.listed_methods.is_empty(),
                methods.map(Method::name).collect(),
            ),
            ("token_endpoint_auth_signing_alg_values_supported", has_assertions, json!(["ES256"])),
            ("registration_endpoint", self.enrolments.contains(&Enrolment::Dynamic), json!(self.endpoint("register"))),
            ("client_id_metadata_document_supported", self.enrolments.contains(&Enrolment::Document), json!(true)),
            ("authorization_response_iss_parameter_supported", self.iss == Identification::Advertised, json!(true)),
            ("dpop_signing_alg_values_supported", self.has_dpop, json!(DPOP_ALGORITHMS)),
        ];
        for (name, _, value) in optional.into_iter().filter(|(_, is_offered, _)| *is_offered) {
            document[name] = value;
        }
        document
    }

    pub fn answer(&mut self, call: &Call, vault: &mut Vault) -> Response {
        let answered = match call.step {
            _ if call.request.url.len() + call.request.body.len() > LARGEST_REQUEST => {
                Err(oauth_error(413, "invalid_request", "The request is over the limit of 16 KiB"))
            }
            Step::Registration => self.register(&call.json, vault),
            Step::Authorization => self.authorize(call, vault),
            _ => self.grant(call, vault),
        };
        let (Ok(response) | Err(response)) = answered;
        response
    }

    fn register(&mut self, metadata: &Value, vault: &mut Vault) -> Result<Response, Response> {
        if !self.enrolments.contains(&Enrolment::Dynamic) {
            return Err(oauth_error(404, "not_found", "This issuer has no dynamic registration"));
        }
        let mut answer = metadata
            .as_object()
            .cloned()
            .ok_or_else(|| oauth_error(400, "invalid_client_metadata", "The body is no JSON object"))?;
        answer.retain(|_, value| !value.is_null());
        let wanted =
            Method::REGISTRABLE.into_iter().find(|method| metadata["token_endpoint_auth_method"] == method.name());
        // RFC 7591 section 2 makes Basic the default, and lets the issuer replace what it cannot do.
        let method = self.method.or(wanted).unwrap_or(Method::Basic);
        let secret = (method != Method::None).then(|| vault.give(SecretKind::ClientSecret, self.party, unique()));
        let id = format!("client-{}", unique());

        let mut answer = Value::from(answer);
        answer["client_id"] = id.clone().into();
        answer["client_id_issued_at"] = now().into();
        answer["token_endpoint_auth_method"] = method.name().into();
        if let Some(secret) = &secret {
            answer["client_secret"] = secret.clone().into();
            answer["client_secret_expires_at"] = 0.into();
        }
        let redirect_uris = Some(serde_json::from_value(metadata["redirect_uris"].clone()).unwrap_or_default());
        self.clients.insert(
            id,
            Client {
                secret,
                key: None,
                redirect_uris,
                scope: metadata["scope"].as_str().unwrap_or_default().to_owned(),
            },
        );
        Ok(reply(201, &answer))
    }

    /// Whether `id` is a URL that stands for a metadata document. None is fetched, since it may be on any host.
    pub(super) fn takes_as_document(&self, id: &str) -> bool {
        self.enrolments.contains(&Enrolment::Document) && id.contains("://")
    }

    /// The user signs in and agrees at once.
    fn authorize(&mut self, call: &Call, vault: &mut Vault) -> Result<Response, Response> {
        let parameters = &call.parameters;
        let refuse = |description| oauth_error(400, "invalid_request", description);
        let id = parameters.get("client_id").ok_or_else(|| refuse("client_id is missing"))?;
        let client = self.clients.get(id).filter(|_| !self.is_gullible);
        if client.is_none() && !self.is_gullible && !self.takes_as_document(id) {
            return Err(refuse("No client has this client_id"));
        }
        let registered = client.and_then(|client| client.redirect_uris.as_deref());
        let only = registered.filter(|uris| uris.len() == 1).map(|uris| uris[0].as_str());
        let uri = parameters.get("redirect_uri").or(only).ok_or_else(|| refuse("redirect_uri is missing"))?;
        let is_known = registered.is_none_or(|uris| is_registered(uri, uris.iter().map(String::as_str)));
        let mut callback =
            Url::parse(uri).ok().filter(|_| is_known).ok_or_else(|| refuse("redirect_uri is not registered"))?;

        let has_registered = |scope| client.is_some_and(|client| client.scope.split(' ').any(|known| known == scope));
        let outcome = match parameters.get("response_type") {
            _ if self.limits_scopes && !parameters.scopes().all(has_registered) => {
                ("error", "invalid_scope".to_owned())
            }
            Some("code") if self.knows_resource(call) => {
                let is_s256 = parameters.get("code_challenge_method") == Some("S256");
                self.sign_ins += 1;
                let grant = Grant {
                    client_id: id.to_owned(),
                    redirect_uri: uri.to_owned(),
                    challenge: parameters.get("code_challenge").map(|challenge| (challenge.to_owned(), is_s256)),
                    scopes: parameters.scopes().map(str::to_owned).collect(),
                    user: self.sign_ins,
                };
                let code = vault.give(SecretKind::Code, self.party, (self.code_shape)(unique()));
                self.codes.insert(code.clone(), grant);
                ("code", code)
            }
            Some("code") => ("error", "invalid_target".to_owned()),
            _ => ("error", "unsupported_response_type".to_owned()),
        };
        let state = parameters.get("state").map(|state| ("state", state.to_owned()));
        let iss =
            (self.iss != Identification::Absent).then(|| ("iss", self.alias.clone().unwrap_or_else(|| self.id())));
        callback.query_pairs_mut().extend_pairs([outcome].into_iter().chain(state).chain(iss));
        Ok(redirect(302, callback.as_str()))
    }

    pub(super) fn knows_resource(&self, call: &Call) -> bool {
        self.resource.as_ref().is_none_or(|known| call.parameters.all("resource").all(|given| given == known))
    }
}
