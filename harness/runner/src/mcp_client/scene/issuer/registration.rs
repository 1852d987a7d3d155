//! An issuer's clients, and how they come to be registered (RFC 7591).

use hopcheck_core::flow::visit::Enrolment;
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::Response;
use hopcheck_core::visit::SecretKind;
use serde_json::Value;

use super::{Issuer, Vault, oauth_error};
use crate::party::{CLIENT_ID, now, reply};

/// How a client authenticates at the token endpoint.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::mcp_client) enum Method {
    None,
    Basic,
    Post,
    Assertion,
}

impl Method {
    pub(super) const REGISTRABLE: [Self; 3] = [Self::Basic, Self::Post, Self::None];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Basic => "client_secret_basic",
            Self::Post => "client_secret_post",
            Self::Assertion => "private_key_jwt",
        }
    }
}

#[derive(Default)]
pub(super) struct Client {
    pub secret: Option<String>,
    /// Its public key, as a JWK.
    pub key: Option<Value>,
    /// With `None` it may use any, since we have no way to know its own.
    pub redirect_uris: Option<Vec<String>>,
    pub scope: String,
}

impl Issuer {
    pub fn preregister(&mut self, vault: &mut Vault, key: &Value) {
        let secret = Some(vault.give(SecretKind::ClientSecret, self.party, unique()));
        self.clients.insert(CLIENT_ID.to_owned(), Client { secret, key: Some(key.clone()), ..Client::default() });
    }

    /// The secret of the client that is registered from the start.
    pub fn preregistered_secret(&self) -> Option<&str> {
        self.clients.get(CLIENT_ID)?.secret.as_deref()
    }

    pub(super) fn register(&mut self, metadata: &Value, vault: &mut Vault) -> Result<Response, Response> {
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
        let secret = (method != Method::None)
            .then(|| vault.give(SecretKind::ClientSecret, self.party, (self.secret_shape)(unique())));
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
        let scope = metadata["scope"].as_str().unwrap_or_default().to_owned();
        self.clients.insert(id, Client { secret, key: None, redirect_uris, scope });
        Ok(reply(201, &answer))
    }
}
