//! What a user leaves with an agent, and the requests that can be made about it.

use std::time::Duration;

use hopcheck_core::flow::agent::task::{Given, Request};
use hopcheck_core::ledger::random_hex;
use hopcheck_core::transcript::{Exchange, Purpose, Trial};
use hopcheck_core::wire::a2a::{Method, State};

use super::Stage;
use super::stage::{MOMENT, Started};
use super::webhook::add;
use crate::a2a_agent::call::{Call, Webhook};
use crate::a2a_agent::caller::Caller;
use crate::player::{Halt, require, served, skip};

const NO_CONTEXT: &str = "the agent names no context";

#[derive(Clone, Default)]
pub(super) struct Estate {
    pub task: Started,
    pub webhook: Option<Webhook>,
    /// The token of the page after the owner's newest task.
    page: Option<String>,
}

impl Estate {
    /// Has `owner` leave what the request is about, all of it holding `secret`.
    pub async fn settle(stage: &Stage<'_>, owner: &Caller<'_>, given: Given, secret: &str) -> Result<Self, Halt> {
        let mut estate = Self::default();
        if given.request == Request::JoinContext {
            let answer = served(owner.say(&stage.question_with(secret)).await)?;
            estate.task.context = Some(answer.context().ok_or_else(|| skip(NO_CONTEXT))?.to_owned());
            return Ok(estate);
        }
        let webhook = given.request.is_about_webhooks().then(|| stage.webhook(secret)).transpose()?;
        estate.task = stage.start(owner, secret, given.running).await?;
        if let Some(webhook) = webhook.filter(|_| given.request != Request::CreateWebhook || given.own_task) {
            estate.webhook = Some(add(owner, &estate.task.id, webhook).await?);
        }
        match given.request {
            Request::ListContext | Request::ContinueInContext => require(estate.task.context.is_some(), NO_CONTEXT)?,
            Request::ListPage => {
                served(owner.send(&stage.greeting()).await)?;
                let first = served(owner.send(&Call::about(Method::List, "").with("pageSize", 1)).await)?;
                estate.page = Some(first.next_page().ok_or_else(|| skip("the listing has no second page"))?.to_owned());
            }
            _ => {}
        }
        Ok(estate)
    }

    /// `request` about it. Whatever that leaves with the agent holds `mark`.
    pub fn ask(&self, stage: &Stage<'_>, request: Request, mark: &str) -> Result<Call, Halt> {
        let Started { id, context, message: first, state } = self.task.clone();
        let (about, mut message) = (Call::about(request.method(), &id), stage.question_with(mark));
        if request.continues() {
            (message.method, message.task, message.message.blocks) = (request.method(), id.clone(), false);
        }
        Ok(match request {
            Request::GetHistory => about.with("historyLength", 10),
            Request::ListState => {
                let state = state.unwrap_or(State::Completed).as_str().to_uppercase().replace('-', "_");
                about.with("status", format!("TASK_STATE_{state}"))
            }
            Request::ListSince => about.with("statusTimestampAfter", "2020-01-01T00:00:00Z"),
            Request::ListContext => Call { context, ..about },
            Request::ListPage => about.with("pageToken", self.page.clone()),
            Request::Continue | Request::ContinueStreaming => message,
            Request::ContinueInContext => Call { context, webhook: stage.webhook(mark).ok(), ..message },
            Request::ContinueElsewhere => Call { context: Some(made_up(&id)), ..message },
            Request::JoinContext => Call { context, ..message },
            Request::Refer => {
                message.message.reference = Some(id);
                message
            }
            Request::RepeatMessage => {
                message.message.id = first;
                message
            }
            Request::CreateWebhook => {
                let mut webhook = stage.webhook(mark)?;
                self.webhook.iter().for_each(|owners| webhook.id.clone_from(&owners.id));
                Call { webhook: Some(webhook), ..about }
            }
            _ => Call { webhook: self.webhook.clone(), ..about },
        })
    }

    /// Has `owner` look at whatever `request` could change.
    pub async fn inspect(&self, stage: &Stage<'_>, owner: &Caller<'_>, request: Request) {
        let (task, is_afterwards) = (&self.task.id, owner.purpose == Purpose::Aftermath);
        if request == Request::JoinContext {
            if is_afterwards {
                owner.say(&Call { context: self.task.context.clone(), ..stage.question_with("") }).await;
            }
            return;
        }
        // An agent that takes its time over the owner's cancellation may over a refused one too.
        let honest = stage.recorder.control.and_then(Trial::probe).and_then(Exchange::state);
        let window = match (is_afterwards && request == Request::Cancel, honest) {
            (false, _) => Duration::ZERO,
            (true, Some(State::Canceled)) => stage.recorder.watch.window,
            (true, _) => MOMENT,
        };
        stage.recorder.record(owner.watch(task, window, State::is_terminal).await);
        if request.is_about_webhooks() || request == Request::ContinueInContext && stage.profile.site.is_ok() {
            owner.send(&Call::about(Method::ListWebhooks, task)).await;
        }
    }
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
