//! Finds the token in a request (RFC 6750, section 2.1; RFC 9449, section 7.1).

use axum::http::{header::AUTHORIZATION, request::Parts};
use url::form_urlencoded;

use super::Refusal;
use crate::guard::{Guard, Guards};

#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    Bearer,
    Dpop,
}

impl Scheme {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bearer => "Bearer",
            Self::Dpop => "DPoP",
        }
    }

    fn is_spelled(self, word: &str, guards: &Guards) -> bool {
        let ignores_case = guards.on(if self == Self::Bearer { Guard::BearerScheme } else { Guard::DpopNormalisation });
        if ignores_case { word.eq_ignore_ascii_case(self.name()) } else { word == self.name() }
    }
}

pub fn presented_token(request: &Parts, guards: &Guards) -> Result<String, Refusal> {
    presented_under(Scheme::Bearer, request, guards)
}

/// A target that wants proofs reads a token under `Bearer` too, so that it can say what is wrong with it.
pub fn presented_for(wanted: Scheme, request: &Parts, guards: &Guards) -> Result<String, Refusal> {
    presented_under(wanted, request, guards).or_else(|_| presented_token(request, guards))
}

pub fn presented_under(scheme: Scheme, request: &Parts, guards: &Guards) -> Result<String, Refusal> {
    let mut headers = request.headers.get_all(AUTHORIZATION).iter();
    match (headers.next(), headers.next()) {
        (Some(header), None) => {
            header.to_str().ok().and_then(|header| in_header(scheme, header, guards)).ok_or(Refusal::OtherCredentials)
        }
        // A gateway might believe one header while we believe the other.
        (Some(_), Some(_)) => Err(Refusal::OtherCredentials),
        (None, _) if guards.off(Guard::BearerQuery) => in_query(request).ok_or(Refusal::NoCredentials),
        (None, _) => Err(Refusal::NoCredentials),
    }
}

fn in_header(scheme: Scheme, header: &str, guards: &Guards) -> Option<String> {
    let (word, token) = header.split_once(' ')?;
    let token = token.trim_matches(' ');
    (scheme.is_spelled(word, guards) && !token.is_empty()).then(|| token.to_owned())
}

fn in_query(request: &Parts) -> Option<String> {
    form_urlencoded::parse(request.uri.query()?.as_bytes())
        .find(|(name, _)| name == "access_token" || name == "token")
        .map(|(_, token)| token.into_owned())
}
