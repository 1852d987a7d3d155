//! The four operations on a task's push notification configs (sections 3.1.7 to 3.1.10).

use futures_util::{StreamExt, stream};

use super::{
    call::Call,
    courier::Destination,
    failure::{Failure, Kind},
    model::{Webhook, WebhookList, WebhookRequest},
    task::Tracked,
    tasks::Access,
    version::Version,
};
use crate::{Guard, identifiers::random};

const WEBHOOK_LIMIT: usize = 16;

impl Call<'_> {
    pub fn create_webhook(&self, webhook: Webhook) -> Result<Webhook, Failure> {
        let task = self.task_with_webhooks(&webhook.task_id)?;
        self.attach_webhook(&task, self.vet_webhook(webhook)?, false)
    }

    /// In 0.3 the id may be left out, which names the task's first webhook.
    pub fn get_webhook(&self, WebhookRequest { task_id, id, .. }: &WebhookRequest) -> Result<Webhook, Failure> {
        let is_any = id.is_empty() && self.version == Version::V0_3;
        let found = self.list_webhooks(task_id)?.configs.into_iter().find(|webhook| is_any || webhook.id == *id);
        found.ok_or_else(|| Kind::TaskNotFound.because("The task has no such webhook"))
    }

    pub fn list_webhooks(&self, task_id: &str) -> Result<WebhookList, Failure> {
        let task = self.task_with_webhooks(task_id)?;
        Ok(WebhookList { configs: task.webhooks(|all| all.values().map(|route| route.webhook.clone()).collect()) })
    }

    pub fn delete_webhook(&self, WebhookRequest { task_id, id, .. }: &WebhookRequest) -> Result<(), Failure> {
        if let Some(route) = self.task_with_webhooks(task_id)?.webhooks(|all| all.shift_remove(id))
            && self.agent.guards.on(Guard::AgentWebhooksDeleted)
        {
            route.deliveries.abort();
        }
        Ok(())
    }

    pub fn vet_webhook(&self, webhook: Webhook) -> Result<Destination, Failure> {
        self.demand_push()?;
        self.agent.courier.vet(webhook, self.version)
    }

    /// It replaces a webhook with the same id. One that comes `with_message` is first sent the task itself.
    pub fn attach_webhook(
        &self,
        task: &Tracked,
        mut destination: Destination,
        with_message: bool,
    ) -> Result<Webhook, Failure> {
        destination.webhook.task_id.clone_from(&task.id);
        if destination.webhook.id.is_empty() {
            destination.webhook.id = random::<12>();
        }
        let webhook = destination.webhook.clone();
        // A task that has ended has no more events.
        let events = stream::iter(task.subscribe().ok()).flatten().skip(usize::from(!with_message));
        task.webhooks(|all| {
            Failure::invalid(format!("A task may have {WEBHOOK_LIMIT} webhooks"))
                .unless(all.len() < WEBHOOK_LIMIT || all.contains_key(&webhook.id))?;
            if let Some(replaced) = all.insert(webhook.id.clone(), self.agent.courier.start(destination, events)) {
                replaced.deliveries.abort();
            }
            Ok(webhook)
        })
    }

    fn task_with_webhooks(&self, id: &str) -> Result<Tracked, Failure> {
        self.demand_push()?;
        self.task(id, Access::Webhooks)
    }

    fn demand_push(&self) -> Result<(), Failure> {
        Kind::PushNotSupported
            .because("This agent sends no push notifications")
            .unless(self.agent.settings.has_capabilities || self.agent.guards.off(Guard::AgentWebhooksCapability))
    }
}
