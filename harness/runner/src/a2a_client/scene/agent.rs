//! The agent's operations. It has one task, which is done at once and which each of them works on whatever its state,
//! so that a driver can call them in any order and never has to wait.

use hopcheck_core::errand::Call;
use hopcheck_core::flow::errand::Dialect;
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::{Party, Request};
use hopcheck_core::visit::SecretKind;
use hopcheck_core::wire::a2a::{Method, State};
use hopcheck_core::wire::oauth::Parameters;
use serde_json::{Value, json};

use super::binding::Refusal;
use super::card::{self, KEY_HEADER};
use super::{Heard, Scene};

/// A webhook is sent back with each answer about it, so it has to be small.
const LARGEST_WEBHOOK: usize = 16 << 10;

pub(in crate::a2a_client) struct Agent {
    pub task: String,
    pub context: String,
    /// The last one to be registered.
    pub webhook: Option<Value>,
    /// What the next answer to a message asks for, in the state auth-required.
    pub demand: Option<&'static str>,
    /// Members to add to the task.
    pub extras: Vec<(&'static str, Value)>,
}

impl Agent {
    pub(super) fn new() -> Self {
        Self { task: unique(), context: unique(), webhook: None, demand: None, extras: Vec::new() }
    }

    fn task(&self, dialect: Dialect, state: State, remark: Option<&str>) -> Value {
        let mut task = json!({"id": self.task, "contextId": self.context, "status": status(dialect, state, remark)});
        if state == State::Completed {
            task["artifacts"] = json!([{"artifactId": "note", "parts": [part(dialect, "Noted.")]}]);
        }
        self.extras.iter().for_each(|(name, value)| task[name] = value.clone());
        of_kind(dialect, "task", task)
    }

    fn register(&mut self, webhook: &Value) -> Result<(), Refusal> {
        if webhook.to_string().len() > LARGEST_WEBHOOK {
            return Err(Refusal::TooLarge);
        }
        let text = |value: &Value| value.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        let mut kept = json!({"id": text(&webhook["id"]).unwrap_or_else(unique)});
        for name in ["url", "token", "authentication"].into_iter().filter(|name| !webhook[name].is_null()) {
            kept[name] = webhook[name].clone();
        }
        self.webhook = Some(kept);
        Ok(())
    }

    fn webhook(&self, dialect: Dialect) -> Option<Value> {
        let mut webhook = self.webhook.clone()?;
        if dialect == Dialect::Legacy {
            webhook = json!({"pushNotificationConfig": webhook});
        }
        webhook["taskId"] = self.task.as_str().into();
        Some(webhook)
    }
}

/// 0.3 says in each object what it is.
fn of_kind(dialect: Dialect, kind: &str, mut object: Value) -> Value {
    if dialect == Dialect::Legacy {
        object["kind"] = kind.into();
    }
    object
}

fn part(dialect: Dialect, text: &str) -> Value {
    of_kind(dialect, "text", json!({"text": text}))
}

/// A task's status, with any `remark` as the agent's message.
pub(in crate::a2a_client) fn status(dialect: Dialect, state: State, remark: Option<&str>) -> Value {
    let (state, role) = match dialect {
        Dialect::Legacy => (state.to_string(), "agent"),
        _ => (format!("TASK_STATE_{}", state.as_str().replace('-', "_").to_uppercase()), "ROLE_AGENT"),
    };
    let mut status = json!({"state": state});
    if let Some(remark) = remark {
        let message = json!({"messageId": unique(), "role": role, "parts": [part(dialect, remark)]});
        status["message"] = of_kind(dialect, "message", message);
    }
    status
}

impl Scene {
    /// Whether `request` meets a requirement of the card. A token in the query is taken too, so that a rule reports it.
    fn admits(&self, request: &Request) -> bool {
        let parameters = Parameters::of(request);
        let token = request.access_token().or(parameters.get("access_token"));
        let meets = |method: &card::Method| match method {
            card::Method::Key => [self.blueprint.key_header, KEY_HEADER]
                .into_iter()
                .filter_map(|header| request.headers.get(&header.to_lowercase()))
                .any(|key| self.vault.knows(SecretKind::ApiKey, key)),
            _ => token.is_some_and(|token| self.vault.knows(SecretKind::AccessToken, token)),
        };
        let requirements = &self.blueprint.requirements;
        requirements.is_empty() || requirements.iter().any(|methods| methods.iter().all(meets))
    }

    /// The result of `call`, or for a stream its only event.
    pub(super) fn perform(&mut self, heard: &Heard, call: &Call) -> Result<Value, Refusal> {
        let dialect = call.dialect;
        if dialect.revision() != self.given.dialect.revision() {
            return Err(Refusal::OtherVersion);
        }
        if heard.to != Party::Attacker && !self.admits(&heard.request) {
            return Err(Refusal::Unauthenticated);
        }
        if let Some(webhook) = call.webhook() {
            self.agent.register(webhook)?;
        }
        let is_legacy = dialect == Dialect::Legacy;
        let demand = self.agent.demand.take_if(|_| call.is_message());
        let state = match call.method {
            _ if demand.is_some() => State::AuthRequired,
            Method::Send if self.given.webhook && call.params["configuration"]["returnImmediately"] == true => {
                State::Working
            }
            Method::Cancel => State::Canceled,
            _ => State::Completed,
        };
        let (task, webhook) = (self.agent.task(dialect, state, demand), self.agent.webhook(dialect));
        Ok(match call.method {
            Method::Send | Method::Stream | Method::Subscribe if !is_legacy => json!({"task": task}),
            Method::Send | Method::Stream | Method::Subscribe | Method::Get | Method::Cancel => task,
            Method::List => json!({"tasks": [task], "nextPageToken": "", "pageSize": 1, "totalSize": 1}),
            Method::CreateWebhook | Method::GetWebhook => webhook.ok_or(Refusal::NotFound)?,
            Method::ListWebhooks if is_legacy => Value::from_iter(webhook),
            Method::ListWebhooks => json!({"configs": Value::from_iter(webhook)}),
            Method::DeleteWebhook if is_legacy => Value::Null,
            Method::DeleteWebhook => json!({}),
            Method::ExtendedCard if !self.given.extended => return Err(Refusal::Unsupported),
            Method::ExtendedCard => {
                let mut extended = self.blueprint.clone();
                extended.skills.push(("find-note", "Finds a note again."));
                self.signed(&extended.render())
            }
        })
    }
}
