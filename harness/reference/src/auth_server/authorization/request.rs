//! A client's request for authority, from when it has been validated until its user has answered.

use std::sync::Arc;

use axum::response::{IntoResponse, Response};

use super::{Callback, Terms};
use crate::{
    auth_server::{
        Server,
        browser::{page::Page, redirect},
        call::Call,
        clients::Client,
        failure::Failure,
        grant::{Grant, Latch, User},
        routes,
        scopes::Scopes,
        token::Device,
        tokens::{Kind, Token},
    },
    bearer::now,
    identifiers::random,
};

/// How long the user has to sign in and answer.
const ANSWER_SECONDS: f64 = 600.0;

pub struct Request {
    pub id: String,
    pub client: Arc<Client>,
    pub scopes: Scopes,
    pub purpose: Purpose,
    pub answered: Latch,
    expiry: f64,
}

/// How the answer reaches the client.
#[derive(Clone)]
pub enum Purpose {
    Redirect(Box<Callback>, Box<Terms>),
    Device(Arc<Device>),
}

impl Request {
    pub fn new(client: Arc<Client>, scopes: Scopes, purpose: Purpose) -> Arc<Self> {
        let (id, answered, expiry) = (random::<24>(), Latch::default(), now() + ANSWER_SECONDS);
        Arc::new(Self { id, client, scopes, purpose, answered, expiry })
    }

    /// The request as a flawed server has it, which believes what the browser says about the redirect URI.
    pub fn readdressed(&self, uri: &str) -> Option<Arc<Self>> {
        let Purpose::Redirect(callback, terms) = &self.purpose else { return None };
        let callback = Callback { url: uri.parse().ok()?, uri: uri.to_owned(), ..Callback::clone(callback) };
        Some(Self::new(self.client.clone(), self.scopes.clone(), Purpose::Redirect(callback.into(), terms.clone())))
    }

    /// The one that a page or a form is about.
    pub fn waiting(server: &Server, call: &Call) -> Result<Arc<Self>, Page> {
        let request = call.get("request").and_then(|id| server.requests.get(id));
        request.filter(|request| now() < request.expiry).ok_or_else(|| Page::error("It has expired.", &server.guards))
    }

    pub fn url(&self, server: &Server, page: &str) -> String {
        format!("{}?request={}", server.url(page), self.id)
    }

    pub fn callback(&self) -> Option<&Callback> {
        match &self.purpose {
            Purpose::Redirect(callback, _) => Some(callback),
            Purpose::Device(_) => None,
        }
    }

    /// Keeps the request, and takes the user to the consent page.
    pub fn ask(self: Arc<Self>, server: &Server) -> Response {
        server.requests.insert(self.id.clone(), self.clone());
        redirect(&self.url(server, routes::CONSENT))
    }

    /// Goes on once there is consent. A proxy has yet to learn who gave it.
    pub fn proceed(self: Arc<Self>, server: &Server, signed_in: Option<String>) -> Response {
        match (&server.upstream, signed_in) {
            (Some(upstream), _) => upstream.send_user(server, self),
            (None, Some(name)) => self.grant(server, User::named(&name)),
            (None, None) => Page::error("Nobody is signed in.", &server.guards).into_response(),
        }
    }

    pub fn grant(&self, server: &Server, user: User) -> Response {
        let grant = Grant::new(&self.client.id, Some(user), self.scopes.clone());
        match &self.purpose {
            Purpose::Redirect(callback, _) if !callback.is_verified => {
                Page::error("The client has not registered this redirect URI.", &server.guards).into_response()
            }
            Purpose::Redirect(callback, terms) => {
                let token = terms.wants_token.then(|| Token::new(server, Kind::Access, &grant).issue(server));
                let code = server.codes.issue(server, grant, &callback.uri, terms);
                callback.succeed(server, &code, token.and_then(Result::ok).as_deref())
            }
            Purpose::Device(device) => {
                device.answer.get_or_init(|| Ok(grant));
                Page::new("Done", &server.guards).line("You can go back to your device.").into_response()
            }
        }
    }

    pub fn refuse(&self, server: &Server, failure: Failure) -> Response {
        match &self.purpose {
            Purpose::Redirect(callback, _) => callback.fail(server, failure),
            Purpose::Device(device) => {
                device.answer.get_or_init(|| Err(failure));
                Page::new("Done", &server.guards).line("The device has been given nothing.").into_response()
            }
        }
    }
}
