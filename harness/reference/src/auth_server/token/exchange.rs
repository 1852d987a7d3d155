//! Gives a confidential client a token for one that it holds, with no more authority than that one (RFC 8693).

use std::sync::Arc;

use serde_json::Value;

use super::{TokenRequest, UNAUTHORIZED};
use crate::{
    Guard,
    auth_server::{
        failure::Failure,
        resource,
        scopes::{self, Scopes},
        tokens::{Kind, Token},
    },
};

const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";

pub fn exchange(request: &TokenRequest<'_>) -> Result<Value, Failure> {
    let TokenRequest { server, call, client, key } = request;
    let guards = &server.guards;
    UNAUTHORIZED.unless(!client.is_public())?;
    Failure::invalid_request("Only access tokens are issued")
        .unless(call.get("requested_token_type").is_none_or(|wanted| wanted == ACCESS_TOKEN))?;

    let subject = input(request, "subject_token", "subject_token_type")?;
    Failure::invalid_request("The subject token is not this client's")
        .unless(subject.grant.client_id == client.id && (subject.key.is_none() || subject.key == *key))?;
    let actor = actor(request, &subject)?;

    let targets = call.all("resource").chain(call.all("audience"));
    let audiences = resource::audiences(server, targets, Guard::AuthExchangeAudience)?;
    let scopes = scopes(request, &subject)?;

    // It hangs on the subject token's grant, so that it ends with that.
    let mut token = Token { audiences, scopes, actor, ..request.access_token(&subject.grant) };
    token.expiry = token.expiry.min(subject.expiry);
    if guards.off(Guard::AuthExchangeResponse) {
        // As when the code for client credentials is used again.
        return request.respond_with(Token { subject: client.id.clone(), ..token });
    }
    let mut response = request.respond_with(token)?;
    response["issued_token_type"] = ACCESS_TOKEN.into();
    Ok(response)
}

/// Those of the scopes asked for that the subject token has.
fn scopes(request: &TokenRequest<'_>, subject: &Token) -> Result<Scopes, Failure> {
    let all = scopes::SUPPORTED.join(" ");
    let mut scopes = Scopes::parse(request.call.get("scope").unwrap_or(&all));
    scopes.0.retain(|scope| subject.scopes.has(scope) || request.server.guards.off(Guard::AuthExchangeScope));
    Failure::new("invalid_scope", "The subject token has none of those scopes").unless(!scopes.0.is_empty())?;
    Ok(scopes)
}

/// Whom the new token names in `act`. A token that was delegated before stays so.
fn actor(request: &TokenRequest<'_>, subject: &Token) -> Result<Option<String>, Failure> {
    if request.call.get("actor_token").is_none() {
        return Ok(subject.actor.clone());
    }
    let actor = input(request, "actor_token", "actor_token_type")?;
    if request.server.guards.off(Guard::AuthExchangeActor) {
        return Ok(None);
    }
    // `may_act` names the client. A user may have chosen the same name, so `sub` alone does not tell.
    let may_act = actor.grant.user.is_none() && actor.grant.client_id == subject.grant.client_id;
    Failure::invalid_request("The actor may not act for this subject").unless(may_act)?;
    Ok(Some(actor.subject.clone()))
}

fn input(request: &TokenRequest<'_>, name: &'static str, type_name: &'static str) -> Result<Arc<Token>, Failure> {
    let TokenRequest { server, call, client, .. } = request;
    Failure::invalid_request("Only access tokens are taken").unless(call.get(type_name) == Some(ACCESS_TOKEN))?;
    let presented = call.get(name).unwrap_or_default();
    let token = if server.guards.on(Guard::AuthExchangeInputs) {
        server.token(presented).filter(|token| token.kind == Kind::Access && token.is_live())
    } else {
        server.guess_token(presented, Kind::Access, &client.id)
    };
    token.ok_or(Failure::invalid_request("A token is unknown, or has ended"))
}
