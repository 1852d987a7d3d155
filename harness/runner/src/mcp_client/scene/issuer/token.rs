//! An issuer's token endpoint. It enforces client authentication, single-use codes, PKCE and rotation.

use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::Response;
use hopcheck_core::visit::SecretKind;
use hopcheck_core::wire::jws::Jws;
use hopcheck_core::wire::oauth::s256;
use serde_json::json;

use super::{Call, Grant, Issuer, Method, Rotation, oauth_error};
use crate::mcp_client::scene::lifetime::Lifetime;
use crate::mcp_client::scene::vault::{AccessToken, Vault};
use crate::party::{CLIENT_ID, reply};

fn invalid_grant(description: &str) -> Response {
    oauth_error(400, "invalid_grant", description)
}

impl Issuer {
    pub(super) fn grant(&mut self, call: &Call, vault: &mut Vault) -> Result<Response, Response> {
        let grant_type = call.parameters.get("grant_type");
        let grant_type = grant_type.ok_or_else(|| oauth_error(400, "invalid_request", "The form has no grant_type"))?;
        let (client_id, method) =
            self.authenticate(call).map_err(|description| oauth_error(401, "invalid_client", description))?;
        if !self.knows_resource(call) {
            return Err(oauth_error(400, "invalid_target", "No resource has this identifier"));
        }
        let (grant, has_refresh_token) = match grant_type {
            "authorization_code" => (self.redeem(call, &client_id)?, self.rotation != Rotation::Never),
            "refresh_token" => (self.refresh(call, &client_id)?, self.rotation == Rotation::Always),
            "client_credentials" if method != Method::None => {
                let scopes = call.parameters.scopes().map(str::to_owned).collect();
                (Grant { client_id, redirect_uri: String::new(), challenge: None, scopes, user: 0 }, false)
            }
            "client_credentials" => return Err(oauth_error(400, "unauthorized_client", "The client is public")),
            _ => return Err(oauth_error(400, "unsupported_grant_type", "This issuer lacks that grant")),
        };

        let lifetime = Lifetime::of(self.sequel, self.issued, !vault.has_refused);
        self.issued += 1;
        let token = AccessToken {
            issuer: self.party,
            scopes: grant.scopes.clone(),
            user: grant.user,
            lifetime,
            is_spent: false,
        };
        let mut answer = json!({
            "access_token": vault.issue((self.token_shape)(unique()), token),
            "token_type": if call.request.headers.get("dpop").is_some() { "DPoP" } else { "Bearer" },
            "expires_in": lifetime.seconds,
        });
        if !grant.scopes.is_empty() {
            answer["scope"] = grant.scopes.join(" ").into();
        }
        if has_refresh_token {
            let refresh_token = vault.give(SecretKind::RefreshToken, self.party, unique());
            answer["refresh_token"] = refresh_token.clone().into();
            self.refresh_tokens.insert(refresh_token, grant);
        }
        let mut response = reply(200, &answer);
        response.headers.set("cache-control", "no-store");
        Ok(response)
    }

    /// The client's id, and how it has shown that to be its own.
    fn authenticate(&self, call: &Call) -> Result<(String, Method), &'static str> {
        let (parameters, basic) = (&call.parameters, call.request.basic_credentials());
        let assertion = parameters.get("client_assertion");
        // Public clients are known to send their id as Basic credentials, with no secret.
        let in_header = basic.as_ref().map(|(_, secret)| secret.as_str()).filter(|secret| !secret.is_empty());
        let (method, secret) = match (assertion, in_header, parameters.get("client_secret")) {
            (Some(_), ..) => (Method::Assertion, None),
            (None, Some(secret), _) => (Method::Basic, Some(secret)),
            (None, None, Some(secret)) => (Method::Post, Some(secret)),
            (None, None, None) => (Method::None, None),
        };
        let id = basic.as_ref().map(|(id, _)| id.as_str()).or(parameters.get("client_id"));
        let id = id.or(assertion.map(|_| CLIENT_ID)).ok_or("client_id is missing")?;
        if self.is_gullible || self.takes_as_document(id) {
            return Ok((id.to_owned(), method));
        }
        let client = self.clients.get(id).ok_or("No client has this client_id")?;

        let has_empty_secret = basic.is_some() || parameters.all("client_secret").next().is_some();
        if self.method.is_some_and(|only| only != method) || self.refuses_empty_secret && has_empty_secret {
            return Err("The client is registered for another method of authentication");
        }
        let is_proven = match assertion {
            Some(assertion) => {
                Jws::parse(assertion).zip(client.key.as_ref()).is_some_and(|(jws, key)| jws.is_signed_by(key))
            }
            None => client.secret.as_deref() == secret,
        };
        if is_proven {
            Ok((id.to_owned(), method))
        } else {
            Err("The client's secret or assertion is wrong or missing")
        }
    }

    fn redeem(&mut self, call: &Call, client_id: &str) -> Result<Grant, Response> {
        let parameters = &call.parameters;
        let grant = parameters.get("code").and_then(|code| self.codes.remove(code));
        let grant = grant
            .filter(|grant| grant.client_id == client_id)
            .ok_or_else(|| invalid_grant("The code is unknown or spent"))?;
        if parameters.get("redirect_uri").is_some_and(|uri| uri != grant.redirect_uri) {
            return Err(invalid_grant("redirect_uri is not the one that the code was sent to"));
        }
        let is_verified = match (&grant.challenge, parameters.get("code_verifier")) {
            (Some((challenge, true)), Some(verifier)) => s256(verifier) == *challenge,
            (Some((challenge, false)), Some(verifier)) => verifier == challenge,
            (challenge, _) => challenge.is_none(),
        };
        if is_verified { Ok(grant) } else { Err(invalid_grant("code_verifier does not match the challenge")) }
    }

    fn refresh(&mut self, call: &Call, client_id: &str) -> Result<Grant, Response> {
        let token = call.parameters.get("refresh_token").unwrap_or_default();
        let grant = match self.rotation {
            Rotation::Always => self.refresh_tokens.remove(token),
            Rotation::Once | Rotation::Never => self.refresh_tokens.get(token).cloned(),
        };
        grant
            .filter(|grant| grant.client_id == client_id)
            .ok_or_else(|| invalid_grant("The refresh token is unknown or spent"))
    }
}
