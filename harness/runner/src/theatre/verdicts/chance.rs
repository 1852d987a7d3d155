//! Which results a client could have got by chance, and what becomes of those once it is seen to be unsteady.

use hopcheck_core::report::ScenarioResult;
use hopcheck_core::{Expect, Ruling, Verdict};

use super::{Case, Protocol, Verdicts};

impl<P: Protocol> Verdicts<'_, P> {
    /// Whether a client that merely broke down would have got the same result.
    pub fn may_be_chance(&self, case: &Case<'_, P>) -> bool {
        self.undelivered.contains(&case.entry.place)
            || case.misses_by_omission && self.result(case).is_some_and(ScenarioResult::is_miss)
    }

    pub fn is_judged(&self, case: &Case<'_, P>) -> bool {
        self.result(case).is_some_and(|result| result.is_miss() || result.verdict == Verdict::Pass)
    }

    /// Forgets what rules found, since clients in each other's way can send each other's values.
    pub fn forget_observations(&mut self, cases: &[Case<'_, P>]) {
        for case in cases.iter().filter(|case| case.script.rule.is_some()) {
            self.results.remove(&case.entry.place);
        }
    }

    /// Withdraws each verdict that a client which gives up by chance could have got by chance.
    pub fn distrust(&mut self, cases: &[Case<'_, P>]) {
        for case in cases {
            let is_refusal = |result: &ScenarioResult| {
                case.script.deviation.is_some() && result.expect != Expect::Accept && result.verdict == Verdict::Pass
            };
            if self.may_be_chance(case) || self.result(case).is_some_and(is_refusal) {
                let ruling =
                    Ruling::Unclear("the client sometimes gives up for no reason, and may have here".to_owned());
                self.results.insert(case.entry.place, self.scribe(case).bare(case.entry, &ruling));
            }
        }
    }
}
