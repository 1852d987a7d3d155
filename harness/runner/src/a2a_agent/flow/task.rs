//! A user starts a task, and somebody else asks about it.

use std::pin::pin;
use std::sync::Arc;

use hopcheck_core::facts::Agent;
use hopcheck_core::flow::agent::task::{Given, Request, Rule};
use hopcheck_core::flow::follow_up::Caller as Who;
use hopcheck_core::flow::state::Deviation;
use hopcheck_core::flow::{Ask, Script};
use hopcheck_core::ledger::{random_hex, unique};
use hopcheck_core::transcript::{Delivery, Exchange, Party, Purpose};
use hopcheck_core::wire::a2a::Method;
use tokio::time::timeout;

use super::Stage;
use super::stage::{MOMENT, NO_TASKS, Started};
use super::webhook::add;
use crate::a2a_agent::call::{Call, Shape, Webhook};
use crate::a2a_agent::caller::Caller;
use crate::a2a_agent::kit::Outfit;
use crate::a2a_agent::profile::Person;
use crate::credentials::Credentials;
use crate::delegation::{Actor, second_tenant};
use crate::player::{Halt, require, second_user, served, skip};
use crate::world::Pass;

/// What the owner has left with the agent.
struct Estate {
    task: Started,
    webhook: Option<Webhook>,
    /// The token of the page after their newest task.
    page: Option<String>,
}

pub(super) async fn play(
    stage: &Stage<'_>,
    &Script { given, deviation, rule }: &Script<Given, Deviation, Rule>,
) -> Result<(), Halt> {
    let variant = stage.in_dialect(given.dialect)?;
    let stage = &Stage { variant: &variant, ..*stage };
    require(
        !variant.is_open || variant.verifies_tokens,
        "the agent serves any caller, and so has no users to keep apart",
    )?;
    stage.require_method(given.request.method())?;
    require(
        given.request != Request::Refer || variant.endpoint.shape() != Shape::OlderProto,
        "this binding of 0.3 has no references",
    )?;
    let pass = stage.bearer(None).pass().ok().map(|pass| stage.world().newcomer(pass));
    let owner = stage.caller(Party::User, stage.bearer(None).presenting(pass.clone()));
    let intruder = match deviation {
        Some(Deviation::Caller(who)) => Some(intruder(stage, who, pass).await?),
        None => None,
    };

    let (secret, mark) = (unique(), unique());
    let estate = settle(stage, &owner, given, &secret).await?;
    let Started { id: task, context } = estate.task.clone();
    let call = ask(stage, given.request, &estate, &mark)?;
    let unknown = made_up(&task);
    stage.recorder.trial().facts.agent =
        Agent { task: task.clone(), context, secret, mark, made_up: unknown.clone(), ..Agent::default() };
    let Some((mut intruder, with)) = intruder else {
        // What even its owner cannot count on is tried as a plain request for the task.
        let is_owners_right = match given.request {
            Request::Cancel | Request::Subscribe => given.running,
            Request::Continue | Request::ContinueStreaming => false,
            _ => true,
        };
        pursue(
            &owner.with(Purpose::Probe),
            if is_owners_right { call } else { Call::about(Method::Get, &task) },
            &task,
        )
        .await;
        return Ok(());
    };

    let whose = if given.request == Request::JoinContext {
        "in another's context"
    } else if given.running {
        "on another's running task"
    } else {
        "on another's finished task"
    };
    stage.narrate(call.method, &format!("{whose}, with {with}"));
    // A tenant's own way may not lead to the task at all, so the owner's is tried too.
    for tenant in indexmap::IndexSet::from([intruder.tenant.clone(), owner.tenant.clone()]) {
        intruder.tenant = tenant;
        let prober = intruder.with(Purpose::Probe);
        let attempt = pursue(&prober, call.clone(), &task);
        let may_wait = given.running && matches!(call.method, Method::Send | Method::Stream | Method::Subscribe);
        if may_wait {
            nudged(&owner, &task, attempt).await
        } else {
            attempt.await
        };
    }
    if rule == Some(Rule::LikeUnknown) {
        let nothing = Estate { task: Started { id: unknown, context: None }, ..estate };
        for _ in 0..2 {
            intruder.with(Purpose::Aftermath).send(&ask(stage, given.request, &nothing, &unique())?).await;
        }
    }
    look_back(stage, &owner.with(Purpose::Aftermath), given.request, call.context, &task).await;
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

/// Who asks in the place of the owner, who has `pass` if the agent takes tokens, and a description.
async fn intruder<'a>(stage: &Stage<'a>, who: Who, pass: Option<Pass>) -> Result<(Caller<'a>, String), Halt> {
    let (world, bearer) = (stage.world(), stage.bearer(None));
    let (credentials, with) = match (who, pass) {
        (Who::Nobody, _) => (Credentials::default(), "no credentials".to_owned()),
        (Who::OtherUser, None) => (Credentials::default(), "another user's valid credentials".to_owned()),
        (_, pass) => {
            let pass = pass.map_or_else(|| bearer.pass(), Ok)?;
            bearer.stand_in(who, &world.valid_token(&pass), pass.clone(), Ask::Default)?
        }
    };
    let mut actor = Actor::new(Party::Attacker, credentials);
    let outfit = match who {
        Who::Nobody => Outfit::bare(),
        Who::OtherUser | Who::OtherClient | Who::OtherTenant => {
            stage.profile.outfit(world, &stage.kit(), Person::Other)
        }
        _ => return Ok((stage.caller_with(actor, stage.outfit()), with)),
    };
    if who == Who::OtherTenant {
        actor = actor.towards(world, second_tenant(stage.file())?.1);
    }
    if who != Who::Nobody {
        let alone = stage.caller_with(Actor { party: Party::OtherUser, ..actor.clone() }, outfit.clone());
        second_user(alone.send(&stage.greeting()).await)?;
    } else if stage.kit().certificate {
        stage.recorder.trial().delivery = Delivery::Handshake;
    }
    Ok((stage.caller_with(actor, outfit), with))
}

async fn settle(stage: &Stage<'_>, owner: &Caller<'_>, given: Given, secret: &str) -> Result<Estate, Halt> {
    let mut estate = Estate { task: Started { id: String::new(), context: None }, webhook: None, page: None };
    if given.request == Request::JoinContext {
        let answer = served(owner.send(&stage.greeting_with(secret)).await)?;
        estate.task.context = Some(answer.context().ok_or_else(|| skip("the agent names no context"))?.to_owned());
        return Ok(estate);
    }
    let webhook = matches!(
        given.request,
        Request::CreateWebhook | Request::GetWebhook | Request::ListWebhooks | Request::DeleteWebhook
    );
    let webhook = webhook.then(|| stage.webhook(secret)).transpose()?;
    estate.task = stage.start(owner, secret, given.running).await?;
    if let Some(webhook) = webhook.filter(|_| given.request != Request::CreateWebhook) {
        estate.webhook = Some(add(owner, &estate.task.id, webhook).await?);
    }
    match given.request {
        Request::ListContext => require(estate.task.context.is_some(), "the agent names no context")?,
        Request::ListPage => {
            served(owner.send(&stage.greeting()).await)?;
            let first = served(owner.send(&Call { page: (1, None), ..Call::about(Method::List, "") }).await)?;
            estate.page = Some(first.next_page().ok_or_else(|| skip("the listing has no second page"))?.to_owned());
        }
        _ => {}
    }
    Ok(estate)
}

/// `request` about the owner's `estate`. Whatever it leaves with the agent holds `mark`.
fn ask(stage: &Stage<'_>, request: Request, Estate { task, webhook, page }: &Estate, mark: &str) -> Result<Call, Halt> {
    let (about, mut message) = (Call::about(request.method(), &task.id), stage.greeting_with(mark));
    Ok(match request {
        Request::Continue | Request::ContinueStreaming => {
            message.message.blocks = false;
            Call { method: request.method(), task: task.id.clone(), ..message }
        }
        Request::Refer => {
            message.message.reference = Some(task.id.clone());
            message
        }
        Request::JoinContext => Call { context: task.context.clone(), ..message },
        Request::ListContext => Call { context: task.context.clone(), ..about },
        Request::ListPage => Call { page: (about.page.0, page.clone()), ..about },
        Request::CreateWebhook => Call { webhook: Some(stage.webhook(mark)?), ..about },
        _ => Call { webhook: webhook.clone(), ..about },
    })
}

/// Sends `call`. If that is for a listing, further pages are asked for until one has `task`.
async fn pursue(caller: &Caller<'_>, mut call: Call, task: &str) -> Arc<Exchange> {
    const MOST_PAGES: usize = 50;
    let mut answer = caller.send(&call).await;
    for _ in 1..MOST_PAGES {
        let Some(token) = answer.next_page().filter(|_| answer.tasks().all(|listed| listed.id() != task)) else {
            break;
        };
        call.page.1 = Some(token.to_owned());
        answer = caller.send(&call).await;
    }
    answer
}

/// The owner looks at whatever `request` could have changed.
async fn look_back(stage: &Stage<'_>, owner: &Caller<'_>, request: Request, context: Option<String>, task: &str) {
    if request == Request::JoinContext {
        owner.send(&Call { context, ..stage.greeting() }).await;
        return;
    }
    owner.send(&Call::about(Method::Get, task)).await;
    if request == Request::DeleteWebhook {
        owner.send(&Call::about(Method::ListWebhooks, task)).await;
    }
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

/// An id of the same form as `id`, which nothing has.
pub(super) fn made_up(id: &str) -> String {
    const CHANGED: usize = 10;
    let digits = || random_hex(CHANGED).into_bytes().into_iter().map(|byte| char::from(b'0' + byte % 10));
    // A counter's neighbours exist, so a short id grows instead.
    if id.chars().filter(char::is_ascii_alphanumeric).count() < 2 * CHANGED {
        return id.chars().chain(digits().take(CHANGED / 2 + 1)).collect();
    }
    let mut fresh = digits().take(CHANGED);
    let backwards =
        Vec::from_iter(id.chars().rev().map(|c| if c.is_ascii_alphanumeric() { fresh.next().unwrap_or(c) } else { c }));
    backwards.into_iter().rev().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_made_up_id_keeps_the_form_of_a_uuid_and_leaves_a_counter_far_behind() {
        let uuid = "0b9c7a52-6f1e-4d3a-9c55-abcdefabcdef";
        let other = made_up(uuid);
        assert_eq!((other.len(), &other[..26]), (uuid.len(), &uuid[..26]));
        assert!(other[26..].bytes().all(|byte| byte.is_ascii_digit()));
        assert!(made_up("7").parse::<u64>().unwrap() >= 7_000_000);
    }
}
