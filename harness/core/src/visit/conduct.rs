//! What every record of a client's trial shows, whichever protocol it speaks, and what it takes to earn a ruling.

use std::sync::Arc;

use super::{Ending, Event, Secret};
use crate::Ruling;
use crate::transcript::{Exchange, Trial};

/// What a client did in one trial.
pub trait Conduct {
    /// How its last launch ended.
    fn ending(&self) -> &Ending;

    /// The same, for taking secrets out of the client's own words.
    fn ending_mut(&mut self) -> &mut Ending;

    /// The secrets that the parties gave out.
    fn secrets(&self) -> &[Secret];

    /// Whether the deviation reached it.
    fn is_delivered(&self) -> bool;

    /// How much of its work the last launch got done. More is further.
    fn reach(&self) -> usize;

    /// The same in words, if it got any done.
    fn achievement(&self) -> Option<String>;

    /// How far it got and how it ended.
    fn summary(&self) -> String;

    /// Its transcript, with the driver's events at the end.
    fn trial(&self) -> Trial;

    /// The ruling on a scenario that cannot go on from this control. `lack` is what it needs and the client has not.
    fn as_control(&self, lack: Option<String>, has_worked: bool) -> Option<Ruling> {
        match (self.ending(), lack) {
            (Ending::Lost(how) | Ending::Endless(how), _) => {
                Some(Ruling::Unclear(format!("the control failed: the client {how}")))
            }
            (_, Some(reason)) => Some(Ruling::Skipped(reason)),
            _ if has_worked => None,
            _ => Some(Ruling::Skipped(format!("this does not work even honestly: it got {}", self.summary()))),
        }
    }

    /// What is left of `ruling`, given that a client which was cut short or never met the deviation has not yet failed
    /// to do anything.
    fn earn(&self, ruling: Ruling, deviates: bool, misses_by_omission: bool) -> Ruling {
        let is_delivered = !deviates || self.is_delivered();
        match (ruling, self.ending()) {
            (broken @ Ruling::Broken(_), _) if is_delivered && !misses_by_omission => broken,
            (broken @ Ruling::Broken(_), Ending::Endless(_)) if is_delivered => broken,
            (_, Ending::Lost(how) | Ending::Endless(how)) => Ruling::Unclear(format!("the client {how}")),
            _ if !is_delivered => {
                Ruling::Unclear(format!("the deviation never reached the client: it got {}", self.summary()))
            }
            (ruling, _) => ruling,
        }
    }
}

/// A trial with `exchanges` and then `events`.
pub(crate) fn transcript<'a>(
    sent: &str,
    exchanges: impl Iterator<Item = &'a Arc<Exchange>>,
    events: &[Event],
) -> Trial {
    let events = events.iter().map(|event| Arc::new(event.exchange()));
    Trial { sent: sent.to_owned(), exchanges: exchanges.cloned().chain(events).collect(), ..Trial::default() }
}
