//! Printing, the progress bar and Ctrl-C.

use std::io::Write;

use anstyle::AnsiColor;
use hopcheck_report::plain;
use hopcheck_runner::Progress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Prints to standard output, with colour only where it is wanted. A reader that has gone is no error.
pub fn print(text: &str) {
    let _ = anstream::stdout().write_all(text.as_bytes());
}

/// Prints a line about the run, as opposed to its result, to standard error.
pub fn remark(text: &str) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

pub fn complain(error: &impl ToString) {
    let style = AnsiColor::Red.on_default().bold();
    remark(&format!("{style}error:{style:#} {}", error.to_string().lines().map(plain).collect::<Vec<_>>().join("\n")));
}

/// `word` as one argument of a shell command.
pub fn quote(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| plain(word), Into::into)
}

/// Shows a run's progress until it is dropped. The bar is drawn only on a terminal.
pub struct Meter(ProgressBar);

impl Meter {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{bar:40} {pos}/{len}").expect("the template is valid");
        Self(ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear))
    }

    pub fn show(&self, progress: Progress<'_>) {
        match progress {
            Progress::Played { done, total } => {
                self.0.update(|state| state.set_len(total as u64));
                self.0.set_position(done as u64);
            }
            Progress::Waiting(variables) => {
                let lines: String =
                    variables.iter().map(|(name, value)| format!("    {name}={}\n", quote(value))).collect();
                remark(&format!(
                    "The issuer is up. Start your server with these settings, which every run keeps:\n\n{lines}"
                ));
            }
        }
    }
}

/// Completes when the user or the system asks us to end. The signals are caught from this call on.
#[cfg(unix)]
pub fn interruption() -> impl Future<Output = ()> {
    use std::task::Poll;

    use tokio::signal::unix::{SignalKind, signal};

    let kinds = [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit()];
    let mut signals: Vec<_> = kinds.into_iter().filter_map(|kind| signal(kind).ok()).collect();
    std::future::poll_fn(move |context| {
        if signals.iter_mut().any(|signal| signal.poll_recv(context).is_ready()) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    })
}

/// Completes when the user asks us to end.
#[cfg(not(unix))]
pub async fn interruption() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending::<()>().await;
    }
}
