//! A client reads the agent's card, and tries what it says.

use std::sync::Arc;

use hopcheck_core::card::KeySet;
use hopcheck_core::flow::agent::card::Subject;
use hopcheck_core::transcript::{Exchange, Party, Purpose, Request};
use hopcheck_core::wire::a2a::Method;
use serde_json::Value;

use super::Stage;
use crate::a2a_agent::call::Call;
use crate::a2a_agent::kit::{Kit, Outfit};
use crate::a2a_agent::profile::{Person, Variant};
use crate::bearer::survey::{candidates, every_scope, valid};
use crate::credentials::Credentials;
use crate::delegation::Actor;
use crate::http::Route;
use crate::player::{Halt, require, served};
use crate::recorder::{Recorder, Watch};
use crate::target::filled;

/// The name since 0.3, and the one before.
const NAMES: [&str; 2] = ["/.well-known/agent-card.json", "/.well-known/agent.json"];

pub(super) async fn play(stage: &Stage<'_>, subject: Subject) -> Result<(), Halt> {
    if subject == Subject::Extended {
        stage.require_method(Method::ExtendedCard)?;
        served(stage.user().with(Purpose::Probe).send(&Call::about(Method::ExtendedCard, "")).await)?;
        return Ok(());
    }
    fetch(stage).await;
    stage.recorder.trial().facts.agent.card_keys = stage.file().agent.card_keys.as_ref().map(|path| keys(stage, path));
    if subject == Subject::Interfaces {
        require(stage.profile.card.is_some(), "the agent has no card that can be read")?;
        visit(stage).await;
    }
    Ok(())
}

/// Looks for the card until something is served, as a client of 0.3 does, and asks there as a client of 1.0 too.
pub(in crate::a2a_agent) async fn fetch(stage: &Stage<'_>) -> Vec<Arc<Exchange>> {
    let world = stage.world();
    let certificate =
        stage.profile.outfit(world, &Kit { certificate: true, ..Kit::default() }, Person::User).certificate;
    let connection = world.network.connection_by(&Route { certificate, ..Route::default() });
    let get = async |label: &str, url, credentials: &Credentials, version: Option<&str>| {
        let stamp = |request: &mut Request| {
            credentials.headers.0.iter().for_each(|(name, value)| request.headers.set(name, value));
            version.inspect(|version| request.headers.set("a2a-version", *version));
            credentials.stamp(world, &connection, request);
        };
        stage.recorder.fetch_with(label, url, &connection, stamp).await
    };
    let folders = ["", world.resource.path().trim_end_matches('/')];
    let paths = indexmap::IndexSet::<_>::from_iter(
        NAMES.iter().flat_map(|name| folders.map(|folder| format!("{folder}{name}"))),
    );
    let mut fetches = Vec::new();
    // A card may itself be behind the agent's authentication.
    let token = || candidates(world, &Value::Null).first().map(|pass| valid(world, pass, every_scope(world.file, &[])));
    for credentials in std::iter::once(Credentials::default()).chain(std::iter::once_with(token).flatten()) {
        for url in paths.iter().filter_map(|path| world.resource.join(path).ok()) {
            let fetch = get("the card", url.clone(), &credentials, None).await;
            if fetch.is_served() {
                return vec![get("the card for 1.0", url, &credentials, Some("1.0")).await, fetch];
            }
            fetches.push(fetch);
            if fetches.iter().any(|fetch| fetch.response.is_none()) {
                return fetches;
            }
        }
    }
    fetches
}

fn keys(stage: &Stage<'_>, path: &str) -> Result<Arc<KeySet>, String> {
    let path = stage.world().folder.join(filled(stage.world(), 0, path));
    let unreadable = |why: &dyn std::error::Error| format!("the keys in {} cannot be read: {why}", path.display());
    let bytes = std::fs::read(&path).map_err(|error| unreadable(&error))?;
    KeySet::read(&bytes).map(Arc::new).map_err(|error| unreadable(&error))
}

/// Sends each interface a message with each kit that works somewhere, and one with nothing.
async fn visit(stage: &Stage<'_>) {
    let (world, profile) = (stage.world(), stage.profile);
    for endpoint in &profile.endpoints {
        let with_kits = profile.kits.iter().enumerate().map(|(index, kit)| {
            let credentials = if kit.token { stage.bearer(None).usual() } else { Credentials::default() };
            let words = if index == 0 { String::new() } else { format!(" (requirement {})", index + 1) };
            let with =
                Some(kit.parts().join(" and ")).filter(|parts| !parts.is_empty()).unwrap_or("nothing".to_owned());
            (Actor::new(Party::User, credentials), profile.outfit(world, kit, Person::User), format!("{with}{words}"))
        });
        let anonymous = (Actor::new(Party::Attacker, Credentials::default()), Outfit::bare(), "nothing".to_owned());
        for (actor, outfit, with) in with_kits.chain([anonymous]) {
            let (recorder, variant) = (Recorder::new(world, Watch::FIRST), Variant::untried(endpoint.clone()));
            let caller = Stage { recorder: &recorder, variant: &variant, ..*stage }.caller_with(actor, outfit);
            let answer = caller.with(Purpose::Aftermath).say(&stage.greeting()).await;
            stage.recorder.record(Exchange { label: format!("{}, with {with}", endpoint.label), ..(*answer).clone() });
            drop(caller);
            recorder.finish(false).await;
        }
    }
}
