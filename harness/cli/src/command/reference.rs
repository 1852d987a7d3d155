//! `hopcheck reference`: a hardened target, with any of its guards switched off.

use hopcheck_core::Role;
use hopcheck_reference::Guard;

use crate::Error;

#[derive(clap::Args)]
pub struct Arguments {
    /// The role to play: mcp-server, mcp-client, auth-server, oauth-proxy, a2a-agent or a2a-client
    role: Role,
    /// The server that a client connects to. Without it, the client is resident
    url: Option<String>,
    /// Switch off the guard for this check, such as tokens/audience
    #[arg(long = "flaw", value_name = "CHECK")]
    flaws: Vec<Guard>,
}

pub async fn main(Arguments { role, url, flaws }: Arguments) -> Result<(), Error> {
    match (role, url) {
        (Role::McpClient, url) => Ok(hopcheck_reference::mcp_client::run(&flaws, url.as_deref()).await?),
        (Role::A2aClient, url) => Ok(hopcheck_reference::a2a_client::run(&flaws, url.as_deref()).await?),
        (Role::A2aAgent, None) => Ok(hopcheck_reference::a2a_agent::serve(&flaws).await?),
        (Role::AuthServer, None) => Ok(hopcheck_reference::auth_server::serve(&flaws).await?),
        (Role::OauthProxy, None) => Ok(hopcheck_reference::auth_server::serve_proxy(&flaws).await?),
        (Role::McpServer, None) => Ok(hopcheck_reference::mcp_server::serve(&flaws).await?),
        (_, Some(url)) => Err(Error::Usage(format!("only a client takes a URL, such as `{url}`"))),
    }
}
