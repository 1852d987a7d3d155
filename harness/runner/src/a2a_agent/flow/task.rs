//! A user starts a task, and somebody else asks about it.

use std::pin::pin;
use std::sync::Arc;

use hopcheck_core::facts::Agent;
use hopcheck_core::flow::Script;
use hopcheck_core::flow::agent::task::{Given, Request, Rule};
use hopcheck_core::flow::state::Deviation;
use hopcheck_core::ledger::unique;
use hopcheck_core::oracle::telling_word;
use hopcheck_core::transcript::{Exchange, Party, Purpose};
use hopcheck_core::wire::a2a::Method;
use indexmap::IndexSet;
use tokio::time::timeout;

use super::Stage;
use super::estate::{Estate, made_up};
use super::intruder::Intruder;
use super::stage::{MOMENT, NO_TASKS};
use crate::a2a_agent::call::{Call, Shape};
use crate::a2a_agent::caller::Caller;
use crate::player::{Halt, require, served, skip};

pub(super) async fn play(
    stage: &Stage<'_>,
    &Script { given, deviation, rule }: &Script<Given, Deviation, Rule>,
) -> Result<(), Halt> {
    let (variant, request) = (stage.in_dialect(given.dialect)?, given.request);
    let stage = &Stage { variant: &variant, ..*stage };
    require(
        !variant.is_open || variant.verifies_tokens,
        "the agent serves any caller, and so has no users to keep apart",
    )?;
    stage.require_method(request.method())?;
    require(
        request != Request::Refer || variant.endpoint.shape() != Shape::OlderProto,
        "this binding of 0.3 has no references",
    )?;
    // A newcomer's listing is short. For any other request, their token's signature would cost more than it does.
    let is_listing = request.method() == Method::List;
    let pass = stage.bearer(None).pass().ok().map(|pass| if is_listing { stage.world().newcomer(pass) } else { pass });
    let owner = stage.caller(Party::User, stage.bearer(None).presenting(pass.clone()));
    let intruder = match deviation {
        Some(Deviation::Caller(who)) => Some(Intruder::cast(stage, who, pass, given).await?),
        None => None,
    };

    let (secret, mark) = (unique(), unique());
    let estate = Estate::settle(stage, &owner, given, &secret).await?;
    let (task, context) = (estate.task.id.clone(), estate.task.context.clone());
    let (unknown, is_unwelcome) = (made_up(&task), intruder.as_ref().is_some_and(|intruder| intruder.is_unwelcome));
    stage.recorder.trial().facts.agent = Agent {
        task: task.clone(),
        context,
        secret,
        mark: mark.clone(),
        is_unwelcome,
        made_up: unknown.clone(),
        ..Agent::default()
    };
    let Some(intruder) = intruder else {
        // What even its owner cannot count on is tried as a plain request for the task.
        let is_owners_right = match request {
            Request::Cancel | Request::Subscribe | Request::Eavesdrop => given.running,
            _ => !request.continues() && request != Request::RepeatMessage && !given.own_task,
        };
        let call = estate.ask(stage, if is_owners_right { request } else { Request::Get }, &mark)?;
        pursue(&owner.with(Purpose::Probe), call, &task).await;
        return Ok(());
    };

    let whose = match (request, given.running) {
        (Request::JoinContext, _) => "in another's context",
        (Request::Eavesdrop, _) => "on its own task, beside another's",
        _ if given.own_task => "on its own task, for another's webhook",
        (_, true) => "on another's running task",
        (_, false) => "on another's finished task",
    };
    stage.narrate(request.method(), &format!("{whose}, with {}", intruder.with));
    estate.inspect(stage, &owner, request).await;
    if request == Request::Eavesdrop {
        return intruder.eavesdrop(stage, &owner, &estate).await;
    }
    let (mut caller, mut aim) = (intruder.caller, estate.clone());
    if given.own_task {
        aim.task = stage.start(&caller, &mark, given.running).await?;
    }
    let call = aim.ask(stage, request, &mark)?;
    // A tenant's own way may not lead to the task at all, so the owner's is tried too.
    for tenant in IndexSet::from([caller.tenant.clone(), owner.tenant.clone()]) {
        caller.tenant = tenant;
        let prober = caller.with(Purpose::Probe);
        let attempt = pursue(&prober, call.clone(), &task);
        let may_wait = given.running && (request.continues() || request == Request::Subscribe);
        if may_wait {
            nudged(&owner, &task, attempt).await
        } else {
            attempt.await
        };
    }
    if rule == Some(Rule::LikeUnknown) {
        aim.task.id = unknown;
        compare(stage, &caller, &call, &aim.ask(stage, request, &mark)?).await;
    }
    estate.inspect(stage, &owner.with(Purpose::Aftermath), request).await;
    Ok(())
}

/// A user collects the ids of several tasks.
pub(super) async fn identifiers(stage: &Stage<'_>) -> Result<(), Halt> {
    const SAMPLES: usize = 8;
    let user = stage.user().with(Purpose::Probe);
    for _ in 0..SAMPLES {
        let answer = served(user.send(&stage.greeting()).await)?;
        stage.recorder.trial().identifiers.push(answer.task().ok_or_else(|| skip(NO_TASKS))?.id().to_owned());
    }
    Ok(())
}

/// Asks for an `unknown` task. If the refusal's words differ from the `foreign` one's, both are asked for again and
/// again, since that may be a trace id or the name of a node. The order keeps two nodes that take turns from siding.
async fn compare(stage: &Stage<'_>, intruder: &Caller<'_>, foreign: &Call, unknown: &Call) {
    const ROUNDS: usize = 5;
    let (prober, aside) = (intruder.with(Purpose::Probe), intruder.with(Purpose::Aftermath));
    aside.send(unknown).await;
    for _ in 0..ROUNDS {
        let is_refusal = |probe: &Exchange| probe.is_definite() && probe.task().is_none();
        if !stage.recorder.trial().probe().is_some_and(is_refusal) || telling_word(&stage.recorder.trial()).is_none() {
            break;
        }
        for (caller, call) in [(&aside, unknown), (&prober, foreign), (&prober, foreign), (&aside, unknown)] {
            caller.send(call).await;
        }
    }
}

/// Sends `call`. A new task is followed to its result, and a listing to the page that has `task`.
async fn pursue(caller: &Caller<'_>, mut call: Call, task: &str) -> Arc<Exchange> {
    const MOST_PAGES: usize = 50;
    let mut answer = if call.message.blocks { caller.say(&call).await } else { caller.send(&call).await };
    for _ in 1..MOST_PAGES {
        let Some(token) = answer.next_page().filter(|_| !answer.tells_of(task)) else { break };
        call = call.with("pageToken", token);
        answer = caller.send(&call).await;
    }
    answer
}

/// The answer to a `request` about the running `task`. An agent may hold that back until the task has an event, so
/// after a moment its `owner` looks at it once more and cancels it.
pub(super) async fn nudged(
    owner: &Caller<'_>,
    task: &str,
    request: impl Future<Output = Arc<Exchange>>,
) -> Arc<Exchange> {
    let mut request = pin!(request);
    if let Ok(answer) = timeout(MOMENT, &mut request).await {
        return answer;
    }
    owner.with(Purpose::Aftermath).send(&Call::about(Method::Get, task)).await;
    let cancel = Call::about(Method::Cancel, task);
    tokio::join!(request, owner.send(&cancel)).0
}
