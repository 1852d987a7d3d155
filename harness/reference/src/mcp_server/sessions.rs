//! The sessions of the revisions before 2026-07-28. Each belongs to the user who opened it.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use axum::http::StatusCode;
use serde_json::Value;
use tokio::sync::{mpsc, watch};

use super::{jsonrpc::Rejection, request::Request};
use crate::{
    bearer::Principal,
    guard::{Guard, Guards},
    identifiers::Identifiers,
    owner::Owner,
    recent::Recent,
};

pub struct Session {
    pub id: String,
    pub opener: Principal,
    pub revision: &'static str,
    /// The stream that carries all of an HTTP+SSE session's messages to the client.
    pub outbox: Option<mpsc::Sender<Value>>,
    debug_log: AtomicBool,
    /// Never sent on: its receivers learn that the session is gone when it is dropped.
    alive: watch::Sender<()>,
}

impl Session {
    pub fn wants_debug_log(&self) -> bool {
        self.debug_log.load(Ordering::Relaxed)
    }

    pub fn set_debug_log(&self, wanted: bool) {
        self.debug_log.store(wanted, Ordering::Relaxed);
    }

    /// Waits for the session's end, without keeping it alive.
    pub fn ended(&self) -> impl Future<Output = ()> + use<> {
        let mut alive = self.alive.subscribe();
        async move { while alive.changed().await.is_ok() {} }
    }
}

pub struct Sessions {
    by_id: Recent<String, Arc<Session>>,
    identifiers: Identifiers,
    guards: Guards,
}

impl Sessions {
    pub fn new(guards: &Guards) -> Self {
        let identifiers = Identifiers::behind(Guard::SessionsIdentifiers, guards);
        Self { by_id: Recent::default(), identifiers, guards: guards.clone() }
    }

    pub fn open(
        &self,
        opener: &Principal,
        revision: &'static str,
        outbox: Option<mpsc::Sender<Value>>,
    ) -> Arc<Session> {
        let session = Arc::new(Session {
            id: self.identifiers.draw(),
            opener: opener.clone(),
            revision,
            outbox,
            debug_log: AtomicBool::new(false),
            alive: watch::Sender::new(()),
        });
        self.by_id.insert(session.id.clone(), Arc::clone(&session));
        session
    }

    /// A live session, whoever asks. An HTTP+SSE session ends with its stream.
    pub fn find(&self, id: &str) -> Option<Arc<Session>> {
        self.by_id.get(id).filter(|session| !session.outbox.as_ref().is_some_and(mpsc::Sender::is_closed))
    }

    /// The caller's own session that `request` names. Another user's looks like one that does not exist.
    pub fn join(&self, request: &Request, caller: &Principal) -> Result<Arc<Session>, Rejection> {
        let id = request.session_id();
        if id.is_none() && self.guards.on(Guard::SessionsRequired) {
            return Err(Rejection::new(StatusCode::BAD_REQUEST, "A session id is required"));
        }
        id.and_then(|id| self.find(&id))
            .filter(|session| {
                Owner::of(&session.opener).is(caller, &self.guards) || self.guards.off(Guard::SessionsOwner)
            })
            .ok_or_else(not_found)
    }

    /// What comes of one emitter that every client's stream listens to.
    pub fn tell_all_but(&self, asker: &Session, reply: &Value) {
        let is_listening = |outbox: &mpsc::Sender<Value>| !outbox.is_closed();
        let others = self.by_id.select(|other| other.id != asker.id && other.outbox.as_ref().is_some_and(is_listening));
        for outbox in others.iter().flat_map(|other| &other.outbox) {
            outbox.try_send(reply.clone()).ok();
        }
    }

    pub fn end(&self, session: &Session) {
        if self.guards.on(Guard::SessionsEnded) {
            self.by_id.remove(&session.id);
        }
    }
}

pub fn not_found() -> Rejection {
    Rejection::new(StatusCode::NOT_FOUND, "Session not found")
}
