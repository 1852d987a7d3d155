//! What a launched program prints.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::ChildStdout;

const KEPT_OUTPUT: usize = 16 << 10;
const LONGEST_LINE: u64 = 8 << 20;

/// The end of a program's standard output and standard error, in the order that they arrived.
#[derive(Debug, Clone, Default)]
pub(crate) struct Output {
    kept: Arc<Mutex<VecDeque<u8>>>,
    tap: Arc<Mutex<Weak<Mutex<Vec<u8>>>>>,
}

/// All that is printed while this lasts, up to the length of the longest line.
pub(crate) struct Tap(Arc<Mutex<Vec<u8>>>);

impl Tap {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.lock()).into_owned()
    }
}

impl Output {
    pub(super) async fn collect(self, mut pipe: impl AsyncRead + Unpin) {
        let mut chunk = vec![0; KEPT_OUTPUT];
        while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
            self.push(&chunk[..length]);
        }
    }

    /// Begins a tap, which takes the place of any other.
    pub fn tap(&self) -> Tap {
        let tap = Arc::default();
        *self.tap.lock() = Arc::downgrade(&tap);
        Tap(tap)
    }

    pub fn push(&self, bytes: &[u8]) {
        if let Some(tap) = self.tap.lock().upgrade().filter(|tap| (tap.lock().len() as u64) < LONGEST_LINE) {
            tap.lock().extend(bytes);
        }
        let bytes = &bytes[bytes.len().saturating_sub(KEPT_OUTPUT)..];
        let mut kept = self.kept.lock();
        let excess = (kept.len() + bytes.len()).saturating_sub(KEPT_OUTPUT);
        kept.drain(..excess);
        kept.extend(bytes);
    }

    pub fn tail(&self) -> String {
        let mut kept = self.kept.lock();
        let is_cut = kept.len() == KEPT_OUTPUT;
        let text = String::from_utf8_lossy(kept.make_contiguous());
        // A line that was cut could begin with the second half of a secret, which redaction would miss.
        if is_cut { text.split_once('\n').unwrap_or_default().1.to_owned() } else { text.into_owned() }
    }

    /// The tail, which is then forgotten.
    pub fn take(&self) -> String {
        let tail = self.tail();
        self.kept.lock().clear();
        tail
    }
}

/// A program's standard output, a line at a time.
pub(crate) struct Lines(pub(super) BufReader<ChildStdout>);

impl Lines {
    /// The next line with its end, or the next piece of one that is too long.
    pub async fn next(&mut self) -> Option<String> {
        let mut line = Vec::new();
        (&mut self.0).take(LONGEST_LINE).read_until(b'\n', &mut line).await.ok().filter(|length| *length > 0)?;
        Some(String::from_utf8_lossy(&line).into_owned())
    }
}
