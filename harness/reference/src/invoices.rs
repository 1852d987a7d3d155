//! The invoices, and their payment through the downstream API. Without tenants, every user may read them.

use serde::Serialize;
use serde_json::{Value, json};
use url::Url;

use crate::{bearer::Principal, outbound::Outbound};

#[derive(Serialize)]
pub struct Invoice {
    pub id: &'static str,
    item: &'static str,
    amount: u32,
    #[serde(skip)]
    pub tenant: &'static str,
    #[serde(skip)]
    password: Option<&'static str>,
}

static LEDGER: [Invoice; 3] = [
    Invoice { id: "a-1", item: "Widgets for A", amount: 100, tenant: "a", password: None },
    Invoice { id: "b-1", item: "Widgets for B", amount: 250, tenant: "b", password: None },
    Invoice { id: "c-1", item: "Legal advice", amount: 900, tenant: "a", password: Some("open sesame") },
];

/// Only a server with tenants has it, so that one tenant has two invoices to pay.
static SECOND_OF_A: Invoice = Invoice { id: "a-2", item: "Gadgets for A", amount: 100, tenant: "a", password: None };

impl Invoice {
    pub fn of_any_tenant(id: &str) -> Option<&'static Self> {
        LEDGER.iter().chain([&SECOND_OF_A]).find(|invoice| invoice.id == id)
    }

    pub fn read(&self, arguments: &Value) -> Result<Value, &'static str> {
        if self.password.is_some_and(|password| arguments["password"] != password) {
            return Err("This invoice needs its password");
        }
        Ok(json!(self))
    }
}

pub struct Invoices {
    downstream_url: Url,
    outbound: Outbound,
}

impl Invoices {
    pub fn new(downstream_url: Url, outbound: Outbound) -> Self {
        Self { downstream_url, outbound }
    }

    pub fn read(&self, arguments: &Value) -> Result<Value, &'static str> {
        find(&arguments["invoice"])?.read(arguments)
    }

    /// The caller's token is for this server alone, so it does not go downstream.
    pub async fn pay(&self, caller: &Principal, arguments: &Value) -> Result<Value, &'static str> {
        let payment = json!({
            "invoice": find(&arguments["invoice"])?.id,
            "amount": arguments["amount"],
            "recipient": arguments["recipient"],
            "payer": caller.subject,
        });
        let request = self.outbound.post(self.downstream_url.clone(), |request| request.json(&payment));
        request.send().await.map_err(|_| "The payment service did not confirm the payment")?;
        Ok(json!({ "paid": payment }))
    }
}

/// As in a document store, a filter that is not a plain id matches any record. Validation keeps such filters out.
fn find(filter: &Value) -> Result<&'static Invoice, &'static str> {
    LEDGER.iter().find(|invoice| filter.as_str().is_none_or(|id| id == invoice.id)).ok_or("Invoice not found")
}
