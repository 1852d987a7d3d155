//! An issuer's authorization endpoint.

use hopcheck_core::flow::visit::Identification;
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::Response;
use hopcheck_core::visit::SecretKind;
use hopcheck_core::wire::oauth::is_registered;
use url::Url;

use super::{Call, Issuer, Vault, oauth_error};
use crate::party::redirect;

/// What a user agreed to.
#[derive(Clone)]
pub(super) struct Grant {
    pub client_id: String,
    pub redirect_uri: String,
    /// The PKCE challenge, and whether it is S256.
    pub challenge: Option<(String, bool)>,
    pub scopes: Vec<String>,
    pub user: usize,
}

impl Issuer {
    /// The user signs in and agrees at once.
    pub(super) fn authorize(&mut self, call: &Call, vault: &mut Vault) -> Result<Response, Response> {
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
}
