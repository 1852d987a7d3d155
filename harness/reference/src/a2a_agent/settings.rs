//! The variables that say how the agent is secured, and what it offers.

use crate::{
    Error,
    bearer::Scheme,
    delegation,
    environment::{choice, optional, variable},
};

pub struct Settings {
    pub grpc_port: u16,
    pub security: Security,
    /// Streaming, push notifications and the extended card: all or none.
    pub has_capabilities: bool,
    pub required_extension: Option<String>,
    pub delegation: Option<delegation::Settings>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Security {
    OAuth,
    ApiKey,
    /// A token and a key together.
    Combined,
    MutualTls,
}

impl Settings {
    pub fn read() -> Result<Self, Error> {
        let securities = [
            ("oauth", Security::OAuth),
            ("api-key", Security::ApiKey),
            ("combined", Security::Combined),
            ("mtls", Security::MutualTls),
        ];
        Ok(Self {
            grpc_port: variable("GRPC_PORT")?,
            security: choice("SECURITY", &securities)?,
            has_capabilities: choice("CAPABILITIES", &[("all", true), ("none", false)])?,
            required_extension: optional("REQUIRED_EXTENSION")?,
            delegation: delegation::Settings::read()?,
        })
    }

    pub fn token_scheme(&self) -> Scheme {
        self.delegation.as_ref().map_or(Scheme::Bearer, delegation::Settings::scheme)
    }

    pub fn takes_certificates(&self) -> bool {
        self.security == Security::MutualTls
            || self.delegation.as_ref().is_some_and(delegation::Settings::takes_certificates)
    }
}

impl Security {
    pub fn takes_tokens(self) -> bool {
        matches!(self, Self::OAuth | Self::Combined)
    }

    pub fn takes_keys(self) -> bool {
        matches!(self, Self::ApiKey | Self::Combined)
    }
}
