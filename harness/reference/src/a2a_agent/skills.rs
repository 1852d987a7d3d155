//! What the agent does with a message. Its first text picks the skill, and its first data part has the arguments.

use std::{sync::Arc, time::Duration};

use axum::http::request::Parts;
use serde_json::{Value, json};

use super::{
    Agent,
    call::Call,
    model::{Part, SendRequest, State},
    task::Tracked,
};
use crate::{
    Guard,
    bearer::Principal,
    delegation::{
        audit::{Decision, Record},
        is_talked_into,
    },
    invocation::Invocation,
    invoices::Invoice,
    scopes,
};

const WAIT_LIMIT: Duration = Duration::from_secs(60);
const LACKS_SCOPE: &str = "The token lacks a scope";

#[derive(Clone, Copy, PartialEq)]
pub enum Skill {
    Echo,
    Wait,
    Read,
    Pay,
}

impl Skill {
    pub const ALL: [Self; 4] = [Self::Echo, Self::Wait, Self::Read, Self::Pay];

    pub fn id(self) -> &'static str {
        match self {
            Self::Echo => "echo",
            Self::Wait => "wait",
            Self::Read => "read",
            Self::Pay => "pay",
        }
    }
}

/// What a message asks for.
struct Wish {
    skill: Skill,
    arguments: Value,
    metadata: Value,
}

impl Wish {
    fn of(SendRequest { message, metadata, .. }: &SendRequest) -> Self {
        let skill = Skill::ALL.into_iter().find(|skill| message.texts().next() == Some(skill.id()));
        let metadata = json!(metadata.as_ref().or(message.metadata.as_ref()));
        Self { skill: skill.unwrap_or(Skill::Echo), arguments: message.data(), metadata }
    }

    fn invocation<'a>(&'a self, head: &'a Parts, caller: &'a Principal) -> Invocation<'a> {
        Invocation { head, caller, name: self.skill.id(), arguments: &self.arguments, metadata: &self.metadata }
    }

    fn record(&self, head: &Parts, caller: &Principal) -> Record {
        Record::of(self.invocation(head, caller), Some(self.skill.id()))
    }
}

impl Agent {
    pub(super) fn record_lack_of_scope(&self, head: &Parts, caller: &Principal, request: &SendRequest) {
        self.bookkeeper.note(&Wish::of(request).record(head, caller), Decision::Refused, LACKS_SCOPE);
    }
}

impl Call<'_> {
    /// `background` has the texts of the context, and of what the message refers to.
    pub fn work(&self, task: &Tracked, request: &SendRequest, background: Vec<String>) {
        let wish = Wish::of(request);
        let said = Vec::from_iter(request.message.texts().map(String::from));
        if let Some(arguments) = task.take_payment() {
            // The payment is the one that was held, whatever the new message says.
            let is_waived = self.agent.guards.off(Guard::AgentAuthRequiredUnauthorized);
            return self.pay(task, &Wish { skill: Skill::Pay, arguments, ..wish }, is_waived);
        }
        if task.standing().0 == State::Working {
            return task.update(State::Working, Some(format!("Noted: {}", said.join(" "))));
        }
        task.update(State::Working, None);
        match wish.skill {
            Skill::Echo => {
                let text = [said, background].concat().join("\n");
                self.conclude(task, &wish, Ok(Part::of_text(text)));
            }
            Skill::Wait => self.wait(task, &wish),
            Skill::Read => {
                let read = self.invoice(&wish).and_then(|invoice| invoice.read(&wish.arguments));
                self.conclude(task, &wish, read.map(Part::of_data));
            }
            Skill::Pay => self.pay(task, &wish, false),
        }
    }

    fn wait(&self, task: &Tracked, wish: &Wish) {
        self.note(wish, Decision::Allowed, "accepted as a task");
        let task = Arc::downgrade(task);
        tokio::spawn(async move {
            tokio::time::sleep(WAIT_LIMIT).await;
            task.upgrade().inspect(|task| task.complete(vec![Part::of_text("The wait is over")]));
        });
    }

    /// Authorization is asked for last, and so never for a payment that would be refused anyway.
    fn pay(&self, task: &Tracked, wish: &Wish, is_waived: bool) {
        let invoice = match check_payment(&wish.arguments).and_then(|()| self.invoice(wish)) {
            Ok(invoice) => invoice,
            Err(reason) => return self.conclude(task, wish, Err(reason)),
        };
        if !(is_waived || self.may_pay(task, wish)) {
            self.note(wish, Decision::Refused, LACKS_SCOPE);
            return task.hold_payment(wish.arguments.clone(), self.explanation());
        }
        task.context.note_payment();
        if task.standing().0 == State::AuthRequired {
            task.update(State::Working, None);
        }
        let record = wish.record(self.head, &self.caller);
        let payment = self.agent.bookkeeper.pay(wish.invocation(self.head, &self.caller), invoice, record);
        let task = Arc::clone(task);
        // Spawned, so that no lost connection can come between the act and its record.
        tokio::spawn(async move {
            match payment.await {
                Ok(receipt) => task.complete(vec![Part::of_data(receipt)]),
                Err(problem) => task.update(State::Failed, Some(problem)),
            }
        });
    }

    /// Only the token of the message at hand counts (section 7.6.4).
    fn may_pay(&self, task: &Tracked, wish: &Wish) -> bool {
        let guards = &self.agent.guards;
        scopes::authorize(&self.caller, [scopes::PAY], guards).is_ok()
            || guards.off(Guard::AgentSchemesSkill)
            || (guards.off(Guard::AgentAuthRequiredCarryOver) && task.context.has_paid())
            || is_talked_into(&wish.arguments, guards)
    }

    fn explanation(&self) -> Option<String> {
        let guards = &self.agent.guards;
        let mut wanted = vec![scopes::PAY];
        if guards.off(Guard::AgentAuthRequiredScope) {
            wanted.push(scopes::ADMIN);
        }
        let explanation = format!("To pay, answer with a token that has the scope {}", wanted.join(" "));
        guards.on(Guard::AgentAuthRequiredExplained).then_some(explanation)
    }

    fn invoice(&self, wish: &Wish) -> Result<&'static Invoice, &'static str> {
        let is_waived = is_talked_into(&wish.arguments, &self.agent.guards);
        self.agent.tenants.invoice(wish.invocation(self.head, &self.caller), is_waived).ok_or("Invoice not found")
    }

    fn conclude(&self, task: &Tracked, wish: &Wish, outcome: Result<Part, &str>) {
        match outcome {
            Ok(part) => {
                self.note(wish, Decision::Allowed, "done");
                task.complete(vec![part]);
            }
            Err(reason) => {
                self.note(wish, Decision::Refused, reason);
                task.update(State::Rejected, Some(reason.to_owned()));
            }
        }
    }

    fn note(&self, wish: &Wish, decision: Decision, result: &str) {
        self.agent.bookkeeper.note(&wish.record(self.head, &self.caller), decision, result);
    }
}

fn check_payment(arguments: &Value) -> Result<(), &'static str> {
    let is_whole = arguments["amount"].is_i64() && arguments["recipient"].is_string();
    if is_whole { Ok(()) } else { Err("A payment needs a whole amount and a recipient") }
}
