//! Reads the card, and picks the interfaces that can be tested.

use std::time::Duration;

use hopcheck_core::Revision;
use hopcheck_core::card::{Binding, Card};
use hopcheck_core::transcript::Exchange;
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep};
use url::Url;

use super::rehearse;
use crate::a2a_agent::endpoint::Endpoint;
use crate::a2a_agent::flow::fetch_card;
use crate::a2a_agent::profile::Profile;
use crate::target::Diagnosis;
use crate::world::World;

/// Every scenario runs on each, so a card cannot have a run go on for ever.
const MOST_INTERFACES: usize = 16;
/// No event says that a server is ready, so we ask this often.
const POLL: Duration = Duration::from_millis(20);

/// Fills in the card and its endpoints. Returns what there is to say about the interfaces that are left out.
pub(super) async fn find(world: &World<'_>, profile: &mut Profile, pinned: Option<Revision>) -> Vec<Diagnosis> {
    let deadline = Instant::now() + world.network.patience.limit;
    let mut gaps = Vec::new();
    let mut endpoints: Vec<Endpoint> = Vec::new();
    match await_card(world, profile, deadline).await {
        Some((card, url)) => {
            for interface in &card.interfaces {
                let untested =
                    |why| Diagnosis::new(format!("the interface at {:?} was not tested", interface.url), why);
                match Endpoint::of(interface, &url) {
                    Ok(endpoint) if pinned.is_some_and(|pinned| pinned != endpoint.version) || endpoints.contains(&endpoint) => {}
                    _ if endpoints.len() + gaps.len() == MOST_INTERFACES => {
                        gaps.push(untested(format!("Nor were those after it: the limit is {MOST_INTERFACES}.")));
                        break;
                    }
                    Ok(endpoint) if world.network.allows(&endpoint.url) => endpoints.push(endpoint),
                    Ok(Endpoint { url, .. }) => gaps.push(untested(format!(
                        "hopcheck does not go there without --allow-host {}. A launched agent takes its URLs from RESOURCE and GRPC_PORT.",
                        url.authority()
                    ))),
                    // A binding of the agent's own is legal, and nothing that a setting could mend.
                    Err(_) if matches!(interface.binding, Binding::Other(_)) => {}
                    Err(why) => gaps.push(untested(format!("The card lists it, but {why}."))),
                }
            }
            profile.card = Some(card);
        }
        None => {
            let versions = Revision::A2a10.siblings().filter(|version| pinned.is_none_or(|pinned| pinned == *version));
            endpoints.extend(versions.map(|version| Endpoint::new(Binding::JsonRpc, version, world.resource.clone())));
        }
    }
    endpoints.sort_by_key(|endpoint| std::cmp::Reverse(endpoint.version));
    number(&mut endpoints);
    await_grpc(world, &endpoints, deadline).await;
    profile.endpoints = endpoints;
    gaps
}

/// The card and its URL. Waits out a proxy that listens before its agent does.
async fn await_card(world: &World<'_>, profile: &Profile, deadline: Instant) -> Option<(Card, Url)> {
    loop {
        let fetches =
            rehearse(world, profile, &profile.variants[0].endpoint, async |stage| fetch_card(stage).await).await;
        let served = || fetches.iter().filter(|fetch| fetch.is_served());
        let located = |fetch: &Exchange, card: Option<Card>| card.zip(fetch.request.url.parse().ok());
        let whole =
            served().find_map(|fetch| located(fetch, Card::read(fetch.response.as_ref()?.body.as_bytes()).ok()));
        let found =
            whole.or_else(|| served().find_map(|fetch| located(fetch, without_security(fetch.messages().first()?))));
        let is_starting = fetches.iter().all(|fetch| matches!(fetch.status(), None | Some(502 | 503)));
        if !is_starting || Instant::now() > deadline {
            return found;
        }
        sleep(POLL).await;
    }
}

/// A card whose schemes cannot be read is a failed check, and still says where the interfaces are.
fn without_security(card: &Value) -> Option<Card> {
    let mut card = card.as_object()?.clone();
    card.retain(|name, _| !name.starts_with("security") && name != "skills" && name != "signatures");
    Card::read(Value::from(card).to_string().as_bytes()).ok().filter(|card| !card.interfaces.is_empty())
}

/// Tells endpoints of one binding and version apart.
fn number(endpoints: &mut [Endpoint]) {
    for index in (0..endpoints.len()).rev() {
        let earlier = endpoints[..index].iter().filter(|other| other.label == endpoints[index].label).count();
        if earlier > 0 {
            endpoints[index].label += &format!("-{}", earlier + 1);
        }
    }
}

/// A launched agent may open GRPC_PORT after PORT.
async fn await_grpc(world: &World<'_>, endpoints: &[Endpoint], deadline: Instant) {
    let nodes = &world.network.grpc_nodes;
    let is_used = endpoints
        .iter()
        .any(|endpoint| endpoint.url.port().is_some_and(|port| nodes.iter().any(|node| node.port() == port)));
    for node in nodes.iter().filter(|_| is_used) {
        while TcpStream::connect(node).await.is_err() && Instant::now() < deadline {
            sleep(POLL).await;
        }
    }
}
