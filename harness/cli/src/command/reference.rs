//! `hopcheck reference`: a hardened target, with any of its guards switched off.

use hopcheck_core::Role;
use hopcheck_reference::Guard;

use crate::Error;

#[derive(clap::Args)]
pub struct Arguments {
    /// The role to play: mcp-server
    role: Role,
    /// Switch off the guard for this check, such as tokens/audience
    #[arg(long = "flaw", value_name = "CHECK")]
    flaws: Vec<Guard>,
}

pub async fn main(Arguments { role, flaws }: Arguments) -> Result<(), Error> {
    super::require_supported(role)?;
    Ok(hopcheck_reference::mcp_server::serve(&flaws).await?)
}
