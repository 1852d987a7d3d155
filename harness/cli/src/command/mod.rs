//! One module for each subcommand.

pub mod card;
pub mod demo;
pub mod explain;
pub mod init;
pub mod list;
pub mod reference;
pub mod run;
