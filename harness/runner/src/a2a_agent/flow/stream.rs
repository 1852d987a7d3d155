//! A user subscribes to their task, and some time later it has an event.

use std::time::Duration;

use hopcheck_core::flow::agent::stream::{Deviation, End};
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::{Exchange, Party, Purpose};
use hopcheck_core::wire::a2a::Method;
use tokio::time::Instant;

use super::Stage;
use super::stage::MOMENT;
use crate::a2a_agent::call::Call;
use crate::a2a_agent::caller::read_on;
use crate::bearer::{LAPSE, brief_token};
use crate::credentials::Credentials;
use crate::player::{Halt, require, served, skip};

/// Enough to read what has arrived already.
const GLANCE: Duration = Duration::from_millis(10);

pub(super) async fn play(stage: &Stage<'_>, deviation: Option<Deviation>) -> Result<(), Halt> {
    let (world, end) = (stage.world(), deviation.map(|Deviation::Token(end)| end));
    stage.require_method(Method::Subscribe)?;
    let wait = match end {
        None => Duration::ZERO,
        Some(End::Expired) => LAPSE,
        Some(End::Revoked) => {
            stage.file().revocation.as_ref().ok_or_else(|| skip("set `revocation.limit` in the target file"))?.limit
        }
    };
    let mut pass = stage.bearer(None).pass()?;
    let user = stage.user();
    let task = stage.start(&user, &unique(), true).await?.id;

    // The stream has a grant of its own, so that the user can still cancel the task when that has ended.
    pass.grant.identity.extend(stage.file().grant_claim.clone().map(|claim| (claim, unique().into())));
    let token = if end == Some(End::Expired) { brief_token(world, &pass) } else { world.fresh_token(&pass) };
    let listener = stage.caller(Party::User, Credentials::of(&token));
    let (opening, stream) = listener.open(&Call::about(Method::Subscribe, &task)).await;
    let opening = served(opening)?;
    let mut stream = stream.ok_or_else(|| Halt::Step(opening.clone()))?;
    if let Some(end) = end {
        if end == End::Revoked {
            world.parties.issuer.revoke(&token);
        }
        stage.narrate(
            Method::Subscribe,
            &format!("with a token that is then {end}, and {} s later the task is cancelled", wait.as_secs_f64()),
        );
        stage.recorder.pause_until(Instant::now() + wait).await;
        let is_within_skew = end == End::Expired && listener.send(&Call::about(Method::Get, &task)).await.is_served();
        require(!is_within_skew, "the agent allows more clock skew than this scenario waits for")?;
    }

    let earlier = read_on(&opening, &mut stream, GLANCE, |_| false).await;
    require(
        !earlier.state().is_some_and(|state| state.is_terminal()),
        "the task ended too soon; set `agent.running` in the target file",
    )?;
    served(user.send(&Call::about(Method::Cancel, &task)).await)?;
    let window = if end.is_some() { stage.recorder.watch.window } else { MOMENT };
    stage
        .recorder
        .record(Exchange { purpose: Purpose::Probe, ..read_on(&opening, &mut stream, window, |_| true).await });
    Ok(())
}
