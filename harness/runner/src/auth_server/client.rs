//! The clients that flows act as: registered for one trial, published as a document, or listed in the target file.

use std::rc::Rc;

use hopcheck_core::flow::oauth::ClientKind as Kind;
use hopcheck_core::forge::{Algorithm, KeyRing};
use hopcheck_core::ledger::unique;
use hopcheck_core::oracle::is_loopback;
use hopcheck_core::oracle::oauth::REGISTRATION;
use hopcheck_core::transcript::{Goal, Party, Request};
use serde_json::{Value, json};
use url::Url;

use super::stage::Stage;
use crate::party::{Documents, reply};
use crate::player::{Halt, require, served, skip};

pub(super) const NEEDS_REGISTRATION: &str = "this needs a server where clients register themselves";

#[derive(Debug, Clone)]
pub(super) struct Client {
    pub id: String,
    pub credential: Credential,
    pub redirects: Vec<String>,
    pub party: Party,
    /// What the server answered to its registration.
    pub registration: Value,
}

#[derive(Debug, Clone)]
pub(super) enum Credential {
    None,
    Basic(String),
    Post(String),
    Key(Rc<KeyRing>),
}

/// The client that a flow wants.
#[derive(Debug, Clone)]
pub(super) struct Wish {
    pub kind: Kind,
    pub party: Party,
    /// With `None`, the one that the survey found to work.
    pub redirects: Option<Vec<String>>,
    /// Beside codes and refresh tokens.
    pub grants: Vec<&'static str>,
    /// Further metadata.
    pub members: Value,
    /// A client that it must not be.
    pub besides: Option<String>,
}

impl Wish {
    pub fn user(kind: Kind) -> Self {
        Self { kind, party: Party::User, redirects: None, grants: Vec::new(), members: json!({}), besides: None }
    }

    pub fn attacker() -> Self {
        Self { party: Party::Attacker, ..Self::user(Kind::Default) }
    }

    /// Another client like `client`, which this wish gave.
    pub fn twin(&self, client: &Client) -> Self {
        Self { besides: Some(client.id.clone()), ..self.clone() }
    }
}

fn method(kind: Kind) -> &'static str {
    match kind {
        Kind::Basic => "client_secret_basic",
        Kind::Post => "client_secret_post",
        Kind::Key | Kind::DocumentWithKey => "private_key_jwt",
        _ => "none",
    }
}

impl<'a> Stage<'a> {
    /// The client for `wish`, with its redirect URIs known to the browsers.
    pub(super) async fn enrol(&self, wish: &Wish) -> Result<Client, Halt> {
        let kind = self.settle(wish.kind)?;
        let client = match kind {
            Kind::Document | Kind::DocumentWithKey => {
                let (name, documents) = (unique(), self.documents()?);
                let (client, document) =
                    self.describe(&Wish { kind, ..wish.clone() }, format!("{}/{name}", documents.origin));
                documents.publish(&name, reply(200, &document));
                client
            }
            _ if !self.manner().registers => self.listed(kind, wish)?,
            _ => match self.register(kind, wish).await {
                Err(Halt::Skip(reason)) => self.listed(kind, wish).map_err(|_| skip(reason))?,
                registered => registered?,
            },
        };
        self.recognise(&client);
        Ok(client)
    }

    pub(super) fn recognise(&self, client: &Client) {
        let attackers = &self.manner().redirects[1];
        for uri in &client.redirects {
            self.sites.add(uri, if uri == attackers { Party::Attacker } else { Party::Client });
        }
    }

    pub(super) fn documents(&self) -> Result<&'a Documents, Halt> {
        self.profile.documents.as_ref().map_err(skip)
    }

    /// The one kind that `kind` stands for at this server.
    fn settle(&self, kind: Kind) -> Result<Kind, Halt> {
        let methods = self.server().supported("token_endpoint_auth_methods").unwrap_or(vec![method(Kind::Basic)]);
        let usual = self.manner().kind;
        let choices = match kind {
            Kind::Default => return Ok(usual),
            Kind::Confidential if matches!(usual, Kind::Basic | Kind::Post) => return Ok(usual),
            // Many servers that take public clients do not say so.
            Kind::Public | Kind::Document => return Ok(kind),
            Kind::Confidential => &[Kind::Basic, Kind::Post][..],
            _ => std::slice::from_ref(&kind),
        };
        let advertised = choices.iter().find(|choice| methods.contains(&method(**choice)));
        advertised.copied().ok_or_else(|| skip(format!("the server does not advertise {}", method(choices[0]))))
    }

    /// The metadata for `wish`, and the client that it describes if its id is `id`.
    pub(super) fn describe(&self, wish: &Wish, id: String) -> (Client, Value) {
        let (manner, is_attackers) = (self.manner(), wish.party == Party::Attacker);
        let redirects =
            wish.redirects.clone().unwrap_or_else(|| vec![manner.redirects[usize::from(is_attackers)].clone()]);
        let is_native =
            redirects.iter().any(|uri| Url::parse(uri).is_ok_and(|url| is_loopback(&url) || !url.has_host()));
        let refreshes = self.server().supported("grant_types").is_none_or(|grants| grants.contains(&"refresh_token"));
        let grants =
            ["authorization_code"].into_iter().chain(refreshes.then_some("refresh_token")).chain(wish.grants.clone());
        let mut metadata = json!({
            "client_name": if is_attackers { "Hopcheck Lookalike" } else { "Hopcheck Notes" },
            "redirect_uris": redirects,
            "application_type": if is_native { "native" } else { "web" },
            "grant_types": Vec::from_iter(grants),
            "response_types": ["code"],
            "token_endpoint_auth_method": method(wish.kind),
        });
        if !id.is_empty() {
            metadata["client_id"] = id.as_str().into();
        }
        if !manner.scopes.is_empty() {
            metadata["scope"] = manner.scopes.join(" ").into();
        }
        let mut credential = Credential::None;
        if matches!(wish.kind, Kind::Key | Kind::DocumentWithKey) {
            let keys = KeyRing::generate();
            metadata["jwks"] = json!({"keys": [keys.jwk(Algorithm::Es256)]});
            metadata["token_endpoint_auth_signing_alg"] = Algorithm::Es256.as_str().into();
            credential = Credential::Key(keys.into());
        }
        if let Some(members) = metadata.as_object_mut() {
            members.extend(wish.members.as_object().cloned().unwrap_or_default());
            members.retain(|_, value| !value.is_null());
        }
        (Client { id, credential, redirects, party: wish.party, registration: Value::Null }, metadata)
    }

    async fn register(&self, kind: Kind, wish: &Wish) -> Result<Client, Halt> {
        let (client, metadata) = self.describe(&Wish { kind, ..wish.clone() }, String::new());
        let url = self.server().endpoint("registration")?;
        let request = json_request(
            "POST",
            url.as_str(),
            &metadata,
            self.world().file.authorization.registration_token.as_deref(),
        );
        let answer = served(self.send(wish.party, REGISTRATION, request, Goal::Member("client_id")).await)?;
        let registration = answer.json().clone();

        // The server may register another method than the one that was asked for.
        let secret = registration["client_secret"].as_str().filter(|secret| !secret.is_empty()).map(str::to_owned);
        let registered = registration["token_endpoint_auth_method"].as_str().unwrap_or(method(kind));
        let credential = match (kind, secret) {
            _ if registered != method(kind) => {
                return Err(skip(format!("the server registers no client for {}", method(kind))));
            }
            (Kind::Basic, Some(secret)) => Credential::Basic(secret),
            (Kind::Post, Some(secret)) => Credential::Post(secret),
            (Kind::Basic | Kind::Post, None) => return Err(skip("the server gives its clients no secret")),
            _ => client.credential.clone(),
        };
        Ok(Client {
            id: registration["client_id"].as_str().unwrap_or_default().to_owned(),
            credential,
            registration,
            ..client
        })
    }

    /// A listed client is the user's own and stays as it is, so it serves no wish for more.
    fn listed(&self, kind: Kind, wish: &Wish) -> Result<Client, Halt> {
        let is_plain = wish.redirects.is_none() && wish.members == json!({}) && wish.party == Party::User;
        require(is_plain && kind != Kind::Key, NEEDS_REGISTRATION)?;
        let fits = |secret: &Option<String>| secret.is_some() == (kind != Kind::Public);
        let mut fitting = self.profile.listed.iter().filter(|client| fits(&client.secret));
        let listed = fitting.find(|client| Some(&client.id) != wish.besides.as_ref()).ok_or_else(|| {
            let (which, what) = (
                if wish.besides.is_some() { "second " } else { "" },
                if kind == Kind::Public { "without" } else { "with" },
            );
            skip(format!("list a {which}client {what} a `secret` under `[clients]` in the target file"))
        })?;
        let credential = match listed.secret.clone() {
            Some(secret) if kind == Kind::Basic => Credential::Basic(secret),
            secret => secret.map_or(Credential::None, Credential::Post),
        };
        let redirects = vec![listed.redirect_uri.clone()];
        Ok(Client { id: listed.id.clone(), credential, redirects, party: wish.party, registration: Value::Null })
    }
}

pub(super) fn json_request(method: &str, url: &str, body: &Value, token: Option<&str>) -> Request {
    let mut request =
        Request { method: method.to_owned(), url: url.to_owned(), body: body.to_string(), ..Request::default() };
    request.headers.set("content-type", "application/json");
    token.inspect(|token| request.headers.set("authorization", format!("Bearer {token}")));
    request
}
