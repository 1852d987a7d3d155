//! Finds out what the agent's card says, and which credentials work at which interface.

mod admission;
mod habits;
mod interfaces;
mod site;

use hopcheck_core::Revision;
use hopcheck_core::card::Binding;
use hopcheck_core::flow::Flow;
use hopcheck_core::flow::agent::card::Subject;
use hopcheck_core::transcript::Party;

use super::endpoint::Endpoint;
use super::flow::Stage;
use super::kit::Outfit;
use super::profile::{Habits, Profile, Variant};
use crate::Plan;
use crate::bearer::Admission;
use crate::bearer::survey::forgery;
use crate::credentials::Credentials;
use crate::delegation::Actor;
use crate::recorder::{Recorder, Watch};
use crate::target::Diagnosis;
use crate::world::World;

pub(super) struct Surveyed {
    pub profile: Profile,
    /// The interfaces that are left untested.
    pub gaps: Vec<Diagnosis>,
    /// Why no message was served, if none was.
    pub failure: Option<Diagnosis>,
}

pub(super) async fn survey(world: &World<'_>, plan: &Plan<'_>) -> Surveyed {
    let stand_in = Endpoint::new(Binding::JsonRpc, plan.revision.unwrap_or(Revision::A2a10), world.resource.clone());
    let mut profile = Profile {
        card: None,
        endpoints: Vec::new(),
        variants: vec![Variant::untried(stand_in)],
        admission: Admission::default(),
        kits: Vec::new(),
        certificates: admission::certificates(world),
        habits: Habits::default(),
        site: Err("the card does not offer `pushNotifications`".to_owned()),
        sealed: plan.sealed(),
    };
    let mut gaps = interfaces::find(world, &mut profile, plan.revision).await;
    if let Err(failure) = admission::find(world, &mut profile, &mut gaps).await {
        return Surveyed { profile, gaps, failure: Some(failure) };
    }

    let visits_all = |flow: &Flow| matches!(flow, Flow::AgentCard(script) if script.given.of == Subject::Interfaces);
    let is_judged = plan.scenarios.iter().any(|(_, scenario)| visits_all(&scenario.flow));
    let mut variants = Vec::new();
    for endpoint in &profile.endpoints {
        match measure(world, &profile, endpoint).await {
            Ok(variant) => variants.push(variant),
            Err(_) if is_judged => {}
            Err(account) => {
                gaps.push(Diagnosis::new(format!("the interface {} was not tested", endpoint.label), account))
            }
        }
    }
    if !variants.is_empty() {
        profile.variants = variants;
    }
    if plan.scenarios.iter().any(|(_, scenario)| matches!(scenario.flow, Flow::AgentWebhook(_) | Flow::AgentTask(_))) {
        site::find(world, &mut profile).await;
    }
    Surveyed { profile, gaps, failure: None }
}

/// Runs `steps` as a trial of their own at `endpoint`.
async fn rehearse<T>(
    world: &World<'_>,
    profile: &Profile,
    endpoint: &Endpoint,
    steps: impl AsyncFnOnce(&Stage<'_>) -> T,
) -> T {
    let (recorder, variant) = (Recorder::new(world, Watch::FIRST), Variant::untried(endpoint.clone()));
    let outcome = steps(&Stage { recorder: &recorder, profile, variant: &variant, operation: None }).await;
    recorder.finish(false).await;
    outcome
}

/// The variant at `endpoint`, or what a valid message got there.
async fn measure(world: &World<'_>, profile: &Profile, endpoint: &Endpoint) -> Result<Variant, String> {
    rehearse(world, profile, endpoint, async |stage| {
        let answer = stage.user().send(&stage.greeting()).await;
        if !answer.is_served() {
            return Err(format!("{}.", answer.account()));
        }
        let serves = async |credentials, outfit| {
            stage.caller_with(Actor::new(Party::Attacker, credentials), outfit).say(&stage.greeting()).await.is_served()
        };
        let is_open = serves(Credentials::default(), Outfit::bare()).await;
        let verifies_tokens = match &profile.admission.pass {
            Some(pass) if is_open => {
                !serves(forgery(world, pass, profile.admission.scopes_for(None)), stage.outfit()).await
            }
            pass => pass.is_some(),
        };
        Ok(Variant { endpoint: endpoint.clone(), is_open, verifies_tokens, has_room: !world.holder.nonce_rotates() })
    })
    .await
}
