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
