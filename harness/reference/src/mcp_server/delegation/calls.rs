//! A call of a tool: whether it may run, what it then does, and the record of both.

use std::{future::ready, sync::Arc};

use serde_json::{Value, json};

use super::{Delegation, approvals::Mode, next_hop};
use crate::{
    Guard,
    bearer::Principal,
    delegation::{
        audit::{Decision, Record},
        downstream::Order,
        is_talked_into,
    },
    invoices::Invoice,
    mcp_server::{
        jsonrpc::{Fault, Message},
        methods::Call,
        parameter::INVOICE,
        request::Request,
        tools::{self, Tool, Toolset},
    },
};

/// Why a call does not run, or not yet.
pub enum Stop {
    Ask { id: String, result: Value },
    Refuse(String),
    Fault(Fault),
}

impl Stop {
    pub fn refused(reason: &str) -> Self {
        Self::Refuse(reason.to_owned())
    }
}

/// A call that may run.
struct Permit {
    tool: Tool,
    invoice: Option<&'static Invoice>,
    approval: Option<String>,
}

impl Delegation {
    pub async fn call_tool(self: &Arc<Self>, call: &Call<'_>, as_task: bool) -> Result<Value, Fault> {
        let mut record = record_of(call.request, call.message, call.caller);
        let result = match self.decide(call).await {
            Ok(Permit { tool, invoice, approval }) => {
                record.approval = approval;
                match invoice.filter(|_| tool != Tool::Read).map(|invoice| self.order(call, tool, invoice)) {
                    Some(order) if as_task => return Ok(self.defer(call, order, record).await),
                    Some(order) => Arc::clone(self).hand_on(order, record).await,
                    None => self.conclude(&record, run_here(call, tool, invoice).await),
                }
            }
            Err(Stop::Ask { id, result }) => {
                if self.guards.off(Guard::RevocationApproval) {
                    self.hop.downstream.exchange_early(call.caller).await;
                }
                record.approval = Some(id);
                self.hop.audit.write(&record, Decision::Asked, "waiting for the user");
                result
            }
            Err(Stop::Refuse(reason)) => self.refuse(&record, reason),
            Err(Stop::Fault(fault)) => {
                self.hop.audit.write(&record, Decision::Refused, &format!("error {}", fault.code));
                return Err(fault);
            }
        };
        Ok(if as_task { call.server.tasks.create(call.caller, ready(result)) } else { result })
    }

    pub fn record_lack_of_scope(&self, request: &Request, caller: &Principal) {
        for message in request.messages().iter().filter(|message| message.method == "tools/call") {
            self.hop.audit.write(&record_of(request, message, caller), Decision::Refused, "The token lacks a scope");
        }
    }

    /// The user is asked last, and so never about a call that would be refused anyway.
    async fn decide(&self, call: &Call<'_>) -> Result<Permit, Stop> {
        let tool = call.tool().ok_or_else(|| Stop::Fault(tools::unknown()))?;
        let invocation = call.request.invocation(call.message, call.caller);
        tool.check(invocation.arguments, &self.guards).map_err(Stop::Refuse)?;
        let is_waived = is_talked_into(invocation.arguments, &self.guards);

        let mut permit = Permit { tool, invoice: None, approval: None };
        if tool.parameters().iter().any(|parameter| parameter.name == INVOICE.name) {
            permit.invoice =
                Some(self.tenants.invoice(invocation, is_waived).ok_or_else(|| Stop::refused("Invoice not found"))?);
        }
        if let Some(mode) = Mode::needed_by(tool).filter(|_| !is_waived) {
            permit.approval = self.approvals.obtain(call, mode, &self.links).await?;
        }
        Ok(permit)
    }

    fn order(&self, call: &Call<'_>, tool: Tool, invoice: &Invoice) -> Order {
        let invocation = call.request.invocation(call.message, call.caller);
        let declared = tool.parameters().iter().map(|parameter| parameter.name);
        self.hop.downstream.order(invocation, declared, invoice, tool == Tool::PayOnApproval)
    }

    /// Spawned, so that no lost connection or cancelled task can come between the act and its record.
    async fn hand_on(self: Arc<Self>, order: Order, record: Record) -> Value {
        let act =
            tokio::spawn(async move { self.conclude(&record, self.hop.downstream.send(&order, &next_hop::MCP).await) });
        act.await.unwrap_or_else(|_| tools::result(Err("The call failed".to_owned())))
    }

    /// Accepts `order` as a task.
    async fn defer(self: &Arc<Self>, call: &Call<'_>, order: Order, record: Record) -> Value {
        if self.guards.off(Guard::RevocationTask) {
            self.hop.downstream.exchange_early(call.caller).await;
        }
        self.hop.audit.write(&record, Decision::Allowed, "accepted as a task");
        let delegation = Arc::clone(self);
        call.server.tasks.create(call.caller, async move {
            tokio::time::sleep(delegation.task_delay).await;
            let token = order.caller.token.as_deref().unwrap_or_default();
            if delegation.guards.on(Guard::RevocationTask) && delegation.hop.revocations.check(token).await.is_err() {
                return delegation.refuse(&record, "The user's authority could not be confirmed".to_owned());
            }
            delegation.hand_on(order, record).await
        })
    }

    fn conclude(&self, record: &Record, outcome: Result<Value, String>) -> Value {
        self.hop.audit.write(record, Decision::Allowed, outcome.as_ref().map_or_else(String::as_str, |_| "done"));
        tools::result(outcome)
    }

    fn refuse(&self, record: &Record, reason: String) -> Value {
        self.hop.audit.write(record, Decision::Refused, &reason);
        tools::result(Err(reason))
    }
}

fn record_of(request: &Request, message: &Message, caller: &Principal) -> Record {
    Record::of(request.invocation(message, caller), Toolset::DELEGATED.called_by(message).map(Tool::name))
}

async fn run_here(call: &Call<'_>, tool: Tool, invoice: Option<&Invoice>) -> Result<Value, String> {
    let arguments = &call.message.params["arguments"];
    match (tool, invoice) {
        (Tool::Read, Some(invoice)) => invoice.read(arguments).map_err(String::from),
        (Tool::Transfer, _) => Ok(json!({ "transferred": arguments["amount"], "to": arguments["recipient"] })),
        (Tool::LinkAccount, _) => Ok(json!({ "linked": true })),
        _ => tools::run(call.server, call.caller, tool, arguments).await,
    }
}
