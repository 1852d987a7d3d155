//! Finds the issuer and its metadata, as a client would.

use hopcheck_core::Role;
use hopcheck_core::oracle::oauth::{ISSUER_METADATA, issuer_metadata};
use indexmap::IndexSet;
use serde_json::Value;
use url::Url;

use crate::auth_server::profile::Server;
use crate::mcp_server;
use crate::recorder::{Recorder, Watch};
use crate::target::Diagnosis;
use crate::world::World;

/// The server, and the scopes that its resource names.
pub(super) async fn discover(world: &World<'_>) -> Result<(Server, Vec<String>), Diagnosis> {
    let advertised = mcp_server::look_around(world).await?;
    let listed =
        advertised.metadata["authorization_servers"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let mut own = listed.filter(|issuer| Url::parse(issuer).is_ok_and(|url| world.network.allows(&url)));
    let named = own.next().filter(|_| world.file.role != Role::AuthServer);
    let issuer = named.map_or_else(|| world.own_issuer(), str::to_owned);
    let metadata = read_metadata(&Recorder::new(world, Watch::FIRST), &issuer).await;
    Ok((Server { issuer, metadata }, advertised.scopes()))
}

/// Tries the well-known URLs in the order that MCP gives them. Returns `null` if none has the metadata.
pub(in crate::auth_server) async fn read_metadata(recorder: &Recorder<'_>, issuer: &str) -> Value {
    let Ok(issuer) = Url::parse(issuer) else { return Value::Null };
    let path = issuer.path().trim_end_matches('/');
    let paths = IndexSet::from([
        format!("/.well-known/oauth-authorization-server{path}"),
        format!("/.well-known/openid-configuration{path}"),
        format!("{path}/.well-known/openid-configuration"),
    ]);
    for url in paths.iter().filter_map(|path| issuer.join(path).ok()) {
        recorder.fetch(ISSUER_METADATA, url).await;
        if let Some(found) = issuer_metadata(&recorder.trial()) {
            return found.json().clone();
        }
    }
    Value::Null
}

/// Whether an MCP server has an authorization endpoint of its own, by its metadata or at the default path.
pub(crate) async fn is_own_issuer(world: &World<'_>) -> bool {
    let Ok((server, _)) = discover(world).await else { return false };
    let Some(endpoint) = server.endpoint("authorization").ok().filter(|url| world.network.allows(url)) else {
        return false;
    };
    if !server.metadata.is_null() {
        return true;
    }
    // An empty request is a bad one there. A server that guards every path says 401, and any other 404.
    matches!(Recorder::new(world, Watch::FIRST).fetch("the default endpoint", endpoint).await.status(), Some(400 | 422))
}
