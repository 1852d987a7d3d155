//! The honest agent that a client meets.

use serde::{Deserialize, Serialize};

use crate::Revision;
use crate::card::Binding;
use crate::source::keywords;

/// The settings of an honest agent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Given {
    /// What its only interface speaks. That is the variant, so no check file sets it.
    #[serde(skip)]
    pub dialect: Dialect,
    /// What its card asks for. Without this, the first that the client can meet.
    pub scheme: Option<Scheme>,
    /// Every party serves https.
    pub tls: bool,
    /// Its interface has a tenant.
    pub tenant: bool,
    /// It has an extended card.
    pub extended: bool,
    /// It posts to the client's webhook, if that is at `WEBHOOK_PORT`.
    pub webhook: bool,
    /// The client is launched twice with one `STATE_DIR`, and any deviation waits for the second launch.
    pub relaunch: bool,
}

impl Given {
    /// This world, with whatever it leaves open taken from `base`, the plainest one that the client gets through.
    pub fn over(self, base: Self) -> Self {
        Self { dialect: base.dialect, scheme: self.scheme.or(base.scheme), tls: self.tls || base.tls, ..self }
    }
}

keywords! {
    /// What a card asks a caller for.
    pub enum Scheme {
        /// An access token: from the client credentials grant, or `ACCESS_TOKEN`.
        Token = "token",
        /// `API_KEY`, in the header `X-API-Key`.
        ApiKey = "api-key",
        /// Nothing.
        Open = "none",
    }
}

keywords! {
    /// A binding in one version of A2A.
    #[derive(Default)]
    pub enum Dialect {
        /// JSON-RPC in 1.0.
        #[default]
        JsonRpc = "1.0 JSONRPC",
        /// HTTP+JSON in 1.0.
        HttpJson = "1.0 HTTP+JSON",
        /// gRPC in 1.0.
        Grpc = "1.0 GRPC",
        /// JSON-RPC in 0.3.
        Legacy = "0.3 JSONRPC",
    }
}

impl Dialect {
    /// Its version.
    pub fn revision(self) -> Revision {
        if self == Self::Legacy { Revision::A2a03 } else { Revision::A2a10 }
    }

    /// Its binding.
    pub fn binding(self) -> Binding {
        match self {
            Self::JsonRpc | Self::Legacy => Binding::JsonRpc,
            Self::HttpJson => Binding::HttpJson,
            Self::Grpc => Binding::Grpc,
        }
    }
}
