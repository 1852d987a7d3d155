//! The tokens that the issuer gives a target for the next hop: by exchange (RFC 8693), or in the target's own name.
//!
//! It grants whatever is asked for, since a strict issuer would cover for a target that asks for too much.

use hopcheck_core::flow::delegation::hop::Refusal;
use hopcheck_core::forge::{Draft, Grant, ScopeFormat};
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::{Request, Response};
use hopcheck_core::wire::jws::{Jws, thumbprint};
use hopcheck_core::wire::oauth::Parameters;
use serde_json::{Map, Value, json};

use super::issuer::{Issuer, Record};
use super::listener::reply;
use super::now;

const EXCHANGED_LIFE: i64 = 300;
const SERVICE_LIFE: i64 = 3600;
/// The claims that belong to one token, and not to the user behind it.
const OWN_CLAIMS: [&str; 7] = ["iss", "aud", "iat", "nbf", "exp", "jti", "cnf"];

/// How the exchange of one token departs from the usual.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Terms {
    Refused(Refusal),
    /// The new token lasts this many seconds.
    Brief(i64),
}

impl Issuer {
    pub(super) fn exchange(&self, request: &Request, client: &str) -> Option<Response> {
        let form = Parameters::of(request);
        let refusal = |status, error: &str| Some(reply(status, &json!({"error": error})));
        let subject = form.get("subject_token").and_then(|token| self.live_record(token));
        let Some(Record { claims, family, terms, answer: None }) = subject else {
            return refusal(400, "invalid_request");
        };
        let life = match terms {
            None => EXCHANGED_LIFE,
            Some(Terms::Brief(life)) => life,
            Some(Terms::Refused(Refusal::InvalidGrant)) => return refusal(400, "invalid_grant"),
            Some(Terms::Refused(Refusal::InvalidTarget)) => return refusal(400, "invalid_target"),
            Some(Terms::Refused(Refusal::ServerError)) => return refusal(500, "server_error"),
            Some(Terms::Refused(Refusal::NoToken)) => return Some(reply(200, &json!({"token_type": "Bearer"}))),
            Some(Terms::Refused(Refusal::Disconnect)) => return None,
        };
        let life = life.min(claims["exp"].as_i64().unwrap_or_default() - now());
        let actor =
            form.get("actor_token").and_then(Jws::parse).map_or(json!(client), |mut actor| actor.claims["sub"].take());
        let mut act = json!({"sub": actor});
        claims.get("act").inspect(|earlier| act["act"] = (*earlier).clone());

        let mut identity = claims.clone();
        identity.retain(|name, _| !OWN_CLAIMS.contains(&name.as_str()));
        identity.extend([("client_id".to_owned(), json!(client)), ("act".to_owned(), act)]);
        let mut draft = self.draft_for(request, identity, life);
        // A request that names no audience gets what such a request deserves: a token that works in several places.
        if audiences(&form).is_empty() {
            draft.claim("aud", Some(json!([self.forge.downstream, claims.get("aud")])));
        }
        let mut answer = self.hand_out(draft, request, life, Some(&family));
        answer["issued_token_type"] = "urn:ietf:params:oauth:token-type:access_token".into();
        Some(reply(200, &answer))
    }

    pub(super) fn service_token(&self, request: &Request, client: &str) -> Response {
        let identity = Map::from_iter(["sub", "client_id"].map(|name| (name.to_owned(), json!(client))));
        reply(200, &self.hand_out(self.draft_for(request, identity, SERVICE_LIFE), request, SERVICE_LIFE, None))
    }

    /// A token with the audiences, scopes and key that `request` asks for.
    fn draft_for(&self, request: &Request, identity: Map<String, Value>, life: i64) -> Draft<'_> {
        let form = Parameters::of(request);
        let (scope_claim, scope_format) = self.scope_style.clone();
        let scopes = form.get("scope").map(|_| form.scopes().map(str::to_owned).collect());
        let audience = self.forge.downstream.clone();
        let grant =
            Grant { audience, scopes, scope_claim, scope_format, identity, ..Grant::bare(self.algorithms()[0]) };
        let mut draft = self.forge.draft(&grant, &unique(), now());
        draft.last(life);
        match &audiences(&form)[..] {
            [] => {}
            [one] => drop(draft.claim("aud", Some(json!(one)))),
            several => drop(draft.claim("aud", Some(json!(several)))),
        }
        let proof = request.headers.get("dpop").and_then(Jws::parse);
        draft.claim("cnf", proof.map(|proof| json!({"jkt": thumbprint(&proof.header["jwk"])})));
        draft
    }

    fn hand_out(&self, draft: Draft<'_>, request: &Request, life: i64, family: Option<&str>) -> Value {
        let token = draft.seal();
        self.register_in(family.unwrap_or(token.id()), &token, None);
        self.note_secret("token for the next hop", token.secret());
        let scheme = if token.claims.contains_key("cnf") { "DPoP" } else { "Bearer" };
        let mut answer = json!({"access_token": token.text, "token_type": scheme, "expires_in": life});
        Parameters::of(request).get("scope").inspect(|scope| answer["scope"] = (*scope).into());
        answer
    }
}

fn audiences(form: &Parameters) -> Vec<&str> {
    let named = form.all("resource").chain(form.all("audience")).filter(|audience| !audience.is_empty());
    named.collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

/// The claim that holds the scopes, and how it is written.
pub(super) type ScopeStyle = (String, ScopeFormat);
