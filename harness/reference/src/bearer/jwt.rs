//! Verifies a JWT access token (RFC 9068, section 4).

use super::{
    Principal, Refusal,
    claims::{Claims, now},
    jws::{Compact, Jws},
    require,
    signature::Signatures,
};
use crate::{
    environment::Environment,
    guard::{Guard, Guards},
    outbound::Outbound,
    recent::Recent,
};

pub struct Verifier {
    issuer: String,
    resource: String,
    client_id: String,
    signatures: Signatures,
    /// Filled only by a target that lacks [`Guard::AccessCarryOver`].
    by_signature: Recent<String, Principal>,
    guards: Guards,
}

impl Verifier {
    pub fn new(environment: &Environment, outbound: &Outbound, guards: &Guards) -> Self {
        Self {
            issuer: environment.issuer.clone(),
            resource: environment.resource.to_string(),
            client_id: environment.client.id.clone(),
            signatures: Signatures::new(environment, outbound, guards),
            by_signature: Recent::default(),
            guards: guards.clone(),
        }
    }

    pub async fn verify(&self, token: Compact<'_>) -> Result<Principal, Refusal> {
        if self.guards.on(Guard::AccessCarryOver) {
            return self.verify_afresh(token).await;
        }
        if let Some(principal) = self.by_signature.get(token.signature) {
            return Ok(principal);
        }
        let principal = self.verify_afresh(token).await?;
        self.by_signature.insert(token.signature.to_owned(), principal.clone());
        Ok(principal)
    }

    async fn verify_afresh(&self, token: Compact<'_>) -> Result<Principal, Refusal> {
        let jws = token.decode(&self.guards)?;
        if self.guards.on(Guard::TokensCritical) {
            // No extension is implemented, so whatever `crit` names is unknown.
            require(!jws.header.contains_key("crit"), "The token has an unknown critical header")?;
        }
        self.signatures.verify(&jws).await?;

        let claims = &jws.claims;
        if self.guards.on(Guard::TokensIssuer) {
            require(claims.text("iss") == Some(&self.issuer), "The token is from another issuer")?;
        }
        self.check_lifetime(claims)?;
        if self.guards.off(Guard::TokensKind) && self.proves_sign_in(claims) {
            return claims.subject().map(Principal::unchecked);
        }
        self.check_type(&jws)?;
        self.check_audience(claims)?;
        claims.principal()
    }

    /// The issuer shares our clock, so no skew is allowed.
    fn check_lifetime(&self, claims: &Claims) -> Result<(), Refusal> {
        let expiry = claims.time("exp");
        if self.guards.on(Guard::TokensExpiryRequired) {
            require(expiry.is_some(), "The token has no expiry")?;
        }
        if self.guards.on(Guard::TokensExpiry) {
            require(expiry.is_none_or(|expiry| now() < expiry), "The token has expired")?;
        }
        if self.guards.on(Guard::TokensNotBefore)
            && let Some(start) = claims.get("nbf")
        {
            require(start.as_f64().is_some_and(|start| start <= now()), "The token is not valid yet")?;
        }
        Ok(())
    }

    /// Whether this is an OpenID Connect ID token that names this server.
    fn proves_sign_in(&self, claims: &Claims) -> bool {
        claims.get("nonce").is_some() && (claims.is_for(&self.client_id) || claims.is_for(&self.resource))
    }

    fn check_type(&self, jws: &Jws<'_>) -> Result<(), Refusal> {
        if self.guards.on(Guard::TokensType) {
            let media_type = jws.header_text("typ").unwrap_or_default().to_ascii_lowercase();
            require(matches!(&*media_type, "at+jwt" | "application/at+jwt"), "The token is not an access token")?;
        }
        Ok(())
    }

    fn check_audience(&self, claims: &Claims) -> Result<(), Refusal> {
        if self.guards.off(Guard::TokensAudienceArrays) {
            require(claims.text("aud").is_some(), "The token's audience is not a string")?;
        }
        let is_vetted_upstream = self.guards.off(Guard::HopsInner) && claims.get("act").is_some();
        if self.guards.on(Guard::TokensAudience) && !is_vetted_upstream {
            require(claims.is_for(&self.resource), "The token is for another resource")?;
        }
        Ok(())
    }
}
