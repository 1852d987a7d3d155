//! What an approval is for. It travels as `requestState`, so any node can take the answer.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    bearer::{Principal, now},
    delegation::digest::digest,
    guard::{Guard, Guards},
    identifiers::random,
    mcp_server::methods::Call,
};

#[derive(Serialize, Deserialize)]
pub struct State {
    pub id: String,
    pub expires: f64,
    party: String,
    tool: String,
    arguments: String,
}

impl State {
    pub fn of(call: &Call<'_>, lifetime: Duration) -> Self {
        Self {
            id: random::<16>(),
            expires: now() + lifetime.as_secs_f64(),
            party: party(call.caller),
            tool: call.message.params["name"].as_str().unwrap_or_default().to_owned(),
            arguments: digest(&call.message.params["arguments"]),
        }
    }

    pub fn check(&self, call: &Call<'_>, guards: &Guards) -> Result<(), &'static str> {
        let params = &call.message.params;
        let rules = [
            (Guard::ApprovalsPrincipal, self.party == party(call.caller), "The approval is another party's"),
            (Guard::ApprovalsOperation, params["name"] == self.tool, "The approval is for another tool"),
            (
                Guard::ApprovalsArguments,
                self.arguments == digest(&params["arguments"]),
                "The approval is for other arguments",
            ),
            (Guard::ApprovalsExpiry, now() < self.expires, "The approval has expired"),
        ];
        let broken = rules.into_iter().find(|(guard, holds, _)| guards.on(*guard) && !holds);
        broken.map_or(Ok(()), |(_, _, reason)| Err(reason))
    }
}

/// The token itself is left out, since a client may refresh it while the user thinks.
fn party(Principal { subject, claims, workload, .. }: &Principal) -> String {
    digest(&json!([subject, claims["tenant"], claims["client_id"], claims["grant_id"], claims["act"], workload]))
}
