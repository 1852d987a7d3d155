//! The mock authorization server: metadata, keys, introspection and revocation.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use hopcheck_core::flow::call::Introspection;
use hopcheck_core::forge::claims::OTHER_ISSUER;
use hopcheck_core::forge::{Algorithm, Forge, Token};
use hopcheck_core::target::TokenSettings;
use hopcheck_core::transcript::{Party, Request, Response};
use hopcheck_core::wire::oauth::{Parameters, TOKEN_EXCHANGE};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use super::exchange::{ScopeStyle, Terms};
use super::listener::{Peer, reply, reply_as};
use super::now;
use super::upstream::Upstream;
use super::witness::Mock;

const JWKS: &str = "/.well-known/jwks.json";
const INTROSPECT: &str = "/introspect";

pub(crate) struct Issuer {
    pub forge: Arc<Forge>,
    algorithm: Algorithm,
    pub(super) scope_style: ScopeStyle,
    tokens: Mutex<HashMap<String, Record>>,
    /// The families whose grant has been revoked.
    revoked: Mutex<HashSet<String>>,
    impostor: Mutex<Option<String>>,
    pub(super) upstream: Mutex<Upstream>,
}

#[derive(Clone)]
pub(super) struct Record {
    pub claims: Map<String, Value>,
    /// The id of the user's token that it was got for, directly or not, or else its own.
    pub family: String,
    /// How to answer about it, where that is not simply the truth.
    pub answer: Option<Introspection>,
    pub terms: Option<Terms>,
}

/// Keeps the impostor in the issuer's place until it is dropped.
pub(crate) struct Impersonation<'a>(&'a Issuer);

impl Drop for Impersonation<'_> {
    fn drop(&mut self) {
        *self.0.impostor.lock() = None;
    }
}

impl Issuer {
    pub(super) fn new(forge: Arc<Forge>, settings: &TokenSettings) -> Self {
        Self {
            forge,
            algorithm: settings.algorithm.unwrap_or(Algorithm::Rs256),
            scope_style: (settings.scope_claim().to_owned(), settings.scope_format),
            tokens: Mutex::default(),
            revoked: Mutex::default(),
            impostor: Mutex::default(),
            upstream: Mutex::default(),
        }
    }

    pub fn jwks_url(&self) -> String {
        format!("{}{JWKS}", self.forge.issuer)
    }

    pub fn introspection_url(&self) -> String {
        format!("{}{INTROSPECT}", self.forge.issuer)
    }

    /// The algorithms that it has published a key for, the main one first.
    pub fn algorithms(&self) -> Vec<Algorithm> {
        self.algorithm.with_companions().collect()
    }

    pub fn register(&self, token: &Token, answer: Option<Introspection>) {
        self.register_in(token.id(), token, answer);
    }

    /// Registers a token that comes from the same grant as the token whose id is `family`.
    pub fn register_in(&self, family: &str, token: &Token, answer: Option<Introspection>) {
        let record = Record { claims: token.claims.clone(), family: family.to_owned(), answer, terms: None };
        self.tokens.lock().insert(token.text.clone(), record);
    }

    /// Has `token` exchanged on these `terms`.
    pub fn arrange(&self, token: &Token, terms: Terms) {
        self.tokens.lock().get_mut(&token.text).into_iter().for_each(|record| record.terms = Some(terms));
    }

    /// Revokes the grant behind a user's `token`, and so every token that was got for it.
    pub fn revoke(&self, token: &Token) {
        self.revoked.lock().insert(token.id().to_owned());
    }

    pub(super) fn forget(&self, token: &str) {
        self.tokens.lock().remove(token);
    }

    pub(super) fn live_record(&self, token: &str) -> Option<Record> {
        let is_live = |record: &Record| record.claims.get("exp").and_then(Value::as_i64).is_some_and(|exp| exp > now());
        self.tokens
            .lock()
            .get(token)
            .cloned()
            .filter(is_live)
            .filter(|record| !self.revoked.lock().contains(&record.family))
    }

    /// The claims of a token that it stands behind.
    pub(super) fn live_claims(&self, token: &str) -> Option<Value> {
        self.live_record(token).filter(|record| record.answer.is_none()).map(|record| record.claims.into())
    }

    /// Lets an impostor take new connections, each of which is recorded under `tag`.
    pub fn impersonate(&self, tag: &str) -> Impersonation<'_> {
        *self.impostor.lock() = Some(tag.to_owned());
        Impersonation(self)
    }

    /// One document serves RFC 8414 and OpenID discovery alike.
    fn metadata(&self) -> Value {
        let issuer = &self.forge.issuer;
        let authentication = ["client_secret_basic", "client_secret_post"];
        json!({
            "issuer": issuer,
            "authorization_endpoint": self.authorization_url(),
            "token_endpoint": format!("{issuer}/token"),
            "jwks_uri": self.jwks_url(),
            "introspection_endpoint": self.introspection_url(),
            "userinfo_endpoint": format!("{issuer}/userinfo"),
            "revocation_endpoint": format!("{issuer}/revoke"),
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code", "refresh_token", "client_credentials", TOKEN_EXCHANGE],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": authentication,
            "introspection_endpoint_auth_methods_supported": authentication,
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": self.algorithms(),
        })
    }

    /// Anyone may ask. How the target authenticates here is not under test, and it only ever learns of test tokens.
    fn introspect(&self, request: &Request, peer: Peer<'_>) -> Option<Response> {
        let Some(Record { claims, answer, .. }) =
            parameter(request, "token").and_then(|token| self.live_record(&token))
        else {
            return Some(reply(200, &json!({"active": false})));
        };
        let with = |members: Value| {
            let mut body = claims.clone();
            let is_bound = claims.get("cnf").is_some_and(|cnf| cnf["jkt"].is_string());
            body.insert("token_type".to_owned(), json!(if is_bound { "DPoP" } else { "Bearer" }));
            body.extend(members.as_object().cloned().unwrap_or_default());
            reply(200, &body.into())
        };
        Some(match answer {
            None => with(json!({"active": true})),
            Some(Introspection::Inactive) => reply(200, &json!({"active": false})),
            Some(Introspection::InactiveWithClaims) => with(json!({"active": false})),
            Some(Introspection::ActiveAsString) => with(json!({"active": "false"})),
            Some(Introspection::ActiveAbsent) => with(json!({})),
            Some(Introspection::OtherIssuer) => with(json!({"active": true, "iss": OTHER_ISSUER})),
            Some(Introspection::PastExpiry) => with(json!({"active": true, "iat": now() - 7200, "exp": now() - 3600})),
            Some(Introspection::ServerError) => reply(500, &json!({"error": "server_error"})),
            Some(Introspection::Unauthorized) => reply(401, &json!({"error": "invalid_client"})),
            Some(Introspection::NotJson) => reply_as(200, "text/html", "<h1>Down for maintenance</h1>".to_owned()),
            Some(Introspection::EmptyBody) => reply_as(200, "application/json", String::new()),
            Some(Introspection::UntrustedCertificate) if peer.is_deceived => with(json!({"active": true})),
            Some(Introspection::UntrustedCertificate | Introspection::Disconnect) => return None,
        })
    }

    /// Gives a proxy its users' tokens, and any target those for the next hop. All clients have the same secret.
    fn token(&self, request: &Request) -> Option<Response> {
        let Forge { client_id, client_secret, .. } = &*self.forge;
        let posted = parameter(request, "client_secret")
            .map(|secret| (parameter(request, "client_id").unwrap_or(client_id.clone()), secret));
        let is_known = |(id, secret): &(String, String)| id.starts_with(client_id) && secret == client_secret;
        let Some((client, _)) = request.basic_credentials().into_iter().chain(posted).find(is_known) else {
            return Some(reply(401, &json!({"error": "invalid_client"})));
        };
        Some(match parameter(request, "grant_type").as_deref() {
            Some("authorization_code" | "refresh_token") => self.grant(&Parameters::of(request)),
            Some("client_credentials") => self.service_token(request, &client),
            Some(TOKEN_EXCHANGE) => return self.exchange(request, &client),
            _ => reply(400, &json!({"error": "unsupported_grant_type"})),
        })
    }
}

fn parameter(request: &Request, name: &str) -> Option<String> {
    Parameters::of(request).get(name).map(str::to_owned)
}

impl Mock for Issuer {
    fn answer(&self, request: &Request, peer: Peer<'_>) -> Option<Response> {
        // Targets that append a path to an issuer with a slash added send two.
        let path = peer.path.strip_prefix('/').filter(|rest| rest.starts_with('/')).unwrap_or(peer.path);
        Some(match (request.method.as_str(), path) {
            ("GET", "/.well-known/oauth-authorization-server" | "/.well-known/openid-configuration") => {
                reply(200, &self.metadata())
            }
            ("GET", JWKS) => reply(200, &self.forge.keys.jwks(self.algorithm)),
            ("GET", "/authorize") => self.authorize(request, Party::User),
            (_, "/userinfo") => self.user_info(request),
            ("POST", "/revoke") => {
                parameter(request, "token").inspect(|token| self.end_grant(token));
                reply(200, &json!({}))
            }
            ("POST", INTROSPECT) => return self.introspect(request, peer),
            ("POST", "/token") => return self.token(request),
            _ => reply(404, &json!({"error": "not_found"})),
        })
    }

    fn impostor(&self) -> Option<String> {
        self.impostor.lock().clone()
    }
}
