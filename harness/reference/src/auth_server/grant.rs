//! A grant: what one user has allowed one client. Ending it ends every code and token that came of it.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use super::{proxy::UpstreamGrant, scopes::Scopes};

pub struct Grant {
    pub client_id: String,
    /// Absent where the client acts for itself.
    pub user: Option<User>,
    pub scopes: Scopes,
    pub ended: Latch,
}

impl Grant {
    pub fn new(client_id: &str, user: Option<User>, scopes: Scopes) -> Arc<Self> {
        Arc::new(Self { client_id: client_id.to_owned(), user, scopes, ended: Latch::default() })
    }

    pub fn subject(&self) -> &str {
        self.user.as_ref().map_or(&self.client_id, |user| &user.name)
    }

    pub fn upstream(&self) -> Option<&UpstreamGrant> {
        self.user.as_ref()?.upstream.as_ref()
    }
}

pub struct User {
    pub name: String,
    /// What a proxy was given for them.
    pub upstream: Option<UpstreamGrant>,
}

impl User {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), upstream: None }
    }

    /// Whom a flawed server acts for when nobody has signed in.
    pub fn anonymous() -> Self {
        Self::named("anonymous")
    }
}

/// Something that happens once, and cannot be undone.
#[derive(Default)]
pub struct Latch(AtomicBool);

impl Latch {
    /// True for only one caller, however many come at once.
    pub fn set(&self) -> bool {
        !self.0.swap(true, Ordering::SeqCst)
    }

    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}
