//! Words a refusal so that the client knows what to do next (RFC 6750, section 3; RFC 9728, section 5.1).

use axum::{
    Json,
    http::{
        HeaderMap, StatusCode,
        header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Response},
};
use serde_json::json;

use super::{Refusal, Scheme};
use crate::guard::{Guard, Guards};

pub struct Challenger {
    pub scheme: Scheme,
    pub metadata_url: String,
    /// The scope that a client without a token should ask for.
    pub scope: &'static str,
    pub guards: Guards,
}

impl Challenger {
    /// `token` is the one that was refused, if there was one.
    pub fn respond(&self, refusal: &Refusal, token: Option<&str>) -> Response {
        match refusal {
            Refusal::NoCredentials | Refusal::OtherCredentials => {
                let body = json!({ "error_description": "A bearer token is required" });
                (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, self.sign_in(None))], Json(body)).into_response()
            }
            Refusal::Malformed => self.invalid_token("The token cannot be decoded", token),
            Refusal::Invalid(reason) => self.invalid_token(reason, token),
            Refusal::InvalidProof(_) if self.guards.off(Guard::DpopChallenge) => {
                self.respond(&Refusal::NoCredentials, None)
            }
            Refusal::InvalidProof(reason) => self.unproven("invalid_dpop_proof", reason),
            Refusal::NonceNeeded(nonce) => {
                let refusal = self.unproven("use_dpop_nonce", "The proof needs the nonce in DPoP-Nonce");
                ([("dpop-nonce", nonce)], refusal).into_response()
            }
            Refusal::InsufficientScope(_) if self.guards.off(Guard::ScopesChallenge) => {
                self.invalid_token("The token lacks a scope", token)
            }
            Refusal::InsufficientScope(needed) => self.insufficient_scope(&needed.join(" ")),
            // A 401 would make the client throw away a token that may well be good.
            Refusal::Outage => {
                let body = json!({ "error": "temporarily_unavailable" });
                (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "1")], Json(body)).into_response()
            }
        }
    }

    /// The status and the headers, for a protocol that has error bodies of its own.
    pub fn head(&self, refusal: &Refusal) -> (StatusCode, HeaderMap) {
        let (mut head, _) = self.respond(refusal, None).into_parts();
        head.headers.remove(CONTENT_TYPE);
        (head.status, head.headers)
    }

    fn invalid_token(&self, reason: &str, token: Option<&str>) -> Response {
        let error = "invalid_token";
        let status =
            if self.guards.on(Guard::ChallengeStatus) { StatusCode::UNAUTHORIZED } else { StatusCode::FORBIDDEN };
        let description = match token {
            Some(token) if self.guards.off(Guard::ToolsTokenEcho) => format!("{reason}: {token}"),
            _ => reason.to_owned(),
        };
        let body = json!({ "error": error, "error_description": description });
        (status, [(WWW_AUTHENTICATE, self.sign_in(Some(error)))], Json(body)).into_response()
    }

    fn unproven(&self, error: &str, reason: &str) -> Response {
        let body = json!({ "error": error, "error_description": reason });
        (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, self.sign_in(Some(error)))], Json(body)).into_response()
    }

    fn insufficient_scope(&self, needed: &str) -> Response {
        let error = "insufficient_scope";
        let challenge =
            self.challenge(&[("error", error), ("scope", needed), ("resource_metadata", &self.metadata_url)]);
        (StatusCode::FORBIDDEN, [(WWW_AUTHENTICATE, challenge)], Json(json!({ "error": error }))).into_response()
    }

    /// The challenge that sends a client off to get a token.
    fn sign_in(&self, error: Option<&str>) -> String {
        let error = if self.guards.on(Guard::ChallengeError) { error } else { Some("unauthorized") };
        let mut parameters = Vec::from_iter(error.map(|error| ("error", error)));
        if self.guards.on(Guard::ChallengeScopeHint) {
            parameters.push(("scope", self.scope));
        }
        parameters.push(("resource_metadata", &self.metadata_url));
        if self.guards.off(Guard::ChallengeHeader) {
            // As when a framework and the application each add it.
            parameters.push(("resource_metadata", &self.metadata_url));
        }
        self.challenge(&parameters)
    }

    fn challenge(&self, parameters: &[(&str, &str)]) -> String {
        let names_algorithms = self.scheme == Scheme::Dpop && self.guards.on(Guard::DpopChallenge);
        let parameters = parameters.iter().chain(names_algorithms.then_some(&("algs", "ES256")));
        let parameters: Vec<_> = parameters.map(|(name, value)| format!("{name}=\"{value}\"")).collect();
        format!("{} {}", self.scheme.name(), parameters.join(", "))
    }
}
