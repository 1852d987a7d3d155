//! Says why no sign-in got a token, and what to set.

use hopcheck_core::Role;
use hopcheck_core::oracle::oauth::{REGISTRATION, SUBMISSION};
use hopcheck_core::transcript::{Exchange, Goal, Party, Trial};
use hopcheck_core::wire::page::{Form, Kind, Page};

use crate::auth_server::profile::Profile;
use crate::party::Mark;
use crate::target::Diagnosis;
use crate::world::World;

/// One try at signing in.
pub(super) struct Setback {
    /// What stopped it.
    pub account: String,
    pub trial: Trial,
}

impl Setback {
    fn last(&self) -> Option<&Exchange> {
        self.trial.exchanges.last().map(AsRef::as_ref)
    }

    /// The page that the browser was left on.
    fn page(&self) -> Option<Page> {
        Page::parse(&self.last()?.response.as_ref().filter(|response| response.is_page())?.body).ok()
    }

    pub fn progress(&self) -> usize {
        self.trial.exchanges.len()
    }

    pub fn went_upstream(&self) -> bool {
        self.trial.exchanges.iter().any(|step| step.to == Party::Issuer)
    }

    /// Whether other parameters would change nothing. More tries at a login that fails could lock the account.
    pub fn is_final(&self) -> bool {
        let Some(last) = self.last() else { return false };
        let is_stuck = last.status() == Some(200)
            && self.page().is_some_and(|page| !page.forms.is_empty() || page.script.is_some());
        last.fault.is_some() || last.status() == Some(429) || last.label == SUBMISSION || is_stuck
    }
}

pub(super) fn no_proxy(world: &World<'_>) -> Diagnosis {
    let advice = format!(
        "A proxy must send the browser to {}, with CLIENT_ID as its client. If the target signs users in itself, its \
         role is `auth-server`.",
        world.parties.issuer.authorization_url()
    );
    Diagnosis::new("the target signs users in without going to its upstream", advice)
}

pub(super) fn of(world: &World<'_>, profile: &Profile<'_>, setback: Option<Setback>) -> Diagnosis {
    let (summary, advice) = advise(world, profile, setback.as_ref());
    let mut details = Vec::new();
    if let Some(setback) = setback {
        let place = setback.last().map(|last| format!(", at {}", last.request.location())).unwrap_or_default();
        details.push(format!("{}{place}.", setback.account));
        details.extend(setback.page().iter().flat_map(describe));
    }
    let asked = world.parties.witness.since(Mark::default());
    if let Some(lost) = asked.iter().find(|request| request.to == Party::Issuer && request.status() == Some(404)) {
        let url = lost.request.location();
        details.push(format!(
            "It asked the upstream for {url}. The upstream has one static client, and registers no other."
        ));
    }
    details.push(advice);
    Diagnosis { summary: summary.to_owned(), details }
}

fn advise(world: &World<'_>, profile: &Profile<'_>, setback: Option<&Setback>) -> (&'static str, String) {
    const LIST: &str = "List a client that it knows under `[clients]` in the target file, with its `id`, `redirect-uri` and any `secret`.";
    let Some(last) = setback.and_then(Setback::last) else {
        return ("the server lets no client register", LIST.to_owned());
    };
    let page = setback.and_then(Setback::page).filter(|_| last.status() < Some(400) || last.label == SUBMISSION);
    let fields = || page.iter().flat_map(|page| &page.forms).flat_map(|form| &form.fields);
    let (summary, advice) = match last.to {
        _ if last.status() == Some(429) => {
            ("the server limits the rate", "Raise its limits for the test. A run signs in some 500 times.")
        }
        Party::Elsewhere if profile.is_proxy || last.goal != Goal::Code || world.file.role == Role::AuthServer => {
            ("the server names another host", "Allow that host, if it is yours.")
        }
        Party::Elsewhere => {
            let upstream = world.parties.issuer.authorization_url();
            let advice =
                format!("Allow that host, if it is yours. A proxy's upstream must be hopcheck's, at {upstream}.");
            return ("the sign-in leads to another host", advice);
        }
        Party::Issuer => {
            ("the upstream refuses the proxy's request", "The proxy must send CLIENT_ID, and a callback of its own.")
        }
        _ if last.label == REGISTRATION && profile.server.metadata.is_null() => {
            let advice = format!(
                "There is no metadata for {}. If the issuer has a path, set `path` or `url` in the target file. If it registers no clients, list one under `[clients]`.",
                profile.server.issuer
            );
            return ("the target does not speak OAuth", advice);
        }
        _ if last.label == REGISTRATION => {
            return (
                "the server lets no client register",
                format!("{LIST} Or set `authorization.registration-token`."),
            );
        }
        _ if fields().any(|field| field.kind != Kind::Hidden)
            || last.label == SUBMISSION && last.status() >= Some(400) =>
        {
            (
                "the browser cannot finish the login",
                "Set `username` and `password` under `[accounts.user]` in the target file, and any other field under `[login.fields]`.",
            )
        }
        _ if page.as_ref().is_some_and(|page| page.script.is_some()) => (
            "the browser cannot finish the login",
            "If the page needs JavaScript, set `login.command` in the target file.",
        ),
        _ if page.is_some() => (
            "the browser cannot finish the login",
            "Set `login.approve` in the target file to what the right button says.",
        ),
        _ if last.fault.is_some() && last.response.is_some() => (
            "the sign-in passes a limit",
            "Keep its pages small. A loop often comes of a cookie that a browser would not send back.",
        ),
        _ if last.fault.is_some() => {
            ("the sign-in does not come to an end", "If the server is only slow, raise `reply-timeout`.")
        }
        _ => (
            "the server refuses an honest sign-in",
            "Set what it needs under `[authorization]` in the target file: `scopes`, `resource` or `parameters`.",
        ),
    };
    (summary, advice.to_owned())
}

/// The page's title, the start of its text, and a line for each of its first few forms.
fn describe(page: &Page) -> Vec<String> {
    const MOST_FORMS: usize = 5;
    let line = |form: &Form| {
        let fields = form.fields.iter().filter(|field| field.kind != Kind::Hidden).map(|field| &field.name);
        let (fields, buttons) =
            (Vec::from_iter(fields), Vec::from_iter(form.buttons.iter().map(|button| &button.label)));
        format!("It has a form for {:?}, with the fields {fields:?} and the buttons {buttons:?}.", form.action)
    };
    let start = &page.text[..page.text.floor_char_boundary(200)];
    let forms =
        page.forms.iter().take(MOST_FORMS).map(line).chain(page.forms.is_empty().then(|| "It has no form.".to_owned()));
    [format!("The page is titled {:?}, and begins {start:?}.", page.title)].into_iter().chain(forms).collect()
}
