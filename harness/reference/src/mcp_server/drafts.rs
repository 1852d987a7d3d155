//! Draft invoices: state that outlives a call, and that a later call names by a handle.

use serde_json::{Value, json};

use super::owner::Owner;
use crate::{
    bearer::Principal,
    guard::{Guard, Guards},
    identifiers::Identifiers,
    recent::Recent,
};

pub struct Drafts {
    owner_by_handle: Recent<String, Owner>,
    handles: Identifiers,
    guards: Guards,
}

impl Drafts {
    pub fn new(guards: &Guards) -> Self {
        let handles = Identifiers::behind(Guard::HandlesIdentifiers, guards);
        Self { owner_by_handle: Recent::default(), handles, guards: guards.clone() }
    }

    pub fn open(&self, caller: &Principal) -> Value {
        let handle = self.handles.draw();
        self.owner_by_handle.insert(handle.clone(), Owner::of(caller));
        json!({ "draft": handle })
    }

    /// Another user's draft looks like one that does not exist.
    pub fn read(&self, caller: &Principal, handle: &Value) -> Result<Value, &'static str> {
        let owner = handle
            .as_str()
            .and_then(|handle| self.owner_by_handle.get(handle))
            .filter(|owner| owner.is(caller, &self.guards) || self.guards.off(Guard::HandlesOwner))
            .ok_or("Draft not found")?;
        Ok(json!({ "draft": handle, "author": owner.subject, "lines": [] }))
    }
}
