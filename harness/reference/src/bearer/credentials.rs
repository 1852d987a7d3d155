//! Finds the token in a request (RFC 6750, section 2.1).

use axum::http::{header::AUTHORIZATION, request::Parts};
use url::form_urlencoded;

use super::Refusal;
use crate::guard::{Guard, Guards};

pub fn presented_token(request: &Parts, guards: &Guards) -> Result<String, Refusal> {
    let mut headers = request.headers.get_all(AUTHORIZATION).iter();
    match (headers.next(), headers.next()) {
        (Some(header), None) => {
            header.to_str().ok().and_then(|header| in_header(header, guards)).ok_or(Refusal::OtherCredentials)
        }
        // A gateway might believe one header while we believe the other.
        (Some(_), Some(_)) => Err(Refusal::OtherCredentials),
        (None, _) if guards.off(Guard::BearerQuery) => in_query(request).ok_or(Refusal::NoCredentials),
        (None, _) => Err(Refusal::NoCredentials),
    }
}

fn in_header(header: &str, guards: &Guards) -> Option<String> {
    let (scheme, token) = header.split_once(' ')?;
    let is_bearer =
        if guards.on(Guard::BearerScheme) { scheme.eq_ignore_ascii_case("Bearer") } else { scheme == "Bearer" };
    let token = token.trim_matches(' ');
    (is_bearer && !token.is_empty()).then(|| token.to_owned())
}

fn in_query(request: &Parts) -> Option<String> {
    form_urlencoded::parse(request.uri.query()?.as_bytes())
        .find(|(name, _)| name == "access_token" || name == "token")
        .map(|(_, token)| token.into_owned())
}
