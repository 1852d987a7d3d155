//! `hopcheck list`: the scenarios, for people or as JSON.

use std::path::PathBuf;

use hopcheck_core::Role;
use hopcheck_report::plain;
use serde_json::json;

use crate::files::Destination;
use crate::selection::{Filter, Sources};
use crate::{Error, terminal};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the scenarios for this role
    #[arg(long)]
    role: Option<Role>,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    sources: Sources,
    /// Write the list as JSON, and print nothing
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

pub fn main(arguments: &Arguments) -> Result<(), Error> {
    let library = arguments.sources.library()?;
    let scenarios = arguments.filter.apply(&library, |role| arguments.role.is_none_or(|own| own.includes(role)))?;
    let Some(path) = &arguments.json else {
        let width = scenarios.iter().map(|(_, scenario)| scenario.id.len()).max().unwrap_or_default();
        let lines = scenarios.iter().map(|(_, scenario)| {
            format!("{:<width$}  {:<7}  {}\n", scenario.id, scenario.expect, plain(&scenario.title))
        });
        terminal::print(&lines.collect::<String>());
        return Ok(());
    };
    let entries = scenarios.iter().map(|(_, scenario)| {
        let requirements: Vec<&str> = scenario.requirements.iter().map(|requirement| requirement.id).collect();
        json!({
            "scenario": scenario.id,
            "title": scenario.title,
            "roles": scenario.roles,
            "requirements": requirements,
            "expect": scenario.expect,
        })
    });
    Destination::claim(path)?.write(&format!("{:#}\n", json!({"scenarios": entries.collect::<Vec<_>>()})))
}
