//! The tokens that have been issued. Each is a JWT, and its `jti` leads to a record that has the last word on it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    Server, Store,
    failure::Failure,
    grant::{Grant, Latch},
    scopes::Scopes,
};
use crate::{Guard, bearer::now, es256, identifiers::random};

const HOUR: f64 = 3600.0;
const DAY: f64 = 24.0 * HOUR;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Access,
    Refresh,
    Id,
}

pub struct Token {
    pub kind: Kind,
    pub grant: Arc<Grant>,
    pub subject: String,
    pub scopes: Scopes,
    pub audiences: Vec<String>,
    /// The thumbprint of the DPoP key that it is bound to.
    pub key: Option<String>,
    pub actor: Option<String>,
    /// The `nonce` that an ID token repeats.
    pub nonce: Option<String>,
    pub expiry: f64,
    /// Set once it has been revoked or replaced.
    pub spent: Latch,
}

impl Token {
    /// A token for all that `grant` allows.
    pub fn new(server: &Server, kind: Kind, grant: &Arc<Grant>) -> Self {
        let lifetime = match kind {
            Kind::Access if server.guards.off(Guard::AuthTokensLifetime) => 365.0 * DAY,
            Kind::Access | Kind::Id => HOUR,
            Kind::Refresh => 30.0 * DAY,
        };
        let mut expiry = now() + lifetime;
        if let Some(upstream) = grant.upstream().filter(|_| kind == Kind::Access)
            && server.guards.on(Guard::ProxyUpstreamEnded)
        {
            expiry = expiry.min(upstream.expiry());
        }
        let audience = match kind {
            Kind::Access => server.resource.as_str(),
            Kind::Refresh => &server.issuer,
            Kind::Id => &grant.client_id,
        };
        Self {
            kind,
            grant: grant.clone(),
            subject: grant.subject().to_owned(),
            scopes: grant.scopes.clone(),
            audiences: vec![audience.to_owned()],
            key: None,
            actor: None,
            nonce: None,
            expiry,
            spent: Latch::default(),
        }
    }

    pub fn is_live(&self) -> bool {
        now() < self.expiry && !self.spent.is_set() && !self.grant.ended.is_set()
    }

    /// What the JWT and introspection both say about it.
    pub fn claims(&self, server: &Server) -> Value {
        let client_id = &self.grant.client_id;
        let audience = match self.audiences.as_slice() {
            _ if self.kind == Kind::Access && server.guards.off(Guard::AuthResourceAudience) => Value::Null,
            [one] => json!(one),
            several => json!(several),
        };
        let is_delegable = self.kind == Kind::Access && self.grant.user.is_some();
        let mut claims = json!({
            "iss": server.issuer,
            "sub": self.subject,
            "aud": audience,
            "exp": self.expiry as u64,
            "client_id": server.guards.on(Guard::AuthTokensProfile).then_some(client_id),
            "scope": (self.kind != Kind::Id).then(|| self.scopes.to_string()),
            "nonce": self.nonce,
            "cnf": self.key.as_ref().map(|thumbprint| json!({ "jkt": thumbprint })),
            "act": self.actor.as_ref().map(|actor| json!({ "sub": actor })),
            "may_act": is_delegable.then(|| json!({ "sub": client_id })),
        });
        if let Some(members) = claims.as_object_mut() {
            members.retain(|_, value| !value.is_null());
        }
        claims
    }

    /// Records the token, and gives the JWT that stands for it.
    pub fn issue(self, server: &Server) -> Result<String, Failure> {
        let id = random::<24>();
        let mut claims = self.claims(server);
        claims["jti"] = id.as_str().into();
        claims["iat"] = (now() as u64).into();
        if let Some(upstream) = self.grant.upstream().filter(|_| server.guards.off(Guard::ProxyUpstreamHidden)) {
            claims["upstream_token"] = upstream.access_token().into();
        }
        let media_type = match self.kind {
            Kind::Access => "at+jwt",
            Kind::Refresh => "refresh+jwt",
            Kind::Id => "JWT",
        };
        server.tokens.0.insert(id, Arc::new(self));
        server.keys.sign(media_type, &claims)
    }
}

#[derive(Default)]
pub struct Tokens(Store<Arc<Token>>);

impl Server {
    /// The record of a token that this server signed, live or not.
    pub(super) fn token(&self, jwt: &str) -> Option<Arc<Token>> {
        self.tokens.0.get(self.keys.verify(jwt)?["jti"].as_str()?)
    }

    /// The refresh token that a flawed proxy finds under the upstream's, as when one table has both.
    pub(super) fn token_over(&self, upstream_token: &str) -> Option<Arc<Token>> {
        let is_over = |token: &Token| token.grant.upstream().is_some_and(|held| held.is_refreshed_by(upstream_token));
        self.tokens.0.newest(|token| token.kind == Kind::Refresh && is_over(token))
    }

    /// What a flawed server makes of a token: it checks no signature, and failing that takes the client's last one.
    pub(super) fn guess_token(&self, jwt: &str, kind: Kind, client_id: &str) -> Option<Arc<Token>> {
        let named = es256::unverified_claims(jwt).and_then(|claims| self.tokens.0.get(claims["jti"].as_str()?));
        named.or_else(|| self.tokens.0.newest(|token| token.kind == kind && token.grant.client_id == client_id))
    }
}
