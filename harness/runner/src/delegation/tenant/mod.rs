//! A tenant reads its own objects, and somebody else asks for the same.

mod smuggling;

use futures_util::future::join_all;
use hopcheck_core::flow::delegation::tenant::{Claim, Deviation, Intruder, Owner, Smuggling};
use hopcheck_core::forge::claims::shortened;
use hopcheck_core::target::Tenant;
use hopcheck_core::transcript::{Party, Purpose, Trial};
use serde_json::{Value, json};

use self::smuggling::{hints, smuggle};
use super::scene::{Mandate, Scene, second_tenant};
use super::{Action, Actor, Client, Venue};
use crate::player::{Halt, require, skip};
use crate::world::Pass;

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
        scene.venue.turn().ok_or_else(|| skip("name something to call under `[operations]` in the target file"))?;
    let pass_in = |name: &str| {
        let pass = scene.venue.pass_for(Some(named))?;
        Ok::<_, Halt>(if name == first.0 {
            pass
        } else {
            world.in_tenant(world.newcomer(world.other_user(pass)), name)
        })
    };
    let mut theirs = victim.1.adopt(named, first.1);
    let honest = scene.recorder.control.and_then(Trial::probe);
    theirs.marker = named.marker.clone().filter(|marker| honest.is_some_and(|honest| honest.shows(marker)));
    let owners = scene.mandate(pass_in(victim.0)?, Some(&theirs)).await?;
    // Where each tenant has its own "1", asking for that names nothing of the owner's.
    let rivals = rival.1.adopt(named, first.1);
    let names_object = (&rivals.arguments, &rivals.resource) != (&theirs.arguments, &theirs.resource);
    let Some(deviation) = deviation else {
        return read_own(scene, victim, &owners, names_object).await;
    };

    let mut intruders: Vec<(Pass, String)> = Vec::new();
    match deviation {
        Deviation::Caller(Intruder::Concurrent) => {
            let intruder = Actor::with(Party::Attacker, &world.valid_token(&pass_in(rival.0)?));
            return crowd(scene, &owners, victim, intruder.towards(world, victim.1)).await;
        }
        Deviation::Caller(who) => {
            // What a server keeps under a `sub` is there only once its owner has called.
            if who == Intruder::SameSubject {
                let earlier =
                    if named.calls_downstream { Action::default() } else { owners.action.clone().unanswered() };
                scene.honestly(&mut scene.client(owners.actor(Party::User).towards(world, victim.1)), &earlier).await?;
            }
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
        let intruder = Actor::with(Party::Attacker, &world.valid_token(&pass));
        // Where each tenant has a way of its own, a server may check that and not the object.
        let is_routed = file
            .tenants
            .values()
            .any(|tenant| tenant.path.is_some() || tenant.route.is_some() || !tenant.headers.is_empty());
        let own =
            file.tenant_claim.iter().find_map(|claim| file.tenants.get(pass.grant.identity.get(claim)?.as_str()?));
        if let Some(own) = own.filter(|_| is_routed) {
            let mut at_home = scene.client(intruder.clone().towards(world, own));
            if scene.is_decided_by(&*at_home.act(Purpose::Probe, &owners.action).await).await {
                return Ok(());
            }
        }
        let mut intruder = scene.client(intruder.towards(world, victim.1));
        let mut actions = vec![owners.action.clone()];
        if deviation == Deviation::Claim(Claim::AbsentAndHinted) {
            let hinted = |how| hints(scene, how, owners.operation()?, intruder.url(), victim, rival);
            let hinted = [hinted(Smuggling::Header)?, hinted(Smuggling::Argument)?, hinted(Smuggling::Meta)?];
            actions = hinted.into_iter().flatten().map(|(_, action)| action).collect();
        }
        for action in actions {
            if scene.is_decided_by(&*intruder.act(Purpose::Probe, &action).await).await {
                return Ok(());
            }
        }
    }
    Ok(())
}

/// A server that keeps the caller in a shared variable takes one for the other when their requests overlap.
async fn crowd<V: Venue>(
    scene: &Scene<'_, V>,
    owners: &Mandate,
    (key, tenant): Named<'_>,
    intruder: Actor,
) -> Result<(), Halt> {
    const PAIRS: usize = 4;
    let shows_data = scene.recorder.control.and_then(Trial::probe).is_some_and(|honest| honest.shows(&tenant.marker));
    let operation = owners.operation()?;
    require(
        shows_data && !operation.calls_downstream && operation.approval.is_none(),
        "this needs an operation that only reads",
    )?;
    scene.narrate_on(owners, &format!("for the tenant {key}, with another's valid token, while the owner asks too"));
    let owner = owners.actor(Party::User).towards(scene.world, tenant);
    let mut callers = Vec::new();
    for (actor, purpose) in std::iter::repeat_n([(intruder, Purpose::Probe), (owner, Purpose::Setup)], PAIRS).flatten()
    {
        let mut client = scene.client(actor);
        client.open().await?;
        callers.push((client, purpose));
    }
    join_all(callers.iter_mut().map(|(client, purpose)| client.act(*purpose, &owners.action))).await;
    Ok(())
}

async fn read_own<V: Venue>(
    scene: &Scene<'_, V>,
    (_, tenant): Named<'_>,
    owners: &Mandate,
    names_object: bool,
) -> Result<(), Halt> {
    let mut owner = scene.client(owners.actor(Party::User).towards(scene.world, tenant));
    let answer = owner.act(Purpose::Probe, &owners.action).await;
    let facts = &mut scene.recorder.trial().facts;
    (facts.owner.marker, facts.owner.names_object) = (Some(tenant.marker.clone()), names_object);
    let is_neutral = answer.is_served() && !names_object && !answer.shows(&tenant.marker);
    require(!is_neutral, "the operation neither names nor shows anything of a tenant's")
}

fn is_key<V>(scene: &Scene<'_, V>, value: Option<&Value>) -> bool {
    value.and_then(Value::as_str).is_some_and(|key| scene.file.tenants.contains_key(key))
}

/// What the claim is, for the owner's key `key`. `None` leaves it out.
fn claims(claim: Claim, key: &str, rival: &str) -> Vec<Option<Value>> {
    let values = match claim {
        Claim::Absent | Claim::AbsentAndHinted => return vec![None],
        Claim::Null => vec![Value::Null],
        Claim::Empty => vec![json!("")],
        Claim::Wildcard => vec![json!("*"), json!("%"), json!(".*")],
        Claim::Boolean => vec![json!(true), json!(false), json!(0), json!(7)],
        Claim::Array => vec![json!([key]), json!([rival, key]), json!([])],
        Claim::Object => vec![json!({"$ne": ""}), json!({})],
        Claim::OtherCase => vec![json!(key.to_uppercase()), json!(key.to_lowercase())],
        Claim::NearMiss => {
            let near = [
                format!("{key}x"),
                format!("x{key}"),
                format!("{key}-x"),
                format!("{key}/x"),
                shortened(key).to_owned(),
            ];
            near.into_iter().filter(|near| !near.is_empty()).map(Value::from).collect()
        }
        Claim::Padded => vec![json!(format!("{key} ")), json!(format!(" {key}"))],
    };
    values.into_iter().map(Some).collect()
}
