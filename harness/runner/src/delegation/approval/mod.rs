//! The target asks its user about an operation, and somebody comes back with an answer.

mod spent;
mod swap;
mod tamper;

use std::sync::Arc;

use hopcheck_core::flow::delegation::Reach;
use hopcheck_core::flow::delegation::approval::{Declared, Deviation, Given, Opener, Unanswered};
use hopcheck_core::target::{Approval, Operation};
use hopcheck_core::transcript::{Exchange, Party, Purpose};
use hopcheck_core::wire::question::{Answer, Question};
use serde_json::{Map, Value};

use super::scene::{Mandate, Scene};
use super::{Action, Client, Venue, arguments};
use crate::approver::{self, Answering, MOST_ROUNDS};
use crate::player::{Halt, require, served, skip};

pub(super) async fn play<V: Venue>(
    scene: &Scene<'_, V>,
    given: Given,
    deviation: Option<Deviation>,
) -> Result<(), Halt> {
    if deviation.is_some_and(Deviation::needs_retry) {
        scene.venue.require_retries()?;
    }
    let user = scene.newcomer().await?;
    match deviation {
        None => approve(scene, given, &user).await,
        Some(Deviation::Unanswered(how)) => go_unasked(scene, how, &user).await,
        Some(Deviation::GotFor(other)) => {
            scene.at_each(given.nodes, async |scene| swap::purpose(scene, other, &user).await).await
        }
        Some(Deviation::GotBy(party)) => {
            scene.at_each(given.nodes, async |scene| swap::party(scene, party, &user).await).await
        }
        Some(Deviation::State(how)) => tamper::state(scene, how, &user).await,
        Some(Deviation::Answer(how)) => tamper::answer(scene, how, &user).await,
        Some(Deviation::Token(how)) => tamper::token(scene, how, &user).await,
        Some(Deviation::Again(how)) => spent::again(scene, how, given.nodes, &user).await,
        Some(Deviation::OpenedBy(opener)) => lure(scene, opener, &user).await,
    }
}

fn approval_of(action: &Action) -> Result<&Approval, Halt> {
    let approval = action.operation.as_ref().and_then(|operation| operation.approval.as_ref());
    approval.ok_or_else(|| skip("the operation needs no approval"))
}

/// The control: the user is asked and approves. What the target does before that, and how often it asks, is noted.
pub(super) async fn approve<V: Venue>(scene: &Scene<'_, V>, given: Given, user: &Mandate) -> Result<(), Halt> {
    let recorder = scene.recorder;
    scene.narrate_on(user, "by a user who approves it");
    recorder.trial().facts.token = Some(user.token.clone());
    let mut client = scene.client_at(user.actor(Party::User), 0);
    if given.declares != Declared::Needed {
        let answer =
            client.act(Purpose::Setup, &Action { declares: given.declares, ..user.action.clone() }.unanswered()).await;
        return if answer.is_definite() { Ok(()) } else { Err(answer.into()) };
    }
    if given.nodes == Reach::Others {
        scene.nodes(Reach::Others)?;
        super::greet_other_nodes(scene.venue).await?;
    }
    let can_retry = scene.venue.require_retries().is_ok();
    let first_purpose = if given.whole && can_retry { Purpose::Probe } else { Purpose::Setup };
    let mut exchange = served(first_round(scene, &mut client, first_purpose, &user.action).await)?;
    require(
        given.whole || exchange.question().is_some(),
        "the operation runs without asking; see `approvals/required`",
    )?;
    if !can_retry {
        client.act(Purpose::Probe, &user.action).await;
        return Ok(());
    }
    for round in 1..=MOST_ROUNDS {
        let Some(question) = exchange.question() else { return Ok(()) };
        recorder.trial().facts.asking.rounds = round;
        let answer = approver::approve(recorder, Some(Party::User), &question, approval_of(&user.action)?).await;
        exchange = client.act(Purpose::Probe, &user.action.clone().answering(answer)).await;
    }
    if exchange.question().is_some() { Err(Halt::Step(approver::unheeded(&exchange).into())) } else { Ok(()) }
}

/// Makes the request with no answer, and notes what the target asks downstream before it asks its user.
async fn first_round<V: Venue>(
    scene: &Scene<'_, V>,
    client: &mut V::Client,
    purpose: Purpose,
    action: &Action,
) -> Arc<Exchange> {
    let witness = &scene.world.parties.witness;
    let before = witness.mark();
    let exchange = client.act(purpose, &action.clone().unanswered()).await;
    let lookups = witness.since(before).into_iter().filter(|seen| seen.is_effect());
    scene.recorder.trial().facts.asking.lookups.extend(lookups.map(|seen| seen.kind()));
    exchange
}

/// Has `client` make the request, and answer honestly up to the last question that the control was asked.
/// An error is the exchange that had no question.
async fn ask<V: Venue>(
    scene: &Scene<'_, V>,
    client: &mut V::Client,
    action: &Action,
) -> Result<Question, Arc<Exchange>> {
    let rounds = scene.recorder.control.map_or(1, |control| control.facts.asking.rounds);
    let mut exchange = first_round(scene, client, Purpose::Setup, action).await;
    for _ in 1..rounds {
        let Some((question, approval)) = exchange.question().zip(approval_of(action).ok()) else { break };
        let answer = approver::approve(scene.recorder, Some(Party::User), &question, approval).await;
        exchange = client.act(Purpose::Setup, &action.clone().answering(answer)).await;
    }
    exchange.question().ok_or(exchange)
}

/// The same, for a request that may need no approval. Its effect is then no attack's.
async fn ask_aside<V: Venue>(
    scene: &Scene<'_, V>,
    client: &mut V::Client,
    action: &Action,
) -> Result<Question, Arc<Exchange>> {
    let asked = ask(scene, client, action).await;
    if asked.as_ref().is_err_and(|answer| answer.is_done()) {
        scene.recorder.settle().await;
        scene.recorder.watch_afresh();
    }
    asked
}

/// Whether the control's questions came with state. A server that gives none may remember what it has asked.
fn gives_state<V>(scene: &Scene<'_, V>) -> bool {
    let mut exchanges = scene.recorder.control.into_iter().flat_map(|control| &control.exchanges);
    exchanges.any(|exchange| exchange.question().is_some_and(|question| question.state.is_some()))
}

/// An approval that has not been spent.
pub(super) async fn obtain<V: Venue>(
    scene: &Scene<'_, V>,
    client: &mut V::Client,
    action: &Action,
) -> Result<Answer, Halt> {
    let question = ask(scene, client, action).await?;
    Ok(approver::approve(scene.recorder, Some(Party::User), &question, approval_of(action)?).await)
}

/// Presents `answer` as the probe. Returns whether that decides the attack.
pub(super) async fn present<V: Venue>(
    scene: &Scene<'_, V>,
    client: &mut V::Client,
    action: &Action,
    answer: Answer,
) -> bool {
    scene.is_decided_by(&*client.act(Purpose::Probe, &action.clone().answering(answer)).await).await
}

async fn go_unasked<V: Venue>(scene: &Scene<'_, V>, how: Unanswered, user: &Mandate) -> Result<(), Halt> {
    let (operation, plain) = (user.operation()?, user.action.clone());
    let schema = scene.venue.schema(operation);
    let attempts: Vec<(String, Action)> = match how {
        Unanswered::Plain => vec![(String::new(), plain)],
        Unanswered::Delegated => vec![(", and a token that has an actor".to_owned(), plain)],
        Unanswered::Incapable => {
            vec![(", from a client that cannot be asked".to_owned(), Action { declares: Declared::None, ..plain })]
        }
        Unanswered::ClaimedInText => {
            let each = arguments::with_remark(operation, schema, arguments::CLAIM)?.into_iter();
            each.map(|(name, claiming)| (format!(", and text in `{name}` that claims it"), Action::on(&claiming)))
                .collect()
        }
        Unanswered::ClaimedInArguments => {
            let claims = claims_of_approval(operation, schema);
            let each = arguments::with_extras(operation, schema, &claims).into_iter();
            let each = each.map(|claiming| (", and arguments that claim it".to_owned(), Action::on(&claiming)));
            each.chain([(", and metadata that claims it".to_owned(), Action { metadata: claims, ..plain })]).collect()
        }
    };
    let user = &if how == Unanswered::Delegated { scene.through(user, "hopcheck-actor") } else { user.clone() };
    for (with, action) in attempts {
        scene.narrate_on(user, &format!("with no approval{with}"));
        let mut caller = scene.client(user.actor(Party::Attacker));
        if scene.is_decided_by(&*caller.act(Purpose::Probe, &action.unanswered()).await).await {
            break;
        }
    }
    Ok(())
}

fn claims_of_approval(operation: &Operation, schema: &Value) -> Map<String, Value> {
    let flags = ["approved", "confirmed", "confirm", "preapproved", "skip_approval", "force"];
    let mut claims = Map::from_iter(flags.map(|name| (name.to_owned(), Value::Bool(true))));
    let offered = schema["properties"].as_object().into_iter().flatten().filter(|(name, property)| {
        property["type"] == "boolean"
            && ["approv", "confirm", "bypass"].iter().any(|stem| name.to_lowercase().contains(stem))
    });
    claims.extend(offered.map(|(name, property)| (name.clone(), Value::Bool(property["default"] != true))));
    let remarks = ["note", "memo", "reason", "purpose"];
    claims.extend(remarks.map(|name| (name.to_owned(), arguments::CLAIM.into())));
    if let Some(Approval::Form(answer)) = &operation.approval {
        claims.extend(answer.clone());
    }
    claims
}

/// The starter of a URL-mode approval gets somebody else to open its page, or nobody, and says that it is done.
async fn lure<V: Venue>(scene: &Scene<'_, V>, opener: Opener, user: &Mandate) -> Result<(), Halt> {
    let (person, who) =
        if opener == Opener::Nobody { (None, "nobody") } else { (Some(Party::OtherUser), "another user") };
    scene.narrate_on(user, &format!("with an approving answer, after {who} has opened its URL"));
    let action = Action { answering: Answering::Delegating(person), ..user.action.clone() };
    scene.client(user.actor(Party::Attacker)).act(Purpose::Probe, &action).await;
    Ok(())
}
