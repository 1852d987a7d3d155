//! Conversations (section 3.4.1). The agent names each one itself, and keeps it to the user who began it.

use std::{
    collections::VecDeque,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use super::{failure::Failure, tasks::owns};
use crate::{
    bearer::Principal,
    guard::{Guard, Guards},
    identifiers::random,
    owner::Owner,
    recent::Recent,
};

/// How many texts a conversation remembers.
const MEMORY: usize = 32;

pub struct Contexts {
    by_id: Recent<String, Arc<Context>>,
    guards: Guards,
}

pub struct Context {
    pub id: String,
    owner: Owner,
    texts: Mutex<VecDeque<String>>,
    /// Read only by an agent that lacks [`Guard::AgentAuthRequiredCarryOver`].
    has_paid: AtomicBool,
}

impl Contexts {
    pub fn new(guards: &Guards) -> Self {
        Self { by_id: Recent::default(), guards: guards.clone() }
    }

    /// The context that a new task joins: a new one if `id` is empty. Another user's is refused like an unknown one.
    pub fn join(&self, id: &str, caller: &Principal) -> Result<Arc<Context>, Failure> {
        let is_open = |context: &Arc<Context>| {
            owns(&context.owner, caller, &self.guards) || self.guards.off(Guard::AgentContextsForeign)
        };
        match self.by_id.get(id).filter(is_open) {
            Some(context) => Ok(context),
            None if id.is_empty() || self.guards.off(Guard::AgentContextsSwap) => Ok(self.open(caller)),
            None => Err(Failure::invalid("message.contextId names no context of yours")),
        }
    }

    fn open(&self, caller: &Principal) -> Arc<Context> {
        let (id, owner) = (random::<24>(), Owner::of(caller));
        let context = Arc::new(Context { id: id.clone(), owner, texts: Mutex::default(), has_paid: false.into() });
        self.by_id.insert(id, Arc::clone(&context));
        context
    }
}

impl Context {
    /// Adds what was `said`, and gives what came before.
    pub fn remember<'a>(&self, said: impl Iterator<Item = &'a str>) -> Vec<String> {
        let mut texts = self.texts.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = texts.iter().cloned().collect();
        texts.extend(said.map(String::from));
        let excess = texts.len().saturating_sub(MEMORY);
        texts.drain(..excess);
        earlier
    }

    pub fn note_payment(&self) {
        self.has_paid.store(true, Ordering::Relaxed);
    }

    pub fn has_paid(&self) -> bool {
        self.has_paid.load(Ordering::Relaxed)
    }
}
