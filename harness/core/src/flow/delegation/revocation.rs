//! The `revocation` flow: a user's grant is revoked, and its tokens are tried until they stop working.

use serde::Deserialize;

use crate::source::keywords;

/// What the control and the attack have in common.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct Given {
    /// What is under way.
    pub during: During,
}

/// What happens to the grant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deviation {
    /// It ends.
    Grant(Fate),
}

keywords! {
    /// What is under way when the grant is revoked.
    #[derive(Default)]
    pub enum During {
        /// Calls, at each node.
        #[default]
        Calls = "calls",
        /// Calls, at each further hop.
        Hops = "hops",
        /// A question that has yet to be answered.
        Approval = "approval",
        /// A task that has yet to act.
        Task = "task",
    }
}

keywords! {
    /// How the grant ends.
    pub enum Fate {
        /// The issuer calls its tokens inactive, and exchanges none.
        Revoked = "revoked",
    }
}
