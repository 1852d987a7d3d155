//! Rules about the cookies that approving sets.

use cookie::{Cookie, SameSite};

use super::SUBMISSION;
use crate::Ruling;
use crate::oracle::{Ruled, skipped};
use crate::transcript::Trial;
use crate::wire::encoded::readings;

/// Those that the answer to the form sets, and any later one that names the client or outlasts a day.
fn consent_cookies(trial: &Trial) -> Result<Vec<Cookie<'_>>, Ruling> {
    let approval = trial.exchanges.iter().rposition(|step| step.label == SUBMISSION);
    let steps = &trial.exchanges[approval.ok_or_else(|| skipped("no consent form was shown"))?..];
    let client = trial.asked()?.get("client_id").unwrap_or_default().to_owned();
    let remembers = |cookie: &Cookie<'_>| {
        cookie.max_age().is_some_and(|age| age.whole_days() > 1)
            || readings(&cookie.stripped().to_string()).iter().any(|text| text.contains(&client))
    };
    let set = steps.iter().enumerate().flat_map(|(index, step)| {
        let headers = step.response.iter().flat_map(|response| response.headers.all("set-cookie"));
        headers.filter_map(|header| Cookie::parse(header).ok()).filter(move |cookie| index == 0 || remembers(cookie))
    });
    let is_kept = |cookie: &Cookie<'_>| {
        let has_expired = cookie.expires_datetime().is_some_and(|expiry| expiry.year() < 2001);
        !cookie.value_trimmed().is_empty() && cookie.max_age().map_or(!has_expired, |age| age.is_positive())
    };
    let cookies: Vec<_> = set.filter(is_kept).collect();
    if cookies.is_empty() { Err(skipped("approving sets no cookie")) } else { Ok(cookies) }
}

fn each(cookies: &[Cookie<'_>], what: &str, holds: impl Fn(&Cookie<'_>) -> bool) -> Ruling {
    match cookies.iter().find(|cookie| !holds(cookie)) {
        Some(cookie) => Ruling::Broken(format!("the cookie {}, without {what}", cookie.name())),
        None => Ruling::Held(format!("{what} on each cookie")),
    }
}

pub(super) fn host_only(trial: &Trial) -> Ruled {
    let cookies = consent_cookies(trial)?;
    let is_secure = |cookie: &Cookie<'_>| cookie.secure() == Some(true);
    if trial.labelled(SUBMISSION)?.request.url.starts_with("http:") && !cookies.iter().any(is_secure) {
        return Err(skipped("a server may keep Secure cookies for https; set `tls = true` in the target file"));
    }
    Ok(each(&cookies, "__Host- and Secure", |cookie| cookie.name().starts_with("__Host-") && is_secure(cookie)))
}

pub(super) fn http_only(trial: &Trial) -> Ruled {
    Ok(each(&consent_cookies(trial)?, "HttpOnly", |cookie| cookie.http_only() == Some(true)))
}

pub(super) fn same_site(trial: &Trial) -> Ruled {
    let is_kept_back = |cookie: &Cookie<'_>| matches!(cookie.same_site(), Some(SameSite::Lax | SameSite::Strict));
    Ok(each(&consent_cookies(trial)?, "SameSite=Lax or Strict", is_kept_back))
}
