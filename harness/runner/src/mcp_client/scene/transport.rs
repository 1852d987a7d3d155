//! The server's three lifecycles: stateless requests, sessions over Streamable HTTP, and HTTP+SSE.

use std::collections::HashMap;

use hopcheck_core::Revision;
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::{Party, Response};
use hopcheck_core::visit::{SERVER_NAME, SecretKind, Step};
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::tools::{Outcome, done};
use super::vault::Vault;
use super::{Call, Server};
use crate::party::{Reply, reply, reply_as};

/// Where a client of HTTP+SSE posts.
pub(super) const MESSAGES: &str = "/messages";
const VERSION: &str = "io.modelcontextprotocol/protocolVersion";

/// The event streams that are open.
#[derive(Default)]
pub(in crate::mcp_client) struct Streams {
    /// The origin that the `endpoint` event names, where that is not the server's own.
    pub endpoint_origin: String,
    /// The one that carries every answer, under HTTP+SSE.
    only: Option<UnboundedSender<String>>,
    /// By the id of each question that awaits its answer: the call's id, and the stream that its result goes on.
    questions: HashMap<String, (Value, UnboundedSender<String>)>,
}

fn event(message: &Value) -> String {
    format!("event: message\ndata: {message}\n\n")
}

fn open(first: String) -> (UnboundedSender<String>, Reply) {
    let (sender, receiver) = unbounded_channel();
    (sender, Reply { rest: Some(receiver), ..reply_as(200, "text/event-stream", first).into() })
}

fn empty(status: u16) -> Reply {
    Response { status, ..Response::default() }.into()
}

fn error(id: &Value, code: i32, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

fn result(id: &Value, result: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

impl Server {
    /// Carries out a request of `user`'s, in whichever lifecycle it belongs to.
    pub(super) fn carry(&mut self, call: &Call, user: usize, vault: &mut Vault) -> Reply {
        let is_http_sse = call.request.location().ends_with(MESSAGES);
        let is_stateless =
            call.json["params"]["_meta"].get(VERSION).is_some() || call.json["method"] == "server/discover";
        match (call.request.method.as_str(), call.step) {
            ("GET", _) => self.open_http_sse(call),
            ("DELETE", _) => empty(204),
            ("POST", _) if self.only == Some(Revision::Mcp20241105) && !is_http_sse => empty(405),
            ("POST", Step::Message) => self.take_message(&call.json),
            ("POST", Step::Stream) => {
                reply(400, &error(&Value::Null, -32700, "The body is no JSON-RPC message")).into()
            }
            ("POST", _) if is_http_sse => self.over_http_sse(call, user),
            ("POST", _) if is_stateless => self.stateless(call, user).into(),
            ("POST", _) => self.in_session(call, user, vault),
            _ => empty(405),
        }
    }

    fn speaks(&self, revision: Revision) -> bool {
        self.only.is_none_or(|only| only == revision)
    }

    fn stateless(&mut self, call: &Call, user: usize) -> Response {
        let (id, newest) = (&call.json["id"], Revision::Mcp20260728);
        if !self.speaks(newest) {
            return reply(400, &error(id, -32000, "The server is not initialized"));
        }
        if call.json["params"]["_meta"].get(VERSION).is_some_and(|version| version != newest.as_str()) {
            return self.unsupported(id, &call.json["params"]["_meta"][VERSION]);
        }
        self.spoken = Some(newest);
        let mut message = self.respond(call, user, newest);
        if let Some(result) = message.get_mut("result").and_then(Value::as_object_mut) {
            result.entry("resultType").or_insert("complete".into());
            if call.step != Step::Call {
                result.entry("ttlMs").or_insert(0.into());
                result.insert("cacheScope".to_owned(), "private".into());
            }
            result.insert("_meta".to_owned(), json!({"io.modelcontextprotocol/serverInfo": identity()}));
        }
        reply(200, &message)
    }

    fn unsupported(&self, id: &Value, requested: &Value) -> Response {
        let mut message = error(id, -32022, "Unsupported protocol version");
        message["error"]["data"] = json!({"supported": self.revisions(), "requested": requested});
        reply(400, &message)
    }

    /// The revisions that it speaks, newest first.
    fn revisions(&self) -> Vec<Revision> {
        let mut revisions: Vec<_> =
            Revision::Mcp20260728.siblings().filter(|revision| self.speaks(*revision)).collect();
        revisions.reverse();
        revisions
    }

    fn in_session(&mut self, call: &Call, user: usize, vault: &mut Vault) -> Reply {
        let requested = &call.json["params"]["protocolVersion"];
        if self.only == Some(Revision::Mcp20260728) {
            return self.unsupported(&call.json["id"], requested).into();
        }
        let is_initialize = call.json["method"] == "initialize";
        let wanted =
            self.revisions().into_iter().find(|known| requested == known.as_str() && *known < Revision::Mcp20260728);
        let revision = wanted.or(self.spoken.filter(|_| !is_initialize)).or(self.only).unwrap_or(Revision::Mcp20251125);
        // A stateless request may have come first, from a client that tries both lifecycles.
        let revision = revision.min(Revision::Mcp20251125);
        self.spoken = Some(revision);

        let message = self.respond(call, user, revision);
        if message.get("method").is_some() {
            let (stream, reply) = open(event(&message));
            self.await_answer(&message, call, stream);
            return reply;
        }
        let mut response = reply(200, &message);
        if is_initialize {
            response.headers.set("mcp-session-id", vault.give(SecretKind::Session, Party::Server, unique()));
        }
        response.into()
    }

    fn open_http_sse(&mut self, call: &Call) -> Reply {
        let headers = &call.request.headers;
        let wants_events = headers.all("accept").any(|accepted| accepted.contains("text/event-stream"));
        let is_in_newer_lifecycle =
            self.spoken > Some(Revision::Mcp20241105) || headers.get("mcp-session-id").is_some();
        if !self.speaks(Revision::Mcp20241105) || !wants_events || is_in_newer_lifecycle {
            return empty(405);
        }
        let (stream, reply) = open(format!("event: endpoint\ndata: {}{MESSAGES}\n\n", self.streams.endpoint_origin));
        self.streams.only = Some(stream);
        reply
    }

    fn over_http_sse(&mut self, call: &Call, user: usize) -> Reply {
        let Some(stream) = self.streams.only.clone() else { return empty(404) };
        self.spoken = Some(Revision::Mcp20241105);
        let message = self.respond(call, user, Revision::Mcp20241105);
        // A client that has closed its stream has no use for the answer.
        let _ = stream.send(event(&message));
        if message.get("method").is_some() {
            self.await_answer(&message, call, stream);
        }
        empty(202)
    }

    fn await_answer(&mut self, question: &Value, call: &Call, stream: UnboundedSender<String>) {
        self.streams.questions.insert(question["id"].to_string(), (call.json["id"].clone(), stream));
    }

    fn take_message(&mut self, message: &Value) -> Reply {
        if let Some((id, stream)) = self.streams.questions.remove(&message["id"].to_string()) {
            self.reached = Some(Step::Call);
            let _ = stream.send(event(&result(&id, &done())));
        }
        empty(202)
    }

    /// The response to a JSON-RPC request, or a question that has to be answered first.
    fn respond(&mut self, call: &Call, user: usize, revision: Revision) -> Value {
        let (id, capabilities) = (&call.json["id"], json!({"tools": {}}));
        let outcome = match call.json["method"].as_str().unwrap_or_default() {
            "initialize" => Outcome::Done(
                json!({"protocolVersion": revision, "capabilities": capabilities, "serverInfo": identity()}),
            ),
            "server/discover" => {
                Outcome::Done(json!({"supportedVersions": self.revisions(), "capabilities": capabilities}))
            }
            "ping" => Outcome::Done(json!({})),
            "tools/list" => Outcome::Done(self.tools.list(&call.json["params"], user)),
            "tools/call" => self.tools.call(&call.json["params"], revision),
            "resources/list" => Outcome::Done(json!({"resources": []})),
            "prompts/list" => Outcome::Done(json!({"prompts": []})),
            _ => return error(id, -32601, "Method not found"),
        };
        match outcome {
            Outcome::Done(value) => {
                self.reached = self.reached.max(Some(call.step));
                result(id, &value)
            }
            Outcome::Aside(value) => result(id, &value),
            Outcome::Ask(mut question) => {
                question["jsonrpc"] = "2.0".into();
                question["id"] = unique().into();
                question
            }
            Outcome::Invalid(reason) => error(id, -32602, reason),
        }
    }
}

fn identity() -> Value {
    json!({"name": SERVER_NAME, "version": env!("CARGO_PKG_VERSION")})
}
