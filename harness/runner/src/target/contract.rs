//! What a target is told: the variables of the launch contract, and the files that they name.

use std::fs;

use hopcheck_core::Role;
use hopcheck_core::forge::svid;
use hopcheck_core::target::placeholder::{Variable, fill};
use indexmap::IndexMap;

use crate::Error;
use crate::party::now;
use crate::world::World;

const STATE: &str = "state";
const CERTIFICATE: &str = "server.pem";
const KEY: &str = "server-key.pem";
const SVID_KEYS: &str = "spiffe-jwks.json";
const SVID: &str = "spiffe.jwt";

/// One of the programs that make up the target.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Seat {
    Node(usize),
    Hop(usize),
}

impl Seat {
    /// Where it listens.
    pub fn address(self, world: &World<'_>) -> String {
        let resource = &world.resource;
        match self {
            Self::Hop(index) => world.parties.stations[index].port.address().to_string(),
            Self::Node(index) => world.network.nodes.get(index).map_or_else(
                || {
                    format!(
                        "{}:{}",
                        resource.host_str().unwrap_or_default(),
                        resource.port_or_known_default().unwrap_or_default()
                    )
                },
                ToString::to_string,
            ),
        }
    }

    /// What to call it.
    pub fn name(self, world: &World<'_>) -> String {
        match self {
            Self::Hop(index) => format!("hop {}", world.parties.stations[index].name),
            Self::Node(_) if world.file.nodes.count() == 1 => "the target".to_owned(),
            Self::Node(index) => format!("node {}", index + 1),
        }
    }

    fn settings<'a>(self, world: &World<'a>) -> (&'a [String], &'a IndexMap<String, String>) {
        match self {
            Self::Node(_) => (&world.file.command, &world.file.env),
            Self::Hop(index) => (&world.file.hops[index].command, &world.file.hops[index].env),
        }
    }
}

fn value(world: &World<'_>, seat: Seat, variable: Variable) -> String {
    let (parties, forge) = (&world.parties, world.forge());
    let path = |name: &str| world.scratch(name).display().to_string();
    let (station, next) = match seat {
        Seat::Node(_) => (None, parties.stations.first()),
        Seat::Hop(index) => (parties.stations.get(index), parties.stations.get(index + 1)),
    };
    match variable {
        Variable::Port => seat.address(world).rsplit(':').next().unwrap_or_default().to_owned(),
        Variable::GrpcPort => match seat {
            Seat::Node(index) => {
                world.network.grpc_nodes.get(index).map(|node| node.port().to_string()).unwrap_or_default()
            }
            Seat::Hop(_) => String::new(),
        },
        Variable::ApiKey => world.api_keys[0].clone(),
        Variable::OtherApiKey => world.api_keys[1].clone(),
        Variable::Resource => station.map_or_else(|| world.identifier(), |station| station.resource.clone()),
        Variable::Issuer if world.file.role == Role::AuthServer => world.own_issuer(),
        Variable::Issuer => forge.issuer.clone(),
        Variable::JwksUrl => parties.issuer.jwks_url(),
        Variable::IntrospectionUrl => parties.issuer.introspection_url(),
        Variable::ClientId => station.map_or(&forge.client_id, |station| &station.client_id).clone(),
        Variable::ClientSecret => forge.client_secret.clone(),
        Variable::DownstreamUrl => next.map_or(&forge.downstream, |next| &next.resource).clone(),
        Variable::StateDir => station.map_or_else(|| path(STATE), |station| path(&format!("{STATE}-{}", station.name))),
        Variable::SslCertFile | Variable::NodeExtraCaCerts | Variable::SpiffeBundleFile => {
            parties.authority_file.display().to_string()
        }
        Variable::TlsCertFile => path(CERTIFICATE),
        Variable::TlsKeyFile => path(KEY),
        Variable::SpiffeId => svid::TARGET.to_owned(),
        Variable::SpiffeJwksFile => parties.authority_file.with_file_name(SVID_KEYS).display().to_string(),
        Variable::SpiffeJwtFile => path(SVID),
        Variable::RedirectUri
        | Variable::CimdUrl
        | Variable::AccessToken
        | Variable::CardJwks
        | Variable::AllowedAgents => String::new(),
    }
}

/// `text`, with its placeholders filled as they are for `node`.
pub(crate) fn filled(world: &World<'_>, node: usize, text: &str) -> String {
    fill(text, |variable| value(world, Seat::Node(node), variable))
}

/// The command, with its placeholders filled.
pub(super) fn command(world: &World<'_>, seat: Seat) -> Vec<String> {
    seat.settings(world).0.iter().map(|word| fill(word, |variable| value(world, seat, variable))).collect()
}

/// Makes the files that the target is promised.
pub(super) fn prepare(world: &World<'_>) -> Result<(), Error> {
    let (authority, forge) = (&world.parties.authority, world.forge());
    let mut files = Vec::new();
    if world.file.tls {
        let is_workload = world.file.workload.is_some();
        let (certificate, key) =
            if is_workload { authority.certify_workload(svid::TARGET, false) } else { authority.certify(&[]) }?;
        files.extend([(Variable::TlsCertFile, certificate.pem()), (Variable::TlsKeyFile, key.serialize_pem())]);
    }
    if world.file.workload.is_some() {
        let own = forge.svid(svid::TARGET, &forge.issuer, now(), None);
        world.withhold(&own);
        files.extend([(Variable::SpiffeJwksFile, forge.svid_keys().to_string()), (Variable::SpiffeJwtFile, own)]);
    }
    files.into_iter().try_for_each(|(variable, text)| {
        let path = value(world, Seat::Node(0), variable);
        fs::write(&path, text).map_err(Error::file(path))
    })
}

/// The variables of the program in `seat`, whose folder for state is then there.
pub(super) fn environment(world: &World<'_>, seat: Seat) -> Result<Vec<(String, Option<String>)>, Error> {
    let state = value(world, seat, Variable::StateDir);
    fs::create_dir_all(&state).map_err(Error::file(state))?;
    let is_node = matches!(seat, Seat::Node(_));
    let is_given = |variable: &&Variable| match variable {
        Variable::TlsCertFile | Variable::TlsKeyFile => world.file.tls && is_node,
        Variable::SpiffeId | Variable::SpiffeJwtFile | Variable::GrpcPort if !is_node => false,
        _ => applies(world, **variable),
    };
    let ours =
        Variable::ALL.iter().filter(is_given).map(|&variable| (variable.to_string(), value(world, seat, variable)));
    // Python holds back what it prints to a pipe, and the output is evidence.
    let unbuffered = ("PYTHONUNBUFFERED".to_owned(), "1".to_owned());
    let theirs = seat.settings(world).1.iter();
    let theirs = theirs.map(|(name, text)| (name.clone(), fill(text, |variable| value(world, seat, variable))));
    Ok(ours.chain([unbuffered]).chain(theirs).map(|(name, value)| (name, Some(value))).collect())
}

fn applies(world: &World<'_>, variable: Variable) -> bool {
    variable.is_for(world.file.role) && (world.file.workload.is_some() || !variable.is_about_workloads())
}

/// The variables for a login command: the CA that a target on https has its certificate from.
pub(crate) fn login_environment(world: &World<'_>) -> Vec<(String, Option<String>)> {
    let variables = [Variable::SslCertFile, Variable::NodeExtraCaCerts].into_iter().filter(|_| world.file.tls);
    variables.map(|variable| (variable.to_string(), Some(value(world, Seat::Node(0), variable)))).collect()
}

/// The variables that matter to a user who starts the target by hand.
pub(super) fn for_user(world: &World<'_>) -> Vec<(&'static str, String)> {
    let is_wanted = |variable: &&Variable| match variable {
        Variable::GrpcPort
        | Variable::StateDir
        | Variable::TlsCertFile
        | Variable::TlsKeyFile
        | Variable::SpiffeJwtFile => false,
        Variable::DownstreamUrl => world.file.operations.values().any(|operation| operation.calls_downstream),
        Variable::SslCertFile | Variable::NodeExtraCaCerts => world.forge().issuer.starts_with("https:"),
        _ => applies(world, **variable),
    };
    Variable::ALL
        .iter()
        .filter(is_wanted)
        .map(|&variable| (variable.as_str(), value(world, Seat::Node(0), variable)))
        .collect()
}
