//! The `a2a-client` role: the client reads the card of an agent of its own, and sends it a message.

mod contract;
mod courier;
mod deviation;
mod scene;
mod survey;
mod trial;

use std::sync::Arc;

use hopcheck_core::Ruling;
use hopcheck_core::errand::Errand;
use hopcheck_core::flow::errand::{Deviation, Given, Rule, Script};
use hopcheck_core::oracle::Judgement;
use hopcheck_core::oracle::errand::{self, can_spoil_control, lack};
use hopcheck_core::report::Problem;
use hopcheck_core::visit::Conduct;

use self::scene::Signers;
use crate::driver::{Driver, Order};
use crate::party::Acceptors;
use crate::theatre::{self, Case, Outcome, Protocol, Survey, Theatre, Troupe};
use crate::{Error, Findings, Plan, Progress};

/// Runs `plan` until it is done or `interrupt` completes.
pub(crate) async fn run(
    plan: &Plan<'_>,
    progress: &dyn Fn(Progress<'_>),
    interrupt: impl Future<Output = ()>,
) -> Result<Findings, Error> {
    let theatre = Theatre::open(plan)?;
    let a2a = A2a { tls: theatre.tls.with_http2(), signers: Arc::new(Signers::generate()), theatre };
    theatre::run(&a2a, progress, interrupt).await
}

struct A2a<'a> {
    theatre: Theatre<'a>,
    tls: Acceptors,
    signers: Arc<Signers>,
}

impl Protocol for A2a<'_> {
    type Given = Given;
    type Deviation = Deviation;
    type Rule = Rule;
    type Visit = Errand;

    fn theatre(&self) -> &Theatre<'_> {
        &self.theatre
    }

    fn standing_order(&self) -> Order {
        contract::order(&self.theatre, None)
    }

    async fn survey(&self, troupe: &mut Troupe<'_, Self>) -> Result<Survey<'_, Self>, Problem> {
        survey::survey(&self.theatre, troupe).await
    }

    async fn play(&self, driver: &mut Driver<'_>, script: &Script) -> Outcome<Errand> {
        trial::play(self, driver, script).await
    }

    fn has_worked(_: &Errand, _: Given, control: &Errand) -> bool {
        survey::has_worked(control)
    }

    fn vet_control(_: &Errand, Case { script, .. }: &Case<'_, Self>, control: &Errand) -> Option<Ruling> {
        let lack = script.needs().into_iter().find_map(|feature| lack(feature, control));
        control.as_control(lack, control.has_sent() || script.rule.is_some_and(can_spoil_control))
    }

    fn judge(_: &Errand, case: &Case<'_, Self>, control: &Errand, errand: &Errand) -> Judgement {
        errand::judge(&case.script, case.expect(), control, errand)
    }
}
