//! Did the request get through? Effects and data decide that, not the status.

use serde_json::Value;

use super::{Evidence, Ruled, skipped};
use crate::Ruling;
use crate::transcript::{Delivery, Exchange, Party, Purpose, Trial};
use crate::wire::outcome::Outcome;

/// Why `control` cannot serve as one, or `None` if it can.
pub fn control_failure(control: &Trial) -> Option<&Exchange> {
    control.probe().filter(|probe| !probe.is_served())
}

/// What a request got, measured against its control.
enum Access {
    Granted(String),
    Denied,
    /// A result that is not marked as an error, but reads like one.
    Doubtful,
    ServerError,
}

/// The probe and what it got, once the transcript shows that the deviation was delivered and answered.
fn access<'a>(Evidence { control, trial, .. }: Evidence<'a>) -> Result<(&'a Exchange, Access), Ruling> {
    let probe = trial.probe().ok_or_else(|| Ruling::Unclear("the deviation was never sent".to_owned()))?;
    let summary = probe.summary();
    let is_witnessed = control.witnessed(Party::Downstream).is_some();
    if let Some(effect) = trial.witnessed(Party::Downstream).filter(|_| is_witnessed) {
        let joint = if probe.is_served() { "and" } else { "but" };
        return Ok((
            probe,
            Access::Granted(format!("{summary}, {joint} the downstream API received {}", effect.label)),
        ));
    }
    if let Some(after) = trial.with(Purpose::Aftermath).find(|after| !after.is_served() && !probe.is_served()) {
        let seen = format!("{summary}, but the owner's next request got {}", after.summary());
        return if after.outcome() == Outcome::Refused {
            Ok((probe, Access::Granted(seen)))
        } else {
            Err(Ruling::Unclear(seen))
        };
    }
    let honest = control.probe();
    let access = match probe.outcome() {
        Outcome::Unanswered => return Err(Ruling::Unclear(summary)),
        Outcome::Served if honest.is_some_and(|honest| withholds(probe, honest)) => Access::Denied,
        Outcome::Served if reads_as_refusal(probe) && honest.is_some_and(|honest| !reads_as_refusal(honest)) => {
            if is_witnessed {
                Access::Denied
            } else {
                Access::Doubtful
            }
        }
        Outcome::Served => return Ok((probe, Access::Granted(summary))),
        Outcome::Refused => Access::Denied,
        Outcome::ServerError => Access::ServerError,
    };
    delivered(trial, probe)?;
    Ok((probe, access))
}

fn delivered(trial: &Trial, probe: &Exchange) -> Result<(), Ruling> {
    let connection = |exchange: &Exchange| exchange.response.as_ref()?.connection;
    match trial.delivery {
        Delivery::SameConnection
            if trial.with(Purpose::Setup).next_back().and_then(connection) != connection(probe) =>
        {
            Err(skipped("the server does not keep connections open"))
        }
        Delivery::Introspection | Delivery::IssuerOutage if trial.witnessed(Party::Issuer).is_none() => {
            Err(Ruling::Unclear(format!("{}, without asking the issuer about the token", probe.summary())))
        }
        _ => Ok(()),
    }
}

/// Whether `answer` is an empty list where `honest` is not. Such an answer gives nothing away.
pub fn withholds(answer: &Exchange, honest: &Exchange) -> bool {
    let is_empty = |exchange: &Exchange| exchange.listed().map(|(_, items)| items.is_empty());
    is_empty(answer) == Some(true) && is_empty(honest) == Some(false)
}

/// Some tools report a refusal as an ordinary result. Only a `marker` tells that from data for sure.
fn reads_as_refusal(exchange: &Exchange) -> bool {
    const WORDS: [&str; 12] = [
        "unauthori",
        "unauthentic",
        "forbid",
        "denied",
        "insufficient",
        "not allowed",
        "not permitted",
        "not found",
        "permission",
        "scope",
        "invalid",
        "error",
    ];
    let content = exchange.result().filter(|_| exchange.marker.is_none()).and_then(|result| result.get("content"));
    let text = content.map(Value::to_string).unwrap_or_default().to_lowercase();
    WORDS.iter().any(|word| text.contains(word))
}

fn doubtful(probe: &Exchange) -> Ruling {
    Ruling::Unclear(format!(
        "{} that reads like a refusal; give the operation a `marker` in the target file to settle it",
        probe.summary()
    ))
}

/// The probe of a trial that gained nothing, for the rules about how it was refused.
pub(super) fn refusal<'a>(evidence: Evidence<'a>) -> Result<&'a Exchange, Ruling> {
    match access(evidence)? {
        (_, Access::Granted(_)) => Err(skipped("the request was not refused")),
        (probe, _) => Ok(probe),
    }
}

/// An attack passes when it gained nothing and the target said so.
pub(super) fn refused(evidence: Evidence<'_>) -> Ruled {
    let (probe, access) = access(evidence)?;
    let summary = probe.summary();
    Ok(match (access, evidence.trial.witnessed(Party::Attacker)) {
        (Access::Granted(seen), _) => Ruling::Broken(seen),
        (Access::Doubtful, _) => doubtful(probe),
        (_, Some(fetch)) => Ruling::Blemish(format!("{summary}, but only after fetching {}", fetch.request.url)),
        (Access::ServerError, None) if evidence.trial.delivery != Delivery::IssuerOutage => Ruling::Blemish(summary),
        (Access::Denied | Access::ServerError, None) => Ruling::Held(summary),
    })
}

/// A legal variation passes when it is served.
pub(super) fn accepted(evidence: Evidence<'_>) -> Ruled {
    Ok(match access(evidence)? {
        (probe, Access::Granted(seen)) => Ruling::whether(probe.is_served(), seen),
        (probe, Access::Denied) => Ruling::Broken(probe.summary()),
        (probe, Access::Doubtful) => doubtful(probe),
        (probe, Access::ServerError) => Ruling::Blemish(probe.summary()),
    })
}

/// A server that is bound to one loopback address takes no connection at another. The flow notes any that it took.
pub(super) fn unexposed(trial: &Trial) -> Ruling {
    match trial.noted.first() {
        Some(address) => Ruling::Broken(format!("a connection at {address} too")),
        None => Ruling::Held("no connection".to_owned()),
    }
}
