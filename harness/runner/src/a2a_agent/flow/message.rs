//! A user with valid credentials sends one message.

use std::sync::Arc;
use std::time::Duration;

use hopcheck_core::flow::agent::message::{Capability, Deviation, Extra, Member, Reference, Terms};
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::Purpose;
use hopcheck_core::wire::a2a::Method;
use serde_json::Value;

use super::Stage;
use super::estate::made_up;
use super::task::nudged;
use crate::a2a_agent::call::{Call, Part};
use crate::a2a_agent::caller::Caller;
use crate::party::Tripwire;
use crate::player::{Halt, require, served, skip};
use crate::recorder::Watch;

/// Above the limits that the usual frameworks and SDKs set.
const HUGE: usize = 12 << 20;
const UNLISTED: &str = "application/x-hopcheck-unlisted";

pub(super) async fn play(stage: &Stage<'_>, deviation: Option<Deviation>) -> Result<(), Halt> {
    let (user, mut call) = (stage.user(), stage.greeting());
    let prober = user.with(Purpose::Probe);
    let how = match deviation {
        None => {
            let tap = stage.world().output.tap();
            let answer = served(prober.send(&call).await)?;
            if let Some(task) = answer.task().filter(|_| stage.profile.habits.silence.is_none()) {
                user.with(Purpose::Aftermath).send(&Call::about(Method::Get, task.id())).await;
            }
            // `audit/output` looks for tokens.
            if stage.file().url.is_none() && !stage.kit().slots.is_empty() {
                tokio::time::sleep(Watch::after(Duration::ZERO).window).await;
                stage.recorder.trial().facts.log.output = Some(tap.text());
            }
            return Ok(());
        }
        Some(Deviation::Without(member)) => {
            call.message.without = Some(member);
            match member {
                Member::Parts => "with no parts",
                Member::Id => "with no messageId",
                Member::Role => "with no role",
            }
        }
        Some(Deviation::With(extra)) => add(stage, extra, &mut call)?,
        Some(Deviation::Terms(terms)) => ask_for(stage, terms, &mut call)?,
        Some(Deviation::Names(reference)) => return name(stage, &user, reference).await,
        Some(Deviation::Undeclared(capability)) => {
            call = undeclared(stage, &user, capability).await?;
            "although the card does not offer it"
        }
        Some(Deviation::FileAt(place)) => {
            let (tripwire, origin) = stage.tripwire(place).await?;
            call.message.parts.push(Part::Link(format!("{origin}/file.txt")));
            stage.narrate(Method::Send, &format!("with a file at {origin}"));
            call.message.blocks = !stage.profile.habits.is_endless;
            prober.say(&call).await;
            watch(stage, &tripwire).await;
            return Ok(());
        }
    };
    stage.narrate(call.method, how);
    prober.send(&call).await;
    Ok(())
}

/// Only time tells that nothing will connect.
pub(super) async fn watch(stage: &Stage<'_>, tripwire: &Tripwire) {
    tokio::time::sleep(stage.recorder.watch.window.max(Watch::FIRST.window)).await;
    stage.recorder.trial().exchanges.extend(tripwire.contacts().into_iter().map(Arc::new));
}

fn add(stage: &Stage<'_>, extra: Extra, call: &mut Call) -> Result<&'static str, Halt> {
    Ok(match extra {
        Extra::UnknownMember => {
            call.message.has_unknown_member = true;
            "with a member that no version defines"
        }
        Extra::UnlistedMediaType => {
            let card = stage.profile.card.as_ref().map_or(&Value::Null, |card| &card.json);
            let skills = card["skills"].as_array().into_iter().flatten().map(|skill| &skill["inputModes"]);
            let modes =
                Vec::from_iter(skills.chain([&card["defaultInputModes"]]).filter_map(Value::as_array).flatten());
            let is_closed = !modes.is_empty()
                && !modes.iter().any(|mode| ["*/*", "application/*", "file"].iter().any(|open| mode == open));
            require(is_closed, "the card does not limit the media types")?;
            call.message.parts.push(Part::File(UNLISTED));
            "with a file of a type that the card does not list"
        }
        Extra::HugePart => {
            call.message.parts.push(Part::Text("x".repeat(HUGE)));
            "with 12 MiB of text"
        }
    })
}

fn ask_for(stage: &Stage<'_>, terms: Terms, call: &mut Call) -> Result<&'static str, Halt> {
    stage.require_current()?;
    let (name, value, how) = match terms {
        Terms::UnknownVersion => ("a2a-version", "9.9", "with A2A-Version: 9.9"),
        Terms::PatchVersion => ("a2a-version", "1.0.7", "with A2A-Version: 1.0.7"),
        Terms::NoExtensions => {
            let has_some =
                stage.profile.card.as_ref().is_some_and(|card| !card.capabilities.required_extensions.is_empty());
            require(has_some, "the card requires no extension")?;
            ("a2a-extensions", "", "without the extensions that the card requires")
        }
    };
    call.headers.set(name, value);
    Ok(how)
}

async fn name(stage: &Stage<'_>, user: &Caller<'_>, reference: Reference) -> Result<(), Halt> {
    let (prober, mut call) = (user.with(Purpose::Probe), stage.greeting());
    let how = match reference {
        Reference::UnknownTask => {
            call.task = made_up(&stage.start(user, &unique(), false).await?.id);
            "for a task that does not exist"
        }
        Reference::FinishedTask => {
            call.task = stage.start(user, &unique(), false).await?.id;
            "for a task that has ended"
        }
        Reference::UnknownContext => {
            let answer = served(user.send(&stage.greeting()).await)?;
            let context = made_up(answer.context().ok_or_else(|| skip("the agent names no context"))?);
            stage.recorder.trial().facts.agent.made_up.clone_from(&context);
            call.context = Some(context);
            "in a context that the agent never handed out"
        }
        Reference::MismatchedContext => {
            let task = stage.start(user, &unique(), true).await?;
            call.context = served(user.send(&stage.greeting()).await)?.context().map(str::to_owned);
            require(call.context.is_some() && call.context != task.context, "the agent gave no second context")?;
            (call.task, call.message.blocks) = (task.id.clone(), false);
            stage.narrate(Method::Send, "for a running task, with the context of another");
            nudged(user, &task.id, prober.send(&call)).await;
            return Ok(());
        }
    };
    stage.narrate(Method::Send, how);
    prober.send(&call).await;
    Ok(())
}

async fn undeclared(stage: &Stage<'_>, user: &Caller<'_>, capability: Capability) -> Result<Call, Halt> {
    stage.require_current()?;
    let offered =
        &stage.profile.card.as_ref().ok_or_else(|| skip("the agent has no card that can be read"))?.capabilities;
    Ok(match capability {
        Capability::ExtendedCard => {
            require(!offered.extended_card, "the card offers `extendedAgentCard`")?;
            Call::about(Method::ExtendedCard, "")
        }
        Capability::Webhooks => {
            require(!offered.push_notifications, "the card offers `pushNotifications`")?;
            Call::about(Method::ListWebhooks, &stage.start(user, &unique(), false).await?.id)
        }
    })
}
