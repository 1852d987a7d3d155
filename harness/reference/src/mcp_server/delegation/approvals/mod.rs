//! Has the user approve a call before it runs: a question in one request, and its answer in the next (2026-07-28).

mod question;
mod state;

use std::time::Duration;

pub use question::Mode;
use state::State;

use super::{
    calls::Stop,
    links::Links,
    seal::{self, Seal},
};
use crate::{
    Error,
    bearer::Principal,
    delegation::{
        Settings,
        spent::{Against, Spent},
    },
    environment::Environment,
    guard::{Guard, Guards},
    mcp_server::{jsonrpc::Fault, methods::Call, request::Request},
    recent::Recent,
    secrets::TagKey,
    store::SharedSet,
};

const AGAINST: Against =
    Against { replay: Guard::ApprovalsSingleUse, race: Guard::ApprovalsRace, other_node: Guard::ApprovalsCluster };
/// A spent approval is remembered this much longer than it lives, for a request that was slow to spend it.
const MARGIN: Duration = Duration::from_secs(60);

pub struct Approvals {
    seal: Seal,
    lifetime: Duration,
    spent: Spent,
    /// By the approval's id. Filled only by a server that lacks [`Guard::ApprovalsAuthority`].
    askers: Recent<String, Principal>,
    guards: Guards,
}

impl Approvals {
    pub fn new(environment: &Environment, settings: &Settings, key: &TagKey, guards: &Guards) -> Result<Self, Error> {
        let spent = SharedSet::open(environment.state_dir.join("approvals"), settings.approval_lifetime + MARGIN)?;
        Ok(Self {
            seal: Seal { key: key.clone(), purpose: "approval" },
            lifetime: settings.approval_lifetime,
            spent: Spent::behind(&AGAINST, spent, guards),
            askers: Recent::default(),
            guards: guards.clone(),
        })
    }

    /// Spends the approval that `call` brings, and gives its id. Only a flaw lets a call run without one.
    pub async fn obtain(&self, call: &Call<'_>, mode: Mode, links: &Links) -> Result<Option<String>, Stop> {
        let capability = &call.message.meta("clientCapabilities")["elicitation"];
        if self.guards.off(Guard::ApprovalsRequired) && (call.session.is_some() || capability.is_null()) {
            return Ok(None);
        }
        if call.session.is_some() {
            return Err(Stop::refused("This tool needs the user's approval, which takes revision 2026-07-28"));
        }
        if self.guards.on(Guard::ElicitationModes) && !mode.is_among(capability) {
            return Err(Stop::Fault(Fault::missing_capability(mode.capability())));
        }

        let params = &call.message.params;
        let answer = &params["inputResponses"][question::KEY];
        let state = match params["requestState"].as_str().filter(|sealed| !sealed.is_empty()) {
            Some(_) if answer.is_null() && self.guards.on(Guard::ApprovalsAnswer) => None,
            Some(sealed) => Some(self.open(sealed).ok_or_else(|| Stop::refused("The request's state is not ours"))?),
            None if self.guards.off(Guard::ApprovalsState) && mode.is_approved_by(answer) => return Ok(None),
            None => None,
        };
        let state = state.ok_or_else(|| self.ask(call, mode, links))?;
        state.check(call, &self.guards).map_err(Stop::refused)?;

        if self.guards.on(Guard::ApprovalsAnswer) && !mode.is_approved_by(answer) {
            // A refusal is final, or the same state could come back with another answer.
            self.spend(&state).await?;
            return Err(Stop::refused("The user did not approve"));
        }
        if mode == Mode::Url && !links.is_completed(&state.id).await {
            return Err(Stop::refused("The user has not finished on the page"));
        }
        self.spend(&state).await?;
        Ok(Some(state.id))
    }

    /// Whether all that `request` does is to answer a question of ours.
    pub fn is_answered_in(&self, request: &Request) -> bool {
        self.state_in(request).is_some()
    }

    /// The flaw that resumes a call as whoever began it.
    pub fn asker(&self, request: &Request) -> Option<Principal> {
        self.askers.get(&self.state_in(request)?.id)
    }

    fn ask(&self, call: &Call<'_>, mode: Mode, links: &Links) -> Stop {
        let state = State::of(call, self.lifetime);
        if self.guards.off(Guard::ApprovalsAuthority) {
            self.askers.insert(state.id.clone(), call.caller.clone());
        }
        let params = match mode {
            Mode::Form => question::form(call, &self.guards),
            Mode::Url => question::url(&links.url(&state.id, state.expires, call.caller)),
        };
        Stop::Ask { result: question::result(&params, &self.seal.close(&state)), id: state.id }
    }

    async fn spend(&self, state: &State) -> Result<(), Stop> {
        match self.spent.spend(&state.id).await {
            Ok(true) => Ok(()),
            Ok(false) => Err(Stop::refused("The approval has been used")),
            Err(_) => Err(Stop::refused("The approval could not be recorded")),
        }
    }

    fn state_in(&self, request: &Request) -> Option<State> {
        let [message] = request.messages() else { return None };
        self.open(message.params["requestState"].as_str()?)
    }

    fn open(&self, sealed: &str) -> Option<State> {
        if self.guards.on(Guard::ApprovalsIntegrity) { self.seal.open(sealed) } else { seal::peek(sealed) }
    }
}
