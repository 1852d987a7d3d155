//! The requests that a client makes by itself: for tokens, and about them.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hopcheck_core::flow::oauth::ClientKind;
use hopcheck_core::forge::KeyRing;
use hopcheck_core::forge::assertion::{AssertionFault, assertion};
use hopcheck_core::forge::proof::{Proof, ProofFault};
use hopcheck_core::ledger::in_form;
use hopcheck_core::transcript::{Exchange, Goal, Party, Request};
use hopcheck_core::wire::jws::Jws;
use hopcheck_core::wire::oauth::Parameters;
use serde_json::Value;
use url::Url;

use super::client::{Client, Credential, Wish};
use super::stage::Stage;
use crate::party::now;
use crate::player::{Halt, served, skip};

/// How long RFC 8628 has a device wait once it is told to slow down, at the default interval.
const SLOW_DOWN: Duration = Duration::from_secs(10);

/// A request that has yet to be sent.
#[derive(Debug, Clone)]
pub(super) struct Call {
    pub label: &'static str,
    pub from: Party,
    pub form: Parameters,
    /// Who it says it is from. With none, it names nobody.
    pub client: Option<Client>,
    pub assertion: Option<AssertionFault>,
    pub dpop: Option<Dpop>,
    pub url: Url,
    pub goal: Goal,
}

#[derive(Debug, Clone)]
pub(super) enum Dpop {
    Made(Rc<KeyRing>, Option<ProofFault>),
    Copied(String),
}

/// A token response.
#[derive(Debug, Clone)]
pub(super) struct Tokens(pub Arc<Exchange>);

impl Tokens {
    pub fn access(&self) -> &str {
        self.0.json()["access_token"].as_str().unwrap_or_default()
    }

    pub fn get(&self, name: &str) -> Result<&str, Halt> {
        self.0.json()[name].as_str().ok_or_else(|| skip(format!("the server issues no {name}")))
    }
}

impl Stage<'_> {
    fn call(&self, endpoint: &str, label: &'static str, goal: Goal, client: &Client) -> Result<Call, Halt> {
        let (url, form) = (self.server().endpoint(endpoint)?, Parameters::default());
        Ok(Call {
            label,
            from: client.party,
            form,
            client: Some(client.clone()),
            assertion: None,
            dpop: None,
            url,
            goal,
        })
    }

    /// A token request for `grant`, with the resource and `members`.
    pub(super) fn token_call(&self, client: &Client, grant: &str, members: &[(&str, &str)]) -> Result<Call, Halt> {
        let mut call = self.call("token", "the token request", Goal::Member("access_token"), client)?;
        call.form.add("grant_type", grant);
        members.iter().for_each(|(name, value)| call.form.add(name, *value));
        call.form.set("resource", self.manner().resource.as_deref());
        Ok(call)
    }

    pub(super) fn refresh_call(&self, client: &Client, token: &str) -> Result<Call, Halt> {
        Ok(Call { label: "the refresh", ..self.token_call(client, "refresh_token", &[("refresh_token", token)])? })
    }

    pub(super) fn device_call(&self, client: &Client) -> Result<Call, Halt> {
        let mut call = self.call("device_authorization", "the device request", Goal::Member("device_code"), client)?;
        call.form.set("scope", Some(self.manner().scopes.join(" ")).filter(|scope| !scope.is_empty()));
        call.form.set("resource", self.manner().resource.as_deref());
        Ok(call)
    }

    pub(super) fn introspection_call(&self, client: &Client, token: &str) -> Result<Call, Halt> {
        let mut call = self.call("introspection", "the introspection", Goal::Member("active"), client)?;
        call.form.add("token", token);
        Ok(call)
    }

    pub(super) fn revocation_call(&self, client: &Client, token: &str) -> Result<Call, Halt> {
        let mut call = self.call("revocation", "the revocation", Goal::Acknowledgement, client)?;
        call.form.add("token", token);
        Ok(call)
    }

    /// Sends `call`, and once more if the answer only asks for a nonce or for patience.
    pub(super) async fn make(&self, call: &Call) -> Arc<Exchange> {
        let answer = self.make_once(call).await;
        let minds_nonce = match call.dpop {
            Some(Dpop::Made(_, fault)) => !matches!(fault, Some(ProofFault::NoNonce | ProofFault::WrongNonce)),
            _ => false,
        };
        match answer.json()["error"].as_str() {
            Some("use_dpop_nonce") if minds_nonce => {}
            Some("slow_down") => tokio::time::sleep(SLOW_DOWN).await,
            _ => return answer,
        }
        self.make_once(call).await
    }

    pub(super) async fn obtain(&self, call: &Call) -> Result<Tokens, Halt> {
        Ok(Tokens(served(self.make(call).await)?))
    }

    async fn make_once(&self, call: &Call) -> Arc<Exchange> {
        let mut request = Request { method: "POST".to_owned(), url: call.url.to_string(), ..Request::default() };
        let mut form = call.form.clone();
        if let Some(client) = &call.client {
            self.authenticate(client, call.assertion, &mut request, &mut form);
        }
        let proofs = match &call.dpop {
            Some(Dpop::Made(keys, fault)) => {
                let nonce = self.nonce.borrow();
                Proof {
                    keys,
                    method: "POST",
                    url: request.location(),
                    nonce: nonce.as_deref(),
                    token: None,
                    id: None,
                    now: now(),
                }
                .headers(*fault)
            }
            Some(Dpop::Copied(proof)) => vec![proof.clone()],
            None => Vec::new(),
        };
        request.headers.0.extend(proofs.into_iter().map(|proof| ("dpop".to_owned(), proof)));
        request.headers.set("content-type", "application/x-www-form-urlencoded");
        request.body = form.encode();
        let answer = self.send(call.from, call.label, request, call.goal.clone()).await;
        answer.header("dpop-nonce").inspect(|nonce| drop(self.nonce.replace(Some((*nonce).to_owned()))));
        answer
    }

    fn authenticate(
        &self,
        client: &Client,
        fault: Option<AssertionFault>,
        request: &mut Request,
        form: &mut Parameters,
    ) {
        let is_named = matches!(client.credential, Credential::Basic(_)) && !self.manner().repeats_id;
        if !is_named && form.get("client_id").is_none() {
            form.add("client_id", &client.id);
        }
        match &client.credential {
            Credential::None => {}
            Credential::Post(secret) => form.add("client_secret", secret),
            Credential::Basic(secret) => {
                let credentials = STANDARD.encode(format!("{}:{}", in_form(&client.id), in_form(secret)));
                self.conceal(&credentials);
                request.headers.set("authorization", format!("Basic {credentials}"));
            }
            Credential::Key(keys) => {
                let server = self.server();
                let issuer = server.metadata["issuer"].as_str().unwrap_or(&server.issuer);
                let audience = [issuer, server.metadata["token_endpoint"].as_str().unwrap_or(issuer)];
                form.add("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
                form.add("client_assertion", assertion(keys, &client.id, &audience, now(), fault));
            }
        }
    }

    /// The claims of the access token. Those of an opaque one get into the transcript by introspection, if at all.
    pub(super) async fn reveal(&self, client: &Client, tokens: &Tokens) -> Value {
        if let Some(jws) = Jws::parse(tokens.access()) {
            return jws.claims;
        }
        let answer = self.aside(self.inspect(client, tokens.access())).await;
        answer.map(|(_, answer)| answer.json().clone()).unwrap_or_default()
    }

    /// A client to which the server says that `owner`'s `token` is active, and that answer. Many servers tell a
    /// public client nothing, and a confidential one about any token.
    pub(super) async fn inspect(&self, owner: &Client, token: &str) -> Result<(Client, Arc<Exchange>), Halt> {
        let ask = async |client: Client| {
            Ok((client.clone(), served(self.make(&self.introspection_call(&client, token)?).await)?))
        };
        match ask(owner.clone()).await {
            Err(Halt::Step(_)) if matches!(owner.credential, Credential::None) => {
                ask(self.enrol(&Wish::user(ClientKind::Confidential)).await?).await
            }
            answer => answer,
        }
    }
}
