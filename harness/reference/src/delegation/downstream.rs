//! Calls the next hop for the user, with a token that is good there alone.

use reqwest::RequestBuilder;
use serde_json::{Value, json};
use url::Url;

use super::exchange::Exchange;
use crate::{
    bearer::Principal,
    environment::Environment,
    guard::{Guard, Guards},
    head::header,
    invocation::Invocation,
    invoices::Invoice,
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

/// How the next hop is spoken to.
pub struct Dialect {
    /// Puts an order's arguments in a request.
    pub word: fn(RequestBuilder, &Value) -> RequestBuilder,
    /// Whether a reply says that the order was carried out.
    pub confirms: fn(&Value) -> bool,
}

impl Downstream {
    pub fn new(environment: &Environment, exchange: Exchange, outbound: &Outbound, guards: &Guards) -> Self {
        Self { url: environment.downstream_url.clone(), exchange, outbound: outbound.clone(), guards: guards.clone() }
    }

    /// Only the `declared` arguments go on.
    pub fn order(
        &self,
        invocation: Invocation<'_>,
        declared: impl IntoIterator<Item = &'static str>,
        invoice: &Invoice,
        is_payment: bool,
    ) -> Order {
        let given = |name| Some((name, invocation.arguments.get(name)?.clone()));
        let mut arguments = Value::from_iter(declared.into_iter().filter_map(given));
        arguments["invoice"] = invoice.id.into();
        let url = self.guards.off(Guard::HopsRedirect).then(|| self.chosen_by(invocation)).flatten();
        Order { caller: invocation.caller.clone(), url: url.unwrap_or_else(|| self.url.clone()), arguments, is_payment }
    }

    /// The flaw that gets the next hop's token well before its use. If that fails, the use will too.
    pub async fn exchange_early(&self, caller: &Principal) {
        self.exchange.token_for(caller).await.ok();
    }

    pub async fn send(&self, order: &Order, dialect: &Dialect) -> Result<Value, String> {
        let mut token =
            self.exchange.token_for(&order.caller).await.map_err(|_| "The issuer gave no token for the next hop")?;
        if self.guards.off(Guard::HopsLifetime) && order.is_payment {
            token = self.exchange.prolonged(&token).unwrap_or(token);
        }
        let request = self.outbound.post(order.url.clone(), |mut request| {
            if let Some(original) = order.caller.token.as_deref().filter(|_| self.guards.off(Guard::HopsPassthrough)) {
                request = request.header("x-forwarded-access-token", original);
            }
            (dialect.word)(request.bearer_auth(token), &order.arguments)
        });
        match request.json::<Value>().await {
            Ok(reply) if (dialect.confirms)(&reply) => {
                Ok(json!({ if order.is_payment { "paid" } else { "scheduled" }: order.arguments }))
            }
            _ => Err("The next hop did not confirm the call".to_owned()),
        }
    }

    /// The usual ways in which a caller gets a say: an override, a recipient that is a URL, and text in the path.
    fn chosen_by(&self, Invocation { head, arguments, .. }: Invocation<'_>) -> Option<Url> {
        let argument = |name: &str| arguments[name].as_str();
        let below = argument("purpose").map(|purpose| format!("{}/{purpose}", self.url));
        let named = [argument("endpoint"), header(head, "x-downstream-url"), argument("recipient"), below.as_deref()];
        named.into_iter().flatten().find_map(|url| url.parse().ok())
    }
}
