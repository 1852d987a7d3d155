//! The code flow: an authorization request, a person who answers it, and the code that comes of it.

use hopcheck_core::ledger::unique;
use hopcheck_core::oracle::oauth::AUTHORIZATION;
use hopcheck_core::transcript::Party;
use hopcheck_core::wire::oauth::{Parameters, s256};
use url::Url;

use super::back_channel::{Call, Tokens};
use super::client::Client;
use super::stage::Stage;
use crate::browser::{Browser, Intent, Journey, Navigation, Until};
use crate::player::{Halt, served, skip};

/// An authorization request, and what its client needs to redeem the code.
#[derive(Debug, Clone)]
pub(super) struct Petition {
    pub client: Client,
    pub parameters: Parameters,
    pub verifier: Option<String>,
    endpoint: Url,
}

impl Petition {
    /// The request, opened from outside the browser.
    pub fn link(&self) -> Navigation {
        let mut url = self.endpoint.clone();
        url.query_pairs_mut().extend_pairs(self.parameters.iter());
        Navigation::to(AUTHORIZATION, url)
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.parameters.set(name, Some(value));
    }

    pub fn remove(&mut self, name: &str) {
        self.parameters.set(name, None::<String>);
    }

    pub fn use_verifier(&mut self, verifier: String) {
        self.set("code_challenge", s256(&verifier));
        self.verifier = Some(verifier);
    }

    pub fn drop_scope(&mut self, spare: &str) {
        let rest = Vec::from_iter(self.parameters.scopes().filter(|scope| *scope != spare)).join(" ");
        self.set("scope", rest);
    }

    pub fn add_scope(&mut self, further: &str) {
        let all = Vec::from_iter(self.parameters.scopes().chain([further])).join(" ");
        self.set("scope", all);
    }
}

impl Stage<'_> {
    /// The honest authorization request of `client`.
    pub(super) fn petition(&self, client: &Client) -> Result<Petition, Halt> {
        let (manner, endpoint) = (self.manner(), self.server().endpoint("authorization")?);
        let extra = self.world().file.authorization.parameters.clone();
        let mut petition =
            Petition { client: client.clone(), parameters: extra.into_iter().collect(), verifier: None, endpoint };
        petition.set("response_type", "code");
        petition.set("client_id", &client.id);
        petition.parameters.set("redirect_uri", client.redirects.first());
        petition.set("state", unique());
        petition.set("code_challenge_method", "S256");
        petition.use_verifier(unique() + &unique());
        petition.parameters.set("scope", Some(manner.scopes.join(" ")).filter(|scope| !scope.is_empty()));
        petition.parameters.set("resource", manner.resource.as_deref());
        // OpenID Connect grants this scope only with that prompt.
        if manner.scopes.iter().any(|scope| scope == "offline_access") && petition.parameters.get("prompt").is_none() {
            petition.set("prompt", "consent");
        }
        Ok(petition)
    }

    /// The code that a journey ended with.
    pub(super) fn code(&self, journey: &Journey) -> Result<String, Halt> {
        let arrival = self.finished(journey).and_then(|()| Ok(served(journey.last().clone())?))?;
        Ok(Parameters::of(&arrival.request).get("code").unwrap_or_default().to_owned())
    }

    /// An attacker who was never given an account cannot be expected to sign in.
    pub(super) fn finished(&self, journey: &Journey) -> Result<(), Halt> {
        let last = journey.last();
        let accounts = &self.world().file.accounts;
        let is_stranger = last.from != Party::User && accounts.user.is_some() && accounts.attacker.is_none();
        if is_stranger && journey.next.is_none() && !last.is_arrival() {
            return Err(skip("give the attacker an account under `[accounts.attacker]` in the target file"));
        }
        Ok(())
    }

    /// Has the person at `browser` open the request, sign in and approve it.
    pub(super) async fn approve(&self, browser: &mut Browser<'_>, petition: &Petition) -> Result<String, Halt> {
        self.code(&browser.go(petition.link(), self.trip(Intent::Approve, Until::End)).await)
    }

    /// The same, but stops before the step `until`, and returns that step too.
    pub(super) async fn approach(
        &self,
        browser: &mut Browser<'_>,
        petition: &Petition,
        until: Until,
    ) -> Result<(Journey, Navigation), Halt> {
        let mut journey = browser.go(petition.link(), self.trip(Intent::Approve, until)).await;
        self.finished(&journey)?;
        match journey.next.take() {
            Some(next) => Ok((journey, next)),
            None if journey.last().is_served() => Err(skip("no consent form was shown")),
            None => Err(journey.last().clone().into()),
        }
    }

    pub(super) fn redemption(&self, petition: &Petition, code: &str) -> Result<Call, Halt> {
        let mut call = self.token_call(&petition.client, "authorization_code", &[("code", code)])?;
        for name in ["redirect_uri", "resource"] {
            call.form.set(name, petition.parameters.get(name));
        }
        call.form.set("code_verifier", petition.verifier.as_deref());
        Ok(call)
    }

    /// The whole flow.
    pub(super) async fn sign_in(&self, browser: &mut Browser<'_>, petition: &Petition) -> Result<Tokens, Halt> {
        let code = self.approve(browser, petition).await?;
        self.obtain(&self.redemption(petition, &code)?).await
    }
}
