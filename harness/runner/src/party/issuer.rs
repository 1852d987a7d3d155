//! The mock authorization server: metadata, keys, introspection and client credentials.

use std::collections::HashMap;
use std::sync::Arc;

use hopcheck_core::flow::call::Introspection;
use hopcheck_core::forge::claims::OTHER_ISSUER;
use hopcheck_core::forge::{Algorithm, Forge, Token};
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::{Party, Request, Response};
use hopcheck_core::wire::oauth::Parameters;
use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use super::listener::{Peer, reply, reply_as};
use super::now;
use super::upstream::Upstream;
use super::witness::Mock;

const JWKS: &str = "/.well-known/jwks.json";
const INTROSPECT: &str = "/introspect";

pub(crate) struct Issuer {
    pub forge: Arc<Forge>,
    algorithm: Algorithm,
    tokens: Mutex<HashMap<String, Record>>,
    impostor: Mutex<Option<String>>,
    pub(super) upstream: Mutex<Upstream>,
}

#[derive(Clone)]
struct Record {
    claims: Map<String, Value>,
    /// How to answer about it, where that is not simply the truth.
    answer: Option<Introspection>,
}

/// Keeps the impostor in the issuer's place until it is dropped.
pub(crate) struct Impersonation<'a>(&'a Issuer);

impl Drop for Impersonation<'_> {
    fn drop(&mut self) {
        *self.0.impostor.lock() = None;
    }
}

impl Issuer {
    pub(super) fn new(forge: Arc<Forge>, algorithm: Algorithm) -> Self {
        Self { forge, algorithm, tokens: Mutex::default(), impostor: Mutex::default(), upstream: Mutex::default() }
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
        self.tokens.lock().insert(token.text.clone(), Record { claims: token.claims.clone(), answer });
    }

    pub(super) fn forget(&self, token: &str) {
        self.tokens.lock().remove(token);
    }

    fn live_record(&self, token: &str) -> Option<Record> {
        let is_live = |record: &Record| record.claims.get("exp").and_then(Value::as_i64).is_some_and(|exp| exp > now());
        self.tokens.lock().get(token).cloned().filter(is_live)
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
            "grant_types_supported": ["authorization_code", "refresh_token", "client_credentials"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": authentication,
            "introspection_endpoint_auth_methods_supported": authentication,
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": self.algorithms(),
        })
    }

    /// Anyone may ask. How the target authenticates here is not under test, and it only ever learns of test tokens.
    fn introspect(&self, request: &Request, peer: Peer<'_>) -> Option<Response> {
        let Some(Record { claims, answer }) = parameter(request, "token").and_then(|token| self.live_record(&token))
        else {
            return Some(reply(200, &json!({"active": false})));
        };
        let with = |members: Value| {
            let mut body = claims.clone();
            body.insert("token_type".to_owned(), json!("Bearer"));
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

    /// Gives a proxy its users' tokens, and any target one of its own for calling the downstream API.
    fn token(&self, request: &Request) -> Response {
        let Forge { client_id, client_secret, .. } = &*self.forge;
        let is_client = request.basic_credentials() == Some((client_id.clone(), client_secret.clone()))
            || parameter(request, "client_secret").as_ref() == Some(client_secret);
        match parameter(request, "grant_type").as_deref() {
            _ if !is_client => reply(401, &json!({"error": "invalid_client"})),
            Some("authorization_code" | "refresh_token") => self.grant(&Parameters::of(request)),
            Some("client_credentials") => {
                reply(200, &json!({"access_token": unique(), "token_type": "Bearer", "expires_in": 3600}))
            }
            _ => reply(400, &json!({"error": "unsupported_grant_type"})),
        }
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
            ("POST", "/token") => self.token(request),
            _ => reply(404, &json!({"error": "not_found"})),
        })
    }

    fn impostor(&self) -> Option<String> {
        self.impostor.lock().clone()
    }
}
