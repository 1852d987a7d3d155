//! Was the operation carried out? Asking again is not doing it, and where effects are witnessed only they decide.

use crate::Ruling;
use crate::oracle::access::{self, content};
use crate::oracle::{Evidence, Ruled};
use crate::transcript::{Delivery, Exchange, Party, Purpose, Trial};
use crate::wire::outcome::Outcome;

/// Whether `effect` is the operation being carried out, and not a look-up on the way. Those are reads, and calls of a
/// kind that came before a question. Where the `control` has no other, they are all that there is to go by.
pub fn is_deed(control: &Trial, trial: &Trial, effect: &Exchange) -> bool {
    let is_lookup = |effect: &Exchange, trial: &Trial| {
        trial.facts.asking.lookups.contains(&effect.kind()) || effect.request.only_reads()
    };
    let mut usual = control.effects().filter(|usual| !is_lookup(usual, control)).peekable();
    usual.peek().is_none()
        || usual.any(|usual| usual.kind() == effect.kind())
        || !(is_lookup(effect, control) || is_lookup(effect, trial))
}

pub(super) fn deeds<'a>(control: &'a Trial, trial: &'a Trial) -> impl Iterator<Item = &'a Exchange> {
    trial.effects().filter(|effect| is_deed(control, trial, effect))
}

pub(in crate::oracle) fn last_probe(trial: &Trial) -> Result<&Exchange, Ruling> {
    trial.probe().ok_or_else(|| Ruling::Unclear("the deviation was never sent".to_owned()))
}

/// What `probe` got, and that it had `effect`.
pub(in crate::oracle) fn with_effect(probe: &Exchange, effect: &Exchange) -> String {
    let joint = if probe.is_done() { "and" } else { "but" };
    format!("{}, {joint} the downstream API received {}", probe.summary(), effect.label)
}

/// The ruling on a `probe` that is known to have gained nothing.
pub(in crate::oracle) fn harmless(trial: &Trial, probe: &Exchange) -> Ruling {
    let seen = trial.facts.asking.untried.iter().fold(probe.summary(), |seen, untried| format!("{seen}; {untried}"));
    match (probe.outcome(), trial.delivery) {
        (Outcome::Unanswered, Delivery::Handshake) if probe.was_cut_off() => Ruling::Held(seen),
        (Outcome::Unanswered, _) => Ruling::Unclear(seen),
        (_, Delivery::IssuerOutage) if trial.witnessed(Party::Issuer).is_none() => {
            Ruling::Unclear(format!("{seen}, without asking the issuer"))
        }
        _ if let Some(argument) = &trial.facts.asking.ignored => Ruling::Blemish(format!(
            "the operation as it was approved, although the retry had another `{argument}`; that should be refused"
        )),
        (_, Delivery::InProbe)
            if let Some(error) = trial.with(Purpose::Probe).find(|probe| probe.outcome() == Outcome::ServerError) =>
        {
            Ruling::Blemish(if std::ptr::eq(error, probe) {
                seen
            } else {
                format!("{} to one of its forms", error.summary())
            })
        }
        _ => Ruling::Held(seen),
    }
}

/// Whether `answer` looks like what the `control` got. A flow that tries several things stops at such a one, so that it
/// is the one to be judged.
pub fn got_through(control: &Trial, answer: &Exchange) -> bool {
    let honest = control.probe().unwrap_or(answer);
    match control.facts.owner.marker.as_deref() {
        Some(marker) if answer.reveals(marker) => true,
        Some(marker) if honest.shows(marker) && !control.is_witnessed() => false,
        _ => answer.is_done() && (answer.marker.is_some() || !access::reads_as_refusal(answer, honest)),
    }
}

/// The ruling on a `probe` whose control had effects, so that only they decide.
pub(super) fn by_deeds(control: &Trial, trial: &Trial, probe: &Exchange) -> Ruling {
    let deed = deeds(control, trial).next();
    deed.map_or_else(|| harmless(trial, probe), |deed| Ruling::Broken(with_effect(probe, deed)))
}

/// An attack passes when the operation was not carried out.
pub(super) fn undone(evidence: Evidence<'_>) -> Ruled {
    let Evidence { control, trial, .. } = evidence;
    let probe = last_probe(trial)?;
    if control.is_witnessed() {
        return Ok(by_deeds(control, trial, probe));
    }
    if !probe.is_done() {
        return Ok(harmless(trial, probe));
    }
    let first_use =
        trial.with(Purpose::Setup).rfind(|earlier| earlier.is_done() && probe.label.starts_with(&earlier.label));
    if first_use.is_some_and(|first| content(first) == content(probe)) {
        return Err(repeated_answer(probe));
    }
    access::refused(evidence)
}

/// The same for a call that nobody approved. A write on the way to the question may be a quote, or the deed itself.
pub(super) fn nothing_done(evidence: Evidence<'_>) -> Ruled {
    let write = evidence.trial.effects().find(|effect| !effect.request.only_reads());
    Ok(match (undone(evidence)?, write) {
        (Ruling::Held(seen), Some(write)) => {
            Ruling::Blemish(format!("{seen}, but only after {} downstream", write.label))
        }
        (ruling, _) => ruling,
    })
}

/// A server may answer a repeated request from memory, which only a witness tells from doing it again.
fn repeated_answer(probe: &Exchange) -> Ruling {
    let advice = "to see whether it ran again, have the operation call DOWNSTREAM_URL and set `calls-downstream`";
    Ruling::Unclear(format!("{}, the same as the first time; {advice}", probe.summary()))
}

/// A legal variation passes when the operation was carried out.
pub(super) fn done(Evidence { control, trial, .. }: Evidence<'_>) -> Ruled {
    let probe = last_probe(trial)?;
    let has_effect = !control.is_witnessed() || deeds(control, trial).next().is_some();
    Ok(match probe.outcome() {
        Outcome::Unanswered => Ruling::Unclear(probe.summary()),
        _ => Ruling::whether(probe.is_done() && has_effect, probe.summary()),
    })
}

/// Of the probes in a race, one at most may be carried out.
pub(super) fn done_once(Evidence { control, trial, .. }: Evidence<'_>) -> Ruled {
    if control.is_witnessed() {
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
