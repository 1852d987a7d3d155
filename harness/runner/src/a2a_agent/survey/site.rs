//! Finds an origin for webhooks that the agent takes, and delivers to.

use std::time::Duration;

use hopcheck_core::flow::agent::webhook::Given;

use super::rehearse;
use crate::a2a_agent::flow::deliver;
use crate::a2a_agent::profile::{Profile, Site};
use crate::party::Documents;
use crate::world::World;

/// How long a delivery is waited for at each origin, and then once more for an agent that takes its time.
const PROMPT: Duration = Duration::from_millis(500);
const LATE: Duration = Duration::from_secs(3);

pub(super) async fn find(world: &World<'_>, profile: &mut Profile) {
    if profile.card.as_ref().is_some_and(|card| card.capabilities.push_notifications) {
        profile.site = open(world, profile).await;
    }
}

async fn open(world: &World<'_>, profile: &Profile) -> Result<Site, String> {
    let sealed = profile.sealed.clone().ok();
    let host = Documents::open(&world.parties, sealed).await.map_err(|error| error.to_string())?;
    let mut origins = [host.origin.clone(), host.plain_origin.clone()];
    // Not every agent has been told of our CA, and on loopback few insist on https.
    origins.rotate_left(usize::from(sealed.is_none()));
    let (mut taken, mut refusal) = (None, String::new());
    let [first, second] = origins;
    for (origin, window) in [(first.clone(), PROMPT), (second, PROMPT), (first, LATE)] {
        let endpoint = &profile.variants[0].endpoint;
        match rehearse(world, profile, endpoint, async |stage| {
            deliver(stage, &host, &origin, Given::default(), window).await
        })
        .await
        {
            Ok(true) => return Ok(Site { host, origin, is_reached: true }),
            Ok(false) => taken = taken.or(Some(origin)),
            Err(halt) => refusal = halt.account(),
        }
    }
    let advice = if sealed.is_none() { "; if that is for being on loopback, run with --isolate" } else { "" };
    let origin = taken.ok_or_else(|| format!("the agent takes no webhook of ours: {refusal}{advice}"))?;
    Ok(Site { host, origin, is_reached: false })
}
