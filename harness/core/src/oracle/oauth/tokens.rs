//! Rules about what a server issues.

use serde_json::Value;

use super::transcript::{scopes_in, strings};
use crate::Ruling;
use crate::flow::oauth::token::Rule;
use crate::oracle::{Evidence, Ruled, skipped};
use crate::transcript::{Exchange, Party, Trial};
use crate::wire::encoded::readings;
use crate::wire::jws::{Jws, thumbprint};
use crate::wire::oauth::Parameters;
use crate::wire::outcome::Outcome;

pub(super) const OWN_SCOPE: &str = "the token's own scope in the response";
const SECRET_BITS: f64 = 128.0;
/// Fewer than six digits hold. RFC 8628 gives no figure, since the rest is up to rate limits.
const USER_CODE_BITS: f64 = 19.9;

pub(super) fn judge(rule: Rule, evidence @ Evidence { trial, .. }: Evidence<'_>) -> (&'static str, Ruled) {
    let (expected, check): (_, fn(&Trial, &Exchange) -> Ruled) = match rule {
        Rule::NoStore => ("Cache-Control: no-store", no_store),
        Rule::UpstreamHidden => return ("nothing of the upstream's to be read", upstream_hidden(evidence)),
        Rule::Audience => ("an audience other than the client", has_audience),
        Rule::Inactive => ("200, with active false", inactive),
        Rule::NoDetail => ("nothing but active", no_detail),
        Rule::DpopType => ("the token_type DPoP", dpop_type),
        Rule::Thumbprint => ("the key's thumbprint in cnf.jkt", bound_to_key),
        Rule::DeviceCodes => ("codes too long to guess", device_codes),
        Rule::ExchangeMembers => ("issued_token_type and token_type", exchange_members),
        Rule::SubjectKept => ("the subject token's sub", subject_kept),
        Rule::ActorRecorded => ("the actor token's sub in act", actor_recorded),
        Rule::ScopeKept => ("no scope that the earlier token lacks", scope_kept),
        Rule::ScopeReported => (OWN_SCOPE, |trial, probe| {
            scope_stated(trial, &Parameters::of(&probe.request), Some(probe).filter(|probe| probe.is_served()))
        }),
    };
    let ruled = match trial.probe() {
        Some(probe) if probe.outcome() == Outcome::Unanswered => Err(Ruling::Unclear(probe.summary())),
        Some(probe) => check(trial, probe),
        None => Err(skipped("no request was made")),
    };
    (expected, ruled)
}

fn no_store(trial: &Trial, _: &Exchange) -> Ruled {
    let headers = trial.issuance()?.response.iter().flat_map(|response| response.headers.all("cache-control"));
    let directives = Vec::from_iter(headers).join(", ");
    let is_kept_out = directives.split(',').any(|directive| directive.trim().eq_ignore_ascii_case("no-store"));
    let seen =
        if directives.is_empty() { "no Cache-Control".to_owned() } else { format!("Cache-Control: {directives}") };
    Ok(Ruling::whether(is_kept_out, seen))
}

fn inactive(_: &Trial, probe: &Exchange) -> Ruled {
    let active = &probe.json()["active"];
    let seen = format!("{}, and active is {active}", probe.status().unwrap_or_default());
    Ok(Ruling::whether(probe.status() == Some(200) && *active == false, seen))
}

fn no_detail(_: &Trial, probe: &Exchange) -> Ruled {
    let members = probe.json().as_object().filter(|_| probe.json()["active"] == false);
    let members = members.ok_or_else(|| skipped("the token was not called inactive"))?;
    let stated: Vec<&str> = members.iter().filter(|(_, value)| !value.is_null()).map(|(name, _)| &**name).collect();
    Ok(Ruling::whether(stated.len() == 1, format!("an answer with {}", stated.join(", "))))
}

fn dpop_type(_: &Trial, probe: &Exchange) -> Ruled {
    let kind = &probe.json()["token_type"];
    Ok(Ruling::whether(
        kind.as_str().is_some_and(|kind| kind.eq_ignore_ascii_case("DPoP")),
        format!("the token_type {kind}"),
    ))
}

fn bound_to_key(trial: &Trial, probe: &Exchange) -> Ruled {
    let proof = probe.request.headers.get("dpop").and_then(Jws::parse).ok_or_else(|| skipped("no proof was sent"))?;
    let bound = trial.claims_in(probe)?["cnf"].clone();
    Ok(Ruling::whether(bound["jkt"] == thumbprint(&proof.header["jwk"]), format!("a token whose cnf is {bound}")))
}

/// The most that `secret` can hold, going by its length and the narrowest usual alphabet that has its characters.
fn bits(secret: &str) -> f64 {
    let symbols = || secret.chars().filter(|symbol| !"- ".contains(*symbol));
    let (count, alphabet) = match () {
        () if symbols().all(|symbol| symbol.is_ascii_digit()) => (symbols().count(), 10_f64),
        () if symbols().all(|symbol| symbol.is_ascii_hexdigit()) => (symbols().count(), 16.0),
        () => (secret.len(), 94.0),
    };
    count as f64 * alphabet.log2()
}

fn long_enough<'a>(secrets: impl IntoIterator<Item = (&'a str, Option<&'a str>, f64)>) -> Ruling {
    let short =
        secrets.into_iter().find_map(|(name, secret, least)| Some((name, secret.filter(|text| bits(text) < least)?)));
    match short {
        Some((name, secret)) => Ruling::Broken(format!("a {name} of {} characters", secret.len())),
        None => Ruling::Held("each is long enough".to_owned()),
    }
}

fn device_codes(_: &Trial, probe: &Exchange) -> Ruled {
    let codes = [("device_code", SECRET_BITS), ("user_code", USER_CODE_BITS)];
    Ok(long_enough(codes.map(|(name, least)| (name, probe.json()[name].as_str(), least))))
}

/// Of two sign-ins, it also compares what each gave: a counter or a clock makes values that differ in few places.
pub(super) fn unguessable(trial: &Trial) -> Ruled {
    const FEWEST_DIFFERENCES: usize = 12;
    trial.issuance()?;
    let issued = |name: &str| -> Vec<String> {
        let sent = |issuance: &Exchange| Parameters::of(&issuance.request).get(name).map(str::to_owned);
        let given = |issuance: &Exchange| issuance.json()[name].as_str().map(str::to_owned);
        trial.issuances().filter_map(|issuance| if name == "code" { sent(issuance) } else { given(issuance) }).collect()
    };
    let values = ["code", "access_token", "refresh_token"].map(|name| (name, issued(name)));
    for (name, values) in &values {
        let [first, .., last] = &values[..] else { continue };
        let differences = first.chars().zip(last.chars()).filter(|(a, b)| a != b).count();
        // The same token again may be the one that is still good.
        if differences < FEWEST_DIFFERENCES && (first != last || *name == "code") {
            return Ok(Ruling::Broken(format!("a second {name} that differs in {differences} characters")));
        }
    }
    Ok(long_enough(values.iter().map(|(name, values)| (*name, values.last().map(String::as_str), SECRET_BITS))))
}

fn exchange_members(_: &Trial, probe: &Exchange) -> Ruled {
    Ok(match ["issued_token_type", "token_type"].into_iter().find(|name| !probe.json()[name].is_string()) {
        Some(name) => Ruling::Broken(format!("an answer with no {name}")),
        None => Ruling::Held("an answer with both".to_owned()),
    })
}

/// The member `claim` of the token that the probe presents as `parameter`.
fn presented(trial: &Trial, probe: &Exchange, parameter: &str, claim: &str) -> Result<Value, Ruling> {
    let claims = Parameters::of(&probe.request).get(parameter).and_then(|token| trial.claims(token));
    claims
        .and_then(|claims| claims.get(claim).cloned())
        .ok_or_else(|| skipped(format!("the {parameter} shows no {claim}")))
}

fn subject_kept(trial: &Trial, probe: &Exchange) -> Ruled {
    let (old, new) = (presented(trial, probe, "subject_token", "sub")?, trial.claims_in(probe)?["sub"].clone());
    Ok(Ruling::whether(old == new, format!("a token for {new}, from one for {old}")))
}

fn actor_recorded(trial: &Trial, probe: &Exchange) -> Ruled {
    let (actor, act) = (presented(trial, probe, "actor_token", "sub")?, trial.claims_in(probe)?["act"].clone());
    Ok(Ruling::whether(act["sub"] == actor, format!("a token whose act is {act}")))
}

fn scope_kept(trial: &Trial, probe: &Exchange) -> Ruled {
    let (old, new) = (trial.scopes_of(trial.issuances().next().unwrap_or(probe))?, trial.scopes_of(probe)?);
    let seen = format!("a token for {:?}, from one for {:?}", new.join(" "), old.join(" "));
    Ok(Ruling::whether(new.iter().all(|scope| old.contains(scope)), seen))
}

pub(super) fn short_lived(trial: &Trial) -> Ruled {
    const DAY: f64 = 24.0 * 3600.0;
    let issuance = trial.issuance()?;
    let by_claims =
        trial.claims_in(issuance).ok().and_then(|claims| Some(claims["exp"].as_f64()? - claims["iat"].as_f64()?));
    let life =
        by_claims.or(issuance.json()["expires_in"].as_f64()).ok_or_else(|| skipped("nothing says when it expires"))?;
    Ok(Ruling::whether(life <= DAY, format!("a token that lasts {life} s")))
}

/// A server may map a resource to a name of its own, but the client is no name for it.
fn has_audience(trial: &Trial, _: &Exchange) -> Ruled {
    let issuance = trial.issuance()?;
    let claims = match (trial.audience_claims(issuance), trial.issuances().next()) {
        // Introspection has shown that it states an audience where there is one.
        (Err(_), Some(first)) if trial.audience_claims(first).is_ok() => trial.claims_in(issuance)?,
        (claims, _) => claims?,
    };
    let sent = Parameters::of(&issuance.request);
    let is_client = |audience: &str| claims["client_id"] == audience || sent.get("client_id") == Some(audience);
    let names_resource = strings(&claims["aud"]).any(|audience| !is_client(audience));
    Ok(Ruling::whether(names_resource, format!("a token whose aud is {}", claims["aud"])))
}

pub(super) fn jwt_profile(Evidence { trial, setting, .. }: Evidence<'_>) -> Ruled {
    if !setting.implements.iter().any(|rfc| rfc == "RFC 9068") {
        return Err(skipped("its tokens are not typed at+jwt; set `implements = [\"RFC 9068\"]` in the target file"));
    }
    let Some(token) = trial.issuance()?.json()["access_token"].as_str().and_then(Jws::parse) else {
        return Ok(Ruling::Broken("a token that is no signed JWT".to_owned()));
    };
    let required = ["iss", "exp", "aud", "sub", "client_id", "iat", "jti"];
    Ok(match required.into_iter().find(|claim| token.claims[claim].is_null()) {
        Some(claim) => Ruling::Broken(format!("a token with no {claim}")),
        None => {
            let is_sound = token.is_access_token() && token.header["alg"] != "none";
            Ruling::whether(is_sound, format!("a token with each claim, whose typ is {}", token.header["typ"]))
        }
    })
}

pub(super) fn scope_reported(trial: &Trial) -> Ruled {
    scope_stated(trial, &trial.asked()?, trial.issuance().ok())
}

fn scope_stated(trial: &Trial, asked: &Parameters, issuance: Option<&Exchange>) -> Ruled {
    let issuance = issuance.ok_or_else(|| skipped("the server refuses that scope"))?;
    let (unknown, held) = (asked.scopes().last().unwrap_or_default().to_owned(), trial.scopes_of(issuance)?);
    let stated = scopes_in(issuance.json());
    // Silence says that the scope is the one that was asked for.
    let is_claimed = stated.as_ref().is_none_or(|stated| stated.contains(&unknown));
    let said = stated.map_or_else(|| "no scope".to_owned(), |stated| format!("{:?}", stated.join(" ")));
    let seen = format!("{said} in the response, and {:?} in the token", held.join(" "));
    Ok(Ruling::whether(is_claimed == held.contains(&unknown), seen))
}

fn upstream_hidden(Evidence { trial, ledger, .. }: Evidence<'_>) -> Ruled {
    trial.issuance()?;
    let leak = trial.all().filter(|step| step.to == Party::Target).find_map(|step| {
        let response = step.response.as_ref()?;
        let texts = response.headers.0.iter().map(|(_, value)| value).chain([&response.body]);
        let label = texts.flat_map(|text| readings(text)).find_map(|text| ledger.find(&text))?;
        Some(format!("the {label}, readable in the answer to {}", step.label))
    });
    Ok(leak.map_or_else(|| Ruling::Held("tokens of the proxy's own".to_owned()), Ruling::Broken))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uuid_is_long_enough_and_a_timestamp_is_not() {
        assert!(bits("6f1c2d3e-4a5b-4c6d-8e7f-9a0b1c2d3e4f") >= SECRET_BITS);
        assert!(bits("17990000000001799000000000") < SECRET_BITS && bits("6f1c2d3e4a5b4c6d8e7f9a0b") < SECRET_BITS);
        assert!(bits("123-456") >= USER_CODE_BITS && bits("12345") < USER_CODE_BITS);
    }
}
