//! What a target is told: the variables of the launch contract, and the files that they name.

use std::fs;

use hopcheck_core::Role;
use hopcheck_core::target::placeholder::{Variable, fill};

use crate::Error;
use crate::world::World;

const STATE: &str = "state";
const CERTIFICATE: &str = "server.pem";
const KEY: &str = "server-key.pem";

fn value(world: &World<'_>, variable: Variable) -> String {
    let (parties, forge) = (&world.parties, world.forge());
    let path = |name| world.scratch(name).display().to_string();
    match variable {
        Variable::Port => world.resource.port_or_known_default().unwrap_or_default().to_string(),
        Variable::Resource => world.identifier(),
        Variable::Issuer if world.file.role == Role::AuthServer => world.own_issuer(),
        Variable::Issuer => forge.issuer.clone(),
        Variable::JwksUrl => parties.issuer.jwks_url(),
        Variable::IntrospectionUrl => parties.issuer.introspection_url(),
        Variable::ClientId => forge.client_id.clone(),
        Variable::ClientSecret => forge.client_secret.clone(),
        Variable::DownstreamUrl => forge.downstream.clone(),
        Variable::StateDir => path(STATE),
        Variable::SslCertFile | Variable::NodeExtraCaCerts => parties.authority_file.display().to_string(),
        Variable::TlsCertFile => path(CERTIFICATE),
        Variable::TlsKeyFile => path(KEY),
        Variable::RedirectUri | Variable::CimdUrl => String::new(),
    }
}

/// The command, with its placeholders filled.
pub(super) fn command(world: &World<'_>) -> Vec<String> {
    world.file.command.iter().map(|word| fill(word, |variable| value(world, variable))).collect()
}

/// Makes the files that a launched target is promised, and returns its variables.
pub(super) fn prepare(world: &World<'_>) -> Result<Vec<(String, Option<String>)>, Error> {
    let state = world.scratch(STATE);
    fs::create_dir_all(&state).map_err(Error::file(state))?;
    if world.file.tls {
        let (certificate, key) = world.parties.authority.certify(&[])?;
        for (name, text) in [(CERTIFICATE, certificate.pem()), (KEY, key.serialize_pem())] {
            fs::write(world.scratch(name), text).map_err(Error::file(world.scratch(name)))?;
        }
    }
    let is_given = |variable: &&Variable| match variable {
        Variable::TlsCertFile | Variable::TlsKeyFile => world.file.tls,
        _ => variable.is_for(world.file.role),
    };
    let ours = Variable::ALL.iter().filter(is_given).map(|&variable| (variable.to_string(), value(world, variable)));
    let theirs =
        world.file.env.iter().map(|(name, text)| (name.clone(), fill(text, |variable| value(world, variable))));
    Ok(ours.chain(theirs).map(|(name, value)| (name, Some(value))).collect())
}

/// The variables for a login command: the CA that a target on https has its certificate from.
pub(crate) fn login_environment(world: &World<'_>) -> Vec<(String, Option<String>)> {
    let variables = [Variable::SslCertFile, Variable::NodeExtraCaCerts].into_iter().filter(|_| world.file.tls);
    variables.map(|variable| (variable.to_string(), Some(value(world, variable)))).collect()
}

/// The variables that matter to a user who starts the target by hand.
pub(super) fn for_user(world: &World<'_>) -> Vec<(&'static str, String)> {
    let is_wanted = |variable: &&Variable| match variable {
        Variable::StateDir | Variable::TlsCertFile | Variable::TlsKeyFile => false,
        Variable::DownstreamUrl => world.file.operations.values().any(|operation| operation.calls_downstream),
        Variable::SslCertFile | Variable::NodeExtraCaCerts => world.forge().issuer.starts_with("https:"),
        _ => variable.is_for(world.file.role),
    };
    Variable::ALL.iter().filter(is_wanted).map(|&variable| (variable.as_str(), value(world, variable))).collect()
}
