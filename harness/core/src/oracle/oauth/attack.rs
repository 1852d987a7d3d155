//! The attacks whose outcome is not simply whether their last request was served.

use super::transcript::strings;
use crate::Ruling;
use crate::flow::oauth::document::Deviation;
use crate::oracle::{Evidence, Ruled, access, skipped};
use crate::transcript::{Exchange, Goal, Party, Purpose};
use crate::wire::oauth::Parameters;
use crate::wire::outcome::Outcome;

/// The label of a contact with a tripwire that went as far as a request.
pub const TRIPPED_BY_REQUEST: &str = "a request";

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
        let (ours, theirs) = (control.claims_in(control.issuance()?)?, trial.claims_in(probe)?);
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
        let audience = trial.claims_in(probe)?["aud"].take();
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
        Ok(Ruling::whether(!scopes.contains(&further), format!("a token whose scope is {:?}", scopes.join(" "))))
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
    // A server that looks at the address only once it has connected shows which ports are open, and no more.
    let contacts = || trial.with(Purpose::Witness).filter(|contact| contact.to == Party::Tripwire);
    if let Some(request) = contacts().find(|contact| contact.label == TRIPPED_BY_REQUEST) {
        return Ok(Ruling::Broken(format!("a request to {}", request.request.url)));
    }
    if let Some(contact) = contacts().next() {
        return Ok(Ruling::Blemish(format!("a connection to {}, with no request on it", contact.request.url)));
    }
    if !matches!(deviation, Deviation::At(_)) {
        fetched(evidence)?;
    }
    match access::refused(evidence)? {
        Ruling::Unclear(seen) => Err(Ruling::Unclear(seen)),
        ruling => Ok(Ruling::Held(format!("no connection, and {}", ruling.reason()))),
    }
}

/// A form that belongs to the attacker's own sign-in may give the attacker a code for themselves, which is no gain.
pub(super) fn not_the_users(evidence @ Evidence { trial, .. }: Evidence<'_>) -> Ruled {
    unless_served(evidence, |probe| {
        let subject = |issuance: Option<&Exchange>| trial.claims_in(issuance?).ok()?.get("sub").cloned();
        let went_upstream = trial.with(Purpose::Probe).any(|step| step.to == Party::Issuer);
        let is_redeemed = trial.issuances().count() > 1;
        let seen = probe.summary();
        Ok(match (subject(trial.issuances().next()), subject(trial.issuances().next_back())) {
            _ if went_upstream => Ruling::Broken(seen),
            (Some(users), Some(theirs)) if is_redeemed => {
                Ruling::whether(users != theirs, format!("{seen}, for {theirs}"))
            }
            _ => Ruling::Blemish(format!("{seen}, and nothing shows whose it is")),
        })
    })
}

/// The upstream failed, so a 5xx is a fair refusal.
pub(super) fn fails_closed(evidence: Evidence<'_>) -> Ruled {
    Ok(match access::refused(evidence)? {
        Ruling::Blemish(seen) => Ruling::Held(seen),
        ruling => ruling,
    })
}
