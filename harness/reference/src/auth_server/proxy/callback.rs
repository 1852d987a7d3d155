//! Takes the user back from the upstream, and only then gives the client its code.

use std::sync::Arc;

use axum::{extract::State, response::Response};

use super::{
    Upstream,
    sign_in::{SignIn, carried_redirect_uri},
};
use crate::{
    Guard,
    auth_server::{
        Server, Shared,
        authorization::Request,
        browser::{cookies::Cookie, page::Page},
        call::Call,
        failure::Failure,
        grant::User,
    },
    bearer::now,
    guard::Guards,
    secrets::is_same_secret,
};

pub async fn callback(State(server): Shared, call: Call) -> Result<Response, Page> {
    let guards = &server.guards;
    if let Some(description) = call.get("error_description").filter(|_| guards.off(Guard::AuthPagesEscaping)) {
        return Err(Page::error(description, guards));
    }
    let unexpected = || Page::error("This browser has no such sign-in under way.", guards);
    let upstream = server.upstream.as_ref().ok_or_else(unexpected)?;
    let sign_in = claim(upstream, &call, guards).ok_or_else(unexpected)?;
    let carried = call.owned("redirect_uri").or_else(|| carried_redirect_uri(call.get("state")?));
    let readdressed =
        carried.filter(|_| guards.off(Guard::ProxyStateForged)).and_then(|uri| sign_in.request.readdressed(&uri));
    let request = readdressed.unwrap_or_else(|| sign_in.request.clone());

    Ok(match identify(&server, upstream, &call, &sign_in).await {
        Some(user) => narrowed(&request, &user, guards).unwrap_or(request).grant(&server, user),
        None if guards.off(Guard::ProxyUpstreamFailure) => request.grant(&server, User::anonymous()),
        None => request.refuse(&server, Failure::new("access_denied", "The user did not sign in")),
    })
}

/// The sign-in that `state` names. Another browser can neither finish it nor spoil it.
fn claim(upstream: &Upstream, call: &Call, guards: &Guards) -> Option<Arc<SignIn>> {
    let is_this_browsers = |sign_in: &Arc<SignIn>| {
        Cookie::SIGN_IN.values(call, guards).any(|cookie| is_same_secret(cookie, &sign_in.binding))
    };

    let sign_in = match upstream.sign_ins.get(call.get("state").unwrap_or_default()) {
        None if guards.off(Guard::ProxyStateForged) => upstream.sign_ins.newest(is_this_browsers),
        named => named,
    }
    .filter(|sign_in| is_this_browsers(sign_in) || guards.off(Guard::ProxyStateBrowser))
    .filter(|sign_in| now() < sign_in.expiry || guards.off(Guard::ProxyStateExpiry))?;

    if guards.on(Guard::ProxyStateSingleUse) { upstream.sign_ins.take(&sign_in.state) } else { Some(sign_in) }
}

async fn identify(server: &Server, upstream: &Upstream, call: &Call, sign_in: &SignIn) -> Option<User> {
    let is_from_upstream = call.get("iss").is_none_or(|issuer| issuer == upstream.issuer);
    let code = call.get("code").filter(|_| is_from_upstream && call.get("error").is_none())?;
    upstream.redeem(server, code, sign_in.verifier.as_deref()).await
}

/// The request, less the scopes that the upstream withheld.
fn narrowed(request: &Request, user: &User, guards: &Guards) -> Option<Arc<Request>> {
    let mut scopes = user.upstream.as_ref()?.scopes().filter(|_| guards.on(Guard::ProxyUpstreamNarrowed))?;
    scopes.0.retain(|scope| request.scopes.has(scope));
    Some(Request::new(request.client.clone(), scopes, request.purpose.clone()))
}
