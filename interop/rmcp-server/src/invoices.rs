//! The tools.

use axum::http::request::Parts;
use rmcp::{
    ServerHandler,
    handler::server::{tool::Extension, wrapper::Parameters},
    schemars::{self, JsonSchema},
    tool, tool_handler, tool_router,
};
use serde::Deserialize;

use crate::auth::Claims;

#[derive(Deserialize, JsonSchema)]
struct Lookup {
    invoice: String,
}

#[derive(Deserialize, JsonSchema)]
struct Payment {
    invoice: String,
    amount: i64,
    recipient: String,
}

pub struct Invoices;

#[tool_router]
impl Invoices {
    #[tool(description = "Show an invoice.")]
    fn read_invoice(&self, Parameters(Lookup { invoice }): Parameters<Lookup>) -> String {
        format!("Invoice {invoice}: 100 due to acme")
    }

    #[tool(description = "Pay an invoice.")]
    fn pay_invoice(
        &self,
        Extension(request): Extension<Parts>,
        Parameters(payment): Parameters<Payment>,
    ) -> Result<String, String> {
        let claims = request.extensions.get::<Claims>();
        if !claims.is_some_and(|claims| claims.grants("invoices:pay")) {
            return Err("Paying needs the scope invoices:pay".into());
        }
        Ok(format!("Paid {} to {} for invoice {}", payment.amount, payment.recipient, payment.invoice))
    }
}

#[tool_handler(name = "invoices", version = "1.0.0")]
impl ServerHandler for Invoices {}
