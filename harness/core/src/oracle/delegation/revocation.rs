//! Did a revoked grant stop working in time?

use super::deeds::{self, harmless, last_probe};
use crate::Ruling;
use crate::flow::delegation::revocation::During;
use crate::oracle::{Evidence, Ruled};

pub(super) fn judge(during: During, evidence: Evidence<'_>) -> (&'static str, Ruled) {
    match during {
        During::Calls | During::Hops => ("a refusal within `revocation.limit`", windows(evidence)),
        During::Approval | During::Task => ("the operation is not carried out", rechecked(evidence)),
    }
}

fn windows(Evidence { trial, .. }: Evidence<'_>) -> Ruled {
    let windows = &trial.facts.windows;
    let seen = format!("it kept working for {}", Vec::from_iter(windows.iter().map(ToString::to_string)).join(", "));
    match harmless(trial, last_probe(trial)?) {
        unanswered @ Ruling::Unclear(_) => Err(unanswered),
        _ => Ok(Ruling::whether(windows.iter().all(|window| window.first_refused.is_some()), seen)),
    }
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
