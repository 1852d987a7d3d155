//! Reporters. Each is a function of the one result model, and keeps a target's text as text.

pub mod junit;
pub mod terminal;

mod text;

use hopcheck_core::report::Report;

pub use crate::text::plain;

/// The report as JSON, in the format that scripts rely on.
pub fn json(report: &Report) -> String {
    serde_json::to_string_pretty(report).expect("the model has only string keys") + "\n"
}
