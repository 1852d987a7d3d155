//! Which lifecycles a server serves.

use std::sync::Arc;

use hopcheck_core::Revision;
use hopcheck_core::transcript::{Exchange, Party};
use tokio::time::timeout;
use url::Url;

use super::profile::first_request;
use super::{Success, Survey};
use crate::mcp::{Caller, Credentials, Lifecycle, Message, Session, Variant, served};
use crate::recorder::Watch;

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
        let mut variants: Vec<Variant> = Vec::new();
        let mut served = None;
        for candidate in self.candidates.clone() {
            if variants.iter().any(|known| known.lifecycle() == candidate.lifecycle()) {
                continue;
            }
            // The GET of a newer server can open a stream that never announces an endpoint.
            let is_long_shot = candidate.lifecycle() == Lifecycle::EventStream && !variants.is_empty();
            let window = if is_long_shot { Watch::FIRST.window } else { std::time::Duration::MAX };
            let Ok(greeted) = timeout(window, self.greet(candidate, credentials)).await else { continue };
            let tried = match greeted {
                Ok(Some(variant)) if served.is_none() => {
                    variants.insert(0, variant);
                    self.first_request(&mut variants[0], credentials).await.map(|found| served = Some(found))
                }
                Ok(variant) => {
                    self.has_greeted = true;
                    variants.extend(variant);
                    Ok(())
                }
                Err(refusal) => Err(refusal),
            };
            if let Err(refusal) = tried {
                let is_silent = refusal.fault.is_some();
                self.refusals.push(refusal);
                if is_silent && served.is_none() {
                    return None;
                }
            }
        }
        let (request, answer) = served?;
        for variant in &mut variants[1..] {
            self.describe_tools(variant, credentials).await;
        }
        Some(Success { variants, request, answer })
    }

    /// The variant as the server's answer to its handshake shows it, or `None` if the answer is another revision's.
    async fn greet(&self, candidate: Variant, credentials: &Credentials) -> Result<Option<Variant>, Arc<Exchange>> {
        let mut caller = Caller::new(self.recorder, &candidate, Party::User, credentials.clone());
        let greeting = served(caller.greet(&Message::handshake(&candidate)).await)?;
        let has_sessions = !matches!(caller.session, Session::None);
        let result = greeting.result().cloned().unwrap_or_default();
        let version = match candidate.lifecycle() {
            // An older server may answer any method, whatever version the request names.
            Lifecycle::Stateless => {
                let supported = result["supportedVersions"].as_array();
                supported
                    .is_some_and(|versions| versions.contains(&candidate.version.as_str().into()))
                    .then_some(candidate.version)
            }
            Lifecycle::Initialized => {
                caller.settle_in().await?;
                let agreed =
                    result["protocolVersion"].as_str().map_or(Some(candidate.version), |version| version.parse().ok());
                agreed.filter(|&agreed| agreed == candidate.version || agreed < candidate.version && !self.is_pinned)
            }
            Lifecycle::EventStream if has_sessions => Some(candidate.version),
            Lifecycle::EventStream => return Err(greeting),
        };
        drop(caller);
        // Streamable HTTP has the rules of 2025-03-26 at least, even where the messages are older.
        let oldest =
            if candidate.lifecycle() == Lifecycle::Initialized { Revision::Mcp20250326 } else { Revision::Mcp20241105 };
        Ok(version.map(|version| Variant { revision: version.max(oldest), version, has_sessions, ..candidate }))
    }

    /// Makes the default request. A server without tools may list something else.
    async fn first_request(
        &self,
        variant: &mut Variant,
        credentials: &Credentials,
    ) -> Result<(Message, Arc<Exchange>), Arc<Exchange>> {
        const METHOD_NOT_FOUND: i64 = -32601;
        self.describe_tools(variant, credentials).await;
        let mut caller = Caller::new(self.recorder, variant, Party::User, credentials.clone());
        let mut request = first_request(self.world.file, "tools/list");
        let mut answer = caller.ask(&request).await;
        for listing in ["resources/list", "prompts/list"] {
            if self.world.file.operations.is_empty() && answer.error_code() == Some(METHOD_NOT_FOUND) {
                request = Message::plain(listing);
                answer = caller.ask(&request).await;
            }
        }
        served(answer).map(|answer| (request, answer))
    }

    /// Notes the schemas of the tools that the target file names.
    async fn describe_tools(&self, variant: &mut Variant, credentials: &Credentials) {
        let named: std::collections::HashSet<&str> =
            self.world.file.operations.values().filter_map(|operation| operation.tool.as_deref()).collect();
        let mut caller = Caller::new(self.recorder, variant, Party::User, credentials.clone());
        if named.is_empty() || caller.connect().await.is_err() {
            return;
        }
        let pages = caller.list("tools/list").await;
        let tools = pages.iter().filter_map(|page| page.listed()).flat_map(|(_, tools)| tools);
        let entry = |tool: &serde_json::Value| {
            Some((tool["name"].as_str().filter(|name| named.contains(name))?.to_owned(), tool.clone()))
        };
        drop(caller);
        variant.tools = tools.filter_map(entry).collect();
    }
}
