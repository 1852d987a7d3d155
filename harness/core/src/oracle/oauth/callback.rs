//! Rules about the redirects of a sign-in.

use super::AUTHORIZATION;
use crate::Ruling;
use crate::oracle::{Evidence, Ruled, skipped};
use crate::transcript::{Party, Trial};
use crate::wire::encoded::readings;
use crate::wire::oauth::Parameters;

/// The parameter `name` of the callback, and a description of it.
fn returned(trial: &Trial, name: &str) -> Result<(Option<String>, String), Ruling> {
    let value = Parameters::of(&trial.callback()?.request).get(name).map(str::to_owned);
    let seen = value.as_ref().map_or_else(|| format!("no {name}"), |value| format!("the {name} {value:?}"));
    Ok((value, format!("a callback with {seen}")))
}

pub(super) fn state_echoed(trial: &Trial) -> Ruled {
    let (state, seen) = returned(trial, "state")?;
    Ok(Ruling::whether(state.as_deref() == trial.asked()?.get("state"), seen))
}

pub(super) fn query_kept(trial: &Trial) -> Ruled {
    let asked = trial.asked()?;
    let query = asked.get("redirect_uri").and_then(|uri| uri.split_once('?')).map(|(_, query)| query);
    let query = query.ok_or_else(|| skipped("the redirect URI has no query"))?;
    let callback = Parameters::of(&trial.callback()?.request);
    let is_kept = Parameters::parse(query).iter().all(|pair| callback.iter().any(|own| own == pair));
    Ok(Ruling::whether(is_kept, format!("a callback {} {query}", if is_kept { "with" } else { "without" })))
}

pub(super) fn iss_sent(trial: &Trial) -> Ruled {
    let (iss, seen) = returned(trial, "iss")?;
    Ok(Ruling::whether(iss.is_some(), seen))
}

pub(super) fn iss_as_advertised(Evidence { trial, setting, .. }: Evidence<'_>) -> Ruled {
    let (iss, seen) = returned(trial, "iss")?;
    let metadata = &setting.metadata;
    match (iss, metadata["authorization_response_iss_parameter_supported"] == true) {
        (None, false) => Err(skipped("the server neither sends iss nor says that it does")),
        (Some(_), false) => Ok(Ruling::Broken(format!("{seen}, which the metadata does not announce"))),
        (iss, true) => {
            let is_exact = iss.is_some_and(|iss| metadata["issuer"] == iss);
            Ok(Ruling::whether(is_exact, format!("{seen}, from the issuer {}", metadata["issuer"])))
        }
    }
}

pub(super) fn challenge_hidden(trial: &Trial) -> Ruled {
    let (asked, callback) = (trial.asked()?, &trial.callback()?.request);
    let challenge = asked.get("code_challenge").ok_or_else(|| skipped("no challenge was sent"))?;
    let shows = readings(&format!("{} {}", callback.url, callback.body)).iter().any(|text| text.contains(challenge));
    Ok(Ruling::whether(!shows, format!("a callback {} the challenge", if shows { "that holds" } else { "without" })))
}

/// Only a form with a password in it is covered by the rule, and only a redirect to another origin gives that away.
pub(super) fn forms_stay(trial: &Trial) -> Ruled {
    let sent_on = trial.exchanges.windows(2).find(|pair| {
        pair[0].request.method == "POST" && pair[1].to != Party::Target && matches!(pair[0].status(), Some(307 | 308))
    });
    let Some([form, next]) = sent_on else {
        trial.labelled(super::SUBMISSION)?;
        return Ok(Ruling::Held("no 307 or 308 that leaves the server".to_owned()));
    };
    let seen = format!("{}, which sends the form on to {}", form.status().unwrap_or_default(), next.request.location());
    let has_password =
        form.request.body.split('&').any(|pair| pair.split('=').next().is_some_and(|name| name.contains("pass")));
    Ok(if has_password { Ruling::Broken(seen) } else { Ruling::Blemish(seen) })
}

pub(super) fn no_cors(trial: &Trial) -> Ruled {
    let request = trial.labelled(AUTHORIZATION)?;
    if request.response.is_none() || request.status() == Some(429) {
        return Err(Ruling::Unclear(request.summary()));
    }
    let origin = request.request.headers.get("origin").ok_or_else(|| skipped("the request had no Origin"))?;
    Ok(match request.header("access-control-allow-origin").filter(|allowed| ["*", origin].contains(allowed)) {
        Some(allowed) => Ruling::Broken(format!("Access-Control-Allow-Origin: {allowed}")),
        None => Ruling::Held("an answer that the other origin may not read".to_owned()),
    })
}

pub(super) fn upstream_state_fresh(trial: &Trial) -> Ruled {
    /// The characters that 96 bits take in Base64.
    const SHORTEST: usize = 16;
    let upstream = trial.all().filter(|step| step.to == Party::Issuer && step.from != Party::Target);
    let states: Vec<String> =
        upstream.map(|step| Parameters::of(&step.request).get("state").unwrap_or_default().into()).collect();
    let [first, .., last] = &states[..] else { return Err(skipped("the proxy did not go upstream twice")) };
    let flaw = match first.len().min(last.len()) {
        0 => "no state",
        _ if trial.asked()?.get("state") == Some(last) => "the client's own state",
        _ if first == last => "the same state twice",
        1..SHORTEST => "a short state",
        _ => return Ok(Ruling::Held("a long state, and another the next time".to_owned())),
    };
    Ok(Ruling::Broken(format!("a request upstream with {flaw}")))
}
