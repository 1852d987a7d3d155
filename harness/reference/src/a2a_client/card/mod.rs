//! Gets the agent's card, and decides whether to trust it.

mod canonical;
mod signature;

use reqwest::Method;
use serde_json::Value;

use super::Client;
use crate::{
    Guard,
    driver::{
        failure::{Failure, Result},
        store::Key,
    },
    secrets::s256,
};

/// A card that has been vetted.
pub struct Card(pub Value);

pub async fn obtain(client: &Client) -> Result<Card> {
    let Client { guards, store, trial, .. } = client;
    let is_allowed = trial.allowed.iter().any(|allowed| allowed.origin() == trial.agent.origin());
    if guards.on(Guard::A2aClientTrustAllowList) && !is_allowed {
        return Err(Failure::Stopped("the agent is not on the allow-list"));
    }
    let card = fetch(client).await?;
    signature::verify(client, &card).await?;
    refuse_unknown(client, &card, &MEMBERS)?;

    let (origin, digest) = (trial.origin(), s256(canonical::payload(&card, guards)?));
    let pin = Key::CardPin { agent: &origin };
    if guards.on(Guard::A2aClientTrustChanged) && store.load::<String>(pin).is_some_and(|pinned| pinned != digest) {
        return Err(Failure::Stopped("the card has changed since it was approved"));
    }
    store.save(pin, &digest)?;
    Ok(Card(card))
}

async fn fetch(Client { guards, http, store, trial }: &Client) -> Result<Value> {
    let origin = trial.origin();
    let kept = Key::Card { agent: &origin };
    if let Some(card) = store.load(kept).filter(|_| guards.off(Guard::A2aClientCardsCaching)) {
        return Ok(card);
    }
    let mut request = http.request(Method::GET, trial.agent.join("/.well-known/agent-card.json")?);
    // That flaw comes of giving the credentials to the HTTP client, which then adds them to whatever it sends.
    if let Some(token) = trial.access_token.as_ref().filter(|_| guards.off(Guard::A2aClientCredentialsRedirects)) {
        request = request.bearer_auth(token);
    }
    let card = serde_json::from_slice(&http.send_behind(Guard::A2aClientCredentialsRedirects, request).await?)?;
    store.save(kept, &card)?;
    Ok(card)
}

/// Those of 1.0 and 0.3.
const MEMBERS: [&str; 20] = [
    "name",
    "description",
    "supportedInterfaces",
    "provider",
    "version",
    "documentationUrl",
    "capabilities",
    "securitySchemes",
    "securityRequirements",
    "defaultInputModes",
    "defaultOutputModes",
    "skills",
    "signatures",
    "iconUrl",
    "protocolVersion",
    "url",
    "preferredTransport",
    "additionalInterfaces",
    "security",
    "supportsAuthenticatedExtendedCard",
];

/// Only a flawed client objects to a member of `object` that is not among the `known`.
pub fn refuse_unknown(client: &Client, object: &Value, known: &[&str]) -> Result<()> {
    let mut names = object.as_object().into_iter().flat_map(|members| members.keys());
    if client.guards.off(Guard::A2aClientCardsUnknownMembers) && names.any(|name| !known.contains(&name.as_str())) {
        return Err(Failure::Stopped("a document has an unknown member"));
    }
    Ok(())
}

impl Card {
    pub fn has_extended(&self) -> bool {
        self.0["capabilities"]["extendedAgentCard"] == true || self.0["supportsAuthenticatedExtendedCard"] == true
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
