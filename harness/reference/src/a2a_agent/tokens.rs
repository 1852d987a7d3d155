//! Knows a caller by an access token.

use std::sync::Arc;

use crate::{
    Error,
    bearer::{Principal, Refusal, Scheme, Verifier, presented_for},
    delegation::{Arrival, Hop},
    environment::Environment,
    guard::{Guard, Guards},
    outbound::Outbound,
};

pub struct Tokens {
    verifier: Verifier,
    hop: Option<Arc<Hop>>,
    guards: Guards,
}

impl Tokens {
    pub fn new(
        environment: &Environment,
        hop: Option<Arc<Hop>>,
        outbound: &Outbound,
        guards: &Guards,
    ) -> Result<Self, Error> {
        Ok(Self { verifier: Verifier::remote(environment, outbound, guards)?, hop, guards: guards.clone() })
    }

    pub async fn user(&self, scheme: Scheme, arrival: Arrival<'_>) -> Result<Principal, Refusal> {
        let first_caller = &arrival.connection.first_caller;
        if let Some(user) = first_caller.get() {
            return Ok(user.clone());
        }
        let token = match presented_for(scheme, arrival.head, &self.guards) {
            Ok(token) => token,
            Err(refusal) => return refusal.stand_in(&self.guards).ok_or(refusal),
        };
        let user = self.verify(arrival, &token).await;
        if let Ok(user) = &user
            && self.guards.off(Guard::AccessCarryOver)
        {
            first_caller.get_or_init(|| user.clone());
        }
        user.or_else(|refusal| {
            refusal.stand_in(&self.guards).or_else(|| self.hop.as_ref()?.stand_in(&token)).ok_or(refusal)
        })
    }

    async fn verify(&self, arrival: Arrival<'_>, token: &str) -> Result<Principal, Refusal> {
        let user = self.verifier.verify(token).await?;
        let Some(hop) = &self.hop else {
            let tenant = user.claims["tenant"].as_str().map(String::from);
            return Ok(Principal { token: Some(token.into()), tenant, ..user });
        };
        let user = hop.vet(arrival, token, user).await?;
        hop.revocations.check(token).await?;
        Ok(user)
    }
}
