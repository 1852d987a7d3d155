//! Finds the credentials that the agent takes, and what it makes of the default message.

use std::sync::Arc;

use hopcheck_core::card::{Card, Requirement, Scheme};
use hopcheck_core::forge::svid;
use hopcheck_core::transcript::{Exchange, Party};
use hopcheck_core::wire::challenge::Challenge;
use rustls::sign::CertifiedKey;
use serde_json::Value;

use super::{habits, rehearse};
use crate::a2a_agent::call::Call;
use crate::a2a_agent::endpoint::Endpoint;
use crate::a2a_agent::kit::{Kit, Slot};
use crate::a2a_agent::profile::{Person, Profile};
use crate::bearer::survey::{candidates, every_scope, token_refused, valid, with_refusal};
use crate::bearer::{Admission, union};
use crate::credentials::Credentials;
use crate::delegation::Actor;
use crate::target::Diagnosis;
use crate::world::{Pass, World};

/// Each is tried at each interface, so a card cannot have a run go on for ever.
const MOST_KITS: usize = 8;

/// The client certificates of two users, for an agent that serves https.
pub(super) fn certificates(world: &World<'_>) -> Vec<Arc<CertifiedKey>> {
    let ids = [svid::CALLER.to_owned(), format!("{}-2", svid::CALLER)];
    let ids = ids.iter().filter(|_| world.resource.scheme() == "https");
    ids.filter_map(|id| world.parties.authority.client_certificate(id, false).ok()).collect()
}

/// Fills in the kits, the admission and what the default message comes to.
pub(super) async fn find(world: &World<'_>, profile: &mut Profile, gaps: &mut Vec<Diagnosis>) -> Result<(), Diagnosis> {
    profile.admission = declared(world, profile.card.as_ref());
    let mut refusals = Vec::new();
    for endpoint in profile.endpoints.clone() {
        match try_kits(world, profile, &endpoint).await {
            Ok(()) => return settle(world, profile, &endpoint).await,
            Err(refusal) => refusals.extend(refusal),
        }
    }
    let is_telling = |refusal: &&Arc<Exchange>| refusal.task().is_some() || matches!(refusal.status(), Some(401 | 403));
    Err(match refusals.iter().find(is_telling).or(refusals.first()) {
        Some(refusal) => diagnose(world, profile, refusal),
        None if gaps.is_empty() => Diagnosis::new(
            "the card lists no interface that can be tested",
            "It needs one of JSONRPC, HTTP+JSON and GRPC, in A2A 1.0 or 0.3 and in any version that --revision names.",
        ),
        None => gaps.remove(0),
    })
}

/// The scopes that the card and the target file name.
fn declared(world: &World<'_>, card: Option<&Card>) -> Admission {
    let scopes = |requirement: &Requirement| Vec::from_iter(requirement.values().flatten().cloned());
    let mut admission =
        Admission { declared_scopes: world.file.token.scopes.clone().unwrap_or_default(), ..Admission::default() };
    let Some(card) = card else { return admission };
    // A caller may meet any one requirement, so only a scope that all those with a token name is sure to be needed.
    let with_token = card
        .requirements
        .iter()
        .filter(|requirement| requirement.is_empty() || Kit::of(card, requirement).is_some_and(|kit| kit.token));
    let common =
        with_token.map(scopes).reduce(|common, next| common.into_iter().filter(|scope| next.contains(scope)).collect());
    admission.declared_scopes = union(admission.declared_scopes, common.unwrap_or_default());
    let required = card.requirements.iter().chain(card.skills.iter().flat_map(|skill| &skill.requirements));
    let flows = card.schemes.values().flat_map(|scheme| match scheme {
        Scheme::OAuth { flows, .. } => &flows[..],
        _ => &[],
    });
    admission.offered_scopes = union(required.flat_map(scopes), flows.flat_map(|flow| flow.scopes.clone()));
    admission
}

/// The kits of the card's requirements, those with a token first. A card may have schemes and require none of them.
fn listed_kits(card: &Card) -> Vec<Kit> {
    let each_scheme = card.schemes.keys().map(|name| Requirement::from([(name.clone(), Vec::new())]));
    let requirements = if card.requirements.is_empty() { each_scheme.collect() } else { card.requirements.clone() };
    let mut kits = Vec::new();
    for kit in requirements.iter().filter_map(|requirement| Kit::of(card, requirement)) {
        if kits.len() < MOST_KITS && kit != Kit::default() && !kits.contains(&kit) {
            kits.push(kit);
        }
    }
    kits.sort_by_key(|kit| !kit.token);
    kits
}

/// Keeps each kit that works at `endpoint`. An error is the first refusal.
async fn try_kits(world: &World<'_>, profile: &mut Profile, endpoint: &Endpoint) -> Result<(), Option<Arc<Exchange>>> {
    let listed = profile.card.as_ref().map(listed_kits).unwrap_or_default();
    // What the card does not say is a failed check, and does not stop the run.
    let fallbacks = [Kit::TOKEN, Kit { slots: vec![Slot::Bearer], ..Kit::default() }, Kit::default()];
    let mut first_refusal = None;
    for (index, kit) in listed.iter().chain(fallbacks.iter().filter(|kit| !listed.contains(kit))).enumerate() {
        if index >= listed.len() && !profile.kits.is_empty() {
            break;
        }
        let passes = match &profile.admission.pass {
            _ if !kit.token => vec![None],
            Some(known) => vec![Some(known.clone())],
            None => candidates(world, &Value::Null).into_iter().map(Some).collect(),
        };
        for pass in passes {
            let answer = step_up(world, profile, endpoint, kit, pass.as_ref()).await;
            if answer.is_served() {
                profile.admission.pass = profile.admission.pass.take().or(pass);
                profile.kits.push(kit.clone());
                break;
            }
            // Other credentials would get the same silence, and take as long.
            if answer.fault.is_some() && !answer.was_cut_off() && profile.kits.is_empty() {
                return Err(Some(answer));
            }
            first_refusal.get_or_insert(answer);
        }
    }
    if profile.kits.is_empty() { Err(first_refusal) } else { Ok(()) }
}

/// Tries a token with every scope that we know of, and again if the challenge names more.
async fn step_up(
    world: &World<'_>,
    profile: &mut Profile,
    endpoint: &Endpoint,
    kit: &Kit,
    pass: Option<&Pass>,
) -> Arc<Exchange> {
    let attempt = async |profile: &Profile| {
        let scopes = every_scope(world.file, &profile.admission.offered_scopes);
        greet(world, profile, endpoint, kit, pass.map(|pass| valid(world, pass, scopes)).unwrap_or_default()).await
    };
    let answer = attempt(profile).await;
    let (challenge, offered) = (Challenge::bearer(&answer).unwrap_or_default(), &mut profile.admission.offered_scopes);
    let known = offered.len();
    *offered = union(offered.clone(), challenge.scopes().map(str::to_owned));
    if answer.is_served() || offered.len() == known { answer } else { attempt(profile).await }
}

/// The default message, with no wait for its task.
async fn greet(
    world: &World<'_>,
    profile: &Profile,
    endpoint: &Endpoint,
    kit: &Kit,
    credentials: Credentials,
) -> Arc<Exchange> {
    rehearse(world, profile, endpoint, async |stage| {
        let user = stage.caller_with(Actor::new(Party::User, credentials), profile.outfit(world, kit, Person::User));
        user.send(&Call::saying(world.file.agent.message(), false)).await
    })
    .await
}

/// Learns where the default message's task is after a moment, the least scopes, and whether any `sub` will do.
async fn settle(world: &World<'_>, profile: &mut Profile, endpoint: &Endpoint) -> Result<(), Diagnosis> {
    let observed = rehearse(world, profile, endpoint, async |stage| habits::observe(stage).await).await;
    profile.habits = observed.map_err(|refusal| diagnose(world, profile, &refusal))?;

    let (admission, known) = (std::mem::take(&mut profile.admission), &*profile);
    let suffices = async |credentials| {
        rehearse(world, known, endpoint, async |stage| {
            stage.caller(Party::User, credentials).say(&stage.default_call()).await.is_served()
        })
        .await
    };
    profile.admission = admission.narrowed(world, suffices).await;
    if let Some(pass) = profile.admission.pass(profile.admission.scopes_for(None)) {
        let newcomer = Credentials::of(&world.fresh_token(&world.newcomer(pass)));
        world.shuns_newcomers.set(!greet(world, profile, endpoint, profile.kit(), newcomer).await.is_served());
    }
    Ok(())
}

fn diagnose(world: &World<'_>, profile: &Profile, refusal: &Exchange) -> Diagnosis {
    let listed = profile.card.as_ref().map(listed_kits).unwrap_or_default();
    let diagnosis = match refusal.status() {
        _ if refusal.task().is_some() => Diagnosis::new(
            "the agent turns down a harmless message",
            "Most scenarios send it. Set `agent.message` in the target file to one that the agent takes.",
        ),
        _ if listed.iter().any(|kit| kit.certificate) && profile.certificates.is_empty() => {
            Diagnosis::new("the agent wants a client certificate", "Set `tls = true` in the target file.")
        }
        Some(401 | 403) if !listed.is_empty() && listed.iter().all(|kit| !kit.token) => Diagnosis::new(
            "the agent refuses our credentials",
            "It must take API_KEY and OTHER_API_KEY as the keys of two users, and certificates from the CA in \
             SSL_CERT_FILE. If it reads other variables, map them under `[env]` in the target file.",
        ),
        Some(401 | 403) => token_refused(world, &Value::Null),
        _ if profile.card.is_none() => Diagnosis::new(
            format!("the target has no Agent Card, and does not speak A2A at {}", world.resource),
            "It must serve one at /.well-known/agent-card.json. If it serves https, say so in the target file.",
        ),
        _ => Diagnosis::new(
            "no interface of the card serves a message",
            format!("The first is at {}. If the agent is only slow, raise `reply-timeout`.", refusal.request.url),
        ),
    };
    with_refusal(world, diagnosis, refusal)
}
