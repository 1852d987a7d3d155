//! Tells a client about one of its tokens (RFC 7662).

use axum::{Json, extract::State};
use serde_json::{Value, json};

use super::{
    Shared,
    call::Call,
    clients::authenticate,
    failure::Failure,
    tokens::{Kind, Token},
};
use crate::Guard;
use crate::es256;

pub async fn introspect(State(server): Shared, call: Call) -> Result<Json<Value>, Failure> {
    let guards = &server.guards;
    let caller = if guards.on(Guard::AuthIntrospectionAuthentication) {
        Some(authenticate(&server, &call, Guard::AuthIntrospectionAuthentication).await?)
    } else {
        None
    };
    let presented = call.get("token").ok_or(Failure::invalid_request("There is no token"))?;

    let may_know = |token: &Token| {
        guards.off(Guard::AuthIntrospectionOwner)
            || caller.as_ref().is_none_or(|caller| caller.id == token.grant.client_id)
    };
    let is_looked_for = |token: &Token| match call.get("token_type_hint") {
        Some("access_token") if guards.off(Guard::AuthIntrospectionHint) => token.kind == Kind::Access,
        Some("refresh_token") if guards.off(Guard::AuthIntrospectionHint) => token.kind == Kind::Refresh,
        _ => token.kind != Kind::Id,
    };
    let mut answer = match server.token(presented).filter(|token| token.is_live()) {
        Some(token) if may_know(&token) && is_looked_for(&token) => {
            let mut claims = token.claims(&server);
            if token.kind == Kind::Access {
                claims["token_type"] = if token.key.is_some() { "DPoP" } else { "Bearer" }.into();
            }
            claims
        }
        // As when the token is only decoded, and an error in that is swallowed.
        None if guards.off(Guard::AuthIntrospectionInactive) => {
            es256::unverified_claims(presented).filter(Value::is_object).unwrap_or_default()
        }
        _ => return Ok(Json(json!({ "active": false }))),
    };
    answer["active"] = true.into();
    Ok(Json(answer))
}
