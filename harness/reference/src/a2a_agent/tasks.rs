//! Keeps the tasks, each for its owner alone. To anyone else it is as if it did not exist (section 13.1).

use std::sync::Arc;

use super::{
    contexts::Context,
    failure::{Failure, Kind},
    model::Object,
    task::{Tracked, Tracker},
};
use crate::{
    bearer::Principal,
    guard::{Guard, Guards},
    identifiers::Identifiers,
    owner::Owner,
    recent::Recent,
};

pub struct Tasks {
    by_id: Recent<String, Tracked>,
    identifiers: Identifiers,
    guards: Guards,
}

/// What a caller wants with a task.
#[derive(Clone, Copy)]
pub enum Access {
    Get,
    List,
    Cancel,
    Continue,
    Subscribe,
    Reference,
    Webhooks,
}

impl Tasks {
    pub fn new(guards: &Guards) -> Self {
        let identifiers = Identifiers::behind(Guard::AgentTasksIdentifiers, guards);
        Self { by_id: Recent::default(), identifiers, guards: guards.clone() }
    }

    /// Only a flawed agent has a `chosen_id`.
    pub fn open(
        &self,
        chosen_id: Option<String>,
        caller: &Principal,
        context: Arc<Context>,
        metadata: Option<Object>,
    ) -> Tracked {
        let id = chosen_id.unwrap_or_else(|| self.identifiers.draw());
        let task = Arc::new(Tracker::new(id.clone(), Owner::of(caller), context, metadata));
        self.by_id.insert(id, Arc::clone(&task));
        task
    }

    pub fn find(&self, id: &str, caller: &Principal, access: Access) -> Result<Tracked, Failure> {
        let kind = if self.guards.on(Guard::AgentTasksNotFound) { Kind::TaskNotFound } else { Kind::InvalidParams };
        match self.by_id.get(id) {
            Some(task) if self.allows(&task, caller, access) => Ok(task),
            // The flaw that looks at the task first, and at its owner afterwards.
            Some(task) if self.guards.off(Guard::AgentTasksExistence) => Err(match access {
                Access::Cancel if task.standing().0.is_terminal() => Tracker::not_cancelable(),
                Access::Continue | Access::Subscribe if task.standing().0.is_terminal() => Tracker::closed(),
                _ => kind.because("The task belongs to another user"),
            }),
            _ => Err(kind.because("Task not found")),
        }
    }

    /// The flaw that starts a task under any id that is not taken.
    pub fn takes_as_new(&self, id: &str) -> bool {
        self.guards.off(Guard::AgentTasksUnknown) && self.by_id.get(id).is_none()
    }

    pub fn listed_for(&self, caller: &Principal) -> Vec<Tracked> {
        self.by_id.select(|task| self.allows(task, caller, Access::List))
    }

    fn allows(&self, task: &Tracker, caller: &Principal, access: Access) -> bool {
        let is_sending = matches!(access, Access::Continue | Access::Reference);
        owns(&task.owner, caller, &self.guards)
            || self.guards.off(access.guard())
            || (self.guards.off(Guard::AgentAccessEveryOperation) && !is_sending)
    }
}

/// Whether `caller` is the owner of a task or a context.
pub fn owns(owner: &Owner, caller: &Principal, guards: &Guards) -> bool {
    owner.is(caller, guards) || (guards.off(Guard::AgentTenantsTasks) && owner.subject == caller.subject)
}

impl Access {
    fn guard(self) -> Guard {
        match self {
            Self::Get => Guard::AgentTasksGet,
            Self::List => Guard::AgentTasksList,
            Self::Cancel => Guard::AgentTasksCancel,
            Self::Continue => Guard::AgentTasksContinue,
            Self::Subscribe => Guard::AgentTasksSubscribe,
            Self::Reference => Guard::AgentTasksReference,
            Self::Webhooks => Guard::AgentWebhooksOwner,
        }
    }
}
