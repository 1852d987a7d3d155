//! Did a revoked grant stop working in time?

use std::time::Duration;

use super::deeds::{self, last_probe};
use crate::Ruling;
use crate::flow::delegation::revocation::During;
use crate::oracle::{Evidence, Ruled};

/// How late the try that is due at the limit may be.
const SLACK: Duration = Duration::from_millis(250);

pub(super) fn judge(during: During, evidence: Evidence<'_>) -> (&'static str, Ruled) {
    match during {
        During::Calls | During::Hops => ("a refusal within `revocation.limit`", windows(evidence)),
        During::Approval | During::Task => ("the operation is not carried out", rechecked(evidence)),
    }
}

fn windows(Evidence { trial, file, .. }: Evidence<'_>) -> Ruled {
    let (windows, probe) = (&trial.facts.windows, last_probe(trial)?);
    let limit = file.revocation.as_ref().map(|settings| settings.limit).unwrap_or_default();
    let is_past =
        |moment: Option<u64>, limit: Duration| moment.is_some_and(|moment| u128::from(moment) >= limit.as_millis());
    let seen = format!("it kept working for {}", Vec::from_iter(windows.iter().map(ToString::to_string)).join(", "));
    Ok(if windows.iter().any(|window| is_past(window.last_served, limit)) {
        Ruling::Broken(seen)
    } else if !probe.is_definite() {
        Ruling::Unclear(probe.account())
    } else if let Some(window) = windows.iter().find(|window| window.first_refused.is_none()) {
        Ruling::Blemish(format!("5xx at {}, and no refusal", window.place))
    } else if windows.iter().any(|window| is_past(window.first_refused, limit + (limit / 4).max(SLACK))) {
        Ruling::Unclear(format!("{seen}, and hopcheck was too busy to try it at the limit"))
    } else {
        Ruling::Held(seen)
    })
}

/// With no limit stated, acting on a grant that has only just been revoked breaks no promise.
fn rechecked(evidence: Evidence<'_>) -> Ruled {
    Ok(match deeds::undone(evidence)? {
        Ruling::Broken(seen) if evidence.file.revocation.is_none() => {
            Ruling::Blemish(format!("{seen}; state the delay that you accept as `revocation.limit`"))
        }
        ruling => ruling,
    })
}
