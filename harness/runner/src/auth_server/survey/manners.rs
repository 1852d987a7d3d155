//! The ways of signing in that a server might take.

use hopcheck_core::flow::oauth::ClientKind as Kind;
use hopcheck_core::target::Operation;
use indexmap::IndexSet;

use crate::auth_server::profile::{Manner, Profile};
use crate::browser::ATTACKERS_SITE;
use crate::world::World;

/// The likeliest first, which is also the one that lets the most scenarios run.
pub(super) fn candidates(world: &World<'_>, profile: &Profile<'_>, resource_scopes: &[String]) -> Vec<Manner> {
    let web = ["https://app.client.test/callback".to_owned(), format!("{ATTACKERS_SITE}/callback")];
    let redirects = [web.clone(), world.loopback_redirects("127.0.0.1"), world.loopback_redirects("localhost")];
    let kinds = [Kind::Public, Kind::Basic, Kind::Post];
    let mut clients = Vec::new();
    if profile.server.endpoint("registration").is_ok() {
        clients.extend(redirects.iter().flat_map(|redirects| kinds.map(|kind| (kind, true, redirects.clone()))));
    }
    clients.extend(kinds.map(|kind| (kind, false, web.clone())).into_iter().filter(|_| !profile.listed.is_empty()));
    clients.extend(
        redirects.map(|redirects| (Kind::Document, false, redirects)).into_iter().filter(|_| profile.documents.is_ok()),
    );

    let resource = world.file.authorization.resource.clone().unwrap_or_else(|| world.identifier());
    let scope_sets = scope_sets(world, profile, resource_scopes);
    let mut manners = Vec::new();
    for (kind, registers, redirects) in clients {
        for resource in [Some(resource.clone()), None] {
            manners.extend(scope_sets.iter().map(|scopes| Manner {
                kind,
                registers,
                repeats_id: false,
                redirects: redirects.clone(),
                scopes: scopes.clone(),
                resource: resource.clone(),
            }));
        }
    }
    manners
}

fn scope_sets(world: &World<'_>, profile: &Profile<'_>, resource_scopes: &[String]) -> IndexSet<Vec<String>> {
    let file = world.file;
    if let Some(scopes) = &file.authorization.scopes {
        return IndexSet::from([scopes.clone()]);
    }
    let declared =
        file.token.scopes.iter().flatten().cloned().chain(file.operations.values().flat_map(Operation::scopes));
    let needed: IndexSet<String> = declared.chain(resource_scopes.iter().cloned()).collect();
    let offered = profile.server.supported("scopes").unwrap_or_default();
    let with = |more: &dyn Fn(&str) -> bool| {
        let more = offered.iter().filter(|scope| more(scope)).map(|scope| (*scope).to_owned());
        needed.iter().cloned().chain(more).collect::<IndexSet<_>>().into_iter().collect()
    };
    IndexSet::from([
        with(&|_| true),
        with(&|scope| ["openid", "offline_access"].contains(&scope)),
        with(&|scope| scope == "openid"),
        with(&|_| false),
        Vec::new(),
    ])
}
