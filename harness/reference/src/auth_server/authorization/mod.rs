//! The authorization endpoint, and the way from there through consent to a grant.

mod approvals;
mod callback;
pub mod consent;
mod consent_page;
mod parameters;
mod request;
pub mod verification;

use std::sync::Arc;

use axum::{extract::State, response::Response};
pub use callback::Callback;
pub use parameters::Terms;
pub use request::{Purpose, Request};

use super::{
    Server, Shared,
    browser::{login, page::Page},
    call::Call,
    clients::{self, Client, redirects},
    failure::Failure,
    scopes::Scopes,
};
use crate::Guard;

pub async fn authorize(State(server): Shared, call: Call) -> Result<Response, Page> {
    // Until the client and its redirect URI are known, nothing may be sent there (RFC 6749, section 4.1.2.1).
    let (client, callback) = address(&server, &call).await?;
    let terms = match Terms::read(&server, &call) {
        Ok(terms) => terms,
        Err(failure) => return Ok(callback.fail(&server, failure)),
    };

    let scopes = Scopes::offered_for(call.get("scope"));
    let request = Request::new(client, scopes, Purpose::Redirect(callback.into(), terms.into()));
    let user = login::signed_in(&server, &call);
    let prompts = |wish| call.get("prompt").is_some_and(|prompt| prompt.split(' ').any(|one| one == wish));

    Ok(if server.upstream.is_none() && user.is_none() && prompts("none") {
        request.refuse(&server, Failure::new("login_required", "Nobody is signed in"))
    } else if !prompts("consent") && approvals::cover(&server, &call, &request) {
        request.proceed(&server, user)
    } else if prompts("none") {
        request.refuse(&server, Failure::new("consent_required", "The user has to be asked"))
    } else {
        request.ask(&server)
    })
}

/// The client, and where its answer goes.
async fn address(server: &Server, call: &Call) -> Result<(Arc<Client>, Callback), Page> {
    let guards = &server.guards;
    let refusal = |problem: &str, culprit: &str| Page::error(&format!("{problem}: {culprit}"), guards);
    // This flaw looks at the client and its redirect URI only when there is a code to send.
    let checks_late = guards.off(Guard::AuthRedirectErrors);

    let id = call.get("client_id").unwrap_or_default();
    let (client, is_known) = match server.clients.find(id).await {
        Ok(client) => (client, true),
        Err(_) if guards.off(Guard::AuthRedirectUnknownClient) && !clients::is_url(id) => {
            (server.clients.add(Client::made_up(id)), true)
        }
        Err(_) if checks_late => (Client::made_up(id), false),
        Err(failure) => return Err(refusal(failure.description, id)),
    };

    let is_unchecked = redirects::is_unchecked(&client, guards);
    if !is_unchecked {
        call.require_unambiguous().map_err(|failure| Page::error(failure.description, guards))?;
    }
    let only_one = client.metadata.redirect_uris.first().filter(|_| client.metadata.redirect_uris.len() == 1);
    let stray = call.all("redirect_uri").find(|uri| !redirects::is_registered(&client, uri, guards));
    let uri = stray.or(call.get("redirect_uri")).or(only_one.map(String::as_str)).unwrap_or_default();

    let is_verified = is_known && (stray.is_none() || is_unchecked);
    match uri.parse() {
        Ok(url) if is_verified || checks_late => {
            Ok((client.clone(), Callback { uri: uri.to_owned(), url, state: call.owned("state"), is_verified }))
        }
        _ => Err(refusal("The client has not registered this redirect URI", uri)),
    }
}
