//! What must not arrive at a hop: a token for an earlier one, or the target's own secret.

use serde_json::Map;

use super::{Handoff, arrivals, broken, handoffs, jwt};
use crate::Ruling;
use crate::forge::Token;
use crate::oracle::{Ruled, skipped};
use crate::transcript::{Exchange, Request, Trial};
use crate::wire::encoded::readings;

pub(super) fn no_passthrough(trial: &Trial) -> Ruled {
    let mut earlier = Vec::from_iter(trial.facts.token.iter().chain(&trial.facts.other_tokens).cloned());
    let mut count = 0;
    for leg in &trial.facts.chain.legs {
        for Exchange { request, .. } in arrivals(trial, leg) {
            count += 1;
            if let Some((part, _)) = parts(request).find(|(_, text)| holds_any(text, &earlier)) {
                return Ok(Ruling::Broken(format!("{} got a token that was for an earlier hop, in {part}", leg.name)));
            }
        }
        earlier.extend(arrivals(trial, leg).filter_map(|arrival| jwt(&arrival.request)));
    }
    if count == 0 {
        return Err(skipped("the operation calls nothing downstream"));
    }
    Ok(Ruling::Held("no request holds a token that was for an earlier hop".to_owned()))
}

pub(super) fn no_client_secret(trial: &Trial) -> Ruled {
    let secret = [Token { text: trial.facts.chain.client_secret.clone(), claims: Map::new() }];
    let has_secret = |handoff: &&Handoff<'_>| parts(handoff.request).any(|(_, text)| holds_any(text, &secret));
    Ok(handoffs(trial)?.iter().find(has_secret).map_or_else(
        || Ruling::Held("no request holds it".to_owned()),
        |handoff| broken(handoff, "the client secret".to_owned()),
    ))
}

/// Each part of `request`, with its name.
fn parts(request: &Request) -> impl Iterator<Item = (String, &String)> {
    let headers = request.headers.0.iter().map(|(name, value)| (format!("the header {name}"), value));
    headers.chain([("the URL".to_owned(), &request.url), ("the body".to_owned(), &request.body)])
}

/// Whether `text` holds one of `tokens`, plainly or encoded.
pub(in crate::oracle::delegation) fn holds_any(text: &str, tokens: &[Token]) -> bool {
    let secrets = || tokens.iter().map(Token::secret).filter(|secret| !secret.is_empty());
    readings(text).iter().any(|reading| secrets().any(|secret| reading.contains(secret)))
}
