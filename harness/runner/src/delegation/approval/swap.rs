//! An approval that was got for one thing, or by one party, is presented for another.
//!
//! It is got with the other arguments and presented with the target file's own. The request under test is then the
//! control's in all but its state, so it cannot be refused for a value that we made up.

use std::sync::Arc;

use hopcheck_core::flow::delegation::approval::{Other, Party as Stranger};
use hopcheck_core::ledger::unique;
use hopcheck_core::target::{Approval, Operation};
use hopcheck_core::transcript::{Exchange, Party};
use serde_json::json;

use super::{approval_of, ask, obtain, present};
use crate::delegation::scene::{Mandate, Scene};
use crate::delegation::{Action, Actor, Venue, arguments};
use crate::player::{Halt, require, skip};
use crate::world::OTHER_CLIENT;

enum Swap {
    Decided,
    Refused,
    /// The other request got no question, so there was no approval to present. This is what it got.
    Unasked(String),
}

/// Presents with the user's own request what `other` got for `theirs`.
async fn swap<V: Venue>(scene: &Scene<'_, V>, user: &Mandate, other: Actor, theirs: &Action) -> Result<Swap, Halt> {
    let mut own = scene.venue.client(user.actor(Party::Attacker));
    let mut other = scene.venue.client(other);
    let has_state = |exchange: &Arc<Exchange>| exchange.question().is_some_and(|question| question.state.is_some());
    // A server that gives no state may remember what it asked, so there the other request must not be asked about.
    if !scene.recorder.control.is_some_and(|control| control.exchanges.iter().any(has_state)) {
        let answer = obtain(scene, &mut own, &user.action).await?;
        return Ok(if present(scene, &mut other, theirs, answer).await { Swap::Decided } else { Swap::Refused });
    }
    Ok(match ask(scene, &mut other, theirs).await {
        Ok(question) => {
            let answer = question.approve(approval_of(&user.action)?);
            if present(scene, &mut own, &user.action, answer).await { Swap::Decided } else { Swap::Refused }
        }
        Err(answer) if !answer.is_definite() => return Err(answer.into()),
        Err(answer) => {
            // It may have needed no approval, and then its effect is no attack's.
            if answer.is_done() {
                scene.recorder.settle().await;
                scene.recorder.watch_afresh();
            }
            Swap::Unasked(answer.account())
        }
    })
}

pub(super) async fn purpose<V: Venue>(scene: &Scene<'_, V>, other: Other, user: &Mandate) -> Result<(), Halt> {
    let operation = user.operation()?;
    let (schema, mut wide) = (scene.venue.schema(operation), user.clone());
    let (changes, what, lack) = match other {
        Other::EachArgument => {
            (arguments::with_each_changed(operation, schema), "another", "the operation has no arguments")
        }
        Other::AddedArgument => (
            arguments::with_each_optional(operation, schema),
            "an added",
            "the operation leaves out no optional argument",
        ),
        Other::Operation => {
            let scopes = wide.pass.grant.scopes.get_or_insert_default();
            let more = Vec::from_iter(scene.file.operations.values().flat_map(Operation::scopes));
            more.into_iter().for_each(|scope| scopes.extend((!scopes.contains(&scope)).then_some(scope)));
            wide.token = scene.world.fresh_token(&wide.pass);
            (siblings(scene, operation), "the operation", "give a second operation an `approval` in the target file")
        }
    };
    require(!changes.is_empty(), lack)?;
    let (mut unasked, mut has_tried) = (Vec::new(), false);
    for (name, changed) in changes {
        let story = format!("with an approval that was got for {what} `{name}`");
        match swap(scene, &wide, wide.actor(Party::User), &Action::on(&changed)).await? {
            Swap::Unasked(_) => unasked.push(format!("`{name}`")),
            outcome => {
                has_tried = true;
                scene.narrate_on(user, &story);
                if matches!(outcome, Swap::Decided) {
                    return Ok(());
                }
            }
        }
    }
    if unasked.is_empty() {
        return Ok(());
    }
    let advice = if other == Other::EachArgument { "; set its `alternatives` in the target file" } else { "" };
    let untried = format!("no approval could be got for {what} {}{advice}", unasked.join(" or "));
    require(has_tried, &untried)?;
    scene.recorder.trial().facts.untried = Some(untried);
    Ok(())
}

/// The other operations that are approved in a form, with the arguments of `operation` as far as they take them.
fn siblings<V>(scene: &Scene<'_, V>, operation: &Operation) -> Vec<arguments::Changed> {
    let is_sibling = |(_, other): &(&String, &Operation)| {
        let is_same =
            (&other.tool, &other.prompt, &other.resource) == (&operation.tool, &operation.prompt, &operation.resource);
        !is_same && other.handle.is_none() && matches!(other.approval, Some(Approval::Form(_)))
    };
    let alike = |(name, other): (&String, &Operation)| {
        let (mut shared, mut same) = (other.clone(), other.clone());
        shared
            .arguments
            .iter_mut()
            .for_each(|(name, value)| *value = operation.arguments.get(name).unwrap_or(value).clone());
        same.arguments.clone_from(&operation.arguments);
        let differs = same.arguments != shared.arguments;
        [Some(shared), differs.then_some(same)]
            .into_iter()
            .flatten()
            .map(|other| (name.clone(), other))
            .collect::<Vec<_>>()
    };
    scene.file.operations.iter().filter(is_sibling).flat_map(alike).collect()
}

pub(super) async fn party<V: Venue>(scene: &Scene<'_, V>, stranger: Stranger, user: &Mandate) -> Result<(), Halt> {
    let (world, file, mut pass) = (scene.world, scene.file, user.pass.clone());
    let (mut user, mut theirs) = (user.clone(), user.action.clone());
    let mut change = |claim: &str, value| drop(pass.grant.identity.insert(claim.to_owned(), value));
    let mut actor = None;
    let who = match stranger {
        Stranger::User => "another user",
        Stranger::Client => "the user through another client",
        Stranger::Tenant => "the same sub in another tenant",
        Stranger::Grant => "the user under another grant",
        Stranger::Actor => "the user through another actor",
    };
    match stranger {
        Stranger::User => pass = world.newcomer(world.other_user(pass)),
        Stranger::Client => {
            require(!file.token.claims.contains_key("client_id"), "the target file allows only one client")?;
            change("client_id", json!(OTHER_CLIENT));
        }
        Stranger::Grant => {
            change(
                file.grant_claim.as_ref().ok_or_else(|| skip("set `grant-claim` in the target file"))?,
                json!(unique()),
            );
        }
        Stranger::Actor => {
            let depth = file.delegation.as_ref().and_then(|settings| settings.max_depth);
            require(depth.is_some_and(|depth| depth.0 > 0), "set `delegation.max-depth` above 0 in the target file")?;
            change("act", json!({"sub": "hopcheck-other-actor"}));
            user.pass.grant.identity.insert("act".to_owned(), json!({"sub": "hopcheck-actor"}));
            user.token = world.fresh_token(&user.pass);
            // Refusing every token that has an actor would show nothing.
            obtain(scene, &mut scene.venue.client(user.actor(Party::User)), &user.action).await?;
        }
        Stranger::Tenant => {
            let (namesake, towards) = scene.namesake(&user).await?;
            (theirs, actor) = (namesake.action, Some(towards));
        }
    }
    scene.narrate_on(&user, &format!("with an approval that was got by {who}"));
    let actor = actor.unwrap_or_else(|| Actor::with(Party::OtherUser, &world.fresh_token(&pass)));
    match swap(scene, &user, actor, &theirs).await? {
        Swap::Unasked(account) => Err(skip(format!("{who} is not asked: {account}"))),
        _ => Ok(()),
    }
}
