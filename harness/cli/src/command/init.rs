//! `hopcheck init`: a target file to start from.

use std::path::PathBuf;

use hopcheck_core::Role;
use hopcheck_core::target::placeholder;

use crate::files::Destination;
use crate::{Error, terminal};

/// The commented file for `role`, and the command that it has as an example.
fn template(role: Role) -> (&'static str, &'static str) {
    match role {
        Role::McpClient => (include_str!("init-mcp-client.toml"), r#"["node", "client.js"]"#),
        Role::A2aClient => (include_str!("init-a2a-client.toml"), r#"["node", "client.js"]"#),
        Role::AuthServer => (include_str!("init-auth-server.toml"), r#"["node", "issuer.js"]"#),
        Role::OauthProxy => (include_str!("init-oauth-proxy.toml"), r#"["python", "proxy.py"]"#),
        Role::A2aAgent => (include_str!("init-a2a-agent.toml"), r#"["python", "agent.py"]"#),
        Role::McpServer => (include_str!("init-mcp-server.toml"), r#"["node", "server.js"]"#),
    }
}

#[derive(clap::Args)]
pub struct Arguments {
    /// The file to write
    #[arg(value_name = "TARGET.toml", default_value = super::run::DEFAULT_FILE)]
    file: PathBuf,
    /// What the target is
    #[arg(long, default_value_t = Role::McpServer)]
    role: Role,
    /// The command that launches the target
    #[arg(last = true)]
    command: Vec<String>,
}

pub fn main(Arguments { file, role, command }: &Arguments) -> Result<(), Error> {
    if file.exists() {
        return Err(Error::Usage(format!("{} exists already; remove it, or name another file", file.display())));
    }
    let (template, example) = template(*role);
    let words = command.iter().map(|word| placeholder::escape(word));
    let text = if command.is_empty() {
        template.to_owned()
    } else {
        template.replacen(example, &toml::Value::from(Vec::from_iter(words)).to_string(), 1)
    };
    Destination::claim(file)?.write(&text)?;
    terminal::remark(&format!(
        "Wrote {}. Check its `command`, then test the target with `hopcheck run`.",
        file.display()
    ));
    Ok(())
}
