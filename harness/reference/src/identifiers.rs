//! Names for sessions, tasks and handles, and other values that must not be guessed.

use std::sync::atomic::{AtomicU64, Ordering};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

use crate::guard::{Guard, Guards};

pub enum Identifiers {
    Random,
    Counted(AtomicU64),
}

impl Identifiers {
    /// Random while `guard` is on, and a counter without it.
    pub fn behind(guard: Guard, guards: &Guards) -> Self {
        if guards.on(guard) { Self::Random } else { Self::Counted(AtomicU64::new(1)) }
    }

    pub fn draw(&self) -> String {
        match self {
            Self::Random => random::<24>(),
            Self::Counted(next) => format!("{:08}", next.fetch_add(1, Ordering::Relaxed)),
        }
    }
}

/// That many random bytes, in base64url.
pub fn random<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    aws_lc_rs::rand::fill(&mut bytes).expect("AWS-LC aborts rather than fail to give random bytes");
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}
