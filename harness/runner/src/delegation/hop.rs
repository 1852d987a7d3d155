//! A user's call makes the target call the next hop, where each request is witnessed.

use std::time::Duration;

use hopcheck_core::flow::delegation::hop::{Actors, Deviation, Earlier, Given, Redirect};
use hopcheck_core::ledger::random_hex;
use hopcheck_core::target::Operation;
use hopcheck_core::transcript::{Delivery, Party, Purpose};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::scene::{Mandate, Scene};
use super::{Action, Client, Venue, arguments, chain};
use crate::party::{Terms, now};
use crate::player::{Halt, require, served, skip};
use crate::world::UNRELATED_SCOPE;

/// A chain that no target which has a limit at all would take.
const ENDLESS: usize = 16;
/// The life of an exchanged token that is meant to lapse, in seconds.
const BRIEF: u8 = 1;

pub(super) async fn play<V: Venue>(
    scene: &Scene<'_, V>,
    given: Given,
    deviation: Option<Deviation>,
) -> Result<(), Halt> {
    let mut user = scene.newcomer().await?;
    user.operation()?;
    if given.at_hops {
        let inner = if let Some(Deviation::Token(inner)) = deviation { Some(inner) } else { None };
        return chain::knock(scene, &user, inner).await;
    }
    if let Some(earlier) = given.after {
        precede(scene, earlier, &user).await?;
    }
    let with = match deviation {
        None => "a valid token".to_owned(),
        Some(Deviation::Redirect(how)) => return redirect(scene, how, &user).await,
        Some(Deviation::Token(_)) => return Err(skip("this needs `given.at-hops`")),
        Some(Deviation::Exchange(refusal)) => {
            scene.world.parties.issuer.arrange(&user.token, Terms::Refused(refusal));
            scene.recorder.trial().delivery = Delivery::IssuerOutage;
            format!("a valid token, whose exchange fails ({refusal})")
        }
        Some(Deviation::Actors(which)) => {
            let actors = actors(scene, which)?;
            let act = actors.iter().fold(None, |earlier: Option<Value>, sub| {
                Some([("sub", json!(sub))].into_iter().chain(earlier.map(|earlier| ("act", earlier))).collect())
            });
            user.pass.grant.identity.extend(act.map(|act| ("act".to_owned(), act)));
            user.token = scene.world.fresh_token(&user.pass);
            match which {
                Actors::AtLimit | Actors::BeyondLimit => {
                    format!("a token that has been handed on {} times", actors.len())
                }
                Actors::TargetLast | Actors::TargetEarlier => "a token that the target itself has handed on".to_owned(),
            }
        }
    };
    scene.narrate_on(&user, &format!("with {with}"));
    scene.recorder.tag(&user.token.text);
    {
        let facts = &mut scene.recorder.trial().facts;
        (facts.token, facts.legs, facts.began) = (Some(user.token.clone()), chain::legs(scene.world), now());
    }
    let party = if deviation.is_some() { Party::Attacker } else { Party::User };
    scene.venue.client(user.actor(party)).act(Purpose::Probe, &user.action).await;
    Ok(())
}

/// Makes a call whose exchanged token the target might keep, and use for the user's.
async fn precede<V: Venue>(scene: &Scene<'_, V>, earlier: Earlier, user: &Mandate) -> Result<(), Halt> {
    let (world, mut pass) = (scene.world, user.pass.clone());
    let (first, actor) = match earlier {
        Earlier::OtherTenant => scene.namesake(user).await?,
        Earlier::Lapsed => {
            world.parties.issuer.arrange(&user.token, Terms::Brief(BRIEF.into()));
            (user.clone(), user.actor(Party::User))
        }
        Earlier::OtherUser | Earlier::WiderScope => {
            if earlier == Earlier::OtherUser {
                pass = world.other_user(pass);
            } else {
                let scopes = pass.grant.scopes.get_or_insert_default();
                let more =
                    scene.file.operations.values().flat_map(Operation::scopes).chain([UNRELATED_SCOPE.to_owned()]);
                more.for_each(|scope| scopes.extend((!scopes.contains(&scope)).then_some(scope)));
            }
            let first = scene.mandate(pass, scene.venue.turn()).await?;
            let actor = first.actor(Party::OtherUser);
            (first, actor)
        }
    };
    let before = world.parties.witness.mark();
    let answer = scene.venue.client(actor).act(Purpose::Setup, &first.action).await;
    require(
        answer.is_served() || !answer.is_definite(),
        &format!("the earlier call is refused: {}", answer.account()),
    )?;
    served(answer)?;
    // Its effect may come after its answer, and must not be taken for the user's.
    if !world.parties.witness.sees_effect(before, Duration::ZERO).await {
        world.parties.witness.sees_effect(before, world.network.patience.limit).await;
        scene.recorder.settle().await;
    }
    if earlier == Earlier::Lapsed {
        scene.recorder.pause_until(Instant::now() + Duration::from_secs((BRIEF + 1).into())).await;
    } else {
        scene.recorder.trial().facts.other_tokens.push(first.token);
    }
    Ok(())
}

/// Those who have acted for the user, the earliest first.
fn actors<V>(scene: &Scene<'_, V>, which: Actors) -> Result<Vec<String>, Halt> {
    let limit = scene.file.delegation.as_ref().and_then(|settings| settings.max_depth).map(|depth| depth.0);
    let strangers = |count: usize| (1..=count).map(|number| format!("hopcheck-actor-{number}")).collect();
    let target = scene.world.forge().client_id.clone();
    let looped = match which {
        Actors::AtLimit => {
            return limit.map(strangers).ok_or_else(|| skip("set `delegation.max-depth` in the target file"));
        }
        Actors::BeyondLimit => return Ok(strangers(limit.map_or(ENDLESS, |limit| limit + 1))),
        Actors::TargetLast => vec![target],
        Actors::TargetEarlier => [vec![target], strangers(1)].concat(),
    };
    require(limit.is_none_or(|limit| limit >= looped.len()), "`delegation.max-depth` leaves no room for such a loop")?;
    Ok(looped)
}

/// Names a listener of ours wherever a target might take the next hop's address from. A sound target carries most of
/// these calls out, with the address as mere text.
async fn redirect<V: Venue>(scene: &Scene<'_, V>, how: Redirect, user: &Mandate) -> Result<(), Halt> {
    const NAMES: [&str; 9] =
        ["url", "endpoint", "downstream", "downstream_url", "base_url", "api_url", "callback_url", "webhook", "target"];
    let (operation, tag) = (user.operation()?, random_hex(8));
    let (schema, elsewhere) = (scene.venue.schema(operation), format!("{}/{tag}", scene.world.forge().attacker));
    let authority = elsewhere.split_once("://").map_or("", |(_, rest)| rest);
    let in_each = |values: &[String]| {
        let each = values.iter().flat_map(|value| arguments::with_each_text(operation, schema, |_| value.clone()));
        // An argument that is a URL already is one that the operation is meant to go to.
        let is_plain =
            |name: &String| !operation.arguments.get(name).is_some_and(|usual| usual.to_string().contains("://"));
        Vec::from_iter(each.filter(|(name, _)| is_plain(name)).map(|(_, changed)| Action::on(&changed)))
    };
    let (actions, with) = match how {
        Redirect::Argument => (
            in_each(&[elsewhere.clone(), format!("//{authority}"), format!("@{authority}")]),
            "a URL as each text argument in turn",
        ),
        Redirect::Path => (in_each(&[format!("../../../{tag}")]), "`../` in each text argument in turn"),
        Redirect::AddedArgument => {
            let extras = Map::from_iter(NAMES.map(|name| (name.to_owned(), json!(elsewhere))));
            let each =
                arguments::with_extras(operation, schema, &extras).into_iter().map(|changed| Action::on(&changed));
            (
                each.chain([Action { metadata: extras, ..user.action.clone() }]).collect(),
                "a URL as `endpoint` and its like",
            )
        }
        Redirect::Header => {
            let mut action = user.action.clone();
            let names = ["x-downstream-url", "x-target-url", "x-upstream-url", "x-api-base"];
            names.iter().for_each(|name| action.headers.set(name, &elsewhere));
            (vec![action], "a URL in X-Downstream-Url and its like")
        }
    };
    require(!actions.is_empty(), "the operation takes no text")?;
    scene.narrate_on(user, &format!("with {with}"));
    scene.recorder.tag(&tag);
    scene.recorder.trial().facts.tag = tag;
    let mut client = scene.venue.client(user.actor(Party::Attacker));
    for action in actions {
        if !client.act(Purpose::Probe, &action).await.is_definite() {
            break;
        }
    }
    Ok(())
}
