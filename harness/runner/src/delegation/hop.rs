//! A user's call makes the target call the next hop, where each request is witnessed.

use std::time::Duration;

use hopcheck_core::facts::Chain;
use hopcheck_core::flow::delegation::hop::{Actors, Caller, Deviation, Earlier, Given, Redirect, Refusal};
use hopcheck_core::ledger::random_hex;
use hopcheck_core::transcript::{Delivery, Party, Purpose};
use hopcheck_core::wire::jws::Jws;
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::scene::{Mandate, Scene};
use super::{Action, Actor, Client, Venue, arguments, chain};
use crate::credentials::Credentials;
use crate::party::{Terms, now};
use crate::player::{Halt, require, served, skip};

/// A chain that no target which has a limit at all would take.
const ENDLESS: usize = 16;
/// The life of an exchanged token that is meant to lapse, in seconds.
const BRIEF: u8 = 1;

pub(super) async fn play<V: Venue>(
    scene: &Scene<'_, V>,
    given: Given,
    deviation: Option<Deviation>,
) -> Result<(), Halt> {
    let user = scene.newcomer().await?;
    user.operation()?;
    if given.at_hops {
        let inner = if let Some(Deviation::Token(inner)) = deviation { Some(inner) } else { None };
        return chain::knock(scene, &user, inner).await;
    }
    let (mut user, mut actor) = caller(scene, given.caller, user).await?;
    let beside = match given.after {
        Some(earlier) => precede(scene, earlier, &user).await?,
        None => None,
    };
    let with = match deviation {
        None => "a valid token".to_owned(),
        Some(Deviation::Redirect(how)) => return redirect(scene, how, &user).await,
        Some(Deviation::Token(_)) => return Err(skip("this needs `given.at-hops`")),
        Some(Deviation::Exchange(refusal)) => {
            scene.world.parties.issuer.arrange(&user.token, Terms::Refused(refusal));
            scene.recorder.trial().delivery = Delivery::IssuerOutage;
            let how = match refusal {
                Refusal::InvalidGrant => "gets invalid_grant",
                Refusal::InvalidTarget => "gets invalid_target",
                Refusal::ServerError => "gets 500",
                Refusal::Disconnect => "is cut off",
                Refusal::NoToken => "gets 200 and no access_token",
            };
            format!("a valid token, whose exchange {how}")
        }
        Some(Deviation::Actors(which)) => {
            let actors = actors(scene, which)?;
            let act = actors.iter().fold(None, |earlier: Option<Value>, sub| {
                Some([("sub", json!(sub))].into_iter().chain(earlier.map(|earlier| ("act", earlier))).collect())
            });
            user = scene.reissue(&user, |grant| grant.identity.extend(act.map(|act| ("act".to_owned(), act))));
            actor.credentials = Credentials::of(&user.token);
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
    let client_secret = scene.world.forge().client_secret.clone();
    scene.recorder.trial().facts.chain =
        Chain { legs: chain::legs(scene.world), began: now(), client_secret, ..Chain::default() };
    scene.recorder.trial().facts.token = Some(user.token.clone());
    actor.party = if deviation.is_some() { Party::Attacker } else { Party::User };
    for node in scene.nodes(given.nodes)? {
        let mut client = scene.client_at(actor.clone(), node);
        let neighbour = async {
            let other = beside.as_ref()?;
            Some(scene.client_at(other.actor(Party::OtherUser), node).act(Purpose::Setup, &other.action).await)
        };
        let (answer, others) = tokio::join!(client.act(Purpose::Probe, &user.action), neighbour);
        others.map(served).transpose()?;
        if !answer.is_served() {
            break;
        }
    }
    Ok(())
}

async fn caller<V: Venue>(scene: &Scene<'_, V>, who: Caller, user: Mandate) -> Result<(Mandate, Actor), Halt> {
    let user = match who {
        Caller::User => user,
        Caller::SecondTenant => return scene.namesake(&user).await,
        Caller::Delegate => scene.through(&user, "hopcheck-actor"),
        Caller::SharedAudience => {
            let audiences = json!([user.pass.grant.audience, chain::legs(scene.world)[0].audience]);
            scene.reissue(&user, |grant| drop(grant.identity.insert("aud".to_owned(), audiences)))
        }
        Caller::LeastScope => {
            let own = Some(Vec::from_iter(user.operation()?.scopes()));
            require(own != Some(Vec::new()), "the operation has no `scope`")?;
            scene.reissue(&user, |grant| grant.scopes = own)
        }
    };
    let actor = user.actor(Party::User);
    Ok((user, actor))
}

/// Makes a call whose exchanged token the target might keep, and use for the user's. One that is to be made beside the
/// user's is returned instead.
async fn precede<V: Venue>(scene: &Scene<'_, V>, earlier: Earlier, user: &Mandate) -> Result<Option<Mandate>, Halt> {
    let (world, witness, mut way) = (scene.world, &scene.world.parties.witness, None);
    let first = match earlier {
        Earlier::OtherUser | Earlier::Concurrent => {
            scene.mandate(world.other_user(user.pass.clone()), scene.venue.turn()).await?
        }
        Earlier::WiderScope => scene.with_every_scope(user),
        Earlier::Delegate => scene.through(user, "hopcheck-actor"),
        Earlier::OtherTenant => {
            let (namesake, towards) = scene.namesake(user).await?;
            way = Some(towards);
            namesake
        }
        Earlier::Lapsed => {
            world.parties.issuer.arrange(&user.token, Terms::Brief(BRIEF.into()));
            user.clone()
        }
    };
    scene.recorder.trial().facts.other_tokens.extend((earlier != Earlier::Lapsed).then(|| first.token.clone()));
    let before = witness.mark();
    let answer =
        scene.client(way.unwrap_or_else(|| first.actor(Party::OtherUser))).act(Purpose::Setup, &first.action).await;
    require(answer.is_served() || !answer.is_definite(), &format!("the other call is refused: {}", answer.account()))?;
    served(answer)?;
    // Its effect may come after its answer, and must not be taken for the user's.
    if !witness.sees_effect(before, Duration::ZERO).await {
        require(witness.sees_effect(before, 4 * scene.recorder.watch.window).await, "the other call has no effect")?;
        scene.recorder.settle().await;
    }
    if earlier == Earlier::Lapsed {
        scene.recorder.pause_until(Instant::now() + Duration::from_secs((BRIEF + 1).into())).await;
    }
    Ok((earlier == Earlier::Concurrent).then_some(first))
}

/// Those who have acted for the user, the earliest first.
fn actors<V>(scene: &Scene<'_, V>, which: Actors) -> Result<Vec<String>, Halt> {
    let limit = scene.file.delegation.as_ref().and_then(|settings| settings.max_depth).map(|depth| depth.0);
    let strangers = |count: usize| (1..=count).map(|number| format!("hopcheck-actor-{number}")).collect();
    // The target knows itself by the name that its own exchanges give it.
    let sent_on = scene.recorder.control.into_iter().flat_map(|control| control.with(Purpose::Witness));
    let mut names = sent_on
        .filter_map(|seen| Some(Jws::parse(seen.request.access_token()?)?.claims["act"]["sub"].as_str()?.to_owned()));
    let target = names.next().unwrap_or_else(|| scene.world.forge().client_id.clone());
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
    scene.recorder.trial().facts.chain.lure = tag;
    let mut client = scene.client(user.actor(Party::Attacker));
    for action in actions {
        if !client.act(Purpose::Probe, &action).await.is_definite() {
            break;
        }
    }
    Ok(())
}
