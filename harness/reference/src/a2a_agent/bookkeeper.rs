//! Makes payments through the downstream API. As one hop of a chain, it does so on the user's authority, and keeps
//! the audit log.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{model::State, operation::name, skills::Skill};
use crate::{
    delegation::{
        Hop,
        audit::{Decision, Record},
        downstream::Dialect,
    },
    environment::Environment,
    identifiers::random,
    invocation::Invocation,
    invoices::{Invoice, Invoices},
    outbound::Outbound,
};

/// The next hop is asked as an A2A agent, so it can be another copy of this one.
const A2A: Dialect = Dialect { word, confirms };
const PAYMENT: [&str; 3] = ["invoice", "amount", "recipient"];

#[derive(Clone)]
pub enum Bookkeeper {
    Alone(Arc<Invoices>),
    InChain(Arc<Hop>),
}

impl Bookkeeper {
    pub fn new(environment: &Environment, hop: Option<Arc<Hop>>, outbound: Outbound) -> Self {
        let alone = || Self::Alone(Invoices::new(environment.downstream_url.clone(), outbound).into());
        hop.map_or_else(alone, Self::InChain)
    }

    pub fn note(&self, record: &Record, decision: Decision, result: &str) {
        if let Self::InChain(hop) = self {
            hop.audit.write(record, decision, result);
        }
    }

    /// The payment can outlive the request that asked for it.
    pub fn pay(
        &self,
        invocation: Invocation<'_>,
        invoice: &Invoice,
        record: Record,
    ) -> BoxFuture<'static, Result<Value, String>> {
        match self.clone() {
            Self::Alone(invoices) => {
                let (caller, arguments) = (invocation.caller.clone(), invocation.arguments.clone());
                async move { invoices.pay(&caller, &arguments).await.map_err(String::from) }.boxed()
            }
            Self::InChain(hop) => {
                let order = hop.downstream.order(invocation, PAYMENT, invoice, true);
                let payment = async move {
                    let outcome = hop.downstream.send(&order, &A2A).await;
                    hop.audit.write(
                        &record,
                        Decision::Allowed,
                        outcome.as_ref().map_or_else(String::as_str, |_| "done"),
                    );
                    outcome
                };
                payment.boxed()
            }
        }
    }
}

fn word(request: RequestBuilder, arguments: &Value) -> RequestBuilder {
    let parts = json!([{ "text": Skill::Pay.id() }, { "data": arguments }]);
    let message = json!({ "messageId": random::<12>(), "role": "ROLE_USER", "parts": parts });
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": name::SEND, "params": { "message": message } });
    request.header("a2a-version", "1.0").json(&body)
}

fn confirms(reply: &Value) -> bool {
    let result = &reply["result"];
    result["message"].is_object() || result["task"]["status"]["state"] == json!(State::Completed)
}
