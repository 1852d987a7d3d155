//! Where the agent is reached.

use std::{net::Ipv4Addr, time::Duration};

use axum::http::{request::Parts, uri::Authority};

use crate::{Error, environment::Environment, store::SharedSet};

pub const CARD_PATH: &str = "/.well-known/agent-card.json";
/// Below the JSON-RPC endpoint.
pub const REST_PATH: &str = "/rest";

pub struct Interfaces {
    /// This and `path` make up the resource identifier, where JSON-RPC is served.
    pub origin: String,
    pub path: String,
    pub grpc_authority: String,
    scheme: String,
    /// Those of all nodes, since a request that is addressed to one may arrive at another.
    grpc_authorities: SharedSet,
}

impl Interfaces {
    pub async fn new(environment: &Environment, grpc_port: u16) -> Result<Self, Error> {
        let grpc_authority = format!("{}:{grpc_port}", Ipv4Addr::LOCALHOST);
        let folder = environment.state_dir.join("grpc-authorities");
        let grpc_authorities = SharedSet::open(folder.clone(), Duration::MAX)?;
        grpc_authorities.insert(&grpc_authority).await.map_err(|cause| Error::State { path: folder, cause })?;
        Ok(Self {
            origin: environment.origin().to_owned(),
            path: environment.resource.path().trim_end_matches('/').to_owned(),
            grpc_authority,
            scheme: if environment.listening.identity.is_some() { "https" } else { "http" }.to_owned(),
            grpc_authorities,
        })
    }

    pub fn is_https(&self) -> bool {
        self.scheme == "https"
    }

    /// The origin that a gRPC request's proof must name. The caller's word counts only if it names one of the nodes.
    pub async fn grpc_origin(&self, head: &Parts) -> String {
        let other = head.uri.authority().map(Authority::as_str).filter(|named| *named != self.grpc_authority);
        let authority = match other {
            Some(other) if self.grpc_authorities.contains(other).await.unwrap_or(false) => other,
            _ => &self.grpc_authority,
        };
        format!("{}://{authority}", self.scheme)
    }
}
