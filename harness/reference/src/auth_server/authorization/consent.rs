//! Asks the user about a request, and takes the answer only from the page that asked.

use axum::{
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
};

use super::{Request, approvals, consent_page};
use crate::{
    Guard,
    auth_server::{
        Server, Shared,
        browser::{cookies::Cookie, is_from_elsewhere, login, page::Page, redirect},
        call::Call,
        failure::Failure,
        routes,
    },
    identifiers::random,
    secrets::is_same_secret,
};

const ANSWERED: &str = "It has been answered already.";

pub async fn show(State(server): Shared, call: Call) -> Result<Response, Page> {
    let guards = &server.guards;
    if guards.off(Guard::AuthConsentForged) && call.get("decision").is_some() {
        return submit(State(server), call).await;
    }
    let request = Request::waiting(&server, &call)?;
    if request.answered.is_set() {
        // The flaw keeps consent with the request, whichever browser gave it.
        let upstream = server.upstream.as_ref().filter(|_| guards.off(Guard::ProxyStateBrowser));
        return upstream.map(|upstream| upstream.send_user(&server, request)).ok_or(Page::error(ANSWERED, guards));
    }
    if server.upstream.is_none() && login::signed_in(&server, &call).is_none() {
        return Ok(redirect(&request.url(&server, routes::LOGIN)));
    }

    let browser = Cookie::BROWSER.read(&call, guards).map_or_else(random::<24>, String::from);
    let mut page = consent_page::render(&request, &form_token(&server, &browser, &request), guards).into_response();
    if let Some(upstream) = server.upstream.as_ref().filter(|_| guards.off(Guard::ProxyStateAfterConsent)) {
        page = upstream.expect_user(&server, request, |_| page);
    }
    Ok(Cookie::BROWSER.set(&browser, page, guards))
}

pub async fn submit(State(server): Shared, call: Call) -> Result<Response, Page> {
    let guards = &server.guards;
    let request = Request::waiting(&server, &call)?;
    if guards.on(Guard::AuthConsentForged) && !is_from_own_page(&server, &call, &request) {
        return Err(Page::error("The form did not come from this server's page.", guards));
    }
    if !request.answered.set() {
        return Err(Page::error(ANSWERED, guards));
    }

    let sent_back = call.get("redirect_uri").filter(|_| guards.off(Guard::AuthRedirectExact));
    let request = sent_back.and_then(|uri| request.readdressed(uri)).unwrap_or(request);
    let mut response = if call.get("decision") == Some("allow") || guards.off(Guard::AuthConsentDenied) {
        let response = request.clone().proceed(&server, login::signed_in(&server, &call));
        approvals::remember(&server, &call, &request, response)
    } else {
        request.refuse(&server, Failure::new("access_denied", "The user said no"))
    };
    if guards.off(Guard::AuthRedirectStatus) && response.status().is_redirection() {
        *response.status_mut() = StatusCode::TEMPORARY_REDIRECT;
    }
    Ok(response)
}

fn is_from_own_page(server: &Server, call: &Call, request: &Request) -> bool {
    let (Some(browser), Some(presented)) = (Cookie::BROWSER.read(call, &server.guards), call.get("csrf")) else {
        return false;
    };
    is_same_secret(presented, &form_token(server, browser, request)) && !is_from_elsewhere(server, call)
}

/// Good for one request in one browser, so the attacker's own form is of no use in the user's.
fn form_token(server: &Server, browser: &str, request: &Request) -> String {
    server.keys.mac.tag("consent", &format!("{} {browser}", request.id))
}
