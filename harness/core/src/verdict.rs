//! From what an oracle saw to the verdict that a user reads.

use crate::source::keywords;

keywords! {
    /// How firmly a rule binds the target, weakest first.
    pub enum Level {
        /// No specification that binds the target demands it.
        Hardening = "hardening",
        /// A SHOULD.
        Should = "should",
        /// A MUST.
        Must = "must",
    }
}

keywords! {
    /// What a scenario asks of the target.
    pub enum Expect {
        /// The deviation is an attack.
        Refuse = "refuse",
        /// The deviation is a legal variation.
        Accept = "accept",
        /// A rule holds in what the target sent.
        Observe = "observe",
    }
}

keywords! {
    /// The result of one scenario on one variant.
    pub enum Verdict {
        /// The target did what the scenario asks.
        Pass = "pass",
        /// A broken MUST, a crash, or an attack that gained something.
        Fail = "fail",
        /// Any other miss.
        Warn = "warn",
        /// The evidence shows neither a pass nor a miss.
        Inconclusive = "inconclusive",
        /// The scenario does not apply, or needs a setting.
        Skipped = "skipped",
    }
}

/// What an oracle made of the evidence, before levels come into it. Each variant says what was seen.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ruling {
    /// The rule held.
    Held(String),
    /// The rule was broken.
    Broken(String),
    /// Nothing was gained, but the target did not behave well. Never more than a warning.
    Blemish(String),
    /// The target's process ended.
    Crashed(String),
    /// The evidence does not tell.
    Unclear(String),
    /// There was nothing to judge.
    Skipped(String),
}

impl Ruling {
    /// [`Held`](Self::Held) or [`Broken`](Self::Broken), with the same account of what was seen.
    pub fn whether(held: bool, seen: impl Into<String>) -> Self {
        if held { Self::Held(seen.into()) } else { Self::Broken(seen.into()) }
    }

    /// The verdict for a rule of this `level`. `gains` says that breaking it hands over data or authority.
    pub fn verdict(&self, level: Level, gains: bool) -> Verdict {
        match self {
            Self::Held(_) => Verdict::Pass,
            Self::Broken(_) if gains || level == Level::Must => Verdict::Fail,
            Self::Crashed(_) => Verdict::Fail,
            Self::Broken(_) | Self::Blemish(_) => Verdict::Warn,
            Self::Unclear(_) => Verdict::Inconclusive,
            Self::Skipped(_) => Verdict::Skipped,
        }
    }

    /// What was seen.
    pub fn reason(&self) -> &str {
        let (Self::Held(reason)
        | Self::Broken(reason)
        | Self::Blemish(reason)
        | Self::Crashed(reason)
        | Self::Unclear(reason)
        | Self::Skipped(reason)) = self;
        reason
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_miss_fails_only_for_a_must_or_a_gain() {
        let broken = Ruling::Broken(String::new());
        assert_eq!(broken.verdict(Level::Must, false), Verdict::Fail);
        assert_eq!(broken.verdict(Level::Hardening, true), Verdict::Fail);
        assert_eq!(broken.verdict(Level::Should, false), Verdict::Warn);
        assert_eq!(Ruling::Blemish(String::new()).verdict(Level::Must, true), Verdict::Warn);
        assert_eq!(Ruling::Crashed(String::new()).verdict(Level::Hardening, false), Verdict::Fail);
    }
}
