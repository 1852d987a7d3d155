//! What the server keeps in a browser, shows in it, and asks of it.

pub mod cookies;
pub mod headers;
pub mod login;
pub mod page;

use axum::{
    http::{
        StatusCode,
        header::{LOCATION, ORIGIN},
    },
    response::{IntoResponse, Response},
};

use super::{Server, call::Call};

/// After 303 a browser does not send a form on (RFC 9700, section 4.12).
pub fn redirect(location: &str) -> Response {
    (StatusCode::SEE_OTHER, [(LOCATION, location)]).into_response()
}

/// Whether the browser says that a page of another origin caused the request. A sibling host is one too.
pub fn is_from_elsewhere(server: &Server, call: &Call) -> bool {
    matches!(call.header("sec-fetch-site"), Some("cross-site" | "same-site"))
        || call.headers.get(ORIGIN).is_some_and(|origin| *origin != server.origin)
}
