//! What the flows' `given` tables have in common: which request is made, and how.

use crate::source::keywords;

keywords! {
    /// Which request a flow makes.
    #[derive(Default)]
    pub enum Ask {
        /// The first operation in the target file, or `tools/list` if it names none.
        #[default]
        Default = "default",
        /// Each operation in the target file, with a result for each.
        EachOperation = "each-operation",
        /// The same, inside a JSON-RPC batch.
        EachOperationInBatch = "each-operation-in-batch",
        /// `initialize` or `server/discover`, or the GET that opens HTTP+SSE.
        Handshake = "handshake",
        /// A list that the server is known to have, which needs only the scopes of every request.
        List = "list",
        /// `tools/list`.
        ListTools = "tools/list",
        /// `resources/list`.
        ListResources = "resources/list",
        /// `resources/templates/list`.
        ListTemplates = "resources/templates/list",
        /// `prompts/list`.
        ListPrompts = "prompts/list",
        /// `tasks/list`.
        ListTasks = "tasks/list",
        /// `completion/complete`, for the first prompt in the target file that has an argument.
        Complete = "completion/complete",
        /// `subscriptions/listen`.
        Listen = "subscriptions/listen",
        /// `resources/subscribe`, for the first resource in the target file.
        Subscribe = "resources/subscribe",
        /// `logging/setLevel`.
        SetLevel = "logging/setLevel",
        /// `ping`.
        Ping = "ping",
        /// `notifications/cancelled`, for a request that was never made.
        Notification = "notification",
        /// `tools/list`, inside a JSON-RPC batch.
        Batch = "batch",
        /// The GET that opens a session's own stream.
        Stream = "stream",
        /// The DELETE that ends a session.
        EndSession = "end-session",
    }
}

keywords! {
    /// What kind of access token a caller holds.
    pub enum Format {
        /// A signed JWT.
        Jwt = "jwt",
        /// A random string, which the target must introspect.
        Opaque = "opaque",
    }
}

keywords! {
    /// Another revision than the one agreed with `initialize`. A server may route it past its usual checks.
    pub enum OtherRevision {
        /// A stateless request, which a server may serve without showing any other sign of 2026-07-28.
        Mcp20260728 = "2026-07-28",
        /// 2025-06-18.
        Mcp20250618 = "2025-06-18",
        /// 2025-03-26, named in the version header.
        Mcp20250326 = "2025-03-26",
        /// 2025-03-26 as its own clients speak it, with no version header.
        Unstated = "unstated",
    }
}
