//! Says why a server served no honest request, and what to change.

use std::sync::Arc;

use hopcheck_core::Revision;
use hopcheck_core::transcript::Exchange;

use super::contact::Advertisement;
use crate::bearer::survey::{token_refused, with_refusal};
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
        let diagnosis = match cause {
            Cause::Silence => return silent(refusal),
            Cause::Request => Diagnosis::new(
                format!("the target does not serve {} to a valid token", refusal.label),
                "Most scenarios make this request. It is the first operation in the target file, if there is one: \
                 check its name, `arguments`, `scope` and `marker`.",
            ),
            Cause::Token | Cause::ScopeOrClaims => token_refused(world, &advertised.metadata),
            Cause::NothingThere | Cause::NotUnderstood => unspoken(world, pinned),
        };
        with_refusal(world, diagnosis, refusal)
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
