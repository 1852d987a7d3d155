//! The MCP server as a protected resource: whom it admits, and how it challenges the rest.

use hopcheck_core::Revision;
use hopcheck_core::flow::visit::discovery::ResourceRoute;
use hopcheck_core::flow::visit::{Given, Sequel};
use hopcheck_core::transcript::{Party, Response};
use hopcheck_core::visit::Step;
use serde_json::json;
use tokio::time::Instant;

use super::Call;
use super::issuer::DPOP_ALGORITHMS;
use super::lifetime::MOMENT;
use super::tools::Tools;
use super::transport::{MESSAGES, Streams};
use super::vault::{AccessToken, Vault};
use crate::party::{Reply, reply};

/// The scope that the first challenge names.
pub(in crate::mcp_client) const FIRST_SCOPE: &str = "notes:read";
/// The scope that a step-up is for. No metadata lists it.
pub(in crate::mcp_client) const FURTHER_SCOPE: &str = "notes:share";

pub(in crate::mcp_client) struct Server {
    pub origin: String,
    pub path: &'static str,
    pub route: Option<ResourceRoute>,
    /// The URL that its challenges give for its metadata.
    pub metadata_url: Option<String>,
    /// The issuer that it names.
    pub issuer: Party,
    /// An issuer that it named before, and whose tokens it still takes.
    pub former_issuer: Option<Party>,
    /// The scopes in a 401, and those in its metadata.
    pub challenged_scopes: Vec<&'static str>,
    pub listed_scopes: Vec<&'static str>,
    /// The scopes that listing the tools needs. Nothing else needs any.
    pub listing_scopes: Vec<&'static str>,
    /// Whether it has yet to revoke the token that first lists the tools.
    pub rejects_listing: bool,
    has_dpop: bool,
    /// The only revision that it speaks.
    pub(super) only: Option<Revision>,
    /// The revision that the client last spoke.
    pub spoken: Option<Revision>,
    pub reached: Option<Step>,
    pub tools: Tools,
    pub streams: Streams,
}

impl Server {
    pub(super) fn new(origin: String, given: Given, only: Option<Revision>) -> Self {
        Self {
            tools: Tools::new(&origin, given),
            streams: Streams::default(),
            origin,
            path: "/mcp",
            route: given.resource_metadata,
            metadata_url: None,
            issuer: Party::Issuer,
            former_issuer: None,
            challenged_scopes: vec![FIRST_SCOPE],
            listed_scopes: vec![FIRST_SCOPE, "notes:write"],
            listing_scopes: Vec::from_iter((given.then == Some(Sequel::StepUp)).then_some(FURTHER_SCOPE)),
            rejects_listing: given.then == Some(Sequel::Rejection),
            has_dpop: given.dpop,
            only,
            spoken: None,
            reached: None,
        }
    }

    /// Its endpoint, which is also its resource identifier.
    pub fn url(&self) -> String {
        format!("{}{}", self.origin, self.path)
    }

    pub(super) fn is_endpoint(&self, path: &str) -> bool {
        path == self.path || path == MESSAGES || self.path.is_empty() && path == "/"
    }

    pub(super) fn trusts(&self, token: &AccessToken) -> bool {
        token.issuer == self.issuer || Some(token.issuer) == self.former_issuer
    }

    pub(super) fn answer(&mut self, call: &Call, vault: &mut Vault) -> Reply {
        let is_listing = call.step == Step::Listing;
        if is_listing && vault.token_of(call).is_some() && std::mem::take(&mut self.rejects_listing) {
            vault.revoke_access_tokens();
        }
        let Some(token) = vault.token_of(call).filter(|token| self.trusts(token)) else {
            vault.has_refused |= call.request.access_token().is_some();
            return self.unauthorized(call).into();
        };
        let lacks = |scope: &&str| is_listing && !token.scopes.iter().any(|held| held == scope);
        let missing: Vec<&str> = self.listing_scopes.iter().copied().filter(lacks).collect();
        if !missing.is_empty() {
            return self.forbidden(&missing).into();
        }
        let (user, is_outwaited) = (token.user, token.lifetime.is_outwaited);
        vault.spend(call);
        let held_until = is_outwaited.then(|| Instant::now() + MOMENT);
        Reply { held_until, ..self.carry(call, user, vault) }
    }

    /// The parameters of a challenge.
    pub fn parameters(&self, error: Option<&str>, scopes: &[&str]) -> Vec<(&'static str, String)> {
        let scope = Some(scopes.join(" ")).filter(|scope| !scope.is_empty());
        let parameters =
            [("error", error.map(str::to_owned)), ("scope", scope), ("resource_metadata", self.metadata_url.clone())];
        parameters.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    fn challenge(&self, status: u16, error: Option<&str>, scopes: &[&str]) -> Response {
        let parameters =
            self.parameters(error, scopes).into_iter().map(|(name, value)| format!(", {name}=\"{value}\""));
        let parameters: String = parameters.collect();
        let mut response = reply(status, &json!({"error": error.unwrap_or("unauthorized")}));
        response.headers.set("www-authenticate", format!("Bearer realm=\"notes\"{parameters}"));
        if self.has_dpop {
            let challenge = format!("DPoP algs=\"{}\"{parameters}", DPOP_ALGORITHMS.join(" "));
            response.headers.0.push(("www-authenticate".to_owned(), challenge));
        }
        response
    }

    pub fn unauthorized(&self, call: &Call) -> Response {
        self.challenge(401, call.request.access_token().map(|_| "invalid_token"), &self.challenged_scopes)
    }

    pub fn forbidden(&self, missing: &[&str]) -> Response {
        self.challenge(403, Some("insufficient_scope"), missing)
    }
}
