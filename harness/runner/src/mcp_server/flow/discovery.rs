//! A client with no token looks for the resource metadata, by every route that MCP gives it.

use std::sync::Arc;

use hopcheck_core::flow::Ask;
use hopcheck_core::oracle::{CHALLENGED, METADATA, resource_metadata};
use hopcheck_core::transcript::{Exchange, Party};
use hopcheck_core::wire::challenge::Challenge;
use hopcheck_core::wire::outcome::Outcome;
use indexmap::IndexSet;

use super::Stage;
use crate::credentials::Credentials;
use crate::mcp::{Caller, Message, Variant};
use crate::player::{Halt, require};
use crate::recorder::Recorder;

pub(crate) const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

pub(super) async fn play(stage: &Stage<'_>) -> Result<(), Halt> {
    require(stage.variant.verifies_tokens, "the server does no authorization")?;
    let errand = stage.errand(Ask::Default).await?;
    stage.narrate(format!("{} with no token, and then a GET for the resource metadata", errand.message.label));
    explore(stage.recorder, stage.variant, &errand.message).await.map_or(Ok(()), |unanswered| Err(unanswered.into()))
}

/// Records the challenge, and the search for the metadata. Returns the first request if it went unanswered.
pub(crate) async fn explore(recorder: &Recorder<'_>, variant: &Variant, request: &Message) -> Option<Arc<Exchange>> {
    let refusal = Caller::new(recorder, variant, Party::User, Credentials::default()).ask(request).await;
    let challenge = Challenge::bearer(&refusal).unwrap_or_default();
    if let Some(url) = challenge.get("resource_metadata").and_then(|url| url.parse().ok()) {
        recorder.fetch(CHALLENGED, url).await;
    }
    let paths = [&variant.endpoint, &recorder.world.resource].map(|url| url.path());
    let suffixes: IndexSet<&str> = paths
        .into_iter()
        .flat_map(|path| [path.trim_end_matches('/'), path])
        .filter(|path| *path != "/")
        .chain([""])
        .collect();
    for suffix in suffixes {
        if resource_metadata(&recorder.trial()).is_none() {
            let mut url = variant.endpoint.clone();
            url.set_path(&format!("{WELL_KNOWN}{suffix}"));
            url.set_query(None);
            recorder.fetch(METADATA, url).await;
        }
    }
    (refusal.outcome() == Outcome::Unanswered).then_some(refusal)
}
