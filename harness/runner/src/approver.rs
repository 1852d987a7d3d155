//! The person who approves an operation: in a form, or on the page that the server names.

use hopcheck_core::target::Approval;
use hopcheck_core::transcript::{Exchange, Goal, Party, Purpose};
use hopcheck_core::wire::question::{Answer, Question, mode_of};
use serde_json::Value;

use crate::browser::{Browser, Intent, Jar, Navigation, Person, Sites, Trip, Until};
use crate::credentials::Credentials;
use crate::recorder::Recorder;
use crate::world::World;

/// A server that asks more often than this in one call is not taking the answer.
pub(crate) const MOST_ROUNDS: usize = 4;

/// What a caller does about the target's questions.
#[derive(Debug, Clone, Default)]
pub(crate) enum Answering {
    /// Answers each as the target file says.
    #[default]
    Approve,
    /// The same, but it is somebody else who opens any URL, or nobody.
    Delegating(Option<Party>),
    /// Answers none.
    Never,
    /// Gives this answer, and no other.
    With(Answer),
}

impl Answering {
    /// Who opens a URL for a caller with these `credentials`.
    pub fn opener(&self, world: &World<'_>, credentials: &Credentials) -> Option<Party> {
        match self {
            Self::Approve => Some(world.person(credentials)),
            Self::Delegating(person) => *person,
            Self::Never | Self::With(_) => None,
        }
    }
}

/// Has `person` do what `question` asks, and returns the answer that says so.
pub(crate) async fn approve(
    recorder: &Recorder<'_>,
    person: Option<Party>,
    question: &Question,
    approval: &Approval,
) -> Answer {
    for (person, request) in question.requests.values().take(MOST_ROUNDS).filter_map(|request| Some((person?, request)))
    {
        open(recorder, person, &request["params"]).await;
    }
    question.approve(approval)
}

/// `exchange`, which holds one question too many, as a step that failed.
pub(crate) fn unheeded(exchange: &Exchange) -> Exchange {
    let fault = format!("a question again after {MOST_ROUNDS} answers; check its `approval` in the target file");
    Exchange { response: None, fault: Some(fault), ..exchange.clone() }
}

/// Has `person` open the URL of an elicitation that has one, sign in and approve.
async fn open(recorder: &Recorder<'_>, person: Party, elicitation: &Value) {
    let url = elicitation["url"].as_str().filter(|_| mode_of(elicitation) == "url").and_then(|url| url.parse().ok());
    let (Some(url), world) = (url, recorder.world) else { return };
    let mut browser = Browser {
        recorder,
        connection: world.network.connection(),
        sites: &Sites::default(),
        command: None,
        person: Person::new(world.file, person),
        jar: Jar::default(),
    };
    let trip =
        Trip { intent: Intent::Approve, until: Until::End, purpose: Purpose::Setup, goal: Goal::Acknowledgement };
    Box::pin(browser.go(Navigation::to("the elicitation's URL", url), trip)).await;
}
