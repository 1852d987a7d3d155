//! The sequences. Each is written once, and played with its deviation as the attack and without it as the control.

mod authorize;
mod deputy;
mod document;
mod forgery;
mod grant;
mod handover;
mod markup;
mod near_miss;
mod registration;
mod token;
mod token_use;

use hopcheck_core::flow::Flow;
use hopcheck_core::oracle::oauth::KEY_SET;
use hopcheck_core::transcript::Purpose;

use super::stage::Stage;
use super::survey::read_metadata;
use crate::player::{Halt, skip};

/// A scope that no server knows.
const UNKNOWN_SCOPE: &str = "hopcheck:unrelated";
/// A resource of the attacker's.
const FOREIGN_RESOURCE: &str = "https://attacker.test/mcp";

pub(super) async fn play(stage: &Stage<'_>, flow: &Flow) -> Result<(), Halt> {
    let played = match flow {
        Flow::IssuerMetadata(_) => metadata(stage).await,
        Flow::Authorize(script) => authorize::play(stage, script.given, script.deviation).await,
        Flow::Token(script) => token::play(stage, script.given, script.deviation).await,
        Flow::TokenUse(script) => token_use::play(stage, script.given, script.deviation).await,
        Flow::Registration(script) => registration::play(stage, script.deviation).await,
        Flow::Document(script) => document::play(stage, script.deviation).await,
        Flow::Deputy(script) => deputy::play(stage, script.given, script.deviation).await,
        _ => Err(skip("this flow is for another role")),
    };
    match played {
        // The refusal of a step under test is the trial's outcome, and for the oracle to judge.
        Err(Halt::Step(step)) if step.purpose == Purpose::Probe => Ok(()),
        played => played,
    }
}

async fn metadata(stage: &Stage<'_>) -> Result<(), Halt> {
    stage.probe("a GET for the metadata, and one for its key set");
    let metadata = read_metadata(stage.recorder, &stage.server().issuer).await;
    if let Some(url) = metadata["jwks_uri"].as_str().and_then(|url| url.parse().ok()) {
        let fetch = stage.recorder.fetch(KEY_SET, url).await;
        for key in fetch.json()["keys"].as_array().into_iter().flatten() {
            let private = ["d", "p", "q", "dp", "dq", "qi", "k", "priv"].iter().filter_map(|name| key[name].as_str());
            private.for_each(|secret| stage.conceal(secret));
        }
    }
    Ok(())
}
