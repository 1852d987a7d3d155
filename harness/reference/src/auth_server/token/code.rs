//! Authorization codes: issuing one, and redeeming it once (RFC 6749, section 4.1.3).

use std::sync::Arc;

use serde_json::Value;

use super::TokenRequest;
use crate::{
    Guard,
    auth_server::{
        Server, Store,
        authorization::Terms,
        failure::Failure,
        grant::{Grant, Latch},
        proxy,
    },
    bearer::now,
    guard::Guards,
    identifiers::Identifiers,
};

struct Code {
    grant: Arc<Grant>,
    redirect_uri: String,
    terms: Terms,
    expiry: f64,
    /// A spent code is kept, so that a replay can be told from a guess.
    spent: Latch,
}

pub struct Codes {
    issued: Store<Arc<Code>>,
    identifiers: Identifiers,
}

impl Codes {
    pub fn new(guards: &Guards) -> Self {
        Self { issued: Store::default(), identifiers: Identifiers::behind(Guard::AuthTokensLength, guards) }
    }

    pub fn issue(&self, server: &Server, grant: Arc<Grant>, redirect_uri: &str, terms: &Terms) -> String {
        let mut text = self.identifiers.draw();
        if let Some(challenge) = terms.challenge.as_ref().filter(|_| server.guards.off(Guard::AuthPkceHidden)) {
            // As in a code that carries its own state, signed and not encrypted.
            text = format!("{}.{text}", challenge.value);
        }
        let (redirect_uri, terms, expiry) = (redirect_uri.to_owned(), terms.clone(), now() + server.lifetime);
        self.issued
            .insert(text.clone(), Arc::new(Code { grant, redirect_uri, terms, expiry, spent: Latch::default() }));
        text
    }

    pub fn grant(&self, code: &str) -> Option<Arc<Grant>> {
        Some(self.issued.get(code)?.grant.clone())
    }
}

pub async fn redeem(request: &TokenRequest<'_>) -> Result<Value, Failure> {
    let TokenRequest { server, call, client, .. } = request;
    let guards = &server.guards;
    let issued = &server.codes.issued;
    let (code, is_guessed) = match issued.get(call.get("code").unwrap_or_default()) {
        Some(code) => Some((code, false)),
        // As when the lookup is by client, and the code is only one of its conditions.
        None if guards.off(Guard::AuthCodesUnissued) => {
            issued.newest(|code| code.grant.client_id == client.id).map(|code| (code, true))
        }
        None => None,
    }
    .ok_or(Failure::invalid_grant("The code is unknown"))?;

    if code.spent.is_set() && guards.off(Guard::AuthCodesBadReplay) {
        code.grant.ended.set();
    }
    // Only a caller who could have redeemed the code may spend it, or end its grant by replaying it.
    check_bindings(request, &code)?;
    let audiences = request.audiences(Guard::AuthResourceSwitched)?;
    if !code.spent.set() && !is_guessed && guards.on(Guard::AuthCodesSingleUse) {
        if guards.on(Guard::AuthCodesReplayRevokes) {
            code.grant.ended.set();
        }
        return Err(Failure::invalid_grant("The code has been used"));
    }
    request.require(Guard::AuthCodesExpiry, now() < code.expiry, "The code has expired")?;

    proxy::renew_if_expired(server, &code.grant).await?;
    request.respond_for_user(request.redeemed(&code.grant, audiences), code.terms.nonce.clone())
}

fn check_bindings(request: &TokenRequest<'_>, code: &Code) -> Result<(), Failure> {
    let TokenRequest { server, call, client, key } = request;
    request.require(Guard::AuthCodesClient, code.grant.client_id == client.id, "The code is another client's")?;

    // OAuth 2.1 lets a client leave the parameter out, since PKCE does its work.
    let is_same_uri = call.get("redirect_uri").is_none_or(|uri| uri == code.redirect_uri);
    request.require(Guard::AuthCodesRedirect, is_same_uri, "The code was sent to another redirect URI")?;

    let is_same_key = code.terms.key.is_none() || code.terms.key == *key;
    request.require(Guard::AuthDpopCode, is_same_key, "The code is bound to another key")?;

    match (&code.terms.challenge, call.get("code_verifier")) {
        (Some(challenge), verifier) => {
            let is_met = verifier.is_some_and(|verifier| challenge.is_met_by(verifier, &server.guards));
            request.require(Guard::AuthPkceVerifier, is_met, "The verifier is missing or wrong")
        }
        (None, Some(_)) => request.require(Guard::AuthPkceDowngrade, false, "The code has no challenge"),
        (None, None) => request.require(Guard::AuthPkceRequired, false, "PKCE is required"),
    }
}
