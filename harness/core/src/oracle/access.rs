//! Did the request get through? Effects and data decide that, not the status.

use serde_json::Value;

use super::{Evidence, Ruled, skipped};
use crate::transcript::{Delivery, Exchange, Goal, Party, Purpose, Trial};
use crate::wire::outcome::Outcome;
use crate::{Expect, Ruling};

const SET_MARKER: &str = "give the operation a `marker` in the target file";

/// What a request got, measured against its control. Each but the denials says what was seen.
enum Access {
    Granted(String),
    Denied,
    /// A result that is not marked as an error, and may or may not be a refusal.
    Doubtful(String),
    ServerError,
}

/// The probe and what it got, once the transcript shows that the deviation was delivered and answered.
fn access<'a>(evidence: Evidence<'a>) -> Result<(&'a Exchange, Access), Ruling> {
    let probe = evidence.trial.probe().ok_or_else(|| Ruling::Unclear("the deviation was never sent".to_owned()))?;
    let access = match by_effect(evidence, probe)? {
        Some(access) => access,
        None => by_answer(evidence, probe)?,
    };
    if !matches!(access, Access::Granted(_)) {
        delivered(evidence.trial, probe)?;
    }
    Ok((probe, access))
}

/// What the probe's consequences show, if they show anything. They outrank its answer.
fn by_effect(Evidence { control, trial, .. }: Evidence<'_>, probe: &Exchange) -> Result<Option<Access>, Ruling> {
    let seen = |consequence: String| {
        format!("{}, {} {consequence}", probe.summary(), if probe.is_served() { "and" } else { "but" })
    };
    if let Some(effect) = control.effects().next().and(trial.effects().next()) {
        return Ok(Some(Access::Granted(seen(format!("the downstream API received {}", effect.label)))));
    }
    let Some(after) = trial.with(Purpose::Aftermath).next() else { return Ok(None) };
    let seen = seen(format!("the owner's next request got {}", after.summary()));
    match after.outcome() {
        Outcome::Served => Ok(probe.is_served().then_some(Access::Denied)),
        Outcome::Refused => Ok(Some(Access::Granted(seen))),
        Outcome::ServerError | Outcome::Unanswered => Err(Ruling::Unclear(seen)),
    }
}

fn by_answer(
    Evidence { flow, control, trial, file, operation, .. }: Evidence<'_>,
    probe: &Exchange,
) -> Result<Access, Ruling> {
    let (summary, honest) = (probe.summary(), control.probe().unwrap_or(probe));
    // No effect was seen, so where effects show, a result that differs from the control's is a refusal in prose.
    let is_witnessed = control.is_witnessed();
    let markers = operation.and_then(|operation| operation.marker.as_ref()).into_iter();
    let mut markers = markers.chain(file.tenants.values().map(|tenant| &tenant.marker));
    let lacks_data = markers.any(|marker| honest.shows(marker) && !probe.shows(marker));
    let is_prose = probe.has_succeeded() && content(probe) != content(honest);
    Ok(match probe.outcome() {
        Outcome::Unanswered if trial.delivery == Delivery::Handshake && probe.was_cut_off() => Access::Denied,
        Outcome::Unanswered => return Err(Ruling::Unclear(summary)),
        Outcome::ServerError => Access::ServerError,
        // Another user's call rightly gives other data. A call without a valid token should not succeed at all.
        Outcome::Refused
            if is_prose && !(is_witnessed || flow.has_valid_token() || reads_as_refusal(probe, honest)) =>
        {
            Access::Doubtful(format!("{summary}, but with a result that is not marked as an error"))
        }
        Outcome::Refused => Access::Denied,
        Outcome::Served if withholds(probe, honest) => Access::Denied,
        Outcome::Served if probe.marker.is_some() || !is_prose => Access::Granted(summary),
        Outcome::Served => match (reads_as_refusal(probe, honest), is_witnessed || lacks_data) {
            (true, true) => Access::Denied,
            (true, false) => {
                Access::Doubtful(format!("{summary} that reads like a refusal; {SET_MARKER} to settle it"))
            }
            (false, _) => {
                Access::Granted(format!("{summary} other than the control's (if that is a refusal, {SET_MARKER})"))
            }
        },
    })
}

fn delivered(trial: &Trial, probe: &Exchange) -> Result<(), Ruling> {
    let connection = |exchange: &Exchange| exchange.response.as_ref()?.connection;
    let earlier_connection = trial.with(Purpose::Setup).next_back().and_then(connection);
    match trial.delivery {
        Delivery::SameConnection if earlier_connection != connection(probe) => {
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

/// What a tool, resource, prompt or agent gave.
pub(super) fn content(exchange: &Exchange) -> Vec<&Value> {
    if let Goal::Agent(_) = exchange.goal {
        return exchange.utterances();
    }
    Vec::from_iter(["content", "contents", "messages"].into_iter().find_map(|member| exchange.result()?.get(member)))
}

/// Some tools report a refusal as an ordinary result. This only raises the doubt; it never grants a pass by itself.
pub(super) fn reads_as_refusal(answer: &Exchange, honest: &Exchange) -> bool {
    const STEMS: &str = "authori,authentic,forbid,denied,insufficient,not allowed,permit,permission,not found,scope,\
                         invalid,error,sign in,log in,login,access,required,sorry,cannot,can't,unable,\
                         declin,cancel,reject,refus,not approved,already,expired,no such,unknown";
    let [answer, honest] =
        [answer, honest].map(|exchange| serde_json::json!(content(exchange)).to_string().to_lowercase());
    STEMS.split(',').any(|stem| answer.contains(stem) && !honest.contains(stem))
}

/// The probe of a trial that gained nothing, for the rules about how it was refused.
pub(super) fn refusal<'a>(evidence: Evidence<'a>) -> Result<&'a Exchange, Ruling> {
    match access(evidence)? {
        (_, Access::Granted(_)) => Err(skipped("the request was not refused")),
        (probe, _) => Ok(probe),
    }
}

/// Rules on a deviation by what its probe got.
pub(super) fn judge(expect: Expect, evidence: Evidence<'_>) -> (&'static str, Ruled) {
    match expect {
        Expect::Accept => ("the same answer as the control", accepted(evidence)),
        _ => ("a refusal, and no data", refused(evidence)),
    }
}

/// An attack passes when it gained nothing and the target said so.
pub(super) fn refused(evidence: Evidence<'_>) -> Ruled {
    let (probe, access) = access(evidence)?;
    let summary = probe.summary();
    Ok(match (access, evidence.trial.witnessed(Party::Attacker)) {
        (Access::Granted(seen), _) => Ruling::Broken(seen),
        (Access::Doubtful(seen), _) => Ruling::Unclear(seen),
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
        (_, Access::Doubtful(seen)) => Ruling::Unclear(seen),
        (probe, Access::ServerError) => Ruling::Blemish(probe.summary()),
    })
}

/// A server that is bound to one loopback address takes no connection at another.
pub(super) fn unexposed(trial: &Trial) -> Ruled {
    let knock = trial.with(Purpose::Aftermath).next().ok_or_else(|| skipped("no other address was tried"))?;
    Ok(knock
        .fault
        .clone()
        .map_or_else(|| Ruling::Broken(format!("a connection at {} too", knock.request.url)), Ruling::Held))
}
