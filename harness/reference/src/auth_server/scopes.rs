//! The scopes that this server knows, and sets of them.

use std::fmt;

const READ: &str = "invoices:read";
pub const OPENID: &str = "openid";
pub const SUPPORTED: [&str; 3] = [READ, "invoices:pay", OPENID];

#[derive(Clone)]
pub struct Scopes(pub Vec<String>);

impl Scopes {
    /// Every scope in a `scope` parameter, known or not.
    pub fn parse(scope: &str) -> Self {
        Self(scope.split_ascii_whitespace().map(String::from).collect())
    }

    /// The known scopes among those that were asked for, or else the least that is of any use.
    pub fn offered_for(scope: Option<&str>) -> Self {
        let asked = Self::parse(scope.unwrap_or_default());
        let known: Vec<_> = SUPPORTED.into_iter().filter(|scope| asked.has(scope)).map(String::from).collect();
        if known.is_empty() { Self::parse(READ) } else { Self(known) }
    }

    pub fn has(&self, scope: &str) -> bool {
        self.0.iter().any(|held| held == scope)
    }

    pub fn cover(&self, other: &Self) -> bool {
        other.0.iter().all(|scope| self.has(scope))
    }
}

impl fmt::Display for Scopes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.join(" "))
    }
}
