//! Everything in hopcheck that needs no I/O.
//!
//! Data runs one way: [`check`] files and the [`target`] file say what to play, a runner records a [`transcript`],
//! an [`oracle`] rules on it, and the [`report`] holds the verdicts.

pub mod baseline;
pub mod card;
pub mod catalog;
pub mod check;
pub mod errand;
pub mod facts;
pub mod flow;
pub mod forge;
pub mod ledger;
pub mod measures;
pub mod oracle;
pub mod report;
pub mod source;
pub mod target;
pub mod transcript;
pub mod visit;
pub mod wire;

mod place;
mod revision;
mod role;
mod verdict;

pub use place::Place;
pub use revision::Revision;
pub use role::Role;
pub use verdict::{Expect, Level, Ruling, Verdict};
