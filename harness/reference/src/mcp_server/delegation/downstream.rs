//! Calls the next hop for the user. It is asked as an MCP server, so it can be another copy of this one.

use serde_json::{Value, json};
use url::Url;

use super::exchange::Exchange;
use crate::{
    bearer::Principal,
    environment::Environment,
    guard::{Guard, Guards},
    mcp_server::{
        invoices::Invoice,
        methods::{Call, server_info},
        request::VERSION_HEADER,
        revision,
        tools::Tool,
    },
    outbound::Outbound,
};

pub struct Downstream {
    url: Url,
    exchange: Exchange,
    outbound: Outbound,
    guards: Guards,
}

/// A call to the next hop, which can outlive the request that asked for it.
pub struct Order {
    pub caller: Principal,
    url: Url,
    arguments: Value,
    is_payment: bool,
}

impl Downstream {
    pub fn new(environment: &Environment, exchange: Exchange, outbound: &Outbound, guards: &Guards) -> Self {
        Self { url: environment.downstream_url.clone(), exchange, outbound: outbound.clone(), guards: guards.clone() }
    }

    /// Only the arguments that the tool declares go on.
    pub fn order(&self, call: &Call<'_>, tool: Tool, invoice: &Invoice) -> Order {
        let given = &call.message.params["arguments"];
        let declared = tool.parameters().iter().filter_map(|one| Some((one.name, given.get(one.name)?.clone())));
        let mut arguments = Value::from_iter(declared);
        arguments["invoice"] = invoice.id.into();
        let url = self.guards.off(Guard::HopsRedirect).then(|| self.chosen_by(call)).flatten();
        Order {
            caller: call.caller.clone(),
            url: url.unwrap_or_else(|| self.url.clone()),
            arguments,
            is_payment: tool == Tool::PayOnApproval,
        }
    }

    /// The flaw that gets the next hop's token well before its use. If that fails, the use will too.
    pub async fn exchange_early(&self, caller: &Principal) {
        self.exchange.token_for(caller).await.ok();
    }

    pub async fn send(&self, order: &Order) -> Result<Value, String> {
        let mut token =
            self.exchange.token_for(&order.caller).await.map_err(|_| "The issuer gave no token for the next hop")?;
        if self.guards.off(Guard::HopsLifetime) && order.is_payment {
            token = self.exchange.prolonged(&token).unwrap_or(token);
        }
        let request = self.outbound.post(order.url.clone(), |mut request| {
            if let Some(original) = order.caller.token.as_deref().filter(|_| self.guards.off(Guard::HopsPassthrough)) {
                request = request.header("x-forwarded-access-token", original);
            }
            request
                .bearer_auth(token)
                .header("accept", "application/json, text/event-stream")
                .header(VERSION_HEADER, revision::STATELESS)
                .header("mcp-method", "tools/call")
                .header("mcp-name", Tool::Schedule.name())
                .json(&message(&order.arguments))
        });
        match request.json::<Value>().await {
            Ok(reply) if reply["result"]["content"].is_array() && reply["result"]["isError"] != true => {
                Ok(json!({ if order.is_payment { "paid" } else { "scheduled" }: order.arguments }))
            }
            _ => Err("The next hop did not confirm the call".to_owned()),
        }
    }

    /// The usual ways in which a caller gets a say: an override, a recipient that is a URL, and text in the path.
    fn chosen_by(&self, call: &Call<'_>) -> Option<Url> {
        let argument = |name: &str| call.message.params["arguments"][name].as_str();
        let below = argument("purpose").map(|purpose| format!("{}/{purpose}", self.url));
        let named =
            [argument("endpoint"), call.request.header("x-downstream-url"), argument("recipient"), below.as_deref()];
        named.into_iter().flatten().find_map(|url| url.parse().ok())
    }
}

fn message(arguments: &Value) -> Value {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": revision::STATELESS,
        "io.modelcontextprotocol/clientInfo": server_info(),
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = json!({ "name": Tool::Schedule.name(), "arguments": arguments, "_meta": meta });
    json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params })
}
