//! Which lifecycles a server serves.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use hopcheck_core::Revision;
use hopcheck_core::transcript::{Exchange, Party};
use hopcheck_core::wire::challenge::Challenge;
use serde_json::Value;
use tokio::time::timeout;
use url::Url;

use super::diagnosis::{self, Step};
use super::{Success, Survey, default_request};
use crate::bearer::union;
use crate::credentials::Credentials;
use crate::mcp::{Caller, Lifecycle, Message, Session, Variant};
use crate::player::served;
use crate::recorder::{Recorder, Watch};

/// The newest revision of each lifecycle, or the pinned one. HTTP+SSE often has a path of its own.
pub(super) fn candidates(endpoint: &Url, pinned: Option<Revision>) -> Vec<Variant> {
    let newest = [Revision::Mcp20251125, Revision::Mcp20260728, Revision::Mcp20241105];
    let revisions = pinned.as_ref().map_or(&newest[..], std::slice::from_ref);
    let beside = endpoint.join("sse").ok().filter(|url| url != endpoint && revisions.contains(&Revision::Mcp20241105));
    let at_endpoint = revisions.iter().map(|&revision| Variant::untried(revision, endpoint.clone()));
    at_endpoint.chain(beside.map(|url| Variant::untried(Revision::Mcp20241105, url))).collect()
}

impl Survey<'_> {
    /// Greets the server in each lifecycle. Succeeds if any of them serves the default request.
    pub(super) async fn attempt(&mut self, credentials: &Credentials) -> Option<Success> {
        let recorder = Recorder::new(self.world, Watch::FIRST);
        let (variants, gaps) = self.greet_all(&recorder, credentials).await;
        let mut found = None;
        for variant in &variants {
            match self.first_request(Caller::new(&recorder, variant, Party::User, credentials.clone())).await {
                Ok((request, answer)) => {
                    found = Some((variant.clone(), request, answer));
                    break;
                }
                Err(refusal) => self.note(Step::Request, refusal),
            }
        }
        recorder.finish(false).await;
        let (proven, request, answer) = found?;
        Some(Success {
            variants,
            proven,
            request,
            answer,
            gaps: gaps.iter().map(|gap| diagnosis::untested(gap)).collect(),
        })
    }

    fn note(&mut self, step: Step, refusal: Arc<Exchange>) {
        let challenge = Challenge::bearer(&refusal).unwrap_or_default();
        self.offered_scopes = union(std::mem::take(&mut self.offered_scopes), challenge.scopes().map(str::to_owned));
        self.setbacks.note(step, refusal);
    }

    /// The variants that answer their handshake, and the handshakes that got no answer either way.
    async fn greet_all(
        &mut self,
        recorder: &Recorder<'_>,
        credentials: &Credentials,
    ) -> (Vec<Variant>, Vec<Arc<Exchange>>) {
        let (mut variants, mut gaps) = (Vec::<Variant>::new(), Vec::new());
        let mut has_idle_streams = false;
        for candidate in self.candidates.clone() {
            let lifecycle = candidate.lifecycle();
            if variants.iter().any(|known| known.lifecycle() == lifecycle) {
                continue;
            }
            // On a newer server a GET may open a stream that never announces an endpoint, perhaps at any path.
            let is_newer_endpoint = variants.iter().any(|known| known.endpoint == candidate.endpoint);
            let may_idle = lifecycle == Lifecycle::EventStream && (is_newer_endpoint || has_idle_streams);
            let window = if may_idle { Watch::FIRST.window } else { std::time::Duration::MAX };
            match timeout(window, self.greet(Caller::new(recorder, &candidate, Party::User, credentials.clone()))).await
            {
                Ok(Ok(variant)) => {
                    self.setbacks.note_greeting();
                    variants.extend(variant);
                }
                Ok(Err(refusal)) => {
                    // A GET at `sse` is only our guess, so silence there counts once it has opened a stream.
                    let is_guess = lifecycle == Lifecycle::EventStream && refusal.response.is_none();
                    gaps.extend((refusal.fault.is_some() && !is_guess).then(|| refusal.clone()));
                    self.note(Step::Handshake, refusal);
                }
                Err(_) => has_idle_streams = true,
            }
        }
        (variants, gaps)
    }

    /// The variant as the server's answer to its handshake shows it, or `None` if the answer is another revision's.
    async fn greet(&self, mut caller: Caller<'_>) -> Result<Option<Variant>, Arc<Exchange>> {
        let asked = caller.variant.version;
        let greeting = caller.greet(&Message::handshake(caller.variant)).await;
        let agreed = match caller.variant.lifecycle() {
            Lifecycle::Stateless => is_stateless(&caller, greeting).await?.then_some(asked),
            Lifecycle::Initialized => {
                let greeting = served(greeting)?;
                caller.settle_in().await?;
                let named = greeting.result().and_then(|result| result["protocolVersion"].as_str());
                let agreed = named.map_or(Some(asked), |version| version.parse().ok());
                agreed.filter(|&agreed| agreed == asked || agreed < asked && self.pinned.is_none())
            }
            Lifecycle::EventStream if matches!(caller.session, Session::None) => return Err(greeting),
            Lifecycle::EventStream => {
                caller.settle_in().await?;
                Some(asked)
            }
        };
        let Some(version) = agreed else { return Ok(None) };
        // Streamable HTTP has the rules of 2025-03-26 at least, even where the messages are older.
        let revision = if caller.variant.lifecycle() == Lifecycle::Initialized {
            version.max(Revision::Mcp20250326)
        } else {
            version
        };
        let variant = Variant {
            revision,
            version,
            states_version: version >= Revision::Mcp20250618,
            has_sessions: !matches!(caller.session, Session::None),
            ..caller.variant.clone()
        };
        let tools = self.named_tools(&Caller { variant: &variant, ..caller }).await;
        Ok(Some(Variant { tools, ..variant }))
    }

    /// How the server describes the tools that the target file names.
    async fn named_tools(&self, caller: &Caller<'_>) -> HashMap<String, Value> {
        let named: HashSet<&str> =
            self.world.file.operations.values().filter_map(|operation| operation.tool.as_deref()).collect();
        let pages = if named.is_empty() { Vec::new() } else { caller.list("tools/list").await };
        let tools = pages.iter().filter_map(|page| page.listed()).flat_map(|(_, tools)| tools);
        tools
            .filter_map(|tool| {
                Some((tool["name"].as_str().filter(|name| named.contains(name))?.to_owned(), tool.clone()))
            })
            .collect()
    }

    /// Makes the default request. A server without tools may list something else.
    async fn first_request(&self, mut caller: Caller<'_>) -> Result<(Message, Arc<Exchange>), Arc<Exchange>> {
        const METHOD_NOT_FOUND: i64 = -32601;
        let mut request = default_request(self.world.file);
        let mut answer = caller.ask(&request).await;
        for listing in ["resources/list", "prompts/list"] {
            if self.world.file.operations.is_empty() && answer.error_code() == Some(METHOD_NOT_FOUND) {
                request = Message::plain(listing);
                answer = caller.ask(&request).await;
            }
        }
        served(answer).map(|answer| (request, answer))
    }
}

/// An older server may answer any request, whatever version it names, so only a mark of 2026-07-28 counts.
/// A server that lacks `server/discover` shows that mark in its other results.
async fn is_stateless(caller: &Caller<'_>, discovery: Arc<Exchange>) -> Result<bool, Arc<Exchange>> {
    if let Some(result) = discovery.result() {
        let version = Value::from(caller.variant.version.as_str());
        return Ok(result["supportedVersions"].as_array().is_some_and(|versions| versions.contains(&version)));
    }
    if discovery.fault.is_some() || matches!(discovery.status(), Some(401 | 403)) {
        return Err(discovery);
    }
    let listing = caller.send(&Message::plain("tools/list")).await;
    if listing.result().is_some_and(|result| result["resultType"] == "complete") { Ok(true) } else { Err(discovery) }
}
