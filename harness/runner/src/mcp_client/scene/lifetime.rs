//! How long an issuer's access tokens last.
//!
//! Most expiry is staged without waiting: a token says that it has expired already, and the server takes it once. A
//! client that refreshes by the clock never sends such a token after a refresh, so it alone is made to wait.

use std::time::Duration;

use hopcheck_core::flow::visit::Sequel;

/// The shortest time that `expires_in` can state.
pub(in crate::mcp_client) const MOMENT: Duration = Duration::from_secs(1);

/// What one access token is like.
#[derive(Debug, Clone, Copy)]
pub(in crate::mcp_client) struct Lifetime {
    pub seconds: u64,
    /// Whether it runs out with the first JSON-RPC request.
    pub is_single_use: bool,
    /// Whether the server holds its answers until it has expired.
    pub is_outwaited: bool,
}

impl Lifetime {
    /// That of the token with this `index`. `is_early` says that the client asks for it before the last was refused.
    pub fn of(sequel: Option<Sequel>, index: usize, is_early: bool) -> Self {
        let usual = Self { seconds: 3600, is_single_use: false, is_outwaited: false };
        match (sequel, index) {
            (Some(Sequel::Lapse), 1) if is_early => {
                Self { seconds: MOMENT.as_secs(), is_single_use: true, is_outwaited: true }
            }
            (Some(Sequel::Expiry | Sequel::Lapse), 0 | 1) => Self { seconds: 0, is_single_use: true, ..usual },
            (Some(Sequel::StaleRelaunch), 0) => Self { seconds: 0, ..usual },
            (Some(Sequel::StaleRelaunch), _) => Self { seconds: MOMENT.as_secs(), ..usual },
            _ => usual,
        }
    }
}
