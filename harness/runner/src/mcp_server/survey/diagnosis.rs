//! Says why a server served no honest request, and what to change.

use std::sync::Arc;

use hopcheck_core::Revision;
use hopcheck_core::target::SvidKind;
use hopcheck_core::transcript::{Exchange, Party};
use hopcheck_core::wire::challenge::Challenge;

use super::contact::Advertisement;
use crate::party::Mark;
use crate::target::Diagnosis;
use crate::world::World;

/// How far an attempt had got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Handshake,
    Request,
}

/// What a refusal points to, the least telling first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    NothingThere,
    NotUnderstood,
    Token,
    ScopeOrClaims,
    Request,
    Silence,
}

/// The most telling refusal so far. Among equals it is the first, which the likeliest token got.
#[derive(Debug, Default)]
pub(super) struct Setbacks {
    worst: Option<(Cause, Arc<Exchange>)>,
    /// Whether a handshake was served, even if in a revision that we did not ask for.
    has_greeted: bool,
}

impl Setbacks {
    pub fn note(&mut self, step: Step, refusal: Arc<Exchange>) {
        let cause = match (refusal.status(), step) {
            // Servers that have nothing at a path sometimes leave a GET there hanging.
            (None, _) if refusal.request.method == "GET" => Cause::NothingThere,
            _ if refusal.fault.is_some() => Cause::Silence,
            // Once a handshake has been served, this says only that another kind of token was tried too.
            (Some(401), Step::Handshake) if self.has_greeted => return,
            (Some(401), _) => Cause::Token,
            (Some(403 | 500..), Step::Handshake) => Cause::ScopeOrClaims,
            (_, Step::Request) => Cause::Request,
            (Some(404 | 405), _) => Cause::NothingThere,
            _ => Cause::NotUnderstood,
        };
        if self.worst.as_ref().is_none_or(|(worst, _)| cause > *worst) {
            self.worst = Some((cause, refusal));
        }
    }

    pub fn note_greeting(&mut self) {
        self.has_greeted = true;
    }

    /// Whether it has left a request unanswered, so that trying more tokens would only take time.
    pub fn has_gone_silent(&self) -> bool {
        matches!(self.worst, Some((Cause::Silence, _)))
    }

    pub fn diagnosis(&self, world: &World<'_>, advertised: &Advertisement, pinned: Option<Revision>) -> Diagnosis {
        let Some((cause, refusal)) = &self.worst else { return unspoken(world, pinned) };
        let mut diagnosis = match cause {
            Cause::Silence => return silent(refusal),
            Cause::Request => Diagnosis::new(
                format!("the target does not serve {} to a valid token", refusal.label),
                "Most scenarios make this request. It is the first operation in the target file, if there is one: \
                 check its name, `arguments`, `scope` and `marker`.",
            ),
            Cause::Token | Cause::ScopeOrClaims => token_refused(world, advertised),
            Cause::NothingThere | Cause::NotUnderstood => unspoken(world, pinned),
        };
        if !world.file.dpop && Challenge::of(refusal, "dpop").is_some() {
            diagnosis
                .details
                .insert(0, "If every call needs a DPoP-bound token, set `dpop = true` in the target file.".to_owned());
        }
        let challenge = refusal.header("www-authenticate").map(|challenge| format!("WWW-Authenticate: {challenge}"));
        diagnosis.details.splice(0..0, [format!("{}.", refusal.account())].into_iter().chain(challenge));
        diagnosis
    }
}

fn seen(exchange: &Exchange) -> String {
    format!("{} at {} got {}.", exchange.label, exchange.request.url, exchange.summary())
}

/// For a server that accepts connections, and gives no answer that can be read.
pub(super) fn silent(exchange: &Exchange) -> Diagnosis {
    let advice = "It must answer HTTP/1.1 there. If it serves https, say so in the target file; \
                  if it is only slow, raise `reply-timeout`.";
    Diagnosis {
        summary: "the target gives no usable answer".to_owned(),
        details: vec![seen(exchange), advice.to_owned()],
    }
}

/// For a handshake that was neither served nor refused, on a server that serves another.
pub(super) fn untested(handshake: &Exchange) -> Diagnosis {
    let advice = "The target may serve that lifecycle too. Pin a revision with --revision to leave it out on purpose.";
    Diagnosis { summary: "one lifecycle was not tested".to_owned(), details: vec![seen(handshake), advice.to_owned()] }
}

fn unspoken(world: &World<'_>, pinned: Option<Revision>) -> Diagnosis {
    let (what, advice) = match pinned {
        Some(revision) => (format!("MCP {revision}"), "Leave out --revision to test what it does speak."),
        None => ("MCP".to_owned(), "If its endpoint has another path, set `path` or `url` in the target file."),
    };
    Diagnosis::new(format!("the target does not speak {what} at {}", world.resource), advice)
}

fn token_refused(world: &World<'_>, advertised: &Advertisement) -> Diagnosis {
    let (issuer, is_running) = (&world.parties.issuer, world.file.url.is_some());
    let (name, jwks, introspection) = (&issuer.forge.issuer, issuer.jwks_url(), issuer.introspection_url());
    let asked = world.parties.witness.since(Mark::default());
    let has_fetched =
        asked.iter().any(|fetch| fetch.is_served() && [&jwks, &introspection].contains(&&fetch.request.url));
    let mut details = Vec::new();
    if !has_fetched {
        details.push(format!("The server never fetched the JWKS at {jwks} in this run, nor asked {introspection}."));
        details.push(if is_running {
            format!("It must trust the issuer {name}. Run with --wait before you start it, to see every setting.")
        } else {
            "It must trust the issuer in ISSUER. If it reads other variables, map them under `[env]` in the target \
             file, as in OIDC_ISSUER = \"{issuer}\"."
                .to_owned()
        });
    }
    if let Some(lost) = asked.iter().find(|fetch| fetch.to == Party::Issuer && fetch.status() == Some(404)) {
        details.push(format!("It asked for {}, which the issuer does not have.", lost.request.url));
    }
    if world.file.svid() == Some(SvidKind::Jwt) {
        details.push(format!(
            "The JWT-SVID's aud was {}. Its key is in SPIFFE_JWKS_FILE, with the `use` jwt-svid, and at JWKS_URL too.",
            world.identifier()
        ));
    }
    let listed = &advertised.metadata["authorization_servers"];
    if listed.is_array() && !listed.to_string().contains(name) {
        details.push(format!("Its metadata names {listed}, and hopcheck's issuer is {name}."));
    }
    // A server that is already running may have cached the keys in an earlier run.
    if has_fetched || is_running {
        let audience = world.file.token.audience.clone().unwrap_or_else(|| world.identifier());
        details.push(format!(
            "The token's aud was {audience}. If the server expects another audience, or further claims or scopes, \
             set them under `[token]` in the target file."
        ));
    }
    Diagnosis { summary: "the target refuses a valid token".to_owned(), details }
}
