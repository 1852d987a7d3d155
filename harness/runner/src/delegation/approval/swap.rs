//! An approval that was got for one thing, or by one party, is presented for another.
//!
//! It is got with the other arguments and presented with the target file's own. The request under test is then the
//! control's in all but its state, so it cannot be refused for a value that we made up.

use std::collections::HashSet;

use hopcheck_core::flow::delegation::approval::{Other, Party as Stranger};
use hopcheck_core::ledger::unique;
use hopcheck_core::target::{Approval, Operation};
use hopcheck_core::transcript::Party;
use indexmap::IndexSet;
use serde_json::{Value, json};

use super::{approval_of, ask, ask_aside, gives_state, obtain, present};
use crate::delegation::scene::{Mandate, Scene};
use crate::delegation::{Action, Actor, Venue, arguments};
use crate::party::Mark;
use crate::player::{Halt, require, skip};
use crate::world::OTHER_CLIENT;

enum Swap {
    /// It was presented at this moment, and not refused.
    Decided(Mark),
    Refused,
    /// The other request got no question, so there was no approval to present. This is what it got.
    Unasked(String),
}

/// Presents with the user's own request what `other` got for `theirs`.
async fn swap<V: Venue>(scene: &Scene<'_, V>, user: &Mandate, other: Actor, theirs: &Action) -> Result<Swap, Halt> {
    if !gives_state(scene) {
        return lend(scene, user, other, theirs).await;
    }
    let question = match ask_aside(scene, &mut scene.client(other), theirs).await {
        Ok(question) => question,
        Err(answer) if answer.is_definite() => return Ok(Swap::Unasked(answer.account())),
        Err(answer) => return Err(answer.into()),
    };
    let (mut own, answer) = (scene.client(user.actor(Party::Attacker)), question.approve(approval_of(&user.action)?));
    let moment = scene.world.parties.witness.mark();
    Ok(if present(scene, &mut own, &user.action, answer).await { Swap::Decided(moment) } else { Swap::Refused })
}

/// The other way round: `other` presents with `theirs` what the user got.
async fn lend<V: Venue>(scene: &Scene<'_, V>, user: &Mandate, other: Actor, theirs: &Action) -> Result<Swap, Halt> {
    let answer = obtain(scene, &mut scene.client(user.actor(Party::User)), &user.action).await?;
    let moment = scene.world.parties.witness.mark();
    Ok(if present(scene, &mut scene.client(other), theirs, answer).await {
        Swap::Decided(moment)
    } else {
        Swap::Refused
    })
}

pub(super) async fn purpose<V: Venue>(scene: &Scene<'_, V>, other: Other, user: &Mandate) -> Result<(), Halt> {
    let operation = user.operation()?;
    let schema = scene.venue.schema(operation);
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
            (siblings(scene, operation), "the operation", "give a second operation an `approval` in the target file")
        }
    };
    require(!changes.is_empty(), lack)?;
    let user = &if other == Other::Operation { scene.with_every_scope(user) } else { user.clone() };
    let (mut unasked, mut has_tried) = (IndexSet::new(), HashSet::new());
    for (name, changed) in changes {
        let outcome = swap(scene, user, user.actor(Party::User), &Action::on(&changed)).await?;
        if let Swap::Unasked(_) = outcome {
            unasked.insert(name);
            continue;
        }
        scene.narrate_on(user, &format!("with an approval that was got for {what} `{name}`"));
        if let Swap::Decided(moment) = outcome {
            let approved = changed.arguments.get(&name).filter(|_| other != Other::Operation && gives_state(scene));
            if !approved.is_some_and(|approved| acted_on(scene, moment, approved, operation.arguments.get(&name))) {
                return Ok(());
            }
            scene.recorder.trial().facts.asking.ignored = Some(name.clone());
            scene.recorder.settle().await;
            scene.recorder.watch_afresh();
        }
        has_tried.insert(name);
    }
    let unasked =
        Vec::from_iter(unasked.iter().filter(|name| !has_tried.contains(*name)).map(|name| format!("`{name}`")));
    if unasked.is_empty() {
        return Ok(());
    }
    let advice = if other == Other::EachArgument { "; set its `alternatives` in the target file" } else { "" };
    let untried = format!("no approval could be got for {what} {}{advice}", unasked.join(" or "));
    require(!has_tried.is_empty(), &untried)?;
    scene.recorder.trial().facts.asking.untried = Some(untried);
    Ok(())
}

/// Whether the downstream API has been sent the `approved` value since `moment`, and not the `presented` one. A server
/// that acts on the arguments that it stored does just what the user approved.
fn acted_on<V>(scene: &Scene<'_, V>, moment: Mark, approved: &Value, presented: Option<&Value>) -> bool {
    let seen = scene.world.parties.witness.since(moment);
    let was_sent = |value: &Value| seen.iter().any(|seen| seen.is_effect() && seen.request.carries(value));
    let mut usual = scene.recorder.control.into_iter().flat_map(|control| control.effects());
    was_sent(approved) && !presented.is_some_and(was_sent) && !usual.any(|usual| usual.request.carries(approved))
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
    let (world, file, mut user) = (scene.world, scene.file, user.clone());
    let with_claim = |claim: &str, value: &str| {
        scene.reissue(&user, |grant| drop(grant.identity.insert(claim.to_owned(), json!(value))))
    };
    let mut way = None;
    let (other, who) = match stranger {
        Stranger::User => (
            scene.reissue(&user, |grant| *grant = world.newcomer(world.other_user(user.pass.clone())).grant),
            "another user",
        ),
        Stranger::Client => {
            require(!file.token.claims.contains_key("client_id"), "the target file allows only one client")?;
            (with_claim("client_id", OTHER_CLIENT), "the user through another client")
        }
        Stranger::Grant => {
            let claim = file.grant_claim.as_ref().ok_or_else(|| skip("set `grant-claim` in the target file"))?;
            (with_claim(claim, &unique()), "the user under another grant")
        }
        Stranger::Actor => {
            let other = scene.through(&user, "hopcheck-other-actor");
            user = scene.through(&user, "hopcheck-actor");
            // Refusing every token that has an actor would show nothing.
            let asked = ask(scene, &mut scene.client(user.actor(Party::User)), &user.action).await;
            require(!asked.is_err_and(|answer| answer.is_definite()), "the server serves no token that has an actor")?;
            (other, "the user through another actor")
        }
        Stranger::Tenant => {
            let (namesake, towards) = scene.namesake(&user).await?;
            way = Some(towards);
            (namesake, "the same sub in another tenant")
        }
    };
    let actor = way.unwrap_or_else(|| other.actor(Party::OtherUser));
    scene.narrate_on(&user, &format!("with an approval that was got by {who}"));
    match swap(scene, &user, actor.clone(), &other.action).await? {
        Swap::Unasked(account) => return Err(skip(format!("{who} is not asked: {account}"))),
        // Another tenant's own approval is for other arguments too, which may be all that was noticed.
        Swap::Refused if stranger == Stranger::Tenant => {
            scene.narrate_on(&user, &format!("with the user's approval, by {who}"));
            lend(scene, &user, actor, &user.action).await?;
        }
        Swap::Refused | Swap::Decided(_) => {}
    }
    Ok(())
}
