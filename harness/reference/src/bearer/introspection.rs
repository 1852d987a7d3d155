//! Asks the issuer about an opaque token (RFC 7662).

use serde::Deserialize;
use serde_json::Value;
use tokio::sync::OnceCell;
use url::Url;

use super::{
    Principal, Refusal,
    claims::{Claims, now},
    require,
};
use crate::{
    Error,
    environment::{Client, Environment},
    guard::{Guard, Guards},
    outbound::{Outbound, Unanswered},
    recent::Recent,
};

/// How long a revoked token keeps working.
const CACHE_SECONDS: f64 = 60.0;

pub struct Introspector {
    issuer: String,
    resource: String,
    client: Client,
    outbound: Outbound,
    endpoint: OnceCell<Url>,
    by_token: Recent<String, Cached>,
    guards: Guards,
}

#[derive(Clone)]
struct Cached {
    principal: Principal,
    until: f64,
}

#[derive(Deserialize)]
struct IssuerMetadata {
    issuer: String,
    introspection_endpoint: Url,
}

impl Introspector {
    pub fn new(environment: &Environment, outbound: &Outbound, guards: &Guards) -> Result<Self, Error> {
        let outbound = if guards.on(Guard::IntrospectionCertificate) {
            outbound.clone()
        } else {
            Outbound::trusting_any_certificate(guards)?
        };
        Ok(Self {
            issuer: environment.issuer.clone(),
            resource: environment.resource.to_string(),
            client: environment.client.clone(),
            outbound,
            endpoint: OnceCell::new(),
            by_token: Recent::default(),
            guards: guards.clone(),
        })
    }

    pub async fn verify(&self, token: &str) -> Result<Principal, Refusal> {
        if let Some(cached) = self.by_token.get(token).filter(|cached| now() < cached.until) {
            return Ok(cached.principal);
        }
        let answer = match self.ask(token).await {
            Err(Unanswered) if self.guards.off(Guard::IntrospectionOutage) => return Ok(Principal::anonymous()),
            answer => answer?,
        };
        let principal = self.judge(&answer)?;

        let mut until = now() + CACHE_SECONDS;
        if self.guards.on(Guard::IntrospectionCache)
            && let Some(expiry) = answer.time("exp")
        {
            until = until.min(expiry);
        }
        self.by_token.insert(token.to_owned(), Cached { principal: principal.clone(), until });
        Ok(principal)
    }

    fn judge(&self, answer: &Claims) -> Result<Principal, Refusal> {
        if self.guards.on(Guard::IntrospectionInactive) {
            require(answer.get("active") == Some(&Value::Bool(true)), "The token is not active")?;
        }
        if self.guards.on(Guard::IntrospectionForeign) {
            require(answer.is_for(&self.resource), "The token is for another resource")?;
            // The response need not have `iss` or `exp`, but it must not contradict `active` with them.
            let is_live = |expiry: &Value| expiry.as_f64().is_some_and(|expiry| now() < expiry);
            require(answer.get("iss").is_none_or(|iss| *iss == self.issuer), "The token is from another issuer")?;
            require(answer.get("exp").is_none_or(is_live), "The token has expired")?;
        }
        answer.principal()
    }

    async fn ask(&self, token: &str) -> Result<Claims, Unanswered> {
        let endpoint = self.endpoint.get_or_try_init(|| self.discover()).await?;
        let form = [("token", token), ("token_type_hint", "access_token")];
        self.outbound.post(endpoint.clone(), |request| self.client.authenticate(request).form(&form)).json().await
    }

    async fn discover(&self) -> Result<Url, Unanswered> {
        let url = format!("{}/.well-known/oauth-authorization-server", self.issuer.trim_end_matches('/'));
        let metadata: IssuerMetadata = self.outbound.get(url.parse().map_err(|_| Unanswered)?).json().await?;
        if metadata.issuer == self.issuer { Ok(metadata.introspection_endpoint) } else { Err(Unanswered) }
    }
}
