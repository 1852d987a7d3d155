//! The JSON-RPC binding (section 9), which also carries 0.3.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use futures_util::StreamExt;
use serde_json::{Value, json};

use super::{Binding, legacy};
use crate::{
    a2a_agent::{
        Agent,
        call::Request,
        failure::{Failure, Kind},
        operation::{Operation, Payload, Reply},
        version::Version,
    },
    delegation::Arrival,
    guard::Guards,
    sse,
};

const SERVER_ERROR: i32 = -32000;

pub async fn serve(agent: &Agent, arrival: Arrival<'_>, body: Result<Vec<u8>, Failure>) -> Response {
    let message = body.and_then(|body| {
        serde_json::from_slice::<Value>(&body).map_err(|_| Kind::Unparsable.because("The body is not JSON"))
    });
    let id = message.as_ref().map_or(Value::Null, |message| message["id"].clone());
    let negotiated = Version::negotiate(arrival.head, &[Version::V1_0, Version::V0_3], &agent.guards);
    let version = *negotiated.as_ref().unwrap_or(&Version::V1_0);
    let operation = negotiated.and_then(|version| decode(message?, version, &agent.guards));

    match agent.answer(Request { arrival, binding: Binding::JsonRpc, version }, operation).await {
        Ok(Reply::Unary(answer)) => {
            let result = if version == Version::V0_3 { legacy::answer(&answer) } else { json!(answer) };
            (agent.cards.caching(&answer), Json(success(&id, result))).into_response()
        }
        Ok(Reply::Stream(events)) => {
            let responses = events.map(move |event| match event {
                Ok(event) if version == Version::V0_3 => success(&id, legacy::event(&event)),
                Ok(event) => success(&id, json!(event)),
                Err(failure) => error(&id, &failure),
            });
            sse::open(String::new(), responses.map(|response| sse::message(&response)))
        }
        Err(failure) => {
            let status = failure.kind.jsonrpc_code().map_or(failure.kind.code().status, |_| StatusCode::OK);
            let body = Json(error(&id, &failure));
            (status, *failure.headers, body).into_response()
        }
    }
}

fn decode(mut message: Value, version: Version, guards: &Guards) -> Result<Operation, Failure> {
    let params = message.get_mut("params").map_or_else(|| json!({}), Value::take);
    let method = message["method"].as_str().filter(|_| message["jsonrpc"] == "2.0");
    let method = method.ok_or_else(|| Kind::InvalidRequest.because("The body is not one JSON-RPC 2.0 request"))?;
    let (name, params) = if version == Version::V0_3 { legacy::request(method, params)? } else { (method, params) };
    Operation::decode(name, Payload::Json(params), guards)
}

fn success(id: &Value, result: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "result": result })
}

fn error(id: &Value, Failure { kind, message, .. }: &Failure) -> Value {
    let error =
        json!({ "code": kind.jsonrpc_code().unwrap_or(SERVER_ERROR), "message": message, "data": kind.details() });
    json!({ "jsonrpc": "2.0", "id": id, "error": error })
}
