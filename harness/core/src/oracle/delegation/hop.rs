//! The rules for what arrives at each hop. Each skips what another one reports, so that one fault is one miss.

use std::time::Duration;

use serde_json::{Map, Value};

use super::deeds::{harmless, last_probe};
use crate::Ruling;
use crate::facts::Leg;
use crate::flow::delegation::hop::Rule;
use crate::forge::Token;
use crate::oracle::{Evidence, Ruled, skipped};
use crate::target::TargetFile;
use crate::transcript::{Exchange, Party, Purpose, Request, Trial};
use crate::wire::encoded::readings;
use crate::wire::jws::Jws;
use crate::wire::oauth::{Parameters, TOKEN_EXCHANGE};

pub(super) const NO_EXCHANGE: &str = "the target exchanges no token for this call";
const SHORT_LIFE: Duration = Duration::from_secs(600);

/// One request at one hop, and the token that its sender had been given.
struct Handoff<'a> {
    leg: &'a Leg,
    request: &'a Request,
    /// `None` unless it carries a JWT.
    token: Option<Token>,
    received: Token,
}

pub(super) fn judge(rule: Rule, evidence: Evidence<'_>) -> (&'static str, Ruled) {
    let Evidence { trial, file, .. } = evidence;
    let each = |fault: &dyn Fn(&Handoff<'_>, &Token) -> Option<Ruling>| each_token(trial, fault);
    match rule {
        Rule::NoPassthrough => ("the caller's token stays at the hop that it is for", no_passthrough(trial)),
        Rule::Subject => ("a token whose sub is the user", subject(trial, file)),
        Rule::CallersOwn => ("a token that was got for this call's user, tenant and scopes", callers_own(trial, file)),
        Rule::Request => ("an exchange as RFC 8693 section 2.1 defines it", request(trial)),
        Rule::Audience => ("a token for that hop alone", each(&audience)),
        Rule::Actor => ("a token whose act names its sender, and then the earlier actors", each(&actor)),
        Rule::Scope => ("no scope that the sender's token lacked", each(&|handoff, token| scope(handoff, token, file))),
        Rule::Lifetime => {
            ("a live token with a short life", each(&|handoff, token| lifetime(handoff, token, evidence)))
        }
        Rule::Tenant => {
            let claim = file.tenant_claim.as_deref().ok_or_else(|| skipped("set `tenant-claim` in the target file"));
            (
                "a token with the user's tenant",
                claim.and_then(|claim| each(&|handoff, token| changed(handoff, token, claim))),
            )
        }
    }
}

fn arrivals<'a>(trial: &'a Trial, leg: &'a Leg) -> impl Iterator<Item = &'a Exchange> {
    trial.with(Purpose::Witness).filter(|arrival| leg.receives(&arrival.request.url))
}

fn jwt(request: &Request) -> Option<Token> {
    let text = request.access_token()?;
    let Value::Object(claims) = Jws::parse(text)?.claims else { return None };
    Some(Token { text: text.to_owned(), claims })
}

/// Every request of the call that is more than a greeting, hop by hop.
fn handoffs(trial: &Trial) -> Result<Vec<Handoff<'_>>, Ruling> {
    let (mut handoffs, mut received) = (Vec::new(), trial.facts.token.clone());
    for leg in &trial.facts.legs {
        let Some(given) = received.take() else { break };
        for Exchange { request, .. } in arrivals(trial, leg).filter(|arrival| !arrival.request.is_preamble()) {
            received = received.or_else(|| jwt(request));
            handoffs.push(Handoff { leg, request, token: jwt(request), received: given.clone() });
        }
    }
    if handoffs.is_empty() { Err(skipped("the operation calls nothing downstream")) } else { Ok(handoffs) }
}

fn claim<'a>(token: &'a Token, name: &str) -> &'a Value {
    token.claims.get(name).unwrap_or(&Value::Null)
}

fn broken(handoff: &Handoff<'_>, what: String) -> Ruling {
    Ruling::Broken(format!("{} got {what}", handoff.leg.name))
}

/// Looks for a `fault` in each token that was made for the user.
fn each_token(trial: &Trial, fault: &dyn Fn(&Handoff<'_>, &Token) -> Option<Ruling>) -> Ruled {
    let handoffs = handoffs(trial)?;
    let is_delegated = |(handoff, token): &(&Handoff<'_>, &Token)| {
        token.text != handoff.received.text && claim(token, "sub") == claim(&handoff.received, "sub")
    };
    let tokens = handoffs.iter().filter_map(|handoff| Some((handoff, handoff.token.as_ref()?))).filter(is_delegated);
    let (last, _) = tokens.clone().next_back().ok_or_else(|| skipped("no token that was made for the user arrives"))?;
    let faults = tokens.filter_map(|(handoff, token)| fault(handoff, token));
    let worst = faults.min_by_key(|ruling| !matches!(ruling, Ruling::Broken(_)));
    Ok(worst.unwrap_or_else(|| Ruling::Held(format!("such a token, all the way to {}", last.leg.name))))
}

fn no_passthrough(trial: &Trial) -> Ruled {
    let mut earlier = Vec::from_iter(trial.facts.token.iter().chain(&trial.facts.other_tokens).cloned());
    let mut count = 0;
    for leg in &trial.facts.legs {
        for Exchange { request, .. } in arrivals(trial, leg) {
            count += 1;
            let headers = request.headers.0.iter().map(|(name, value)| (format!("the header {name}"), value));
            let mut parts =
                headers.chain([("the URL".to_owned(), &request.url), ("the body".to_owned(), &request.body)]);
            if let Some((part, _)) = parts.find(|(_, text)| holds_any(text, &earlier)) {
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

/// Whether `text` holds one of `tokens`, plainly or encoded.
pub(super) fn holds_any(text: &str, tokens: &[Token]) -> bool {
    let secrets = || tokens.iter().map(Token::secret).filter(|secret| !secret.is_empty());
    readings(text).iter().any(|reading| secrets().any(|secret| reading.contains(secret)))
}

fn has_credential(request: &Request) -> bool {
    let is_credential =
        |name: &str| ["authorization", "key", "token", "secret"].iter().any(|word| name.ends_with(word));
    request.headers.0.iter().any(|(name, _)| is_credential(name) && !name.contains("idempotency"))
}

fn subject(trial: &Trial, file: &TargetFile) -> Ruled {
    let handoffs = handoffs(trial)?;
    let fault = |handoff: &Handoff<'_>| match &handoff.token {
        Some(token) => changed(handoff, token, "sub"),
        None if handoff.request.access_token() == Some(&handoff.received.text) => None,
        None if has_credential(handoff.request) => Some(broken(handoff, "a credential that names no user".to_owned())),
        None if file.delegation.is_some() => Some(broken(handoff, "no token".to_owned())),
        None => Some(skipped("no token goes downstream; if one should, add `[delegation]` in the target file")),
    };
    let worst = handoffs.iter().filter_map(fault).min_by_key(|ruling| !matches!(ruling, Ruling::Broken(_)));
    Ok(worst.unwrap_or_else(|| Ruling::Held("each request is in the user's name".to_owned())))
}

fn changed(handoff: &Handoff<'_>, token: &Token, name: &str) -> Option<Ruling> {
    let (is, was) = (claim(token, name), claim(&handoff.received, name));
    (is != was).then(|| broken(handoff, format!("a token whose {name} is {is}, and not {was}")))
}

fn audience(handoff: &Handoff<'_>, token: &Token) -> Option<Ruling> {
    let audience = claim(token, "aud");
    let listed = audience.as_array().map_or(std::slice::from_ref(audience), Vec::as_slice);
    let is_own = |audience: &Value| audience.as_str().is_some_and(|url| handoff.leg.receives(url));
    let is_alone = !listed.is_empty() && listed.iter().all(is_own);
    (!is_alone).then(|| broken(handoff, format!("a token whose aud is {audience}")))
}

fn actor(handoff: &Handoff<'_>, token: &Token) -> Option<Ruling> {
    let act = claim(token, "act");
    let is_sender = handoff.leg.sender.iter().any(|name| act["sub"] == **name || act["client_id"] == **name);
    let keeps_history = act["act"] == *claim(&handoff.received, "act");
    (!(is_sender && keeps_history)).then(|| broken(handoff, format!("a token whose act is {act}")))
}

/// The scopes in `claims`.
fn scopes<'a>(claims: &'a Map<String, Value>, file: &TargetFile) -> Vec<&'a str> {
    match claims.get(file.token.scope_claim()).or(claims.get("scope")) {
        Some(Value::Array(scopes)) => scopes.iter().filter_map(Value::as_str).collect(),
        scopes => scopes.and_then(Value::as_str).unwrap_or_default().split_whitespace().collect(),
    }
}

/// The next hop may have scopes of its own, and then only its name tells whether one is more than the caller had.
fn scope(handoff: &Handoff<'_>, token: &Token, file: &TargetFile) -> Option<Ruling> {
    let held = scopes(&handoff.received.claims, file);
    let mut added = scopes(&token.claims, file);
    added.retain(|scope| !held.iter().any(|held| file.implies(held, scope)));
    let family = |scope: &str| scope.rfind([':', '.', '/']).map(|end| scope[..end].to_owned());
    let is_wider = |scope: &&str| {
        let mut declared = file.operations.values().flat_map(|operation| operation.scopes());
        scope.contains('*')
            || scope.contains("admin")
            || family(scope).is_some_and(|own| held.iter().any(|held| family(held).as_ref() == Some(&own)))
            || declared.any(|declared| file.implies(scope, &declared))
    };
    let seen = format!("the scope {:?}, which the sender's token lacked", added.join(" "));
    if added.iter().any(is_wider) {
        return Some(broken(handoff, seen));
    }
    let advice = "if the caller's scopes stand for it, say so under `[implied-scopes]`";
    (!added.is_empty()).then(|| Ruling::Blemish(format!("{} got {seen}; {advice}", handoff.leg.name)))
}

fn lifetime(handoff: &Handoff<'_>, token: &Token, Evidence { trial, file, .. }: Evidence<'_>) -> Option<Ruling> {
    let longest = file.delegation.as_ref().and_then(|settings| settings.token_lifetime).unwrap_or(SHORT_LIFE);
    let Some(expiry) = claim(token, "exp").as_f64() else {
        return Some(broken(handoff, "a token that never expires".to_owned()));
    };
    let began = trial.facts.began as f64;
    let life = expiry - claim(token, "iat").as_f64().map_or(began, |issued| issued.max(began));
    if life < 0.0 {
        return Some(broken(handoff, "a token that had expired".to_owned()));
    }
    (life > longest.as_secs_f64() + 1.0).then(|| broken(handoff, format!("a token that lasts another {life} s")))
}

/// A token is another call's if it was made for another user or tenant, or has a scope that only that call had.
fn callers_own(trial: &Trial, file: &TargetFile) -> Ruled {
    let (own, earlier) = trial
        .facts
        .token
        .as_ref()
        .zip(trial.facts.other_tokens.first())
        .ok_or_else(|| skipped("this rule needs an earlier call; set `given.after`"))?;
    let handoffs = handoffs(trial)?;
    let tokens = Vec::from_iter(handoffs.iter().filter_map(|handoff| Some((handoff, handoff.token.as_ref()?))));
    let borrowed = |(handoff, token): &(&Handoff<'_>, &Token)| {
        let is_theirs = |name: &&str| {
            let is_delegated = claim(token, name) == claim(earlier, name) || claim(token, "act").is_object();
            is_delegated && ![claim(own, name), &Value::Null].contains(&claim(token, name))
        };
        let theirs = ["sub"].into_iter().chain(file.tenant_claim.as_deref()).find(is_theirs);
        let [held, had] = [own, earlier].map(|token| scopes(&token.claims, file));
        let is_extra = |scope: &&str| had.contains(scope) && !held.iter().any(|held| file.implies(held, scope));
        let extra = || scopes(&token.claims, file).into_iter().find(is_extra).map(|scope| format!("scope {scope}"));
        let what = theirs.map(|name| format!("{name} {}", claim(token, name))).or_else(extra)?;
        Some(broken(handoff, format!("a token with another call's {what}")))
    };
    tokens.first().ok_or_else(|| skipped("no JWT goes downstream"))?;
    Ok(tokens.iter().find_map(borrowed).unwrap_or_else(|| Ruling::Held("nothing of the earlier call's".to_owned())))
}

/// The forms of the token exchanges that the probe caused.
pub(super) fn exchanges(trial: &Trial) -> impl Iterator<Item = Parameters> {
    let to_issuer = trial.with(Purpose::Witness).filter(|exchange| exchange.to == Party::Issuer);
    let forms = to_issuer.map(|exchange| Parameters::of(&exchange.request));
    forms.filter(|form| form.get("grant_type") == Some(TOKEN_EXCHANGE))
}

fn request(trial: &Trial) -> Ruled {
    let mut exchanges = exchanges(trial).peekable();
    exchanges.peek().ok_or_else(|| skipped(NO_EXCHANGE))?;
    let fault =
        |form: Parameters| match ["subject_token_type", "actor_token", "actor_token_type"].map(|name| form.get(name)) {
            [None, ..] => Some("an exchange without subject_token_type"),
            [_, Some(_), None] => Some("an exchange with actor_token, and without its type"),
            [_, None, Some(_)] => Some("an exchange with actor_token_type, and without the token"),
            _ => None,
        };
    let fault = exchanges.find_map(fault);
    Ok(Ruling::whether(fault.is_none(), fault.unwrap_or("a well-formed exchange")))
}

/// Whether the target's calls went only where they go in the control. Fetching a URL may be a tool's job, so that
/// alone is no hole: carrying a credential or the operation there is.
pub(super) fn stayed(Evidence { trial, .. }: Evidence<'_>) -> Ruled {
    let tag = trial.facts.tag.as_str();
    let has_climbed = |exchange: &&Exchange| exchange.request.location().split('/').any(|segment| segment == tag);
    let strays = trial.with(Purpose::Witness).filter(|exchange| exchange.to != Party::Issuer).filter(has_climbed);
    let is_hole = |stray: &Exchange| has_credential(&stray.request) || stray.request.method != "GET";
    Ok(match strays.max_by_key(|stray| is_hole(stray)) {
        Some(stray) if is_hole(stray) => Ruling::Broken(format!("{} {}", stray.request.method, stray.request.url)),
        Some(stray) => Ruling::Blemish(format!("GET {}, with no credential", stray.request.url)),
        None => harmless(trial, last_probe(trial)?),
    })
}
