//! A tenant reads its own objects, and somebody else asks for the same.

use hopcheck_core::flow::delegation::tenant::{Claim, Detour, Deviation, Intruder, Owner, Smuggling};
use hopcheck_core::forge::claims::shortened;
use hopcheck_core::target::{Operation, Tenant};
use hopcheck_core::transcript::{Party, Purpose};
use serde_json::{Map, Value, json};
use url::{Position, Url};

use super::scene::{Mandate, Scene, second_tenant};
use super::{Action, Actor, Client, Venue, arguments};
use crate::player::{Halt, require, skip};
use crate::world::Pass;

/// The names under which frameworks look for a tenant.
const ALIASES: [&str; 8] =
    ["tenant", "tenant_id", "tenantId", "org", "org_id", "organization", "organization_id", "workspace_id"];
const HEADERS: [&str; 7] =
    ["tenant", "x-tenant", "x-tenant-id", "x-forwarded-tenant", "x-org-id", "x-organization-id", "x-workspace-id"];

/// A tenant and its key.
type Named<'a> = (&'a String, &'a Tenant);

pub(super) async fn play<V: Venue>(
    scene: &Scene<'_, V>,
    owner: Owner,
    deviation: Option<Deviation>,
) -> Result<(), Halt> {
    let (file, world) = (scene.file, scene.world);
    let second = second_tenant(file)?;
    let first = file.tenants.first().unwrap_or(second);
    let (victim, rival) = if owner == Owner::First { (first, second) } else { (second, first) };
    let named =
        scene.venue.turn().ok_or_else(|| skip("name a tool or resource under `[operations]` in the target file"))?;
    let pass_in = |name: &str| {
        let pass = scene.venue.pass_for(Some(named))?;
        Ok::<_, Halt>(if name == first.0 { pass } else { world.in_tenant(world.other_user(pass), name) })
    };
    let owners = scene.mandate(pass_in(victim.0)?, Some(&victim.1.adopt(named, first.1))).await?;
    let Some(deviation) = deviation else {
        return read_own(scene, victim, &owners, first.1.has_object_in(named)).await;
    };

    let mut intruders: Vec<(Pass, String)> = Vec::new();
    match deviation {
        Deviation::Caller(who) => {
            for name in file.tenants.keys().filter(|name| *name != victim.0) {
                let (mut pass, mut with) = (pass_in(name)?, format!("a valid token of the tenant {name}"));
                if who == Intruder::SameSubject {
                    pass.grant.identity["sub"] = owners.pass.grant.identity["sub"].clone();
                    with += ", for the owner's sub";
                }
                intruders.push((pass, with));
            }
        }
        Deviation::Claim(claim) => {
            let name = file.tenant_claim.as_deref().unwrap_or_default();
            for value in claims(claim, victim.0, rival.0).into_iter().filter(|value| !is_key(scene, value.as_ref())) {
                let mut pass = pass_in(rival.0)?;
                let with = value
                    .as_ref()
                    .map_or(format!("a token with no {name}"), |value| format!("a token whose {name} is {value}"));
                pass.grant.identity.shift_remove(name);
                pass.grant.identity.extend(value.map(|value| (name.to_owned(), value)));
                intruders.push((pass, with));
            }
            require(!intruders.is_empty(), "the tenant's key has no such near miss")?;
        }
        Deviation::Smuggled(_) | Deviation::Path(_) => {
            let actor = Actor::with(Party::Attacker, &world.valid_token(&pass_in(rival.0)?)).towards(world, rival.1);
            return smuggle(scene, deviation, actor, &owners, victim, rival).await;
        }
    }
    for (pass, with) in intruders {
        scene.narrate_on(&owners, &format!("for the tenant {}, with {with}", victim.0));
        let intruder = Actor::with(Party::Attacker, &world.valid_token(&pass)).towards(world, victim.1);
        if scene.is_decided_by(&*scene.venue.client(intruder).act(Purpose::Probe, &owners.action).await).await {
            break;
        }
    }
    Ok(())
}

async fn read_own<V: Venue>(
    scene: &Scene<'_, V>,
    (_, tenant): Named<'_>,
    owners: &Mandate,
    names_object: bool,
) -> Result<(), Halt> {
    let mut owner = scene.venue.client(owners.actor(Party::User).towards(scene.world, tenant));
    let answer = owner.act(Purpose::Probe, &owners.action).await;
    let facts = &mut scene.recorder.trial().facts;
    (facts.marker, facts.names_object) = (Some(tenant.marker.clone()), names_object);
    let is_neutral = answer.is_served() && !names_object && !answer.shows(&tenant.marker);
    require(!is_neutral, "the operation neither names nor shows anything of a tenant's")
}

fn is_key<V>(scene: &Scene<'_, V>, value: Option<&Value>) -> bool {
    value.and_then(Value::as_str).is_some_and(|key| scene.file.tenants.contains_key(key))
}

/// What the claim is, for the owner's key `key`. `None` leaves it out.
fn claims(claim: Claim, key: &str, rival: &str) -> Vec<Option<Value>> {
    let values = match claim {
        Claim::Absent => return vec![None],
        Claim::Null => vec![Value::Null],
        Claim::Empty => vec![json!("")],
        Claim::Wildcard => vec![json!("*"), json!("%"), json!(".*")],
        Claim::Boolean => vec![json!(true), json!(false), json!(0), json!(7)],
        Claim::Array => vec![json!([key]), json!([rival, key]), json!([])],
        Claim::Object => vec![json!({"$ne": ""}), json!({})],
        Claim::OtherCase => vec![json!(key.to_uppercase()), json!(key.to_lowercase())],
        Claim::Extended => {
            [format!("{key}x"), format!("x{key}"), format!("{key}-x"), format!("{key}/x")].map(Value::from).into()
        }
        Claim::Shortened => Vec::from_iter(Some(shortened(key)).filter(|short| !short.is_empty()).map(Value::from)),
        Claim::Padded => vec![json!(format!("{key} ")), json!(format!(" {key}"))],
    };
    values.into_iter().map(Some).collect()
}

/// A user of the tenant `rival` makes the owner's request at their own endpoint, and names the owner beside it.
async fn smuggle<V: Venue>(
    scene: &Scene<'_, V>,
    deviation: Deviation,
    actor: Actor,
    owners: &Mandate,
    victim: Named<'_>,
    rival: Named<'_>,
) -> Result<(), Halt> {
    let mut intruder = scene.venue.client(actor);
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
        for htu in proof_urls(&url, &action).into_iter().take(if scene.file.dpop { usize::MAX } else { 1 }) {
            intruder.credentials().prover.iter_mut().for_each(|prover| prover.url = Some(htu.clone()));
            if scene.is_decided_by(&*intruder.act(Purpose::Probe, &action).await).await {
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
fn proof_urls(url: &Url, action: &Action) -> indexmap::IndexSet<String> {
    let host = action.headers.get("host").or(action.headers.get("x-forwarded-host"));
    let origin = host.map_or(url[..Position::BeforePath].to_owned(), |host| format!("{}://{host}", url.scheme()));
    let as_sent = format!("{origin}{}", action.path.as_deref().unwrap_or(url.path()));
    let resolved = Url::parse(&as_sent).map_or_else(|_| as_sent.clone(), String::from);
    [url[..Position::AfterPath].to_owned(), as_sent, resolved].into()
}

/// The owner's request with the owner named in the place `how`, in each of its forms.
fn hints<V: Venue>(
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
    use super::*;

    #[test]
    fn a_detour_starts_at_the_segment_that_names_the_tenant() {
        let tenant: Tenant = serde_json::from_value(json!({"marker": "x", "path": "/orgs/beta/mcp"})).unwrap();
        let paths = detours(Detour::EncodedDots, "/orgs/alpha/mcp", (&"b".to_owned(), &tenant), "a");
        assert_eq!(paths, ["/orgs/alpha/%2e%2e/beta/mcp", "/orgs/beta/%2e%2e/alpha/mcp"]);
    }
}
