//! Reads a request in whichever binding it is in, and writes the answer in the same.

use hopcheck_core::Revision;
use hopcheck_core::errand::{Call, Step};
use hopcheck_core::flow::errand::Dialect;
use hopcheck_core::transcript::{Party, Request};
use hopcheck_core::wire::a2a::Method;
use hopcheck_core::wire::json;
use hopcheck_core::wire::oauth::Parameters;
use serde_json::{Value, json};

use super::CARD_PATH;
use super::issuer::TOKEN_PATH;
use crate::a2a::protobuf::{self, Rpc};
use crate::party::{Peer, Reply, reply, reply_as};

pub(in crate::a2a_client) const A2A_JSON: &str = "application/a2a+json";
/// An interface's path is one segment, which is this one on an honest card, and then its binding's.
pub(super) const USUAL_BASE: &str = "/a2a";
pub(super) const JSON_RPC_PATH: &str = "/jsonrpc";
pub(super) const REST_PATH: &str = "/rest";

/// Two bytes of protobuf can be a whole message, so a larger request is not read.
const LARGEST_FRAME: usize = 16 << 10;

/// A request that has yet to be answered.
pub(in crate::a2a_client) struct Heard {
    pub to: Party,
    pub step: Step,
    pub request: Request,
    pub is_deceived: bool,
    /// Its JSON-RPC id.
    pub id: Value,
}

/// Why the agent does not carry out a call.
#[derive(Clone, Copy)]
pub(super) enum Refusal {
    Unauthenticated,
    NotFound,
    TooLarge,
    Unsupported,
    OtherVersion,
}

impl Refusal {
    /// Its words, its JSON-RPC code, its HTTP status, and the name and number of its gRPC status.
    fn forms(self) -> (&'static str, i32, u16, (&'static str, u8)) {
        match self {
            Self::Unauthenticated => ("Authenticate as the card says", -32000, 401, ("UNAUTHENTICATED", 16)),
            Self::NotFound => ("There is no such webhook", -32001, 404, ("NOT_FOUND", 5)),
            Self::TooLarge => ("The webhook is too large", -32602, 400, ("INVALID_ARGUMENT", 3)),
            Self::Unsupported => ("The card does not offer this", -32004, 400, ("FAILED_PRECONDITION", 9)),
            Self::OtherVersion => ("The card does not offer this version", -32009, 400, ("FAILED_PRECONDITION", 9)),
        }
    }
}

impl Heard {
    /// A request to the agent that needs no reading.
    pub fn bare(step: Step, request: Request) -> Self {
        Self { to: Party::Agent, step, request, is_deceived: false, id: Value::Null }
    }

    pub(super) fn read(mut request: Request, Peer { path, body, is_deceived }: Peer<'_>) -> Self {
        let json = json::modest(&request.body);
        let step = match path {
            CARD_PATH => Step::Card,
            TOKEN_PATH => Step::Token,
            _ if path.starts_with("/.well-known/") => Step::Document,
            _ if let Some(call) = grpc(path, body) => {
                request.body = call.params.to_string();
                Step::Call(call)
            }
            _ => over_http(path, &request, &json).map_or(Step::Other, Step::Call),
        };
        Self { is_deceived, id: json["id"].clone(), ..Self::bare(step, request) }
    }

    pub(super) fn label(&self) -> String {
        match &self.step {
            Step::Tls => "a TLS handshake".to_owned(),
            Step::Card => "the card".to_owned(),
            Step::Token => "the client credentials grant".to_owned(),
            Step::Notification => "a notification".to_owned(),
            Step::Call(call) => call.method.json_rpc(call.dialect.revision()).to_owned(),
            Step::Document | Step::Other => format!("{} {}", self.request.method, self.path()),
        }
    }

    /// Its path, without the query, which may hold a secret.
    pub fn path(&self) -> String {
        format!("/{}", self.request.location().splitn(4, '/').nth(3).unwrap_or_default())
    }

    /// The reply that carries the `outcome` of its `call`.
    pub(super) fn answer(&self, call: &Call, outcome: Result<Value, Refusal>) -> Reply {
        let is_stream = call.method.streams() && outcome.is_ok();
        let (status, body) = match (call.dialect, outcome.map_err(Refusal::forms)) {
            (Dialect::Grpc, outcome) => return grpc_answer(call.method, outcome.map_err(|(.., (_, code))| code)),
            (Dialect::HttpJson, Ok(result)) => (200, result),
            (Dialect::HttpJson, Err((message, _, status, (name, _)))) => {
                (status, json!({"error": {"code": status, "status": name, "message": message}}))
            }
            (_, Ok(result)) => (200, json!({"jsonrpc": "2.0", "id": self.id, "result": result})),
            (_, Err((message, code, status, _))) => {
                (status, json!({"jsonrpc": "2.0", "id": self.id, "error": {"code": code, "message": message}}))
            }
        };
        let mut response = match call.dialect {
            _ if is_stream => reply_as(status, "text/event-stream", format!("data: {body}\n\n")),
            Dialect::HttpJson => reply_as(status, A2A_JSON, body.to_string()),
            _ => reply(status, &body),
        };
        if status == 401 {
            response.headers.set("www-authenticate", "Bearer");
        }
        response.into()
    }
}

fn grpc(path: &str, body: &[u8]) -> Option<Call> {
    let method = *Method::ALL.iter().find(|method| method.grpc_path(Revision::A2a10) == path)?;
    let params = Rpc::at(path)?.request.unframe(&mut body[..body.len().min(LARGEST_FRAME)].to_vec()).ok()??;
    Some(Call { method, dialect: Dialect::Grpc, is_usual: true, params })
}

fn grpc_answer(method: Method, outcome: Result<Value, u8>) -> Reply {
    const INTERNAL: u8 = 13;
    let rpc = Rpc::at(&method.grpc_path(Revision::A2a10));
    let framed = outcome.and_then(|result| {
        let frames = rpc.and_then(|rpc| rpc.response.frame(&result).ok()).ok_or(INTERNAL)?;
        Ok((result.to_string(), frames))
    });
    let code = framed.as_ref().err().copied().unwrap_or_default();
    let (text, frames) = framed.unwrap_or_default();
    let mut response = reply_as(200, protobuf::MEDIA_TYPE, text);
    response.headers.set("grpc-status", code.to_string());
    Reply { frames: Some(frames), ..response.into() }
}

fn over_http(path: &str, request: &Request, json: &Value) -> Option<Call> {
    let (base, below) = path.split_at(path.get(1..)?.find('/')? + 1);
    let (method, dialect, params) = match below.strip_prefix(REST_PATH) {
        Some(route) => rest(route, request, json).map(|(method, params)| (method, Dialect::HttpJson, params))?,
        None if below.trim_end_matches('/') == JSON_RPC_PATH => {
            let named = |dialect: Dialect| {
                let method = Method::ALL.iter().find(|method| json["method"] == method.json_rpc(dialect.revision()))?;
                Some((*method, dialect, json["params"].clone()))
            };
            named(Dialect::JsonRpc).or_else(|| named(Dialect::Legacy))?
        }
        None => return None,
    };
    Some(Call { method, dialect, is_usual: base == USUAL_BASE, params })
}

/// The operation at `route`, which may start with one segment for the tenant, and its parameters.
fn rest(route: &str, request: &Request, json: &Value) -> Option<(Method, Value)> {
    let at = |route: &str| Method::ALL.iter().copied().find(|method| is_route_of(*method, &request.method, route));
    let (method, in_path) = at(route).map(|method| (method, None)).or_else(|| {
        let (tenant, _) = route.strip_prefix('/')?.split_once('/')?;
        (!matches!(tenant, "" | "." | "..")).then_some((at(&route[1 + tenant.len()..])?, Some(tenant)))
    })?;
    let mut params = json.as_object().cloned().unwrap_or_default();
    if let Some(tenant) = in_path.or(Parameters::of(request).get("tenant")) {
        params.insert("tenant".to_owned(), tenant.into());
    }
    Some((method, params.into()))
}

fn is_route_of(method: Method, verb: &str, route: &str) -> bool {
    let (own_verb, template) = method.route(Revision::A2a10);
    let fits = |(segment, pattern): (&str, &str)| match pattern.split_once('}') {
        Some((_, action)) => segment.strip_suffix(action).is_some_and(|id| !id.is_empty() && !id.contains(':')),
        None => segment == pattern,
    };
    (verb == own_verb || method == Method::Subscribe && verb == "GET")
        && route.split('/').count() == template.split('/').count()
        && route.split('/').zip(template.split('/')).all(fits)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn heard(verb: &str, path: &str, body: &[u8]) -> Heard {
        let (method, text) = (verb.to_owned(), String::from_utf8_lossy(body).into_owned());
        let request = Request { method, url: format!("http://127.0.0.1:1{path}"), body: text, ..Request::default() };
        Heard::read(request, Peer { path, body, is_deceived: false })
    }

    #[test]
    fn a_tenant_is_one_segment_that_stays_below_the_interface() {
        let tenant = |path| match heard("POST", path, b"{}").step {
            Step::Call(call) => Some(call.params["tenant"].clone()),
            _ => None,
        };
        assert_eq!(tenant("/a2a/rest/message:send"), Some(Value::Null));
        assert_eq!(tenant("/a2a/rest/..%2Fadmin/tasks/t:cancel"), Some("..%2Fadmin".into()));
        for stray in ["/a2a/rest/../message:send", "/a2a/rest/a/b/message:send", "/a2a/message:send", "/a2a/rest/admin"]
        {
            assert_eq!(tenant(stray), None, "{stray}");
        }
    }

    proptest! {
        #[test]
        fn any_request_can_be_read(
            path in "(/|é|a2a|rest|jsonrpc|tasks|:cancel|/lf.a2a.v1.A2AService/GetTask){0,8}",
            body in prop_oneof![any::<Vec<u8>>(), "(\\[1]|7|\"x\"|\\{\"method\":\"GetTask\",\"params\":3})".prop_map(String::into_bytes)],
        ) {
            heard("POST", &path, &body).label();
        }
    }
}
