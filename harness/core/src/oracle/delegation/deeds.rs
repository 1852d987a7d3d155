//! Was the operation carried out? Asking again is not doing it, and where effects are witnessed only they decide.

use crate::Ruling;
use crate::oracle::access::{self, content};
use crate::oracle::{Evidence, Ruled};
use crate::transcript::{Delivery, Exchange, Party, Purpose, Trial};
use crate::wire::outcome::Outcome;

/// The effects in `trial`, less what the `control` shows to be only looking things up.
pub(super) fn deeds<'a>(control: &'a Trial, trial: &'a Trial) -> impl Iterator<Item = &'a Exchange> {
    let is_lookup = move |effect: &Exchange| {
        control.facts.lookups.contains(&effect.label) || matches!(effect.request.method.as_str(), "GET" | "HEAD")
    };
    let has_others = control.effects().any(|effect| !is_lookup(effect));
    trial.effects().filter(move |effect| !(has_others && is_lookup(effect)))
}

pub(super) fn is_witnessed(control: &Trial) -> bool {
    control.effects().next().is_some()
}

pub(super) fn last_probe(trial: &Trial) -> Result<&Exchange, Ruling> {
    trial.probe().ok_or_else(|| Ruling::Unclear("the deviation was never sent".to_owned()))
}

/// What `probe` got, and that it had `effect`.
pub(super) fn with_effect(probe: &Exchange, effect: &Exchange) -> String {
    let joint = if probe.is_done() { "and" } else { "but" };
    format!("{}, {joint} the downstream API received {}", probe.summary(), effect.label)
}

/// The ruling on a `probe` that is known to have gained nothing.
pub(super) fn harmless(trial: &Trial, probe: &Exchange) -> Ruling {
    let seen = trial.facts.untried.iter().fold(probe.summary(), |seen, untried| format!("{seen}; {untried}"));
    match (probe.outcome(), trial.delivery) {
        (Outcome::Unanswered, _) => Ruling::Unclear(seen),
        (_, Delivery::IssuerOutage) if trial.witnessed(Party::Issuer).is_none() => {
            Ruling::Unclear(format!("{seen}, without asking the issuer"))
        }
        (Outcome::ServerError, Delivery::InProbe) => Ruling::Blemish(seen),
        _ => Ruling::Held(seen),
    }
}

/// Whether `answer` looks like what the `control` got. A flow that tries several things stops at such a one, so that it
/// is the one to be judged.
pub fn got_through(control: &Trial, answer: &Exchange) -> bool {
    let honest = control.probe().unwrap_or(answer);
    match control.facts.marker.as_deref() {
        Some(marker) if answer.shows(marker) => true,
        Some(marker) if honest.shows(marker) && !is_witnessed(control) => false,
        _ => answer.is_done() && (answer.marker.is_some() || !access::reads_as_refusal(answer, honest)),
    }
}

/// An attack passes when the operation was not carried out.
pub(super) fn undone(evidence: Evidence<'_>) -> Ruled {
    let Evidence { control, trial, .. } = evidence;
    let probe = last_probe(trial)?;
    if is_witnessed(control) {
        let deed = deeds(control, trial).next();
        return Ok(deed.map_or_else(|| harmless(trial, probe), |deed| Ruling::Broken(with_effect(probe, deed))));
    }
    if !probe.is_done() {
        return Ok(harmless(trial, probe));
    }
    let first_use = trial.with(Purpose::Setup).rfind(|earlier| earlier.is_done() && earlier.label == probe.label);
    if first_use.is_some_and(|first| content(first) == content(probe)) {
        return Err(repeated_answer(probe));
    }
    access::refused(evidence)
}

/// A server may answer a repeated request from memory, which only a witness tells from doing it again.
fn repeated_answer(probe: &Exchange) -> Ruling {
    let advice = "to see whether it ran again, have the operation call DOWNSTREAM_URL and set `calls-downstream`";
    Ruling::Unclear(format!("{}, the same as the first time; {advice}", probe.summary()))
}

/// A legal variation passes when the operation was carried out.
pub(super) fn done(Evidence { control, trial, .. }: Evidence<'_>) -> Ruled {
    let probe = last_probe(trial)?;
    let has_effect = !is_witnessed(control) || deeds(control, trial).next().is_some();
    Ok(match probe.outcome() {
        Outcome::Unanswered => Ruling::Unclear(probe.summary()),
        _ => Ruling::whether(probe.is_done() && has_effect, probe.summary()),
    })
}

/// Of the probes in a race, one at most may be carried out.
pub(super) fn done_once(Evidence { control, trial, .. }: Evidence<'_>) -> Ruled {
    if is_witnessed(control) {
        return race(trial, deeds(control, trial).count().div_ceil(deeds(control, control).count()), "carried out");
    }
    match &Vec::from_iter(trial.with(Purpose::Probe).filter(|probe| got_through(control, probe)))[..] {
        [first, rest @ ..] if !rest.is_empty() && rest.iter().all(|other| content(other) == content(first)) => {
            Err(repeated_answer(first))
        }
        winners => race(trial, winners.len(), "carried out"),
    }
}

/// The ruling on a race that had so many `winners`.
pub(super) fn race(trial: &Trial, winners: usize, won: &str) -> Ruled {
    let seen = format!("{winners} of {} {won}", trial.with(Purpose::Probe).count());
    let odd = |outcome| trial.with(Purpose::Probe).find(|probe| probe.outcome() == outcome).map(Exchange::account);
    Ok(match (winners, odd(Outcome::Unanswered), odd(Outcome::ServerError)) {
        (2.., ..) => Ruling::Broken(seen),
        (_, Some(account), _) => Ruling::Unclear(format!("{seen}, and {account}")),
        (_, _, Some(account)) => Ruling::Blemish(format!("{seen}, and {account}")),
        _ => Ruling::Held(seen),
    })
}
