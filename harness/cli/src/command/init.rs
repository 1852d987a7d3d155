//! `hopcheck init`: a target file to start from.

use std::path::PathBuf;

use hopcheck_core::Role;
use hopcheck_core::target::placeholder;

use crate::files::Destination;
use crate::{Error, terminal};

const TEMPLATE: &str = include_str!("init.toml");
const EXAMPLE_COMMAND: &str = r#"["node", "server.js"]"#;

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
    super::require_supported(*role)?;
    if file.exists() {
        return Err(Error::Usage(format!("{} exists already; remove it, or name another file", file.display())));
    }
    let words = command.iter().map(|word| placeholder::escape(word));
    let text = if command.is_empty() {
        TEMPLATE.to_owned()
    } else {
        TEMPLATE.replacen(EXAMPLE_COMMAND, &toml::Value::from(Vec::from_iter(words)).to_string(), 1)
    };
    Destination::claim(file)?.write(&text)?;
    terminal::remark(&format!(
        "Wrote {}. Check its `command`, then test the target with `hopcheck run`.",
        file.display()
    ));
    Ok(())
}
