//! JSON-RPC with the server, over the newest transport that it speaks.

mod sse;
mod transport;

use reqwest::{Method, Response, StatusCode, header::HeaderMap};
use serde_json::{Value, json};

use self::{
    sse::EventStream,
    transport::{SESSION_HEADER, STATELESS, Transport},
};
use super::{
    Client,
    endpoint::Endpoint,
    failure::{Failure, Result},
    http, questions,
};
use crate::Guard;

const WITH_SESSIONS: &[&str] = &["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/// The code that MCP gives to a request which the user rejects.
const REJECTED: i32 = -1;

pub struct Connection<'a, 'c> {
    client: &'c Client,
    endpoint: &'a mut Endpoint<'c>,
    transport: Transport,
    last_id: u64,
}

impl<'a, 'c> Connection<'a, 'c> {
    pub async fn open(client: &'c Client, endpoint: &'a mut Endpoint<'c>) -> Result<Self> {
        let mut connection = Self { client, endpoint, transport: Transport::Stateless, last_id: 0 };
        if connection.discover().await? {
            return Ok(connection);
        }
        connection.transport = Transport::Streamable { session: None, revision: None };
        match connection.initialize().await {
            Err(Failure::Status(StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED)) => {
                connection.transport = connection.open_stream().await?;
                connection.initialize().await?;
            }
            outcome => outcome?,
        }
        Ok(connection)
    }

    pub fn access_token(&self) -> Option<&str> {
        self.endpoint.account.access_token()
    }

    /// The result of a request. `mirrored` is sent only in the revision that has such headers.
    pub async fn request(&mut self, method: &str, params: Value, mirrored: HeaderMap) -> Result<Value> {
        self.last_id += 1;
        let request = json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        let response = self.post(request, mirrored).await?;
        let mut reply = match self.transport {
            Transport::HttpSse { .. } => self.await_reply(None).await?,
            _ if sse::is_stream(&response) => self.await_reply(Some(EventStream::new(response))).await?,
            _ => http::json(response).await?,
        };
        match reply.get_mut("result") {
            Some(result) if result.is_object() => Ok(result.take()),
            _ => Err(Failure::Server(reply["error"].to_string())),
        }
    }

    pub async fn close(self) {
        if let Transport::Streamable { session: Some(_), .. } = self.transport
            && let Ok(request) = self.transport.request(self.client, Method::DELETE).build()
        {
            // A server need not let its clients end their sessions.
            let _ = self.endpoint.send(&request).await;
        }
    }

    /// Whether the server speaks the stateless revision.
    async fn discover(&mut self) -> Result<bool> {
        match self.request("server/discover", json!({}), HeaderMap::new()).await {
            Ok(result) => Ok(result["supportedVersions"].as_array().is_some_and(|all| all.contains(&STATELESS.into()))),
            Err(Failure::Status(status)) if status.is_client_error() => Ok(false),
            Err(Failure::Server(_)) => Ok(false),
            Err(failure) => Err(failure),
        }
    }

    async fn initialize(&mut self) -> Result<()> {
        let params = json!({
            "protocolVersion": WITH_SESSIONS[0],
            "capabilities": questions::capabilities(),
            "clientInfo": transport::client_info(),
        });
        let result = self.request("initialize", params, HeaderMap::new()).await?;
        let agreed = WITH_SESSIONS.iter().copied().find(|revision| result["protocolVersion"] == *revision);
        let agreed = agreed.ok_or(Failure::Stopped("the server speaks no revision that the client does"))?;
        if let Transport::Streamable { revision, .. } = &mut self.transport {
            *revision = Some(agreed);
        }
        self.post(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}), HeaderMap::new()).await?;
        Ok(())
    }

    async fn open_stream(&mut self) -> Result<Transport> {
        let Client { guards, http, trial, .. } = self.client;
        let request = http.request(Method::GET, &trial.server).header("accept", sse::MEDIA_TYPE).build()?;
        let mut stream = EventStream::new(successful(self.endpoint.send(&request).await?)?);
        let messages = trial.server.join(&stream.next("endpoint").await?)?;
        if guards.on(Guard::ClientLeaksOwnServer) && messages.origin() != trial.server.origin() {
            return Err(Failure::Stopped("the server wants its messages sent to another origin"));
        }
        Ok(Transport::HttpSse { messages, stream: Box::new(stream) })
    }

    async fn post(&mut self, message: Value, mirrored: HeaderMap) -> Result<Response> {
        let request = self.transport.post(self.client, message, mirrored).build()?;
        let response = successful(self.endpoint.send(&request).await?)?;
        if let Transport::Streamable { session: session @ None, .. } = &mut self.transport {
            *session = response.headers().get(SESSION_HEADER).cloned();
        }
        Ok(response)
    }

    /// Reads the request's own stream, or else the connection's, and answers the server's requests on the way.
    async fn await_reply(&mut self, mut own: Option<EventStream>) -> Result<Value> {
        loop {
            let stream = own.as_mut().or(self.transport.stream()).ok_or(Failure::Stopped("no reply can come"))?;
            let message: Value = serde_json::from_str(&stream.next("message").await?)?;
            match (message.get("method"), message.get("id")) {
                (None, Some(id)) if *id == self.last_id => return Ok(message),
                (Some(_), Some(id)) => {
                    let mut reply = json!({"jsonrpc": "2.0", "id": id});
                    match questions::answer(self.client, &message) {
                        Ok(result) => reply["result"] = result,
                        Err(failure) => reply["error"] = json!({"code": REJECTED, "message": failure.to_string()}),
                    }
                    self.post(reply, HeaderMap::new()).await?;
                }
                _ => {}
            }
        }
    }
}

fn successful(response: Response) -> Result<Response> {
    if response.status().is_success() { Ok(response) } else { Err(Failure::Status(response.status())) }
}
