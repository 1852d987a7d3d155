//! `hopcheck demo`: the hardened reference passes, and a flawed one is caught.

use std::path::{Path, PathBuf};

use hopcheck_core::Verdict;
use hopcheck_core::check::Library;
use hopcheck_core::report::{Conclusion, Report};
use hopcheck_core::source::Source;
use hopcheck_core::target::{TargetFile, placeholder};
use hopcheck_report::terminal::{Options, block, render, totals};
use hopcheck_runner::Plan;

use crate::files::{self, Destination};
use crate::selection::Filter;
use crate::{Error, terminal};

/// Faults of the kinds that real servers have shipped.
const FLAWS: [&str; 3] = ["tokens/audience", "sessions/owner", "transport/origin"];
const BRIEF: Options<'_> = Options { verbose: false, again: None };

#[derive(clap::Args)]
pub struct Arguments {
    /// Write the flawed server's results into DIR, as report.json and junit.xml
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub async fn main(Arguments { out }: Arguments) -> Result<Conclusion, Error> {
    let claim = |name| out.as_ref().map(|folder| Destination::claim(&folder.join(name))).transpose();
    let (json, junit) = (claim("report.json")?, claim("junit.xml")?);
    let library = Library::built_in()?;
    let (hardened, flawed) = tokio::join!(test_reference(&library, &[]), test_reference(&library, &FLAWS));
    let (hardened, flawed) = (hardened?, flawed?);

    let is_sound = hardened.conclusion(true) == Conclusion::Clean;
    terminal::print(&format!(
        "The hardened reference server\n\n{}\n\n",
        if is_sound { totals(&hardened) } else { render(&hardened, BRIEF) }
    ));

    terminal::print(&format!(
        "The same server without its guards for {}. The first failure for each:\n\n",
        FLAWS.join(", ")
    ));
    let mut is_caught = flawed.problems.is_empty();
    for flaw in FLAWS {
        let failures = flawed.results.iter().filter(|result| result.verdict == Verdict::Fail);
        let first = failures.clone().find(|result| result.check() == flaw);
        let alike: Vec<_> =
            failures.filter(|result| first.is_some_and(|first| first.scenario == result.scenario)).collect();
        is_caught &= first.is_some();
        terminal::print(&first.map_or_else(|| format!("Nothing caught {flaw}.\n\n"), |_| block(&alike, BRIEF)));
    }
    terminal::print(&format!("{}\n\n", totals(&flawed)));

    json.map(|file| file.write(&hopcheck_report::json(&flawed))).transpose()?;
    junit.map(|file| file.write(&hopcheck_report::junit::render(&flawed, false))).transpose()?;
    if !(is_sound && is_caught) {
        terminal::print("The servers did not come out as expected.\n");
        return Ok(Conclusion::Failed);
    }
    terminal::print(
        "Both came out as expected. Now test your own:\n\n    hopcheck run --role mcp-server -- node server.js\n",
    );
    Ok(Conclusion::Clean)
}

/// Launches this very binary as the reference, through the same contract as any user's program.
async fn test_reference(library: &Library, flaws: &[&str]) -> Result<Report, Error> {
    let binary = std::env::current_exe().map_err(files::failed(Path::new("hopcheck")))?;
    let mut command =
        vec![placeholder::escape(&binary.to_string_lossy()), "reference".to_owned(), "mcp-server".to_owned()];
    command.extend(flaws.iter().map(|flaw| format!("--flaw={flaw}")));
    let text =
        format!("command = {}\ntls = true\n{}", serde_json::json!(command), hopcheck_reference::mcp_server::TARGET);
    let file = TargetFile::parse(Source { name: "the reference's target file", text: &text })?;
    let plan = Plan {
        file: &file,
        folder: Path::new("."),
        scenarios: Filter::default().apply(library, Some(file.role))?,
        revision: None,
        jobs: Plan::default_jobs(file.role),
        slow: false,
        verbose: false,
        wait: None,
        allowed_hosts: &[],
    };
    Ok(hopcheck_runner::run(&plan, &|_| {}, terminal::interruption()).await?)
}
