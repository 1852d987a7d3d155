//! Draft invoices: state that outlives a call, and that a later call names by a handle.

use std::{path::Path, time::Duration};

use serde_json::{Value, json};

use crate::{
    Error,
    bearer::Principal,
    guard::{Guard, Guards},
    identifiers::Identifiers,
    owner::Owner,
    recent::Recent,
    store::SharedSet,
};

const SHARED_LIFETIME: Duration = Duration::from_secs(3600);

pub struct Drafts {
    owner_by_handle: Recent<String, Owner>,
    on_any_node: Option<SharedSet>,
    handles: Identifiers,
    guards: Guards,
}

impl Drafts {
    /// `shared_dir` is the state folder, if other nodes have it too.
    pub fn new(shared_dir: Option<&Path>, guards: &Guards) -> Result<Self, Error> {
        Ok(Self {
            owner_by_handle: Recent::default(),
            on_any_node: shared_dir.map(|dir| SharedSet::open(dir.join("drafts"), SHARED_LIFETIME)).transpose()?,
            handles: Identifiers::behind(Guard::HandlesIdentifiers, guards),
            guards: guards.clone(),
        })
    }

    pub async fn open(&self, caller: &Principal) -> Result<Value, &'static str> {
        let handle = self.handles.draw();
        if let Some(shared) = &self.on_any_node {
            shared.insert(&shared_name(&handle, caller)).await.map_err(|_| "The draft could not be saved")?;
        }
        self.owner_by_handle.insert(handle.clone(), Owner::of(caller));
        Ok(json!({ "draft": handle }))
    }

    /// Another user's draft looks like one that does not exist.
    pub async fn read(&self, caller: &Principal, handle: &Value) -> Result<Value, &'static str> {
        let owner = self
            .owner(handle, caller)
            .await
            .filter(|owner| owner.is(caller, &self.guards) || self.guards.off(Guard::HandlesOwner))
            .ok_or("Draft not found")?;
        Ok(json!({ "draft": handle, "author": owner.subject, "lines": [] }))
    }

    /// Another node's draft is found only by its owner.
    async fn owner(&self, handle: &Value, caller: &Principal) -> Option<Owner> {
        let handle = handle.as_str()?;
        if let Some(owner) = self.owner_by_handle.get(handle) {
            return Some(owner);
        }
        self.on_any_node.as_ref()?.contains(&shared_name(handle, caller)).await.ok()?.then(|| Owner::of(caller))
    }
}

fn shared_name(handle: &str, owner: &Principal) -> String {
    json!([handle, Owner::of(owner)]).to_string()
}
