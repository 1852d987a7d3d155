//! One module for each subcommand.

pub mod demo;
pub mod explain;
pub mod init;
pub mod list;
pub mod reference;
pub mod run;

use hopcheck_core::Role;

use crate::Error;

/// Refuses a role that has no flows, rather than run nothing for it.
fn require_supported(role: Role) -> Result<(), Error> {
    match role {
        Role::McpServer | Role::McpClient | Role::AuthServer | Role::OauthProxy => Ok(()),
        other => Err(Error::Usage(format!(
            "this version of hopcheck cannot test the role `{other}`; it tests `mcp-server`, `mcp-client`, \
             `auth-server` and `oauth-proxy`"
        ))),
    }
}
