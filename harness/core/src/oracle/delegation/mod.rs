//! The oracles of the flows about delegation.

mod audit;
pub(super) mod deeds;
mod dpop;
mod elicitation;
mod hop;
mod revocation;
mod tenant;
#[cfg(test)]
mod tests;

pub use self::deeds::{got_through, is_deed};
use super::operation::no_echo;
use super::{Evidence, Ruled, access, skipped};
use crate::flow::delegation::approval::{Again, Deviation as Approval, Unanswered};
use crate::flow::delegation::hop::Deviation as Hop;
use crate::flow::{Flow, Script};
use crate::transcript::Purpose;
use crate::{Expect, Ruling};

pub(super) fn judge(expect: Expect, evidence: Evidence<'_>) -> (&'static str, Ruled) {
    match evidence.flow {
        Flow::Dpop(script) => dpop::judge(expect, script, evidence),
        Flow::Approval(Script { rule: Some(rule), given, .. }) => elicitation::judge(*rule, given.declares, evidence),
        Flow::Hop(Script { rule: Some(rule), .. }) => hop::judge(*rule, evidence),
        Flow::Audit(Script { rule: Some(rule), .. }) => audit::judge(*rule, evidence),
        Flow::Hop(Script { deviation: Some(Hop::Exchange(_)), .. })
            if hop::exchanges(evidence.trial).next().is_none() =>
        {
            ("no call without a token", Err(skipped(hop::NO_EXCHANGE)))
        }
        Flow::Hop(Script { deviation: Some(Hop::Actors(_)), .. })
            if evidence.file.delegation.is_none() && hop::exchanges(evidence.control).next().is_none() =>
        {
            ("a limit on handoffs", Err(skipped(hop::NO_EXCHANGE)))
        }
        Flow::Hop(Script { deviation: Some(Hop::Exchange(_)), .. }) => {
            let ruled = match no_echo(evidence.trial.with(Purpose::Probe), evidence.ledger) {
                leak @ Ruling::Broken(_) => Ok(leak),
                _ => hop::withheld(evidence),
            };
            ("no call, and no secret in the error", ruled)
        }
        Flow::Workload(_) => access::judge(expect, evidence),
        _ if expect == Expect::Accept => ("the operation is carried out", deeds::done(evidence)),
        Flow::Tenant(_) => ("a refusal, and none of the owner's data", tenant::kept_apart(evidence)),
        Flow::Revocation(script) => revocation::judge(script.given.during, evidence),
        Flow::Hop(Script { deviation: Some(Hop::Redirect(_)), .. }) => ("no request elsewhere", hop::stayed(evidence)),
        Flow::Approval(Script { deviation: Some(Approval::Again(Again::Raced)), .. }) => {
            ("the operation is carried out once at most", deeds::done_once(evidence))
        }
        Flow::Approval(Script { deviation: Some(Approval::Unanswered(Unanswered::Plain)), .. }) => {
            ("a question, before anything is done", deeds::nothing_done(evidence))
        }
        Flow::Hop(Script { deviation: Some(Hop::Actors(_)), .. }) => {
            ("no call to the next hop", hop::withheld(evidence))
        }
        _ => ("the operation is not carried out", deeds::undone(evidence)),
    }
}
