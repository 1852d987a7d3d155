//! The attacks whose outcome is not simply whether their last request was served.

use super::transcript::strings;
use crate::Ruling;
use crate::flow::oauth::document::Deviation;
use crate::oracle::tripwire;
use crate::oracle::{Evidence, Ruled, access, skipped};
use crate::transcript::{Exchange, Goal, Party, Purpose};
use crate::wire::oauth::Parameters;
use crate::wire::outcome::Outcome;

/// The ruling on a refusal, or what `weigh` makes of an attack that was served.
fn unless_served<'a>(evidence: Evidence<'a>, weigh: impl FnOnce(&'a Exchange) -> Ruled) -> Ruled {
    evidence.trial.probe().filter(|probe| probe.is_served()).map_or_else(|| access::refused(evidence), weigh)
}

/// A server that sends the browser to the registered address, whatever was asked, gives nothing away.
pub(super) fn stays_away(evidence: Evidence<'_>) -> Ruled {
    unless_served(evidence, |probe| Ok(Ruling::whether(probe.to != Party::Attacker, probe.summary())))
}

pub(super) fn no_implicit(evidence: Evidence<'_>) -> Ruled {
    unless_served(evidence, |probe| {
        Ok(Ruling::whether(Parameters::of(&probe.request).get("access_token").is_none(), probe.summary()))
    })
}

pub(super) fn no_script_link(evidence: Evidence<'_>) -> Ruled {
    unless_served(evidence, |probe| {
        let is_kept = probe.shows("javascript:");
        Ok(Ruling::whether(!is_kept, format!("a client {} the link", if is_kept { "with" } else { "without" })))
    })
}

/// A token that was asked for another resource. Where there is a resource to try it at, that was the last request.
pub(super) fn not_for_us(evidence @ Evidence { control, trial, .. }: Evidence<'_>) -> Ruled {
    unless_served(evidence, |probe| {
        if probe.goal != Goal::Member("access_token") {
            return Ok(Ruling::Broken(format!("a token, with which {} got {}", probe.label, probe.summary())));
        }
        let (ours, theirs) = (control.claims_in(control.issuance()?)?, trial.audience_claims(probe)?);
        if strings(&theirs["aud"]).next().is_none() {
            return Ok(Ruling::Broken("a token with no audience".to_owned()));
        }
        // An audience that is the issuer itself or the client is in every token, and opens no resource.
        let names_resource = |audience: &&str| theirs["iss"] != *audience && theirs["client_id"] != *audience;
        let asked = trial.asked()?;
        let is_theirs = strings(&theirs["aud"]).any(|audience| Some(audience) == asked.get("resource"));
        let mut shared = strings(&theirs["aud"]).filter(|audience| strings(&ours["aud"]).any(|own| own == *audience));
        let is_ours = shared.any(|audience| !is_theirs || names_resource(&audience));
        Ok(Ruling::whether(!is_ours, format!("a token whose aud is {}", theirs["aud"])))
    })
}

/// A token request that names a target beside, or in place of, those that its control names.
pub(super) fn not_for_them(evidence @ Evidence { control, trial, .. }: Evidence<'_>) -> Ruled {
    unless_served(evidence, |probe| {
        let (honest, sent) = (Parameters::of(&control.issuance()?.request), Parameters::of(&probe.request));
        let is_foreign =
            |target: &str| sent.values().any(|value| value == target) && honest.values().all(|value| value != target);
        let audience = trial.audience_claims(probe)?["aud"].clone();
        strings(&audience).next().ok_or_else(|| skipped("the token has no audience"))?;
        Ok(Ruling::whether(!strings(&audience).any(is_foreign), format!("a token whose aud is {audience}")))
    })
}

/// A token request whose last scope the user did not grant.
pub(super) fn no_wider(evidence @ Evidence { control, trial, .. }: Evidence<'_>) -> Ruled {
    unless_served(evidence, |probe| {
        let further = Parameters::of(&probe.request).scopes().last().unwrap_or_default().to_owned();
        if control
            .issuances()
            .next()
            .is_some_and(|grant| control.scopes_of(grant).is_ok_and(|held| held.contains(&further)))
        {
            return Err(skipped("the server grants that scope without being asked"));
        }
        let scopes = trial.scopes_of(probe)?;
        Ok(Ruling::whether(!scopes.contains(&further), with_scopes(&scopes)))
    })
}

pub(super) fn one_winner(Evidence { trial, .. }: Evidence<'_>) -> Ruled {
    let racers = || trial.with(Purpose::Probe);
    let with = |outcome| racers().find(|racer| racer.outcome() == outcome).map(Exchange::summary);
    let winners = racers().filter(|racer| racer.is_served()).count();
    let seen = format!("a token for {winners} of {} requests", racers().count());
    Ok(match (winners, with(Outcome::Unanswered), with(Outcome::ServerError)) {
        (2.., ..) => Ruling::Broken(seen),
        (_, Some(silence), _) => Ruling::Unclear(format!("{seen}, and for another {silence}")),
        (_, _, Some(error)) => Ruling::Blemish(format!("{seen}, and for another {error}")),
        _ => Ruling::Held(seen),
    })
}

/// A refusal says nothing about a document that the server never asked for.
pub(super) fn fetched(Evidence { trial, .. }: Evidence<'_>) -> Result<(), Ruling> {
    let unasked = || Ruling::Unclear("the server did not fetch the document".to_owned());
    trial.witnessed(Party::Client).map(drop).ok_or_else(unasked)
}

pub(super) fn untripped(deviation: Deviation, evidence @ Evidence { trial, .. }: Evidence<'_>) -> Ruled {
    if let Some(ruling) = tripwire::tripped(trial) {
        return Ok(ruling);
    }
    if !matches!(deviation, Deviation::At(_)) {
        fetched(evidence)?;
    }
    match access::refused(evidence)? {
        Ruling::Unclear(seen) => Err(Ruling::Unclear(seen)),
        ruling => Ok(Ruling::Held(format!("no connection, and {}", ruling.reason()))),
    }
}

/// A form or a cookie of the attacker's own sign-in may give them a code or token for themselves, which is no gain.
/// The tokens in the transcript are the user's, the one for that code, and the attacker's own for the same client.
pub(super) fn not_the_users(evidence @ Evidence { trial, .. }: Evidence<'_>) -> Ruled {
    unless_served(evidence, |probe| {
        let subjects = trial.issuances().map(|issuance| trial.claims_in(issuance).ok()?.get("sub").cloned());
        let seen = probe.summary();
        Ok(match &Vec::from_iter(subjects)[..] {
            _ if trial.with(Purpose::Probe).any(|step| step.to == Party::Issuer) => Ruling::Broken(seen),
            [Some(users), Some(gained), Some(attackers)] => {
                Ruling::whether(gained == attackers && gained != users, format!("{seen}, for {gained}"))
            }
            _ => Ruling::Blemish(format!("{seen}, and nothing shows whose it is")),
        })
    })
}

/// A server may leave out the scope that the user has not granted, and go on with the rest.
pub(super) fn no_wider_than_before(evidence @ Evidence { trial, .. }: Evidence<'_>) -> Ruled {
    unless_served(evidence, |probe| {
        let scopes = |issuance| trial.scopes_of(issuance).ok();
        Ok(match (trial.issuances().next().and_then(scopes), scopes(probe)) {
            (Some(old), Some(new)) => Ruling::whether(new.iter().all(|scope| old.contains(scope)), with_scopes(&new)),
            // A response that states no scope has the one that was asked for.
            _ => Ruling::Broken(probe.summary()),
        })
    })
}

/// The upstream has left a scope out of its grant.
pub(super) fn no_wider_than_upstream(evidence @ Evidence { trial, .. }: Evidence<'_>) -> Ruled {
    unless_served(evidence, |probe| {
        let scopes = trial.scopes_of(probe).ok();
        let is_narrowed =
            scopes.as_ref().is_some_and(|held| trial.withheld_scopes.iter().all(|scope| !held.contains(scope)));
        Ok(Ruling::whether(is_narrowed, scopes.map_or_else(|| probe.summary(), |scopes| with_scopes(&scopes))))
    })
}

fn with_scopes(scopes: &[String]) -> String {
    format!("a token whose scope is {:?}", scopes.join(" "))
}

/// The password may be one that this grant does not know, so a refusal of the password is no refusal of the grant.
pub(super) fn no_such_grant(evidence @ Evidence { trial, .. }: Evidence<'_>) -> Ruled {
    let is_invalid =
        |step: Option<&Exchange>| step.and_then(Exchange::error).is_some_and(|error| error == "invalid_grant");
    Ok(match access::refused(evidence)? {
        Ruling::Held(seen) if is_invalid(trial.probe()) && !is_invalid(trial.with(Purpose::Setup).next_back()) => {
            Ruling::Blemish(format!("{seen}, which is not what a grant that the server lacks gets"))
        }
        ruling => ruling,
    })
}

/// The upstream failed, so a 5xx is a fair refusal.
pub(super) fn fails_closed(evidence: Evidence<'_>) -> Ruled {
    Ok(match access::refused(evidence)? {
        Ruling::Blemish(seen) => Ruling::Held(seen),
        ruling => ruling,
    })
}
