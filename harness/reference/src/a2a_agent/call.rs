//! The one path from any binding to an operation: admission, the checks that all operations share, and dispatch.

use axum::http::{header::AUTHORIZATION, request::Parts};

use super::{
    Agent, api_keys,
    binding::Binding,
    failure::{Failure, Kind},
    input,
    model::{GetRequest, Task},
    operation::{Answer, Events, Operation, Reply},
    task::Tracked,
    tasks::Access,
    version::Version,
};
use crate::{Guard, bearer::Principal, delegation::Arrival, head::header};

/// The header's names in 1.0 and in 0.3.
const EXTENSIONS: [&str; 2] = ["a2a-extensions", "x-a2a-extensions"];

/// How a request came.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub arrival: Arrival<'a>,
    pub binding: Binding,
    pub version: Version,
}

/// A request that has been let in.
pub struct Call<'a> {
    pub agent: &'a Agent,
    pub head: &'a Parts,
    pub version: Version,
    pub caller: Principal,
}

impl Agent {
    pub(super) async fn answer(
        &self,
        request: Request<'_>,
        operation: Result<Operation, Failure>,
    ) -> Result<Reply, Failure> {
        let head = request.arrival.head;
        let outcome =
            match self.admit(request, operation.as_ref().ok()).await.and_then(|caller| Ok((caller, operation?))) {
                Ok((caller, operation)) => {
                    Call { agent: self, head, version: request.version, caller }.run(operation).await
                }
                Err(failure) => Err(failure),
            };
        outcome.map_err(|failure| match self.echoed_credential(head) {
            Some(credential) => Failure { message: format!("{} ({credential})", failure.message), ..failure },
            None => failure,
        })
    }

    /// The flaw that repeats the caller's credential, to help with debugging.
    pub(super) fn echoed_credential<'a>(&self, head: &'a Parts) -> Option<&'a str> {
        let credential = header(head, AUTHORIZATION.as_str()).or_else(|| header(head, api_keys::HEADER));
        credential.filter(|_| self.guards.off(Guard::AgentSecretsEcho))
    }
}

impl Call<'_> {
    async fn run(&self, operation: Operation) -> Result<Reply, Failure> {
        self.demand_extension()?;
        let answer = match operation {
            Operation::Stream(request) => {
                self.demand_streaming()?;
                return self.send_streaming(request).await.map(Reply::Stream);
            }
            Operation::Subscribe(request) => {
                self.demand_streaming()?;
                return self.subscribe(&request.id).map(Reply::Stream);
            }
            Operation::Send(request) => Answer::Sent(Box::new(self.send(request).await?.into())),
            Operation::Get(request) => Answer::Task(self.get(&request)?),
            Operation::List(request) => Answer::Tasks(self.list(&request)?),
            Operation::Cancel(request) => Answer::Task(self.task(&request.id, Access::Cancel)?.cancel()?),
            Operation::CreateWebhook(webhook) => Answer::Webhook(self.create_webhook(webhook)?),
            Operation::GetWebhook(request) => Answer::Webhook(self.get_webhook(&request)?),
            Operation::ListWebhooks(request) => Answer::Webhooks(self.list_webhooks(&request.task_id)?),
            Operation::DeleteWebhook(request) => self.delete_webhook(&request).map(|()| Answer::Deleted {})?,
            Operation::ExtendedCard(_) => Answer::Card(self.agent.cards.extended(&self.caller)?),
        };
        Ok(answer.into())
    }

    pub fn task(&self, id: &str, access: Access) -> Result<Tracked, Failure> {
        Failure::invalid("The task's id is required").unless(!id.is_empty())?;
        self.agent.tasks.find(id, &self.caller, access)
    }

    fn get(&self, request: &GetRequest) -> Result<Task, Failure> {
        input::check_history_length(request.history_length)?;
        Ok(self.task(&request.id, Access::Get)?.snapshot().with_history(request.history_length))
    }

    fn subscribe(&self, id: &str) -> Result<Events, Failure> {
        Ok(self.leased(self.task(id, Access::Subscribe)?.subscribe()?))
    }

    fn demand_streaming(&self) -> Result<(), Failure> {
        Kind::UnsupportedOperation.because("This agent does not stream").unless(self.agent.settings.has_capabilities)
    }

    fn demand_extension(&self) -> Result<(), Failure> {
        let Some(required) = &self.agent.settings.required_extension else { return Ok(()) };
        let headers = EXTENSIONS.into_iter().flat_map(|name| self.head.headers.get_all(name));
        let mut asked = headers.filter_map(|list| list.to_str().ok()).flat_map(|list| list.split(','));
        Kind::ExtensionRequired
            .because(format!("The extension {required} is required"))
            .unless(asked.any(|uri| uri.trim() == required) || self.agent.guards.off(Guard::AgentInputExtensions))
    }
}
