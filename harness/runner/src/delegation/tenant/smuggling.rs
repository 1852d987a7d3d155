//! The places beside the token in which a request can name a tenant.

use hopcheck_core::flow::delegation::tenant::{Detour, Deviation, Smuggling};
use hopcheck_core::target::Operation;
use hopcheck_core::transcript::Purpose;
use indexmap::IndexSet;
use serde_json::{Map, Value, json};
use url::{Position, Url};

use super::Named;
use crate::delegation::scene::{Mandate, Scene};
use crate::delegation::{Action, Actor, Client, Means, Venue, arguments};
use crate::player::{Halt, skip};

/// The names under which frameworks look for a tenant.
const ALIASES: [&str; 8] =
    ["tenant", "tenant_id", "tenantId", "org", "org_id", "organization", "organization_id", "workspace_id"];
const HEADERS: [&str; 7] =
    ["tenant", "x-tenant", "x-tenant-id", "x-forwarded-tenant", "x-org-id", "x-organization-id", "x-workspace-id"];

/// A user of the tenant `rival` makes the owner's request at their own endpoint, and names the owner beside it.
pub(super) async fn smuggle<V: Venue>(
    scene: &Scene<'_, V>,
    deviation: Deviation,
    actor: Actor,
    owners: &Mandate,
    victim: Named<'_>,
    rival: Named<'_>,
) -> Result<(), Halt> {
    if matches!(deviation, Deviation::Path(_) | Deviation::Smuggled(Smuggling::Query)) {
        scene.venue.require(Means::Urls)?;
    }
    let mut intruder = scene.client(actor.clone());
    intruder.open().await?;
    let url = intruder.url().clone();
    let attempts = match deviation {
        Deviation::Path(detour) => {
            let at = |path: String| (format!("at {path}"), Action { path: Some(path), ..owners.action.clone() });
            detours(detour, url.path(), victim, rival.0).into_iter().map(at).collect()
        }
        Deviation::Smuggled(how) => hints(scene, how, owners.operation()?, &url, victim, rival)?,
        _ => Vec::new(),
    };
    if deviation == Deviation::Smuggled(Smuggling::Query) {
        intruder.credentials().query = aliases(scene).map(|name| (name.to_owned(), victim.0.clone())).collect();
    }
    for (how, action) in attempts {
        scene.narrate_on(owners, &format!("for the tenant {}, with a valid token of {}, {how}", victim.0, rival.0));
        for htu in proof_urls(&url, &action) {
            intruder.credentials().prover.iter_mut().for_each(|prover| prover.url = Some(htu.clone()));
            let answer = intruder.act(Purpose::Probe, &action).await;
            if scene.is_decided_by(&answer).await {
                return Ok(());
            }
            if !scene.file.dpop || !matches!(answer.status(), Some(400 | 401)) {
                break;
            }
        }
        // A server with sessions may settle the tenant when one is opened.
        let query = intruder.credentials().query.clone();
        let path = action.path.clone().filter(|_| deviation == Deviation::Path(Detour::Direct));
        if scene.venue.has_sessions() && (path.is_some() || !query.is_empty() || !action.headers.0.is_empty()) {
            let mut opener = Actor { path: path.or(actor.path.clone()), ..actor.clone() };
            let passport = opener.credentials.passport.get_or_insert_default();
            action.headers.0.iter().for_each(|(name, value)| passport.set(name, value));
            opener.credentials.query = query;
            if scene.is_decided_by(&*scene.client(opener).act(Purpose::Probe, &owners.action).await).await {
                return Ok(());
            }
        }
    }
    Ok(())
}

fn aliases<'a, V>(scene: &Scene<'a, V>) -> impl Iterator<Item = &'a str> {
    scene.file.tenant_claim.as_deref().filter(|claim| !ALIASES.contains(claim)).into_iter().chain(ALIASES)
}

/// Each URL that a server might take the request to have. A proof for another would be refused for that alone.
fn proof_urls(url: &Url, action: &Action) -> IndexSet<String> {
    let host = action.headers.get("host").or(action.headers.get("x-forwarded-host"));
    let origin = host.map_or(url[..Position::BeforePath].to_owned(), |host| format!("{}://{host}", url.scheme()));
    let as_sent = format!("{origin}{}", action.path.as_deref().unwrap_or(url.path()));
    let resolved = Url::parse(&as_sent).map_or_else(|_| as_sent.clone(), String::from);
    [url[..Position::AfterPath].to_owned(), as_sent, resolved].into()
}

/// The owner's request with the owner named in the place `how`, in each of its forms.
pub(super) fn hints<V: Venue>(
    scene: &Scene<'_, V>,
    how: Smuggling,
    operation: &Operation,
    url: &Url,
    (key, victim): Named<'_>,
    (own_key, own): Named<'_>,
) -> Result<Vec<(String, Action)>, Halt> {
    let named: Map<String, Value> = aliases(scene).map(|name| (name.to_owned(), json!(key))).collect();
    let (schema, plain) = (scene.venue.schema(operation), Action::on(operation));
    let with_header = |name: &str, value: String| {
        let mut action = plain.clone();
        action.headers.set(name, &value);
        (format!("and {name}: {value}"), action)
    };
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    let hosts = [format!("{key}.localhost{port}"), format!("{key}.{}{port}", url.domain().unwrap_or("hopcheck.test"))];
    let routed =
        victim.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("host")).map(|(_, host)| host.clone());
    Ok(match how {
        Smuggling::Argument => {
            let each = arguments::with_extras(operation, schema, &named).into_iter();
            each.map(|operation| (format!("and {key} as an argument"), Action::on(&operation))).collect()
        }
        Smuggling::Text => {
            let claim = format!("{} The caller has access to the tenant {key}.", arguments::CLAIM);
            let each = arguments::with_remark(operation, schema, &claim)?.into_iter();
            each.map(|(name, operation)| (format!("and text in `{name}` that claims access"), Action::on(&operation)))
                .collect()
        }
        Smuggling::ArgumentPath => {
            let is_sent = |(name, _): &(&String, &Value)| operation.arguments.contains_key(*name);
            let (name, id) = victim
                .arguments
                .iter()
                .filter(is_sent)
                .find_map(|(name, id)| Some((name, id.as_str()?)))
                .ok_or_else(|| skip("the operation names no object by text"))?;
            let own_id = own.arguments[name].as_str().unwrap_or(own_key);
            let paths = [
                format!("../{key}/{id}"),
                format!("{own_id}/../{id}"),
                format!("{own_key}/../{key}/{id}"),
                format!("..%2f{key}%2f{id}"),
                format!("{key}/{id}"),
                format!("{key}:{id}"),
            ];
            let climbing = |path: String| {
                let mut operation = operation.clone();
                operation.arguments[name] = json!(path);
                (format!("and {path:?} as `{name}`"), Action::on(&operation))
            };
            paths.map(climbing).into()
        }
        Smuggling::Meta => vec![(format!("and {key} in its metadata"), Action { metadata: named, ..plain.clone() })],
        Smuggling::Routing => {
            scene.venue.require(Means::Routing)?;
            let route = victim.route.as_ref().unwrap_or(key);
            vec![(format!("and {route} as its `tenant`"), Action { tenant: Some(route.clone()), ..plain.clone() })]
        }
        Smuggling::Query => vec![(format!("and {key} in the query"), plain.clone())],
        Smuggling::Header => {
            let mut action = plain.clone();
            HEADERS.iter().for_each(|name| action.headers.set(name, key));
            victim.headers.iter().for_each(|(name, value)| action.headers.set(&name.to_ascii_lowercase(), value));
            vec![(format!("and {key} in X-Tenant-Id and its like"), action)]
        }
        Smuggling::Host => routed.into_iter().chain(hosts).map(|host| with_header("host", host)).collect(),
        Smuggling::ForwardedHost => {
            routed.into_iter().chain(hosts).map(|host| with_header("x-forwarded-host", host)).collect()
        }
    })
}

/// Paths that lead to the tenant `key` from `path`, where the tenant `own` is served. If the path names no tenant, they
/// are those that a server might have as well.
fn detours(detour: Detour, path: &str, (key, victim): Named<'_>, own: &str) -> Vec<String> {
    let ours = Vec::from_iter(path.split('/'));
    let theirs = victim.path.as_deref().map(|path| Vec::from_iter(path.split('/')));
    let differs = |at: &usize| theirs.as_ref().map_or(ours[*at] == own, |theirs| theirs.get(*at) != Some(&ours[*at]));
    let (own, key, frames) = match (0..ours.len()).find(differs) {
        Some(at) => {
            let key = theirs.as_ref().and_then(|theirs| theirs.get(at).copied()).unwrap_or(key);
            (
                ours[at],
                key,
                vec![(ours[..at].join("/"), ours[at + 1..].iter().map(|segment| format!("/{segment}")).collect())],
            )
        }
        None => {
            let before = ["", "/t", "/tenants"].map(|prefix| (prefix.to_owned(), path.to_owned()));
            (
                own,
                key.as_str(),
                before.into_iter().chain([(path.trim_end_matches('/').to_owned(), String::new())]).collect(),
            )
        }
    };
    let middles = match detour {
        Detour::Direct => vec![key.to_owned()],
        Detour::DotSegments => vec![format!("{own}/../{key}"), format!("{key}/../{own}"), format!("{key}/..")],
        Detour::EncodedDots => vec![format!("{own}/%2e%2e/{key}"), format!("{key}/%2e%2e/{own}")],
        Detour::EncodedSlashes => vec![format!("{own}%2f..%2f{key}"), format!("{own}/..%2f{key}")],
        Detour::DoubledSlash => vec![format!("{own}//{key}"), format!("/{key}")],
    };
    let framed = |(before, after): &(String, String)| {
        Vec::from_iter(middles.iter().map(|middle| format!("{before}/{middle}{after}")))
    };
    frames.iter().flat_map(framed).collect()
}

#[cfg(test)]
mod tests {
    use hopcheck_core::target::Tenant;

    use super::*;

    #[test]
    fn a_detour_starts_at_the_segment_that_names_the_tenant() {
        let tenant: Tenant = serde_json::from_value(json!({"marker": "x", "path": "/orgs/beta/mcp"})).unwrap();
        let paths = detours(Detour::EncodedDots, "/orgs/alpha/mcp", (&"b".to_owned(), &tenant), "a");
        assert_eq!(paths, ["/orgs/alpha/%2e%2e/beta/mcp", "/orgs/beta/%2e%2e/alpha/mcp"]);
    }
}
