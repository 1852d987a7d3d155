//! A launched program, its process group and its output.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::task::JoinSet;
use tokio::time::timeout;

/// How long the program gets to end by itself, once it is asked to.
const GRACE: Duration = Duration::from_millis(500);
const KEPT_OUTPUT: usize = 16 << 10;

/// The end of a program's standard output and standard error, in the order that they arrived.
#[derive(Debug, Clone, Default)]
pub(super) struct Output(Arc<Mutex<VecDeque<u8>>>);

impl Output {
    async fn collect(self, mut pipe: impl AsyncRead + Unpin) {
        let mut chunk = vec![0; KEPT_OUTPUT];
        while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
            let mut kept = self.0.lock();
            let excess = (kept.len() + length).saturating_sub(KEPT_OUTPUT);
            kept.drain(..excess);
            kept.extend(&chunk[..length]);
        }
    }

    pub fn tail(&self) -> String {
        let mut kept = self.0.lock();
        let is_cut = kept.len() == KEPT_OUTPUT;
        let text = String::from_utf8_lossy(kept.make_contiguous());
        // A line that was cut could begin with the second half of a secret, which redaction would miss.
        if is_cut { text.split_once('\n').unwrap_or_default().1.to_owned() } else { text.into_owned() }
    }
}

/// A program in a process group of its own, which is killed when this is dropped.
pub(super) struct Process {
    child: Box<dyn ChildWrapper>,
    collectors: JoinSet<()>,
    is_killed: bool,
}

impl Process {
    pub fn launch(
        command: &[String],
        folder: &Path,
        environment: Vec<(String, String)>,
        output: &Output,
    ) -> io::Result<Self> {
        let (program, arguments) = command.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        // Systems disagree on which folder a relative program is looked for in.
        let is_path = Path::new(program).components().count() > 1;
        let program = if is_path { std::path::absolute(folder.join(program))? } else { program.into() };
        let mut wrapped = CommandWrap::with_new(program, |command| {
            command.args(arguments).current_dir(folder).envs(environment);
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        });
        #[cfg(unix)]
        wrapped.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        wrapped.wrap(process_wrap::tokio::JobObject);

        let mut child = wrapped.spawn()?;
        let mut collectors = JoinSet::new();
        collectors.extend(child.stdout().take().map(|pipe| output.clone().collect(pipe)));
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
            if self.child.signal(SIGTERM).is_ok() {
                self.ending(GRACE).await;
            }
        }
        self.kill();
        self.ending(GRACE).await;
        // The pipes close when the last process that holds them is gone.
        let _ = timeout(GRACE, async { while self.collectors.join_next().await.is_some() {} }).await;
    }

    fn kill(&mut self) {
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
