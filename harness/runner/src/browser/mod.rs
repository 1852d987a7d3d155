//! A scripted browser, and the person at it. It follows redirects, keeps cookies and sends forms, and runs no script.
//!
//! It connects only to the target. The upstream is asked in process, and a client's site is only arrived at.

mod command;
mod jar;
mod navigation;
mod person;
mod sites;
mod unaided;

use std::sync::Arc;

use hopcheck_core::oracle::oauth::SUBMISSION;
use hopcheck_core::transcript::{Exchange, Goal, Party, Purpose, Response};
use hopcheck_core::wire::oauth::Parameters;
use hopcheck_core::wire::page::Page;
use serde_json::Value;
use url::Url;

pub(crate) use self::command::LoginCommand;
pub(crate) use self::jar::Jar;
pub(crate) use self::navigation::Navigation;
use self::person::Choice;
pub(crate) use self::person::{Intent, Person};
pub(crate) use self::sites::{ATTACKERS_SITE, Sites};
use crate::http::Connection;
use crate::recorder::{self, Recorder, redirection};

/// As many as real browsers follow in a row.
const MOST_REDIRECTS: usize = 20;
const MOST_PAGES: usize = 10;

/// A copy has the cookies of that moment.
#[derive(Clone)]
pub(crate) struct Browser<'a> {
    pub recorder: &'a Recorder<'a>,
    pub connection: Connection,
    pub sites: &'a Sites,
    pub command: Option<&'a LoginCommand>,
    pub person: Person<'a>,
    pub jar: Jar,
}

/// What a browser sets out to do.
#[derive(Debug, Clone)]
pub(crate) struct Trip {
    pub intent: Intent,
    pub until: Until,
    pub purpose: Purpose,
    pub goal: Goal,
}

/// The step before which a trip is broken off.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Until {
    End,
    /// Sending the consent form.
    Approval,
    /// Going to a proxy's upstream.
    Upstream,
    /// Coming back from there.
    Return,
}

/// How a trip went.
pub(crate) struct Journey {
    /// Never empty.
    pub steps: Vec<Arc<Exchange>>,
    /// The step that it was broken off before.
    pub next: Option<Navigation>,
    /// Whether the person came to approve or to refuse.
    pub has_decided: bool,
    pub has_logged_in: bool,
}

impl Journey {
    pub fn last(&self) -> &Arc<Exchange> {
        self.steps.last().expect("a journey has a first step")
    }

    /// Where it went at the upstream.
    pub fn upstream(&self) -> Option<&Exchange> {
        self.steps.iter().map(Arc::as_ref).find(|step| step.to == Party::Issuer)
    }
}

impl Browser<'_> {
    /// Opens `navigation`, and goes on until it reaches a client or the person does nothing more.
    pub async fn go(&mut self, mut navigation: Navigation, trip: Trip) -> Journey {
        let mut journey = Journey { steps: Vec::new(), next: None, has_decided: false, has_logged_in: false };
        let (mut redirects, mut pages, mut logins) = (0, 0, Vec::new());
        loop {
            let mut step = self.load(&navigation, &trip).await;
            let (mut next, mut is_approval) = (None, false);
            if let Some(url) = redirection(&step) {
                redirects += 1;
                next = Some(navigation.redirected(url, step.status(), step.to == Party::Issuer));
            } else if let Some(response) = step.response.as_ref().filter(|_| step.to == Party::Target) {
                (redirects, pages) = (0, pages + 1);
                match self.read(&navigation, response, trip.intent).await {
                    Ok(Some(Choice { login: Some(form), .. })) if logins.contains(&form) => {
                        step.fault = Some("the same login form again".to_owned());
                    }
                    Ok(Some(Choice { navigation, login, decides })) => {
                        logins.extend(login);
                        (next, is_approval) = (Some(navigation), decides);
                    }
                    Ok(None) => {}
                    Err(fault) => step.fault = Some(fault),
                }
            }
            if redirects > MOST_REDIRECTS || pages > MOST_PAGES {
                let limit = format!("more than the limit of {MOST_REDIRECTS} redirects in a row or {MOST_PAGES} pages");
                (step.fault, next) = (Some(limit), None);
            }
            let is_due = |next: &Navigation| match trip.until {
                Until::End => false,
                Until::Approval => is_approval && next.label == SUBMISSION,
                Until::Upstream => self.is_upstream(&next.url),
                Until::Return => step.to == Party::Issuer,
            };
            let (due, onward) = if next.as_ref().is_some_and(is_due) { (next, None) } else { (None, next) };
            journey.steps.push(self.recorder.record(step));
            journey.has_decided |= is_approval;
            journey.has_logged_in = !logins.is_empty();
            let Some(onward) = onward else { return Journey { next: due, ..journey } };
            navigation = onward;
        }
    }

    fn is_upstream(&self, url: &Url) -> bool {
        url.as_str().split('?').next() == Some(&self.recorder.world.parties.issuer.authorization_url())
    }

    async fn load(&mut self, navigation: &Navigation, trip: &Trip) -> Exchange {
        let (world, url) = (self.recorder.world, &navigation.url);
        let (party, request) = (self.person.party, navigation.request());
        let mut step = recorder::exchange(party, trip.purpose, navigation.label, request, trip.goal.clone());
        world.withhold_all(&Parameters::of(&step.request).encode(), &Value::Null);
        if self.is_upstream(url) {
            step.to = Party::Issuer;
            step.response = Some(world.parties.issuer.authorize(&step.request, party));
        } else if let Some(owner) = self.sites.owner(url) {
            (step.to, step.response) = (owner, Some(Response { status: 200, ..Response::default() }));
        } else if world.network.allows(url) && url.scheme().starts_with("http") {
            if let Some(cookies) = self.jar.header(navigation) {
                step.request.headers.set("cookie", cookies);
            }
            self.recorder.perform(&self.connection, &mut step).await;
            let set = step.response.iter().flat_map(|response| response.headers.all("set-cookie"));
            set.for_each(|header| self.jar.store(header, navigation, &world.ledger));
        } else {
            recorder::stay_away(&mut step, url);
        }
        step
    }

    /// What the person does on the page in `response`. An error is why the browser cannot go on.
    async fn read(&mut self, at: &Navigation, response: &Response, intent: Intent) -> Result<Option<Choice>, String> {
        if !response.is_page() || at.is_framed && response.forbids_framing() {
            return Ok(None);
        }
        let page = Page::parse(&response.body)?;
        // A server may show its login form with 401, and show it again with any status.
        let is_error = response.status >= 400;
        let choice =
            self.person.choose(&page, at, intent, self.sites).filter(|choice| !is_error || choice.login.is_some());
        match self.command.filter(|_| page.script.is_some() && choice.is_none() && !is_error && !at.is_framed) {
            Some(command) => {
                command.take_over(at, intent, &self.person, &mut self.jar, &self.recorder.world.ledger).await
            }
            None => Ok(choice),
        }
    }
}
