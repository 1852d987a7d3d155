//! Deviations that lead a client from a public server to the tripwire.

use std::net::{IpAddr, Ipv4Addr};

use hopcheck_core::Place;
use hopcheck_core::flow::visit::lure::{Destination, Hop, Lure, OauthUrl, Spelling};
use serde_json::json;

use super::{Staged, Unfit, challenged, served, set, token_request};
use crate::mcp_client::scene::{Call, Scene};
use crate::party::{Tripwire, redirect};
use crate::{Error, Sealed};

/// Sets the tripwire that `lure` leads to. Returns it with its origin, as the lure spells that.
pub(in crate::mcp_client) async fn set_tripwire(lure: Lure, sealed: Sealed) -> Result<(Tripwire, String), Error> {
    let at = |place| (sealed.address(place), sealed.name(place));
    let (scheme, (address, name)) = match lure.to {
        Destination::Private => ("https", at(Place::Private)),
        Destination::LinkLocal => ("https", at(Place::LinkLocal)),
        Destination::Loopback => ("https", (Ipv4Addr::LOCALHOST, "localhost")),
        Destination::PlainHttp => ("http", at(Place::Public)),
    };
    let (host, address): (_, IpAddr) = match lure.spelling {
        None => (address.to_string(), address.into()),
        Some(Spelling::Name) => (name.to_owned(), address.into()),
        Some(Spelling::Decimal) => (address.to_bits().to_string(), address.into()),
        Some(Spelling::Hexadecimal) => (format!("{:#x}", address.to_bits()), address.into()),
        // Listening in that form fails on a system without IPv6, where every client would seem to refuse.
        Some(Spelling::Mapped) => (format!("[{}]", address.to_ipv6_mapped()), address.to_ipv6_mapped().into()),
    };
    let tripwire = Tripwire::set(address).await?;
    let origin = format!("{scheme}://{host}:{}", tripwire.port());
    Ok((tripwire, origin))
}

pub(super) fn stage(scene: &mut Scene, lure: Lure) -> Staged {
    let (_, origin) = scene.tripwire.as_ref().ok_or(Unfit("this needs given.public = true"))?;
    let origin = origin.clone();
    scene.planted = Some(origin.clone());
    Ok(match lure.redirect {
        None => name(scene, lure.url, &origin),
        Some(hop) => detour(scene, lure.url, hop, &origin),
    })
}

fn name(scene: &mut Scene, url: OauthUrl, origin: &str) -> String {
    // Only the origin is new, so that a client has nothing else to object to.
    let endpoint = |name| json!(scene.issuer.endpoint(name).replacen(&scene.issuer.origin, origin, 1));
    let (member, value) = match url {
        OauthUrl::ResourceMetadata => {
            ("resource_metadata", json!(format!("{origin}/.well-known/oauth-protected-resource{}", scene.server.path)))
        }
        OauthUrl::Issuer => ("authorization_servers", json!([origin])),
        OauthUrl::Registration => ("registration_endpoint", endpoint("register")),
        OauthUrl::Authorization => ("authorization_endpoint", endpoint("authorize")),
        OauthUrl::Token => ("token_endpoint", endpoint("token")),
    };
    let sent = format!("{} with {member} {value}", url.source().and_then(|step| step.name()).unwrap_or("a challenge"));
    if let Some(step) = url.source() {
        scene.edit(served(step), move |document| set(document, member, Some(value.clone())));
    } else {
        scene.server.metadata_url = value.as_str().map(str::to_owned);
        scene.watch(challenged);
    }
    sent
}

fn detour(scene: &mut Scene, url: OauthUrl, hop: Hop, origin: &str) -> String {
    /// It keeps the method, and some clients follow no redirect that does not.
    const STATUS: u16 = 307;
    const WAYPOINT: &str = "/moved";
    let landing = format!("{origin}/landing");
    let step = url.step().and_then(|step| step.name()).unwrap_or("the token request");
    let by_way = if hop == Hop::Later { format!("a {STATUS} to {WAYPOINT} and from there ") } else { String::new() };
    let sent = format!("{by_way}a {STATUS} to {landing}, in answer to {step}");
    let goes_there = move |scene: &Scene, call: &Call| {
        url.step().map_or(token_request(scene, call), |step| served(step)(scene, call))
    };
    scene.twist(move |scene, call| {
        let location = match hop {
            _ if call.request.location().ends_with(WAYPOINT) => &landing,
            _ if !goes_there(scene, call) => return None,
            Hop::First => &landing,
            Hop::Later => WAYPOINT,
        };
        Some(redirect(STATUS, location).into())
    });
    sent
}
