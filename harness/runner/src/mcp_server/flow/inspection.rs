//! Honest requests whose answers a rule then inspects.

use std::net::SocketAddr;

use hopcheck_core::flow::Ask;
use hopcheck_core::flow::inspection::Identified;
use hopcheck_core::transcript::{Exchange, Goal, Party, Purpose, Request};
use serde_json::Value;
use tokio::net::TcpStream;

use super::Stage;
use super::state::{handle_taker, start_task};
use crate::bearer::union;
use crate::mcp::{Caller, Lifecycle, Message};
use crate::player::{Halt, require, served};
use crate::recorder::exchange;

/// The user looks at everything, then a second user with the fewest scopes does, then the first again.
pub(super) async fn listing(stage: &Stage<'_>) -> Result<(), Halt> {
    stage.require_lifecycle(Lifecycle::Stateless)?;
    stage.narrate("every list and read request, as two users".to_owned());
    let all = union(
        stage.profile.admission.scopes_for(None),
        stage.file().operations.values().flat_map(|operation| operation.scopes()),
    );
    let mut user = stage.caller(Party::User, stage.bearer(None).presenting(stage.profile.admission.pass(all)));
    let other_users = stage
        .profile
        .admission
        .pass(stage.profile.admission.base_scopes.clone())
        .map(|pass| stage.world().other_user(pass));

    served(user.send(&Message::handshake(stage.variant)).await)?;
    look_around(stage, &user).await;
    let other = stage.caller(Party::OtherUser, stage.bearer(None).presenting(other_users));
    user.purpose = Purpose::Aftermath;
    for caller in [other, user] {
        caller.send(&Message::handshake(stage.variant)).await;
        look_around(stage, &caller).await;
    }
    Ok(())
}

async fn look_around(stage: &Stage<'_>, caller: &Caller<'_>) {
    for list in [Ask::ListTools, Ask::ListResources, Ask::ListTemplates, Ask::ListPrompts] {
        caller.list(list.as_str()).await;
    }
    for operation in stage.file().operations.values().filter(|operation| operation.resource.is_some()) {
        caller.send(&Message::operation(operation)).await;
    }
}

pub(super) async fn identifiers(stage: &Stage<'_>, of: Identified) -> Result<(), Halt> {
    const SAMPLES: usize = 8;
    stage.narrate(format!("requests for {SAMPLES} {of}, one after another"));
    for _ in 0..SAMPLES {
        let sample = match of {
            Identified::Sessions => {
                stage.require_sessions()?;
                let mut user = stage.user(None);
                served(user.greet(&Message::handshake(stage.variant)).await)?;
                user.session.identifier().map(str::to_owned)
            }
            Identified::Tasks => Some(start_task(stage).await?.id),
            Identified::Handles => {
                let (_, handle) = handle_taker(stage)?;
                match stage.obtain(handle, stage.profile.admission.pass.as_ref()).await? {
                    Value::String(text) => Some(text),
                    other => Some(other.to_string()),
                }
            }
        };
        stage.recorder.trial().identifiers.extend(sample);
    }
    Ok(())
}

/// Linux routes all of 127/8 to loopback, so a wildcard socket can be told from a loopback one without leaving it.
pub(super) async fn exposure(stage: &Stage<'_>) -> Result<(), Halt> {
    require(stage.file().url.is_none(), "only a launched target is known to run on this machine")?;
    require(cfg!(target_os = "linux"), "only Linux has a second loopback address")?;
    served(stage.user(None).greet(&Message::handshake(stage.variant)).await)?;

    let elsewhere = SocketAddr::from(([127, 0, 0, 2], stage.variant.endpoint.port().unwrap_or_default()));
    stage.narrate(format!("a TCP connection to {elsewhere}"));
    let fault = TcpStream::connect(elsewhere).await.err().map(|error| format!("no connection: {error}"));
    let knock = Request { method: "CONNECT".to_owned(), url: elsewhere.to_string(), ..Request::default() };
    let knock = exchange(Party::Attacker, Purpose::Aftermath, "a TCP connection", knock, Goal::Acknowledgement);
    stage.recorder.record(Exchange { fault, ..knock });
    Ok(())
}
