//! Says why no sign-in got a token, and what to set.

use hopcheck_core::Role;
use hopcheck_core::oracle::oauth::{REGISTRATION, SUBMISSION};
use hopcheck_core::transcript::{Exchange, Goal, Party, Trial};
use hopcheck_core::wire::oauth::Parameters;
use hopcheck_core::wire::page::{Form, Kind, Page};

use crate::auth_server::profile::Profile;
use crate::browser::Person;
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

    /// Whether the last form held the user's password, and was turned down.
    fn is_login_refused(&self, world: &World<'_>) -> bool {
        let password = Person::new(world.file, Party::User).password();
        let form = self.trial.exchanges.iter().rfind(|step| step.label == SUBMISSION);
        let is_refusal = |last: &Exchange| {
            last.error().is_some_and(|error| error == "access_denied")
                || last.goal == Goal::Code && last.status() >= Some(400)
        };
        form.is_some_and(|form| Parameters::of(&form.request).values().any(|value| value == password))
            && self.last().is_some_and(is_refusal)
    }

    /// Whether other parameters would change nothing. More tries at a login that fails could lock the account.
    pub fn is_final(&self, world: &World<'_>) -> bool {
        let Some(last) = self.last() else { return false };
        let is_stuck = last.status() == Some(200)
            && self.page().is_some_and(|page| !page.forms.is_empty() || page.script.is_some());
        last.fault.is_some()
            || last.status() == Some(429)
            || last.label == SUBMISSION
            || is_stuck
            || self.is_login_refused(world)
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

const CLIENTS: &str = "List a client that it knows under `[clients]` in the target file, with its `id`, `redirect-uri` \
                       and any `secret`.";
const ACCOUNT: &str = "Set `username` and `password` under `[accounts.user]` in the target file, and any other field \
                       under `[login.fields]`.";

fn advise(world: &World<'_>, profile: &Profile<'_>, setback: Option<&Setback>) -> (&'static str, String) {
    const STUCK: &str = "the browser cannot finish the login";
    let Some((setback, last)) = setback.and_then(|setback| Some((setback, setback.last()?))) else {
        return ("the server lets no client register", CLIENTS.to_owned());
    };
    let page = setback.page().filter(|_| last.status() < Some(400) || last.label == SUBMISSION);
    let has = |holds: fn(&Page) -> bool| page.as_ref().is_some_and(holds);
    let has_fields =
        has(|page| page.forms.iter().flat_map(|form| &form.fields).any(|field| field.kind != Kind::Hidden));
    let may_be_upstream = last.goal == Goal::Code && !profile.is_proxy && world.file.role != Role::AuthServer;
    let (summary, advice): (_, &str) = match last.to {
        Party::Elsewhere if may_be_upstream => {
            let upstream = world.parties.issuer.authorization_url();
            ("the sign-in leads to another host", &format!("A proxy's upstream must be hopcheck's, at {upstream}."))
        }
        Party::Elsewhere => ("the server names another host", "Allow that host, if it is yours."),
        Party::Issuer => ("the upstream refuses the proxy", "It must send CLIENT_ID, and a callback of its own."),
        _ if last.response.is_none() => {
            ("the target gives no usable answer", "If it is only slow, raise `reply-timeout`.")
        }
        _ if last.status() == Some(429) => {
            ("the server limits the rate", "Raise the limit for the test, or switch it off.")
        }
        _ if last.label == REGISTRATION && profile.server.metadata.is_null() => {
            let issuer = &profile.server.issuer;
            let advice = "If the issuer has a path, set `path` or `url`. \
                          If it registers no clients, list one under `[clients]`.";
            ("the target does not speak OAuth", &format!("There is no metadata for {issuer}. {advice}"))
        }
        _ if last.label == REGISTRATION => {
            ("the server lets no client register", &format!("{CLIENTS} Or set `authorization.registration-token`."))
        }
        _ if has_fields || setback.is_login_refused(world) => (STUCK, ACCOUNT),
        _ if has(|page| page.script.is_some()) => (STUCK, "If the page needs JavaScript, set `login.command`."),
        _ if has(|page| !page.forms.is_empty() || !page.links.is_empty()) => {
            (STUCK, "If a button or a link there leads on, set `login.approve` to what it says.")
        }
        _ if last.fault.is_some() => (
            "the sign-in passes a limit",
            "Keep its pages small. A loop often comes of a cookie that a browser would not send back.",
        ),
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
