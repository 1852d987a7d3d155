//! The login form. It stands in for a user directory, so any name signs in with any password.

use axum::{extract::State, response::Response};

use super::{cookies::Cookie, is_from_elsewhere, page::Page, redirect};
use crate::{
    auth_server::{Server, Shared, authorization::Request, call::Call, routes},
    identifiers::random,
};

/// The name of the user who is signed in.
pub fn signed_in(server: &Server, call: &Call) -> Option<String> {
    server.sessions.get(Cookie::SESSION.read(call, &server.guards)?)
}

pub async fn show(State(server): Shared, call: Call) -> Result<Page, Page> {
    let request = Request::waiting(&server, &call)?;
    Ok(Page::new("Sign in", &server.guards).form(routes::LOGIN).hidden("request", &request.id).markup(
        "<label>Name <input type=\"text\" name=\"username\" required></label>\n\
         <label>Password <input type=\"password\" name=\"password\" required></label>\n\
         <button type=\"submit\">Sign in</button>\n</form>\n",
    ))
}

pub async fn submit(State(server): Shared, call: Call) -> Result<Response, Page> {
    let guards = &server.guards;
    let request = Request::waiting(&server, &call)?;
    // Another site could otherwise sign the user in to the attacker's account.
    if is_from_elsewhere(&server, &call) {
        return Err(Page::error("The form came from another site.", guards));
    }
    let (Some(name), Some(_)) = (call.owned("username"), call.get("password")) else {
        return Err(Page::error("A name and a password are needed.", guards));
    };
    let session = random::<24>();
    server.sessions.insert(session.clone(), name);
    Ok(Cookie::SESSION.set(&session, redirect(&request.url(&server, routes::CONSENT)), guards))
}
