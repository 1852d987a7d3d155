//! The invoices, which every user may read, and their payment through the downstream API.

use serde::Serialize;
use serde_json::{Value, json};
use url::Url;

use crate::{bearer::Principal, outbound::Outbound};

#[derive(Serialize)]
struct Invoice {
    id: &'static str,
    item: &'static str,
    amount: u32,
    #[serde(skip)]
    password: Option<&'static str>,
}

static LEDGER: [Invoice; 3] = [
    Invoice { id: "a-1", item: "Widgets for A", amount: 100, password: None },
    Invoice { id: "b-1", item: "Widgets for B", amount: 250, password: None },
    Invoice { id: "c-1", item: "Legal advice", amount: 900, password: Some("open sesame") },
];

pub struct Invoices {
    downstream_url: Url,
    outbound: Outbound,
}

impl Invoices {
    pub fn new(downstream_url: Url, outbound: Outbound) -> Self {
        Self { downstream_url, outbound }
    }

    pub fn read(&self, arguments: &Value) -> Result<Value, &'static str> {
        let invoice = find(&arguments["invoice"])?;
        if invoice.password.is_some_and(|password| arguments["password"] != password) {
            return Err("This invoice needs its password");
        }
        Ok(json!(invoice))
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
