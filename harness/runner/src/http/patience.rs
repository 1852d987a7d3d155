//! How long to wait for a target. Running out never decides a verdict: it leaves one inconclusive.

use std::cell::Cell;
use std::time::Duration;

use hopcheck_core::transcript::{Party, Response};
use hopcheck_core::wire::outcome::TIMED_OUT;
use tokio::time::{Instant, sleep, timeout};

/// After this many attacks have hung, the next ones get less time.
const HANGS_BEFORE_HASTE: u32 = 3;
const SHORTEST_LIMIT: Duration = Duration::from_millis(250);
/// The time that a whole run spends on waiting out 429s.
const RATE_LIMIT_BUDGET: Duration = Duration::from_secs(30);

pub(crate) struct Patience {
    pub limit: Duration,
    slowest_reply: Cell<Duration>,
    hangs: Cell<u32>,
    /// What is left of the budget for 429s, and the end of the latest wait.
    throttle: Cell<(Duration, Instant)>,
    /// Whether a 429 has asked for a longer wait than the budget allows.
    is_shut_out: Cell<bool>,
}

impl Patience {
    pub fn new(limit: Duration) -> Self {
        Self {
            limit,
            slowest_reply: Cell::default(),
            hangs: Cell::default(),
            throttle: Cell::new((RATE_LIMIT_BUDGET, Instant::now())),
            is_shut_out: Cell::default(),
        }
    }

    /// Waits for one reply to `party`. Honest parties always get the whole limit.
    pub async fn wait<T>(&self, party: Party, reply: impl Future<Output = Result<T, String>>) -> Result<T, String> {
        let is_attack = party == Party::Attacker;
        let hasty = (20 * self.slowest_reply.get()).max(SHORTEST_LIMIT).min(self.limit);
        let limit = if is_attack && self.hangs.get() >= HANGS_BEFORE_HASTE { hasty } else { self.limit };
        let started = Instant::now();
        let Ok(reply) = timeout(limit, reply).await else {
            self.hangs.update(|hangs| hangs + u32::from(is_attack));
            return Err(format!("{TIMED_OUT} of {:.1} s", limit.as_secs_f64()));
        };
        self.slowest_reply.update(|slowest| slowest.max(started.elapsed()));
        reply
    }

    /// Whether a rate limit has turned a request away since the last call.
    pub fn was_shut_out(&self) -> bool {
        self.is_shut_out.take()
    }

    /// If `response` is a 429 and the budget allows it, waits as it asks and returns true.
    pub async fn sits_out(&self, response: &Response) -> bool {
        if response.status != 429 {
            return false;
        }
        let seconds = response.headers.get("retry-after").and_then(|seconds| seconds.parse().ok());
        let pause = Duration::from_secs(seconds.unwrap_or(1).max(1));
        let (budget, until) = self.throttle.get();
        // Requests that wait side by side are charged once.
        let Some(budget) = budget.checked_sub(pause.saturating_sub(until.saturating_duration_since(Instant::now())))
        else {
            self.is_shut_out.set(true);
            return false;
        };
        self.throttle.set((budget, until.max(Instant::now() + pause)));
        sleep(pause).await;
        true
    }
}
