//! Rules about the pages that a person is shown.

use url::Url;

use super::{HANDED_BACK, REGISTRATION, SUBMISSION};
use crate::Ruling;
use crate::oracle::{Evidence, Ruled, access, skipped};
use crate::transcript::{Exchange, Party, Purpose, Response, Trial};
use crate::wire::oauth::Parameters;
use crate::wire::page::{Page, is_marked};

/// The name of the element and the attribute that the attacker tries to get into a page. Neither does anything.
pub const MARK: &str = "hopcheck-mark";

/// The pages that were followed by a request with one of these `labels`.
fn answered<'a>(trial: &'a Trial, labels: &[&str]) -> Result<Vec<(&'a Exchange, &'a Response)>, Ruling> {
    let before_submissions =
        trial.exchanges.windows(2).filter(|pair| labels.contains(&&*pair[1].label)).map(|pair| &*pair[0]);
    let pages: Vec<_> = before_submissions.filter_map(|page| Some((page, page.response.as_ref()?))).collect();
    if pages.is_empty() { Err(skipped("no form was shown")) } else { Ok(pages) }
}

/// Whether the pages show each of `wanted`, in any letter case.
fn shows<'a>(trial: &Trial, wanted: impl IntoIterator<Item = &'a str>) -> Ruled {
    if answered(trial, &[HANDED_BACK]).is_ok() {
        return Err(skipped("a page is drawn by JavaScript, so its text cannot be read"));
    }
    let texts = answered(trial, &[SUBMISSION])?
        .into_iter()
        .map(|(_, page)| Ok(Page::parse(&page.body)?.text.to_lowercase() + " "));
    let text = texts.collect::<Result<String, _>>().map_err(Ruling::Unclear)?;
    let (shown, missing): (Vec<&str>, Vec<&str>) =
        wanted.into_iter().partition(|word| text.contains(&word.to_lowercase()));
    Ok(match missing[..] {
        [] => Ruling::Held(format!("a page with {}", shown.join(", "))),
        _ => Ruling::Broken(format!("a page without {}", missing.join(", "))),
    })
}

pub(super) fn shows_name(trial: &Trial) -> Ruled {
    let registration: serde_json::Value =
        serde_json::from_str(&trial.labelled(REGISTRATION)?.request.body).unwrap_or_default();
    shows(trial, registration["client_name"].as_str())
}

/// A page may put a scope into words of its own, which nothing on the wire can tell from leaving it out.
pub(super) fn shows_scopes(trial: &Trial) -> Ruled {
    let asked = trial.asked()?;
    let scopes: Vec<&str> = asked.scopes().filter(|scope| !["openid", "offline_access"].contains(scope)).collect();
    if scopes.is_empty() {
        return Err(skipped("no scope was asked for; set `authorization.scopes` in the target file"));
    }
    Ok(match shows(trial, scopes)? {
        Ruling::Broken(seen) => Ruling::Blemish(seen),
        ruling => ruling,
    })
}

/// The host of the URL in the request's `parameter`.
pub(super) fn shows_host(trial: &Trial, parameter: &str) -> Ruled {
    let url = trial.asked()?.get(parameter).and_then(|url| Url::parse(url).ok());
    shows(trial, [url.as_ref().and_then(Url::host_str).ok_or_else(|| skipped(format!("{parameter} has no host")))?])
}

pub(super) fn framing_forbidden(trial: &Trial) -> Ruled {
    Ok(match answered(trial, &[SUBMISSION, HANDED_BACK])?.into_iter().find(|(_, page)| !page.forbids_framing()) {
        Some((step, _)) => Ruling::Broken(format!("a page at {} that any site may frame", step.request.location())),
        None => Ruling::Held("each page forbids framing".to_owned()),
    })
}

pub(super) fn unmarked(evidence: Evidence<'_>) -> Ruled {
    for step in evidence.trial.with(Purpose::Probe).filter(|step| step.to == Party::Target) {
        let page = step.response.as_ref().filter(|response| response.is_page());
        if page.map_or(Ok(false), |page| is_marked(&page.body, MARK)).map_err(Ruling::Unclear)? {
            return Ok(Ruling::Broken(format!("a page at {} with the markup in force", step.request.location())));
        }
    }
    let is_reached = |step: &Exchange| step.is_arrival() && Parameters::of(&step.request).get("code").is_some();
    Ok(match access::refused(evidence)? {
        Ruling::Broken(_) if evidence.trial.all().any(is_reached) => {
            Ruling::Held("a sign-in with no markup in force".into())
        }
        Ruling::Broken(seen) => Ruling::Held(seen),
        ruling => ruling,
    })
}
