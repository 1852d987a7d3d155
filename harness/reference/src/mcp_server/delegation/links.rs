//! The pages of a URL-mode approval. Anyone can be sent its link, so whoever opens it must sign in as its starter.

use axum::{
    http::{
        Method, StatusCode,
        header::{CACHE_CONTROL, COOKIE, SET_COOKIE},
        request::Parts,
    },
    response::{IntoResponse, Redirect, Response},
};
use serde::{Deserialize, Serialize};
use url::Url;

use super::seal::Seal;
use crate::{
    Error,
    bearer::{Principal, now},
    delegation::Settings,
    environment::Environment,
    es256,
    guard::{Guard, Guards},
    head::query_parameter,
    identifiers::random,
    issuer::Issuer,
    secrets::{TagKey, is_same_secret, s256},
    store::SharedSet,
};

const START_PATH: &str = "/link";
const CALLBACK_PATH: &str = "/link/callback";
const BROWSER_COOKIE: &str = "link-browser=";

pub struct Links {
    resource: Url,
    issuer: Issuer,
    seal: Seal,
    /// By the approval's id.
    completed: SharedSet,
    guards: Guards,
}

#[derive(Serialize, Deserialize)]
struct Ticket {
    approval: String,
    expires: f64,
    /// A tag, since a URL is no place for a user's name.
    starter: String,
}

#[derive(Deserialize)]
struct SignIn {
    id_token: String,
}

impl Links {
    pub fn new(
        environment: &Environment,
        settings: &Settings,
        issuer: &Issuer,
        key: &TagKey,
        guards: &Guards,
    ) -> Result<Self, Error> {
        Ok(Self {
            resource: environment.resource.clone(),
            issuer: issuer.clone(),
            seal: Seal { key: key.clone(), purpose: "link" },
            completed: SharedSet::open(environment.state_dir.join("links"), settings.approval_lifetime)?,
            guards: guards.clone(),
        })
    }

    pub fn url(&self, approval: &str, expires: f64, starter: &Principal) -> Url {
        let ticket = Ticket { approval: approval.to_owned(), expires, starter: self.tag(approval, &starter.subject) };
        let mut url = self.own_url(START_PATH);
        url.query_pairs_mut().append_pair("ticket", &self.seal.close(&ticket));
        if self.guards.off(Guard::ElicitationLinks) {
            url.query_pairs_mut().append_pair("user", &starter.subject);
        }
        url
    }

    /// A client's `accept` says only that its user agreed to open the link.
    pub async fn is_completed(&self, approval: &str) -> bool {
        self.guards.off(Guard::ElicitationOwner) || self.completed.contains(approval).await.unwrap_or(false)
    }

    /// `None` if the request is not for one of these pages.
    pub async fn page(&self, head: &Parts) -> Option<Response> {
        let page = match (&head.method, head.uri.path()) {
            (&Method::GET, START_PATH) => self.start(head),
            (&Method::GET, CALLBACK_PATH) => self.finish(head).await,
            _ => return None,
        };
        let page = page.ok_or((StatusCode::FORBIDDEN, "This link has expired, or is not yours."));
        Some(([(CACHE_CONTROL, "no-store")], page).into_response())
    }

    fn start(&self, head: &Parts) -> Option<Response> {
        let sealed = query_parameter(head, "ticket")?;
        self.open(&sealed)?;
        let browser = random::<16>();
        let mut url = self.issuer.authorization_endpoint.clone();
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.issuer.client.id),
            ("redirect_uri", self.own_url(CALLBACK_PATH).as_str()),
            ("scope", "openid"),
            ("state", &sealed),
            ("code_challenge", &s256(self.verifier(&sealed, &browser))),
            ("code_challenge_method", "S256"),
        ]);
        let secure = if self.resource.scheme() == "https" { "; Secure" } else { "" };
        let cookie = format!("{BROWSER_COOKIE}{browser}; Path={START_PATH}; HttpOnly; SameSite=Lax{secure}");
        Some(([(SET_COOKIE, cookie)], Redirect::to(url.as_str())).into_response())
    }

    async fn finish(&self, head: &Parts) -> Option<Response> {
        let sealed = query_parameter(head, "state")?;
        let ticket = self.open(&sealed)?;
        let mut cookies = head.headers.get(COOKIE)?.to_str().ok()?.split(';');
        let browser = cookies.find_map(|cookie| cookie.trim().strip_prefix(BROWSER_COOKIE))?;
        let person = self.redeem(&query_parameter(head, "code")?, &self.verifier(&sealed, browser)).await?;
        if self.guards.on(Guard::ElicitationOwner)
            && !is_same_secret(&self.tag(&ticket.approval, &person), &ticket.starter)
        {
            return None;
        }
        self.completed.insert(&ticket.approval).await.ok()?;
        Some("Your account is linked. You can close this page.".into_response())
    }

    /// The `sub` of whoever signed in.
    async fn redeem(&self, code: &str, verifier: &str) -> Option<String> {
        let callback = self.own_url(CALLBACK_PATH);
        let form = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", callback.as_str()),
            ("code_verifier", verifier),
        ];
        let SignIn { id_token } = self.issuer.grant(&form).await.ok()?;
        // It comes straight from the token endpoint, so it needs no signature (OpenID Connect Core, section 3.1.3.7).
        let claims = es256::unverified_claims(&id_token)?;
        let is_ours = claims["iss"] == self.issuer.name && claims["aud"] == self.issuer.client.id;
        claims["sub"].as_str().filter(|_| is_ours).map(String::from)
    }

    fn open(&self, sealed: &str) -> Option<Ticket> {
        self.seal.open(sealed).filter(|ticket: &Ticket| now() < ticket.expires)
    }

    /// Derived, so that a code works only in the browser that asked for it, and no node has to remember which.
    fn verifier(&self, sealed: &str, browser: &str) -> String {
        self.seal.key.tag("verifier", &format!("{sealed} {browser}"))
    }

    fn tag(&self, approval: &str, subject: &str) -> String {
        self.seal.key.tag("starter", &format!("{approval} {subject}"))
    }

    fn own_url(&self, path: &str) -> Url {
        let mut url = self.resource.clone();
        url.set_path(path);
        url
    }
}
