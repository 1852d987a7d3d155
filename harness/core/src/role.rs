//! The parts that a target can play.

use crate::source::keywords;

keywords! {
    /// What the target is. hopcheck plays every other party.
    pub enum Role {
        /// An MCP server reached over HTTP.
        McpServer = "mcp-server",
        /// An MCP client.
        McpClient = "mcp-client",
        /// An OAuth authorization server.
        AuthServer = "auth-server",
        /// An authorization server that signs users in at another one.
        OauthProxy = "oauth-proxy",
        /// An A2A agent.
        A2aAgent = "a2a-agent",
        /// An A2A client.
        A2aClient = "a2a-client",
    }
}

impl Role {
    /// Whether the target is an authorization server.
    pub fn issues_tokens(self) -> bool {
        matches!(self, Self::AuthServer | Self::OauthProxy)
    }

    /// Whether the target serves requests to callers whom our issuer vouches for.
    pub fn is_resource(self) -> bool {
        matches!(self, Self::McpServer | Self::A2aAgent)
    }

    /// Whether the target makes the requests, and is run once for each trial.
    pub fn is_client(self) -> bool {
        matches!(self, Self::McpClient | Self::A2aClient)
    }

    /// Whether it speaks A2A.
    pub fn is_a2a(self) -> bool {
        matches!(self, Self::A2aAgent | Self::A2aClient)
    }

    /// Whether a target of this role always gets the checks of `other`.
    pub fn includes(self, other: Self) -> bool {
        self == other || self == Self::OauthProxy && self.may_include(other)
    }

    /// Whether it gets them if it turns out to play that part too, as an MCP server that is its own issuer does.
    pub fn may_include(self, other: Self) -> bool {
        self == other || [self, other].iter().all(|role| role.issues_tokens() || *role == Self::McpServer)
    }
}
