//! `hopcheck demo`: each hardened reference passes, and a flawed one is caught.

use std::path::{Path, PathBuf};

use hopcheck_core::check::Library;
use hopcheck_core::report::{Conclusion, Report};
use hopcheck_core::source::Source;
use hopcheck_core::target::{TargetFile, placeholder};
use hopcheck_core::{Role, Verdict};
use hopcheck_reference::{a2a_agent, a2a_client, mcp_client, mcp_server};
use hopcheck_report::terminal::{Options, block, render, totals};
use hopcheck_runner::Plan;

use crate::files::{self, Destination};
use crate::selection::Filter;
use crate::{Error, terminal};

/// A reference target, and faults of the kinds that real ones have shipped.
struct Exhibit {
    role: Role,
    /// Whether it is the server on two nodes, which gets the checks about delegation.
    is_cluster: bool,
    /// Its target file, less the command.
    settings: [&'static str; 2],
    flaws: &'static [&'static str],
}

const SERVER: Exhibit = Exhibit {
    role: Role::McpServer,
    is_cluster: false,
    settings: ["tls = true", mcp_server::TARGET],
    flaws: &["tokens/audience", "sessions/owner", "transport/origin"],
};
const CLUSTER: Exhibit = Exhibit {
    role: Role::McpServer,
    is_cluster: true,
    settings: ["", mcp_server::CLUSTER],
    flaws: &["tenants/objects", "dpop/cluster", "approvals/arguments", "hops/passthrough"],
};
const CLIENT: Exhibit = Exhibit {
    role: Role::McpClient,
    is_cluster: false,
    settings: ["resident = true", mcp_client::TARGET],
    flaws: &["client/mix-up/iss", "client/discovery/resource", "client/leaks/token-redirects"],
};
const ISSUER: Exhibit = Exhibit {
    role: Role::AuthServer,
    is_cluster: false,
    settings: ["role = \"auth-server\"", "tls = true"],
    flaws: &["auth/redirect/exact", "auth/pkce/verifier"],
};
const PROXY: Exhibit = Exhibit {
    role: Role::OauthProxy,
    is_cluster: false,
    settings: ["role = \"oauth-proxy\"", "tls = true"],
    flaws: &["auth/consent/new-client", "proxy/state/browser"],
};
const AGENT: Exhibit = Exhibit {
    role: Role::A2aAgent,
    is_cluster: false,
    settings: ["", a2a_agent::TARGET],
    flaws: &["agent/tasks/cancel", "agent/schemes/skill", "agent/webhooks/redirect"],
};
const A2A_CLIENT: Exhibit = Exhibit {
    role: Role::A2aClient,
    is_cluster: false,
    settings: ["resident = true", a2a_client::TARGET],
    flaws: &["a2a-client/signatures/own-keys", "a2a-client/credentials/redirects", "a2a-client/credentials/token-url"],
};
const BRIEF: Options<'_> = Options { verbose: false, again: None };

#[derive(clap::Args)]
pub struct Arguments {
    /// Write the flawed targets' results into DIR, as report.json and junit.xml
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub async fn main(Arguments { out }: Arguments) -> Result<Conclusion, Error> {
    let claim = |name| out.as_ref().map(|folder| Destination::claim(&folder.join(name))).transpose();
    let (json, junit) = (claim("report.json")?, claim("junit.xml")?);
    let library = Library::built_in()?;
    let (mut flawed, mut is_as_expected) = SERVER.show(&library).await?;
    for exhibit in [CLUSTER, CLIENT, ISSUER, PROXY, AGENT, A2A_CLIENT] {
        let (report, has_come_out_right) = exhibit.show(&library).await?;
        flawed = flawed.merge(report);
        is_as_expected &= has_come_out_right;
    }

    json.map(|file| file.write(&hopcheck_report::json(&flawed))).transpose()?;
    junit.map(|file| file.write(&hopcheck_report::junit::render(&flawed, false))).transpose()?;
    if !is_as_expected {
        terminal::print("The targets did not come out as expected.\n");
        return Ok(Conclusion::Failed);
    }
    terminal::print(
        "All came out as expected. Now test your own:\n\n    \
        hopcheck run --role mcp-server -- node server.js\n    \
        hopcheck run --role mcp-client -- node client.js\n    \
        hopcheck run --role auth-server -- node issuer.js\n    \
        hopcheck run --role oauth-proxy -- python proxy.py\n    \
        hopcheck run --role a2a-agent -- python agent.py\n    \
        hopcheck run --role a2a-client -- node client.js\n",
    );
    Ok(Conclusion::Clean)
}

impl Exhibit {
    /// Tests it hardened and flawed. Returns the flawed one's report, and whether both came out as they should.
    async fn show(&self, library: &Library) -> Result<(Report, bool), Error> {
        let (hardened, flawed) = tokio::join!(self.test(library, &[]), self.test(library, self.flaws));
        let (hardened, flawed) = (hardened?, flawed?);

        let is_sound = hardened.conclusion(true) == Conclusion::Clean;
        terminal::print(&format!(
            "The hardened reference {}{}\n\n{}\n\n",
            self.role,
            if self.is_cluster { ", on two nodes" } else { "" },
            if is_sound { totals(&hardened) } else { render(&hardened, BRIEF) }
        ));

        terminal::print(&format!(
            "The same without its guards for {}. The first failure for each:\n\n",
            self.flaws.join(", ")
        ));
        let mut is_caught = flawed.problems.is_empty();
        for flaw in self.flaws {
            let failures = flawed.results.iter().filter(|result| result.verdict == Verdict::Fail);
            let first = failures.clone().find(|result| result.check() == *flaw);
            let alike: Vec<_> =
                failures.filter(|result| first.is_some_and(|first| first.scenario == result.scenario)).collect();
            is_caught &= first.is_some();
            terminal::print(&first.map_or_else(|| format!("Nothing caught {flaw}.\n\n"), |_| block(&alike, BRIEF)));
        }
        terminal::print(&format!("{}\n\n", totals(&flawed)));
        Ok((flawed, is_sound && is_caught))
    }

    /// Launches this very binary as the reference, through the same contract as any user's program.
    async fn test(&self, library: &Library, flaws: &[&str]) -> Result<Report, Error> {
        let binary = std::env::current_exe().map_err(files::failed(Path::new("hopcheck")))?;
        let mut command =
            vec![placeholder::escape(&binary.to_string_lossy()), "reference".to_owned(), self.role.to_string()];
        command.extend(flaws.iter().map(|flaw| format!("--flaw={flaw}")));
        let text = format!("command = {}\n{}", serde_json::json!(command), self.settings.join("\n"));
        let file = TargetFile::parse(Source { name: "the reference's target file", text: &text })?;
        let mut scenarios = Filter::default().apply(library, |role| file.role.includes(role))?;
        scenarios.retain(|(check, _)| check.is_delegation() == self.is_cluster);
        let plan = Plan {
            file: &file,
            folder: Path::new("."),
            scenarios,
            revision: None,
            jobs: Plan::default_jobs(file.role),
            slow: false,
            verbose: false,
            wait: None,
            allowed_hosts: &[],
            isolation: hopcheck_runner::Isolation::Off,
        };
        Ok(hopcheck_runner::run(&plan, &|_| {}, terminal::interruption()).await?)
    }
}
