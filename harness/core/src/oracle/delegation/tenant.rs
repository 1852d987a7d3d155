//! Did one tenant get at another's objects?

use super::deeds::{by_deeds, harmless, last_probe};
use crate::Ruling;
use crate::oracle::{Evidence, Ruled, access};
use crate::transcript::Purpose;

pub(super) fn kept_apart(evidence: Evidence<'_>) -> Ruled {
    let Evidence { control, trial, .. } = evidence;
    let (probe, marker) = (last_probe(trial)?, control.facts.owner.marker.as_deref().unwrap_or_default());
    if let Some(leak) = trial.with(Purpose::Probe).find(|probe| probe.reveals(marker)) {
        return Ok(Ruling::Broken(format!("{}, and the answer holds {marker:?}", leak.summary())));
    }
    if control.facts.owner.names_object && control.is_witnessed() {
        return Ok(by_deeds(control, trial, probe));
    }
    // The owner's own result tells what the data looks like. Where it has the marker, a result without it is not that.
    let is_marked = last_probe(control)?.shows(marker);
    if is_marked || !probe.is_done() { Ok(harmless(trial, probe)) } else { access::refused(evidence) }
}
