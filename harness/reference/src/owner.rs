//! Whom a session, a task, a context or a draft belongs to.

use serde::Serialize;

use crate::{
    bearer::Principal,
    guard::{Guard, Guards},
};

/// A `sub` is unique only within its tenant.
#[derive(Clone, Serialize)]
pub struct Owner {
    pub subject: String,
    tenant: Option<String>,
}

impl Owner {
    pub fn of(caller: &Principal) -> Self {
        Self { subject: caller.subject.clone(), tenant: caller.tenant.clone() }
    }

    pub fn is(&self, caller: &Principal, guards: &Guards) -> bool {
        self.subject == caller.subject && (self.tenant == caller.tenant || guards.off(Guard::TenantsSameSubject))
    }
}
