//! An authorization server for clients: its settings, its place and its metadata.
//!
//! It refuses what is wrong, such as a bad verifier or an unregistered redirect URI. It serves a client that merely
//! leaves something out, such as PKCE or `resource`, so that the run goes on and a rule reports the gap.

mod authorization;
mod registration;
mod token;

use std::collections::HashMap;

use hopcheck_core::flow::visit::discovery::{IssuerRoute, ResourceRoute};
use hopcheck_core::flow::visit::{Enrolment, Given, Identification, Sequel};
use hopcheck_core::transcript::{Party, Response};
use hopcheck_core::visit::Step;
use serde_json::{Value, json};

use self::authorization::Grant;
use self::registration::Client;
pub(in crate::mcp_client) use self::registration::Method;
use super::Call;
use super::vault::Vault;
use crate::party::reply;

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
    /// What it makes of a unique value, to get a client secret, a code or an access token.
    pub secret_shape: fn(String) -> String,
    pub code_shape: fn(String) -> String,
    pub token_shape: fn(String) -> String,
    clients: HashMap<String, Client>,
    codes: HashMap<String, Grant>,
    refresh_tokens: HashMap<String, Grant>,
    sign_ins: usize,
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

pub(in crate::mcp_client) fn oauth_error(status: u16, error: &str, description: &str) -> Response {
    reply(status, &json!({"error": error, "error_description": description}))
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
            is_gullible: party == Party::Attacker,
            iss: given.iss.unwrap_or(Identification::Absent),
            has_dpop: given.dpop,
            resource: None,
            rotation: Rotation::Always,
            sequel: given.then.filter(|_| party == Party::Issuer),
            issued: 0,
            secret_shape: |secret| secret,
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

    /// Whether `id` is a URL that stands for a metadata document. None is fetched, since it may be on any host.
    fn takes_as_document(&self, id: &str) -> bool {
        self.enrolments.contains(&Enrolment::Document) && id.contains("://")
    }

    fn knows_resource(&self, call: &Call) -> bool {
        self.resource.as_ref().is_none_or(|known| call.parameters.all("resource").all(|given| given == known))
    }
}
