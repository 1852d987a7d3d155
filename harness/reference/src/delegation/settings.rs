//! The variables that switch delegation on, and choose among its defences.

use std::{path::PathBuf, time::Duration};

use crate::{
    Error,
    bearer::Scheme,
    environment::{choice, optional, variable},
};

pub struct Settings {
    pub dpop: Dpop,
    pub spiffe: Option<Spiffe>,
    pub approval_lifetime: Duration,
    /// Longer than the revocation limit, so that a grant can end between a task's acceptance and its act.
    pub task_delay: Duration,
    /// The most actors that an arriving token may name.
    pub max_depth: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Dpop {
    Off,
    On,
    WithNonce,
}

/// The server's place in its trust domain.
pub struct Spiffe {
    pub id: String,
    /// What callers prove their identity with.
    pub svid: Svid,
    pub roots_file: PathBuf,
    pub keys_file: PathBuf,
    pub own_svid_file: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Svid {
    Jwt,
    X509,
}

impl Settings {
    /// `None` unless `DELEGATION` is 1.
    pub fn read() -> Result<Option<Self>, Error> {
        if !choice("DELEGATION", &[("0", false), ("1", true)])? {
            return Ok(None);
        }
        let svid = choice("WORKLOAD", &[("jwt", Some(Svid::Jwt)), ("x509", Some(Svid::X509)), ("off", None)])?;
        Ok(Some(Self {
            dpop: choice("DPOP", &[("on", Dpop::On), ("off", Dpop::Off), ("nonce", Dpop::WithNonce)])?,
            spiffe: svid.map(Spiffe::read).transpose()?,
            approval_lifetime: Duration::from_secs(optional::<u32>("APPROVAL_LIFETIME")?.unwrap_or(3).into()),
            task_delay: Duration::from_millis(optional::<u32>("TASK_DELAY_MS")?.unwrap_or(600).into()),
            max_depth: optional("MAX_DEPTH")?.unwrap_or(2),
        }))
    }

    pub fn scheme(&self) -> Scheme {
        if self.dpop == Dpop::Off { Scheme::Bearer } else { Scheme::Dpop }
    }

    pub fn takes_certificates(&self) -> bool {
        self.spiffe.as_ref().is_some_and(|spiffe| spiffe.svid == Svid::X509)
    }
}

impl Spiffe {
    fn read(svid: Svid) -> Result<Self, Error> {
        Ok(Self {
            id: variable("SPIFFE_ID")?,
            svid,
            roots_file: variable("SPIFFE_BUNDLE_FILE")?,
            keys_file: variable("SPIFFE_JWKS_FILE")?,
            own_svid_file: variable("SPIFFE_JWT_FILE")?,
        })
    }
}
