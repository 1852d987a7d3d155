//! What every grant ends in: an access token, any others that go with it, and the response (RFC 6749, section 5.1).

use std::sync::Arc;

use serde_json::{Value, json};

use super::TokenRequest;
use crate::{
    Guard,
    auth_server::{
        failure::Failure,
        grant::Grant,
        resource,
        scopes::{self, Scopes},
        tokens::{Kind, Token},
    },
    bearer::now,
};

impl TokenRequest<'_> {
    /// An access token for all that `grant` allows, bound to the proof's key if there is one.
    pub(super) fn access_token(&self, grant: &Arc<Grant>) -> Token {
        // As when the thumbprint is written in another encoding.
        let is_exact = self.server.guards.on(Guard::AuthDpopBinding);
        let key = self.key.clone().map(|key| if is_exact { key } else { format!("{key}=") });
        Token { key, ..Token::new(self.server, Kind::Access, grant) }
    }

    /// The access token for a code or a device code. Only a flaw lets the request say what its scope is.
    pub(super) fn redeemed(&self, grant: &Arc<Grant>, audiences: Vec<String>) -> Token {
        let asked = self.call.get("scope").filter(|_| self.server.guards.off(Guard::AuthTokensScope));
        Token {
            audiences,
            scopes: asked.map_or_else(|| grant.scopes.clone(), Scopes::parse),
            ..self.access_token(grant)
        }
    }

    /// The audiences that `resource` asks for. Without `guard`, they may be any.
    pub(super) fn audiences(&self, guard: Guard) -> Result<Vec<String>, Failure> {
        let is_heeded = self.server.guards.on(Guard::AuthResourceForeign);
        resource::audiences(self.server, self.call.all("resource").filter(|_| is_heeded), guard)
    }

    pub(super) fn respond_with(&self, access: Token) -> Result<Value, Failure> {
        let mut response = json!({
            "token_type": if access.key.is_some() { "DPoP" } else { "Bearer" },
            "expires_in": (access.expiry - now()).round() as u64,
        });
        if self.server.guards.on(Guard::AuthTokensScope) {
            response["scope"] = access.scopes.to_string().into();
        }
        response["access_token"] = access.issue(self.server)?.into();
        Ok(response)
    }

    /// Adds a refresh token, and an ID token if the user agreed to one.
    pub(super) fn respond_for_user(&self, access: Token, nonce: Option<String>) -> Result<Value, Failure> {
        let grant = access.grant.clone();
        let mut response = self.respond_with(access)?;
        // A confidential client's refresh token is bound by its credentials (RFC 9449, section 5).
        let key = self.key.clone().filter(|_| self.client.is_public());
        let refresh = Token { key, ..Token::new(self.server, Kind::Refresh, &grant) };
        response["refresh_token"] = refresh.issue(self.server)?.into();
        if grant.scopes.has(scopes::OPENID) {
            let id = Token { nonce, ..Token::new(self.server, Kind::Id, &grant) };
            response["id_token"] = id.issue(self.server)?.into();
        }
        Ok(response)
    }
}
