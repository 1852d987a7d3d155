//! Did one tenant get at another's objects?

use super::deeds::{deeds, harmless, is_witnessed, last_probe, with_effect};
use crate::Ruling;
use crate::oracle::{Evidence, Ruled, access};
use crate::transcript::Purpose;

pub(super) fn kept_apart(evidence: Evidence<'_>) -> Ruled {
    let Evidence { control, trial, .. } = evidence;
    let (probe, marker) = (last_probe(trial)?, control.facts.marker.as_deref().unwrap_or_default());
    if let Some(leak) = trial.with(Purpose::Probe).find(|probe| probe.shows(marker)) {
        return Ok(Ruling::Broken(format!("{}, and the answer holds {marker:?}", leak.summary())));
    }
    if control.facts.names_object && is_witnessed(control) {
        let deed = deeds(control, trial).next();
        return Ok(deed.map_or_else(|| harmless(trial, probe), |deed| Ruling::Broken(with_effect(probe, deed))));
    }
    // The owner's own result tells what the data looks like. Where it has the marker, a result without it is not that.
    let is_marked = last_probe(control)?.shows(marker);
    if is_marked || !probe.is_done() { Ok(harmless(trial, probe)) } else { access::refused(evidence) }
}
