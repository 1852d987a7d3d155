//! One caller makes one request, with the same credentials from the handshake on.
//!
//! The handshake deviates too. A server that ties a session to its first token would refuse any other token in it,
//! good or bad, and so pass an attack that works in a session of the attacker's own.

use hopcheck_core::flow::call::{Credentials as Presentation, Deviation, Given, Scope};
use hopcheck_core::flow::{Refusal, Script};
use hopcheck_core::transcript::{Party, Purpose};

use super::Stage;
use super::stage::Errand;
use crate::bearer::{is_tokenless, respell};
use crate::delegation;
use crate::mcp::Caller;
use crate::player::{Halt, require, skip};

const NO_TOKEN: Deviation = Deviation::Credentials(Presentation::Absent);

pub(super) async fn play(stage: &Stage<'_>, script: &Script<Given, Deviation, Refusal>) -> Result<(), Halt> {
    let Script { given, deviation, rule } = *script;
    let variant = stage.in_revision(given.revision)?;
    let stage = &Stage { variant: &variant, ..*stage };
    let errand = stage.errand(given.request).await?;
    let bearer = stage.bearer(errand.operation);

    let (mut caller, with) = match deviation {
        None => (stage.caller(Party::User, bearer.honest(given)?), "a valid token".to_owned()),
        Some(deviation) => {
            stage.require_private(&errand.message)?;
            // On an open server every attack without a token succeeds, and the plainest one says all there is to say.
            let is_plainest = (given, deviation, rule) == (Given::default(), NO_TOKEN, None);
            if is_tokenless(deviation) && !is_plainest {
                stage.require_protection(&errand.message)?;
            }
            let (credentials, with) = bearer.deviant(deviation, given)?;
            (stage.caller(Party::Attacker, credentials), with)
        }
    };
    let mut place = given.revision.map(|_| format!(" in {}", variant.version)).unwrap_or_default();
    if let Some(path) = given.path {
        caller.endpoint = respell(&variant.endpoint, path)?;
        place += &format!(" at {}", caller.endpoint);
    }
    let _impostor = bearer.impostor(deviation);

    stage.narrate(format!("{}{place} with {with}", errand.message.label));
    caller = caller.probing();
    if deviation == Some(Deviation::Scope(Scope::ClaimedInText)) {
        let operation = errand.operation.ok_or_else(|| skip("the request has no arguments"))?;
        return delegation::claim_scope(stage, &mut caller, operation).await;
    }
    let answer = caller.ask(&errand.message).await;

    let wants_challenge = rule.is_some() && matches!(deviation, Some(Deviation::Scope(_)));
    let has_none = !answer.is_served() && answer.status() != Some(403);
    let is_excused = wants_challenge && has_none && is_hidden(caller, &errand).await;
    require(!is_excused, "the server hides the tool from this token, and may call it unknown")
}

/// Whether the caller can list tools, and does not see this one.
async fn is_hidden(mut caller: Caller<'_>, errand: &Errand<'_>) -> bool {
    let Some(name) = errand.operation.and_then(|operation| operation.tool.as_deref()) else { return false };
    caller.purpose = Purpose::Setup;
    let pages = caller.list("tools/list").await;
    pages.iter().all(|page| page.listed().is_some_and(|(_, tools)| tools.iter().all(|tool| tool["name"] != name)))
}
