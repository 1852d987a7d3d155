//! Replaces a refresh token, and ends the grant if a replaced one comes again (RFC 9700, section 4.14).

use serde_json::Value;

use super::TokenRequest;
use crate::{
    Guard,
    auth_server::{
        failure::Failure,
        proxy,
        scopes::{self, Scopes},
        tokens::{Kind, Token},
    },
    bearer::now,
};

pub async fn refresh(request: &TokenRequest<'_>) -> Result<Value, Failure> {
    let TokenRequest { server, call, client, key } = request;
    let guards = &server.guards;
    let presented = call.get("refresh_token").unwrap_or_default();
    let token = if guards.on(Guard::AuthRefreshUnissued) {
        server.token(presented).filter(|token| token.kind == Kind::Refresh)
    } else {
        server.guess_token(presented, Kind::Refresh, &client.id)
    };
    let token = token
        .or_else(|| guards.off(Guard::ProxyUpstreamRefused).then(|| server.token_over(presented))?)
        .filter(|token| now() < token.expiry && !token.grant.ended.is_set())
        .ok_or(Failure::invalid_grant("The refresh token is unknown, or has ended"))?;
    let grant = &token.grant;

    request.require(Guard::AuthRefreshClient, grant.client_id == client.id, "The token is another client's")?;
    let is_same_key = token.key.is_none() || token.key == *key;
    request.require(Guard::AuthDpopRefresh, is_same_key, "The token is bound to another key")?;
    let all = Scopes::parse(&scopes::SUPPORTED.join(" "));
    let held = if guards.on(Guard::AuthRefreshWidening) { &grant.scopes } else { &all };
    let scopes = call.get("scope").map_or_else(|| held.clone(), Scopes::parse);
    Failure::new("invalid_scope", "A scope was not granted")
        .unless(held.cover(&scopes) || guards.off(Guard::AuthRefreshWidening))?;
    let audiences = request.audiences(Guard::AuthRefreshWidening)?;

    if guards.on(Guard::AuthRefreshRotation) && !token.spent.set() {
        if guards.on(Guard::AuthRefreshReplayRevokes) {
            grant.ended.set();
        }
        return Err(Failure::invalid_grant("The refresh token has been replaced"));
    }
    proxy::renew(server, grant).await?;
    request.respond_for_user(Token { scopes, audiences, ..request.access_token(grant) }, None)
}
