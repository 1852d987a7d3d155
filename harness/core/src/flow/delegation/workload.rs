//! The `workload` flow: the default request, from a workload with a SPIFFE identity and a user's token.

use serde::Deserialize;

use crate::source::keywords;

/// What is different about the caller.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Deviation {
    /// Its identity document.
    Svid(Svid),
    /// It has no user behind it.
    Alone(Alone),
    /// Its certificate is not the token's.
    Certificate(Certificate),
}

keywords! {
    /// What is wrong with the SVID.
    pub enum Svid {
        /// There is none.
        Absent = "absent",
        /// There is none, and a proxy's headers name the workload.
        Claimed = "claimed",
        /// Our own authority signed it, for another trust domain.
        OtherDomain = "other-domain",
        /// The same, for a domain whose name begins with ours.
        LookAlikeDomain = "look-alike-domain",
        /// Another trust domain signed it, for a workload of its own.
        Foreign = "foreign",
        /// Another trust domain signed it, for our workload.
        Forged = "forged",
        /// It has expired.
        Expired = "expired",
        /// It is a JWT whose `alg` is `none`.
        Unsigned = "unsigned",
        /// It is a JWT for another audience.
        OtherAudience = "other-audience",
        /// It is the user's access token.
        UsersToken = "users-token",
    }
}

keywords! {
    /// What stands in for the user's token.
    pub enum Alone {
        /// Nothing.
        NoToken = "no-token",
        /// The workload's JWT-SVID.
        SvidAsToken = "svid-as-token",
        /// A token whose subject is the workload.
        OwnToken = "own-token",
    }
}

keywords! {
    /// How the token and the certificate come apart.
    pub enum Certificate {
        /// The certificate is another valid one for the same workload.
        Other = "other",
        /// The token is bound to none.
        UnboundToken = "unbound-token",
    }
}
