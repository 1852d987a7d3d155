//! A launched program and its process group.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::io::BufReader;
use tokio::process::ChildStdin;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::output::{Lines, Output};

/// How long the program gets to end by itself, once it is asked to.
const GRACE: Duration = Duration::from_millis(500);

/// What to launch.
#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    pub command: &'a [String],
    pub folder: &'a Path,
    /// What to add to our own. A variable without a value is taken out of it.
    pub environment: &'a [(String, Option<String>)],
}

/// A program in a process group of its own, which is killed when this is dropped.
pub(crate) struct Process {
    child: Box<dyn ChildWrapper>,
    collectors: JoinSet<()>,
    is_killed: bool,
}

impl Process {
    /// Launches a program that reads nothing, and keeps all that it prints in `output`.
    pub fn launch(launch: Launch<'_>, output: &Output) -> io::Result<Self> {
        let mut process = Self::spawn(launch, Stdio::null(), output)?;
        process.collectors.extend(process.child.stdout().take().map(|pipe| output.clone().collect(pipe)));
        Ok(process)
    }

    /// Launches a program to exchange lines with. Only its standard error goes to `output`.
    pub fn converse(launch: Launch<'_>, output: &Output) -> io::Result<(Self, ChildStdin, Lines)> {
        let mut process = Self::spawn(launch, Stdio::piped(), output)?;
        let pipes = process.child.stdin().take().zip(process.child.stdout().take());
        let (input, lines) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        Ok((process, input, Lines(BufReader::new(lines))))
    }

    fn spawn(Launch { command, folder, environment }: Launch<'_>, input: Stdio, output: &Output) -> io::Result<Self> {
        let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        // Systems disagree on which folder a relative program is looked for in.
        let is_path = Path::new(program).components().count() > 1;
        let program = if is_path { std::path::absolute(folder.join(program))? } else { program.into() };
        let mut wrapped = CommandWrap::with_new(program, |command| {
            command.args(arguments).current_dir(folder).stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped());
            crate::isolation::bypass_proxies(command);
            for (name, value) in environment {
                match value {
                    Some(value) => command.env(name, value),
                    None => command.env_remove(name),
                };
            }
        });
        #[cfg(unix)]
        wrapped.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        wrapped.wrap(process_wrap::tokio::JobObject);

        let mut child = wrapped.spawn()?;
        let mut collectors = JoinSet::new();
        collectors.extend(child.stderr().take().map(|pipe| output.clone().collect(pipe)));
        Ok(Self { child, collectors, is_killed: false })
    }

    /// How the program ended, if it has or does so within `window`.
    pub async fn ending(&mut self, window: Duration) -> Option<String> {
        let status = timeout(window, self.child.inner_mut().wait()).await.ok()?.ok()?;
        Some(
            status.code().map_or_else(|| format!("was ended by {status}"), |code| format!("exited with status {code}")),
        )
    }

    /// Asks the whole group to end, and then makes sure.
    pub async fn stop(mut self) {
        #[cfg(unix)]
        {
            const SIGTERM: i32 = 15;
            if !self.is_killed && self.child.signal(SIGTERM).is_ok() {
                self.ending(GRACE).await;
            }
        }
        self.kill();
        self.ending(GRACE).await;
        // The pipes close when the last process that holds them is gone.
        let _ = timeout(GRACE, async { while self.collectors.join_next().await.is_some() {} }).await;
    }

    /// Kills the whole group at once.
    pub fn kill(&mut self) {
        if !std::mem::replace(&mut self.is_killed, true) {
            // This fails only if the group is empty already.
            let _ = self.child.start_kill();
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
