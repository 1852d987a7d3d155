//! What a server shows a caller who has no token.

use std::time::Duration;

use hopcheck_core::Revision;
use hopcheck_core::oracle::resource_metadata;
use hopcheck_core::transcript::{Party, Trial};
use hopcheck_core::wire::challenge::Challenge;
use serde_json::Value;
use tokio::time::{Instant, sleep};
use url::Url;

use super::{default_request, diagnosis};
use crate::bearer::union;
use crate::credentials::Credentials;
use crate::mcp::{Caller, Message, Variant};
use crate::mcp_server::flow::explore;
use crate::recorder::{Recorder, Watch, redirection};
use crate::target::Diagnosis;
use crate::world::World;

/// The endpoint. Waits out a proxy that listens before its server does, and follows an endpoint that has moved.
pub(super) async fn first_contact(world: &World<'_>) -> Result<Url, Diagnosis> {
    let variant = Variant::untried(Revision::Mcp20251125, world.resource.clone());
    let deadline = Instant::now() + world.network.patience.limit;
    loop {
        let recorder = Recorder::new(world, Watch::FIRST);
        let greeting = Caller::new(&recorder, &variant, Party::User, Credentials::default())
            .greet(&Message::handshake(&variant))
            .await;
        recorder.finish(false).await;
        match greeting.status() {
            None | Some(502 | 503) if Instant::now() < deadline => sleep(Duration::from_millis(100)).await,
            _ if greeting.fault.is_some() => return Err(diagnosis::silent(&greeting)),
            Some(307 | 308) => {
                return Ok(redirection(&greeting).filter(|url| world.network.allows(url)).unwrap_or(variant.endpoint));
            }
            _ => return Ok(variant.endpoint),
        }
    }
}

/// The challenge and the resource metadata.
#[derive(Debug)]
pub(crate) struct Advertisement {
    pub challenged_scopes: Vec<String>,
    pub metadata: Value,
}

impl Advertisement {
    /// Those that the challenge and the metadata name.
    pub fn scopes(&self) -> Vec<String> {
        let listed = self.metadata["scopes_supported"].as_array().into_iter().flatten();
        union(self.challenged_scopes.clone(), listed.filter_map(|scope| Some(scope.as_str()?.to_owned())))
    }
}

pub(super) async fn advertisement(world: &World<'_>, candidates: &[Variant]) -> Advertisement {
    let mut trial = Trial::default();
    for variant in candidates {
        let recorder = Recorder::new(world, Watch::FIRST);
        explore(&recorder, variant, &default_request(world.file)).await;
        trial = recorder.finish(false).await;
        if trial.exchanges.iter().any(|exchange| exchange.status() == Some(401) || exchange.result().is_some()) {
            break;
        }
    }
    let challenge = trial.exchanges.iter().find_map(|exchange| Challenge::bearer(exchange)).unwrap_or_default();
    Advertisement {
        challenged_scopes: challenge.scopes().map(str::to_owned).collect(),
        metadata: resource_metadata(&trial).map(|(_, metadata)| metadata.clone()).unwrap_or_default(),
    }
}
