//! One party talking to the server. Flows say what it asks for; the lifecycle's rules are kept here.

use std::rc::Rc;
use std::sync::Arc;

use hopcheck_core::transcript::{Exchange, Party, Purpose};
use serde_json::json;
use tokio::time::timeout;
use url::{Position, Url};

use super::event_session::EventSession;
use super::{Lifecycle, Message, Variant, elicitation, polling};
use crate::credentials::Credentials;
use crate::http::{Connection, Incoming};
use crate::player::served;
use crate::recorder::{self, Recorder, Watch};

/// A list with more pages than this is not read to its end.
const MOST_PAGES: usize = 200;

/// The session that a caller's requests name. Whoever has a copy can name it.
#[derive(Debug, Clone, Default)]
pub(crate) enum Session {
    #[default]
    None,
    Id(String),
    Stream(Rc<EventSession>),
}

impl Session {
    /// What an attacker would have to guess.
    pub fn identifier(&self) -> Option<&str> {
        match self {
            Self::None => None,
            Self::Id(id) => Some(id),
            Self::Stream(session) => Some(session.endpoint.as_str()),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Caller<'a> {
    pub recorder: &'a Recorder<'a>,
    pub variant: &'a Variant,
    pub party: Party,
    pub purpose: Purpose,
    pub credentials: Credentials,
    pub endpoint: Url,
    pub connection: Connection,
    pub session: Session,
    /// Whether to read each reply to its end, so that the next request can use the same TCP connection.
    pub keeps_alive: bool,
    /// The modes of elicitation that it declares with `initialize`.
    pub elicits: &'static [&'static str],
}

impl<'a> Caller<'a> {
    pub fn new(recorder: &'a Recorder<'a>, variant: &'a Variant, party: Party, credentials: Credentials) -> Self {
        Self {
            recorder,
            variant,
            party,
            purpose: Purpose::Setup,
            credentials,
            endpoint: variant.endpoint.clone(),
            connection: recorder.world.network.connection(),
            session: Session::None,
            keeps_alive: false,
            elicits: &[],
        }
    }

    /// The same caller, whose requests are from now on the ones under test.
    pub fn probing(self) -> Self {
        Self { purpose: Purpose::Probe, ..self }
    }

    /// Makes the first request of the lifecycle, and keeps any session that it opens.
    pub async fn greet(&mut self, handshake: &Message) -> Arc<Exchange> {
        let mut exchange = self.prepare(handshake);
        let Some(incoming) = self.perform(&mut exchange).await else {
            return self.recorder.record(exchange);
        };
        match self.variant.lifecycle() {
            Lifecycle::EventStream if exchange.is_served() => {
                let session = EventSession::open(self, incoming, &mut exchange).await;
                self.session = session.map_or(Session::None, |session| Session::Stream(session.into()));
            }
            Lifecycle::Initialized => {
                if let Some(id) = exchange.header("mcp-session-id") {
                    self.session = Session::Id(id.to_owned());
                    let mut farewell = self.prepare(&Message::end_session()).request;
                    self.credentials.stamp(self.recorder.world, &self.connection, &mut farewell);
                    self.recorder.at_end(&self.connection, farewell);
                }
                polling::follow(self, &mut exchange, incoming.retry()).await;
            }
            _ => {}
        }
        self.recorder.record(exchange)
    }

    /// Finishes a handshake that [`greet`](Self::greet) began. An error is the exchange that was not served.
    pub async fn settle_in(&self) -> Result<(), Arc<Exchange>> {
        if self.variant.lifecycle() == Lifecycle::EventStream {
            served(self.send(&Message::initialize(self.variant.version)).await)?;
        }
        if self.variant.lifecycle() != Lifecycle::Stateless {
            // Whatever becomes of this, it is the next request that shows what the caller can get.
            let aside = Self { purpose: Purpose::Setup, ..self.clone() };
            aside.send(&Message::notification("notifications/initialized", json!({}))).await;
        }
        Ok(())
    }

    /// Opens a session, if the server has them and the caller has none yet.
    pub async fn connect(&mut self) -> Result<(), Arc<Exchange>> {
        if self.variant.has_sessions && matches!(self.session, Session::None) {
            served(self.greet(&Message::handshake(self.variant)).await)?;
            self.settle_in().await?;
        }
        Ok(())
    }

    /// Connects and then sends `message`. Returns the exchange that decided the matter.
    pub async fn ask(&mut self, message: &Message) -> Arc<Exchange> {
        if message.method == Message::handshake(self.variant).method && matches!(self.session, Session::None) {
            return self.greet(message).await;
        }
        self.elicits = if self.elicits.is_empty() { message.elicits } else { self.elicits };
        match self.connect().await {
            Ok(()) => self.send(message).await,
            Err(refusal) => refusal,
        }
    }

    /// Sends `message` in whatever session the caller has, and approves it if the server asks and the message says how.
    pub async fn send(&self, message: &Message) -> Arc<Exchange> {
        Box::pin(async { elicitation::answer_rounds(self, message, self.round(message).await).await }).await
    }

    /// One request and its answer.
    pub(super) async fn round(&self, message: &Message) -> Arc<Exchange> {
        let mut exchange = self.prepare(message);
        let mut incoming = elicitation::perform_listening(self, message, &mut exchange).await;
        if let Some(incoming) = incoming.as_mut().filter(|_| self.variant.lifecycle() == Lifecycle::Initialized) {
            elicitation::answer_on_stream(self, message, &mut exchange, incoming).await;
            polling::follow(self, &mut exchange, incoming.retry()).await;
        }
        if let Some(mut incoming) = incoming.filter(|_| self.keeps_alive) {
            let _ = timeout(Watch::FIRST.window, incoming.drain()).await;
        }
        if let Session::Stream(session) = &self.session {
            session.collect(self, &mut exchange).await;
        }
        self.recorder.record(exchange)
    }

    /// Sends a list request, and then one for each further page.
    pub async fn list(&self, method: &'static str) -> Vec<Arc<Exchange>> {
        let mut pages = vec![self.send(&Message::plain(method)).await];
        while let Some(cursor) =
            pages.last().and_then(|page| page.result()?["nextCursor"].as_str()).filter(|cursor| !cursor.is_empty())
        {
            let bytes: usize = pages.iter().flat_map(|page| &page.response).map(|response| response.body.len()).sum();
            if pages.len() == MOST_PAGES || bytes > crate::http::LARGEST_BODY {
                break;
            }
            let page = self.send(&Message::request(method, json!({"cursor": cursor}))).await;
            pages.push(page);
        }
        pages
    }

    pub(super) async fn perform(&self, exchange: &mut Exchange) -> Option<Incoming> {
        // A flow's future holds one of these for each request that it makes, and unboxed they would fill the stack.
        Box::pin(self.credentials.perform(self.recorder, &self.connection, exchange)).await
    }

    pub(super) fn prepare(&self, message: &Message) -> Exchange {
        let Credentials { headers, query, client_info, .. } = &self.credentials;
        let (mut url, mut headers) = (self.endpoint.clone(), headers.clone());
        match &self.session {
            Session::None => {}
            Session::Id(id) => headers.set("mcp-session-id", id),
            Session::Stream(session) => url = session.endpoint.clone(),
        }
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        let client_info =
            client_info.clone().unwrap_or_else(|| json!({"name": "hopcheck", "version": env!("CARGO_PKG_VERSION")}));
        let url = match (&message.path, url.query()) {
            (None, _) => url.into(),
            (Some(path), None) => format!("{}{path}", &url[..Position::BeforePath]),
            (Some(path), Some(query)) => format!("{}{path}?{query}", &url[..Position::BeforePath]),
        };
        let (request, goal) = message.write(self.variant, url, headers, &client_info, self.elicits);
        let label = self.connection.label(&message.label);
        Exchange {
            marker: message.marker.clone(),
            ..recorder::exchange(self.party, self.purpose, &label, request, goal)
        }
    }
}
