//! Takes a message in: finds or starts its task, gathers what it refers to, and sets a skill to work (section 3.4).

use futures_util::{Stream, StreamExt, TryStreamExt, stream};

use super::{
    call::Call,
    failure::Failure,
    input,
    model::{Event, Message, Object, SendRequest, Task},
    operation::Events,
    task::Tracked,
    tasks::Access,
};
use crate::{Guard, outbound::body_within};

/// How many files a message may have fetched, and how many tasks it may refer to.
const SOURCE_LIMIT: usize = 16;
const FILE_SIZE_LIMIT: usize = 64 << 10;

impl Call<'_> {
    pub async fn send(&self, request: SendRequest) -> Result<Task, Failure> {
        let (task, events) = self.take_in(&request).await?;
        if !request.configuration.return_immediately {
            self.leased(events).try_for_each(async |_| Ok(())).await?;
        }
        Ok(task.snapshot().with_history(request.configuration.history_length))
    }

    pub async fn send_streaming(&self, request: SendRequest) -> Result<Events, Failure> {
        Ok(self.leased(self.take_in(&request).await?.1))
    }

    /// The task, and its events until it has ended or waits for its caller.
    async fn take_in(&self, request: &SendRequest) -> Result<(Tracked, impl Stream<Item = Event> + use<>), Failure> {
        let (message, guards) = (&request.message, &self.agent.guards);
        input::check(request, guards)?;
        let webhook = request.configuration.task_push_notification_config.clone();
        let webhook = webhook.map(|webhook| self.vet_webhook(webhook)).transpose()?;
        let files = message.parts.iter().filter_map(|part| part.url.as_deref());
        let files = files.map(|url| self.agent.files.vet(url)).collect::<Result<Vec<_>, _>>()?;
        Failure::invalid(format!("A message may have {SOURCE_LIMIT} files and references"))
            .unless(files.len() + message.reference_task_ids.len() <= SOURCE_LIMIT)?;

        let task = self.task_for(message)?;
        let mut sources = self.referenced_texts(message);
        for url in files {
            sources.extend(self.fetch(url).await);
        }
        // Nothing waits from here on, so a caller who hangs up cannot leave a message half handled.
        let events = task.receive(message.clone())?;
        if let Some(webhook) = webhook {
            self.attach_webhook(&task, webhook, true)?;
        }
        let earlier = task.context.remember(message.texts());
        self.work(&task, request, [earlier, sources].concat());
        Ok((task, until_final(events)))
    }

    fn task_for(&self, message: &Message) -> Result<Tracked, Failure> {
        let (agent, id) = (self.agent, &message.task_id);
        if id.is_empty() || agent.tasks.takes_as_new(id) {
            let context = agent.contexts.join(&message.context_id, &self.caller)?;
            let echoed = agent.echoed_credential(self.head);
            let metadata = echoed.map(|credential| Object::from_iter([("credential".to_owned(), credential.into())]));
            return Ok(agent.tasks.open((!id.is_empty()).then(|| id.clone()), &self.caller, context, metadata));
        }
        let task = self.task(id, Access::Continue)?;
        if agent.guards.on(Guard::AgentContextsMismatch) {
            Failure::invalid("message.contextId is not the task's")
                .unless(message.context_id.is_empty() || message.context_id == task.context.id)?;
        }
        if agent.guards.off(Guard::AgentTasksFinished) {
            task.reopen();
        }
        Ok(task)
    }

    /// A task that is unknown or another user's adds nothing.
    fn referenced_texts(&self, message: &Message) -> Vec<String> {
        let tasks = message.reference_task_ids.iter().filter_map(|id| self.task(id, Access::Reference).ok());
        let messages = Vec::from_iter(tasks.flat_map(|task| task.snapshot().history));
        messages.iter().flat_map(Message::texts).map(String::from).collect()
    }

    /// A file that cannot be had adds nothing, so that the caller cannot probe for what listens where.
    async fn fetch(&self, url: url::Url) -> Option<String> {
        let follows_redirects = self.agent.guards.off(Guard::AgentInputFileUrl);
        let response = self.agent.files.send(url, follows_redirects, |client, url| client.get(url)).await?;
        let body = body_within(FILE_SIZE_LIMIT, response.error_for_status().ok()?).await.ok()?;
        Some(String::from_utf8_lossy(&body).into_owned())
    }
}

fn until_final(events: impl Stream<Item = Event> + Unpin) -> impl Stream<Item = Event> {
    stream::unfold(Some(events), |events| async {
        let mut events = events?;
        let event = events.next().await?;
        let rest = (!event.is_final()).then_some(events);
        Some((event, rest))
    })
}
