//! The `mcp-client` role: the client signs in to a server and an issuer of its own, and calls the tools.

mod contract;
mod deviation;
mod home;
mod scene;
mod survey;
mod trial;

use hopcheck_core::Ruling;
use hopcheck_core::flow::visit::{Deviation, Given, Harm, Rule, Script};
use hopcheck_core::oracle::Judgement;
use hopcheck_core::oracle::client::{self, lack};
use hopcheck_core::report::Problem;
use hopcheck_core::visit::{Conduct, Ending, Step, Visit};

use self::home::Home;
use crate::driver::{Driver, Order};
use crate::theatre::{self, Case, Outcome, Protocol, Survey, Theatre, Troupe};
use crate::{Error, Findings, Plan, Progress};

/// Runs `plan` until it is done or `interrupt` completes.
pub(crate) async fn run(
    plan: &Plan<'_>,
    progress: &dyn Fn(Progress<'_>),
    interrupt: impl Future<Output = ()>,
) -> Result<Findings, Error> {
    let theatre = Theatre::open(plan)?;
    theatre::run(&Mcp { home: Home::open(&theatre).await?, theatre }, progress, interrupt).await
}

struct Mcp<'a> {
    theatre: Theatre<'a>,
    home: Home,
}

impl Protocol for Mcp<'_> {
    type Given = Given;
    type Deviation = Deviation;
    type Rule = Rule;
    type Visit = Visit;

    fn theatre(&self) -> &Theatre<'_> {
        &self.theatre
    }

    fn standing_order(&self) -> Order {
        contract::order(self, None)
    }

    async fn survey(&self, troupe: &mut Troupe<'_, Self>) -> Result<Survey<'_, Self>, Problem> {
        survey::survey(&self.theatre, troupe).await
    }

    async fn play(&self, driver: &mut Driver<'_>, script: &Script) -> Outcome<Visit> {
        trial::play(self, driver, script).await
    }

    fn tour(given: Given) -> Option<Vec<Given>> {
        given.tour.then(|| given.worlds())
    }

    fn has_worked(first: &Visit, given: Given, control: &Visit) -> bool {
        client::has_worked(given, control, first.reached.unwrap_or(Step::Handshake))
    }

    fn vet_control(first: &Visit, case: &Case<'_, Self>, control: &Visit) -> Option<Ruling> {
        let script = &case.script;
        let is_why_it_failed = script.rule.is_some_and(Rule::can_spoil_control)
            && script.deviation.is_none()
            && matches!(client::judge(script, case.expect(), control, control).ruling, Ruling::Broken(_));
        match &control.ending {
            _ if is_why_it_failed => None,
            Ending::Endless(how) if script.harm() == Some(Harm::Loops) => {
                Some(Ruling::Broken(format!("even with honest parties, the client {how}")))
            }
            _ => {
                let mut needs = script.needs().into_iter().filter(|feature| !feature.shows_in_plainest_world());
                let lack = needs.find_map(|feature| lack(feature, control));
                control.as_control(lack, Self::has_worked(first, script.given, control))
            }
        }
    }

    fn judge(first: &Visit, case: &Case<'_, Self>, control: &Visit, visit: &Visit) -> Judgement {
        let mut judgement = client::judge(&case.script, case.expect(), control, visit);
        let lacking = case.script.needs_to_pass().and_then(|feature| lack(feature, first));
        if let (Ruling::Held(_), Some(reason)) = (&judgement.ruling, lacking) {
            judgement.ruling = Ruling::Skipped(reason);
        }
        judgement
    }
}
