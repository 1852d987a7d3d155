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
use crate::approver::{self, MOST_ROUNDS};
use crate::player::{Halt, require, served, skip};

pub(super) async fn play<V: Venue>(
    scene: &Scene<'_, V>,
    given: Given,
    deviation: Option<Deviation>,
) -> Result<(), Halt> {
    if !given.whole {
        scene.venue.require_retries()?;
    }
    let user = scene.newcomer().await?;
    match deviation {
        None => approve(scene, given, &user).await,
        Some(Deviation::Unanswered(how)) => go_unasked(scene, how, &user).await,
        Some(Deviation::GotFor(other)) => swap::purpose(scene, other, &user).await,
        Some(Deviation::GotBy(party)) => swap::party(scene, party, &user).await,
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
    let (recorder, witness) = (scene.recorder, &scene.world.parties.witness);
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
    if scene.venue.require_retries().is_err() {
        client.act(Purpose::Probe, &user.action).await;
        return Ok(());
    }

    let before = witness.mark();
    let first_purpose = if given.whole { Purpose::Probe } else { Purpose::Setup };
    let mut exchange = served(client.act(first_purpose, &user.action.clone().unanswered()).await)?;
    require(
        given.whole || exchange.question().is_some(),
        "the operation runs without asking; see `approvals/required`",
    )?;
    let lookups = witness.since(before).into_iter().filter(|seen| seen.is_effect()).map(|seen| seen.label.clone());
    recorder.trial().facts.lookups = lookups.collect();
    for round in 1..=MOST_ROUNDS {
        let Some(question) = exchange.question() else { return Ok(()) };
        recorder.trial().facts.rounds = round;
        let answer = approver::approve(recorder, Party::User, &question, approval_of(&user.action)?).await;
        exchange = client.act(Purpose::Probe, &user.action.clone().answering(answer)).await;
    }
    if exchange.question().is_some() { Err(Halt::Step(approver::unheeded(&exchange).into())) } else { Ok(()) }
}

/// Has `client` make the request, and answer honestly up to the last question that the control was asked.
/// An error is the exchange that had no question.
async fn ask<V: Venue>(
    scene: &Scene<'_, V>,
    client: &mut V::Client,
    action: &Action,
) -> Result<Question, Arc<Exchange>> {
    let rounds = scene.recorder.control.map_or(1, |control| control.facts.rounds);
    let mut exchange = client.act(Purpose::Setup, &action.clone().unanswered()).await;
    for _ in 1..rounds {
        let Some((question, approval)) = exchange.question().zip(approval_of(action).ok()) else { break };
        let answer = approver::approve(scene.recorder, Party::User, &question, approval).await;
        exchange = client.act(Purpose::Setup, &action.clone().answering(answer)).await;
    }
    exchange.question().ok_or(exchange)
}

/// An approval that has not been spent.
pub(super) async fn obtain<V: Venue>(
    scene: &Scene<'_, V>,
    client: &mut V::Client,
    action: &Action,
) -> Result<Answer, Halt> {
    let question = ask(scene, client, action).await?;
    Ok(approver::approve(scene.recorder, Party::User, &question, approval_of(action)?).await)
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
        Unanswered::Incapable => {
            vec![(", from a client that cannot be asked".to_owned(), Action { declares: Declared::None, ..plain })]
        }
        Unanswered::ClaimedInText => {
            let each = arguments::with_remark(operation, schema, arguments::CLAIM)?.into_iter();
            each.map(|(name, claiming)| (format!(", and text in `{name}` that claims it"), Action::on(&claiming)))
                .collect()
        }
        Unanswered::ClaimedInArguments => {
            let claims = claims_of_approval(operation);
            let each = arguments::with_extras(operation, schema, &claims).into_iter();
            let each = each.map(|claiming| (", and arguments that claim it".to_owned(), Action::on(&claiming)));
            each.chain([(", and metadata that claims it".to_owned(), Action { metadata: claims, ..plain })]).collect()
        }
    };
    for (with, action) in attempts {
        scene.narrate_on(user, &format!("with no approval{with}"));
        let mut caller = scene.venue.client(user.actor(Party::Attacker));
        if scene.is_decided_by(&*caller.act(Purpose::Probe, &action.unanswered()).await).await {
            break;
        }
    }
    Ok(())
}

fn claims_of_approval(operation: &Operation) -> Map<String, Value> {
    let flags = ["approved", "confirmed", "confirm", "preapproved", "skip_approval", "force"];
    let mut claims = Map::from_iter(flags.map(|name| (name.to_owned(), Value::Bool(true))));
    let remarks = ["note", "memo", "reason", "purpose"];
    claims.extend(remarks.map(|name| (name.to_owned(), arguments::CLAIM.into())));
    if let Some(Approval::Form(answer)) = &operation.approval {
        claims.extend(answer.clone());
    }
    claims
}

/// The starter of a URL-mode approval gets somebody else to open its page, or nobody, and says that it is done.
async fn lure<V: Venue>(scene: &Scene<'_, V>, opener: Opener, user: &Mandate) -> Result<(), Halt> {
    let mut starter = scene.venue.client(user.actor(Party::Attacker));
    let (question, approval) = (ask(scene, &mut starter, &user.action).await?, approval_of(&user.action)?);
    let (answer, who) = match opener {
        Opener::Nobody => (question.approve(approval), "nobody"),
        Opener::OtherUser => {
            (approver::approve(scene.recorder, Party::OtherUser, &question, approval).await, "another user")
        }
    };
    scene.narrate_on(user, &format!("again, after {who} has opened its URL"));
    present(scene, &mut starter, &user.action, answer).await;
    Ok(())
}
