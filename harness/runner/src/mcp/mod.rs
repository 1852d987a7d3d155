//! Speaking MCP as a client, in each of its three lifecycles.

mod caller;
mod elicitation;
mod event_session;
mod message;
mod polling;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use hopcheck_core::Revision;
use serde_json::Value;
use url::Url;

pub(crate) use self::caller::{Caller, Session};
pub(crate) use self::message::Message;

/// How a conversation with a server begins and carries on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lifecycle {
    /// 2026-07-28: each request stands alone.
    Stateless,
    /// 2025-03-26 to 2025-11-25: `initialize`, and then a session if the server wants one.
    Initialized,
    /// 2024-11-05: a GET opens the stream that carries every answer.
    EventStream,
}

impl Lifecycle {
    pub fn of(revision: Revision) -> Self {
        match revision {
            Revision::Mcp20241105 => Self::EventStream,
            Revision::Mcp20250326 | Revision::Mcp20250618 | Revision::Mcp20251125 => Self::Initialized,
            _ => Self::Stateless,
        }
    }
}

/// One way in which a server can be spoken to.
#[derive(Debug, Clone)]
pub(crate) struct Variant {
    /// The revision that sets the levels.
    pub revision: Revision,
    /// The version on the wire. It differs for a server that speaks 2024-11-05 over Streamable HTTP.
    pub version: Revision,
    /// Whether requests carry `MCP-Protocol-Version`.
    pub states_version: bool,
    pub endpoint: Url,
    /// Whether a caller must open a session before it asks for anything.
    pub has_sessions: bool,
    /// Whether several sessions can be in use at once.
    pub has_room: bool,
    /// Whether the default request is served without a token.
    pub is_open: bool,
    /// Whether a token that is presented makes any difference.
    pub verifies_tokens: bool,
    /// A list that the server has. It is the default request unless the target file names an operation.
    pub listing: &'static str,
    /// How the server describes each tool that the target file names.
    pub tools: HashMap<String, Value>,
    /// Whether each operation that needs approval can be carried out at all, once that has been tried.
    pub approvable: Rc<RefCell<HashMap<String, bool>>>,
}

impl Variant {
    /// A variant that the survey has yet to try.
    pub fn untried(revision: Revision, endpoint: Url) -> Self {
        let has_sessions = Lifecycle::of(revision) != Lifecycle::Stateless;
        Self {
            revision,
            version: revision,
            states_version: revision >= Revision::Mcp20250618,
            has_room: true,
            endpoint,
            has_sessions,
            is_open: false,
            verifies_tokens: true,
            listing: "tools/list",
            tools: HashMap::new(),
            approvable: Rc::default(),
        }
    }

    pub fn lifecycle(&self) -> Lifecycle {
        Lifecycle::of(self.revision)
    }
}
