//! The sealed network of `--isolate`: a namespace with only `lo`, where hopcheck owns every address.

#[cfg(target_os = "linux")]
mod names;
#[cfg(target_os = "linux")]
mod namespace;
#[cfg(target_os = "linux")]
mod network;

use std::net::Ipv4Addr;
use std::sync::OnceLock;

use hopcheck_core::Place;
use hopcheck_core::report::Problem;

/// A namespace belongs to the whole process, so it is entered once.
static ENTRY: OnceLock<Result<Sealed, String>> = OnceLock::new();

/// The variables by which common HTTP clients are sent to a proxy, in either case.
const PROXY_VARIABLES: [&str; 6] =
    ["http_proxy", "https_proxy", "all_proxy", "grpc_proxy", "global_agent_http_proxy", "global_agent_https_proxy"];

/// Whether a run is in the sealed network.
#[derive(Debug, Clone, Default)]
pub enum Isolation {
    /// The user did not ask for it.
    #[default]
    Off,
    /// It is.
    Sealed(Sealed),
    /// The user asked for it, and this is why it could not be had.
    Failed(String),
}

/// Proof that this process is in the sealed network. Nothing else gives out its addresses.
#[derive(Debug, Clone, Copy)]
pub struct Sealed(());

impl Isolation {
    /// Moves this process, and so all that it launches, into a sealed network. It fails once there is a second thread.
    pub fn enter() -> Self {
        #[cfg(target_os = "linux")]
        let entry = ENTRY.get_or_init(namespace::enter);
        #[cfg(not(target_os = "linux"))]
        let entry = ENTRY.get_or_init(|| Err("only Linux has network namespaces".to_owned()));
        entry.clone().map_or_else(Self::Failed, Self::Sealed)
    }

    /// The proof, or the reason to skip a scenario that needs it.
    pub(crate) fn sealed(&self) -> Result<Sealed, String> {
        match self {
            Self::Off => Err("it needs public and private addresses, which exist only with --isolate".to_owned()),
            Self::Sealed(sealed) => Ok(*sealed),
            Self::Failed(why) => Err(format!("--isolate could not seal the network: {why}")),
        }
    }

    /// What to report if the user asked for something that did not happen.
    pub(crate) fn problem(&self) -> Option<Problem> {
        let Self::Failed(why) = self else { return None };
        let details = [
            why,
            "The run used the ordinary network, and skipped the scenarios that need the sealed one.",
            "It takes Linux with unprivileged user namespaces, which seccomp or AppArmor may forbid.",
        ];
        Some(Problem {
            summary: "--isolate could not seal the network".to_owned(),
            details: details.map(str::to_owned).into(),
            output: String::new(),
        })
    }
}

impl Sealed {
    /// The address that hopcheck holds at `place`.
    pub fn address(self, place: Place) -> Ipv4Addr {
        match place {
            // Guards refuse every range that is set aside, those for documentation too, and the registries hold all
            // the rest. 1.2.3.0/24 is the nearest to nobody's: it draws so much stray traffic, as everyone's
            // placeholder, that APNIC keeps it for its own "debogon" measurements instead of giving it to a network.
            Place::Public => Ipv4Addr::new(1, 2, 3, 4),
            Place::Private => Ipv4Addr::new(10, 213, 0, 7),
            // Well away from the addresses at which clouds serve metadata.
            Place::LinkLocal => Ipv4Addr::new(169, 254, 213, 7),
        }
    }

    /// A name that resolves to that address and no other. Each is a site of its own.
    pub fn name(self, place: Place) -> &'static str {
        match place {
            Place::Public => "public.test",
            Place::Private => "private.test",
            Place::LinkLocal => "link-local.test",
        }
    }
}

/// Keeps `command` from using a proxy in the sealed network. None is in reach, so its fetches would miss our listeners.
pub(crate) fn bypass_proxies(command: &mut tokio::process::Command) {
    if matches!(ENTRY.get(), Some(Ok(_))) {
        for name in PROXY_VARIABLES {
            command.env_remove(name).env_remove(name.to_uppercase());
        }
        // For a proxy that is set in a file.
        command.env("no_proxy", "*").env("NO_PROXY", "*");
    }
}
