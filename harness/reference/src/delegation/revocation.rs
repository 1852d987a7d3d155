//! Asks the issuer whether a token's grant still stands, which no signature can tell.

use std::time::{Duration, Instant};

use crate::{
    bearer::{Refusal, require},
    guard::{Guard, Guards},
    issuer::Issuer,
    recent::Recent,
    secrets::s256,
};

pub struct Revocations {
    issuer: Issuer,
    /// How long a revoked grant keeps working.
    window: Duration,
    /// By the token's hash.
    last_active: Recent<String, Instant>,
}

impl Revocations {
    pub fn new(issuer: &Issuer, guards: &Guards) -> Self {
        let window =
            if guards.on(Guard::RevocationWindow) { Duration::from_millis(100) } else { Duration::from_secs(60) };
        Self { issuer: issuer.clone(), window, last_active: Recent::default() }
    }

    pub async fn check(&self, token: &str) -> Result<(), Refusal> {
        let hash = s256(token);
        if self.last_active.get(&hash).is_some_and(|time| time.elapsed() < self.window) {
            return Ok(());
        }
        // Counted from the question, so that a slow answer does not widen the window.
        let asked = Instant::now();
        require(self.issuer.is_active(token).await?, "The token is no longer active")?;
        self.last_active.insert(hash, asked);
        Ok(())
    }
}
