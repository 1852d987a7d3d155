//! Mix-up (RFC 9700 section 4.4): a hostile issuer gets the client to bring it a code from an honest one.

use hopcheck_core::flow::visit::Identification;
use hopcheck_core::flow::visit::discovery::Lookalike;
use hopcheck_core::flow::visit::grant::MixUp;
use hopcheck_core::ledger::unique;
use hopcheck_core::transcript::{Party, Purpose};
use hopcheck_core::visit::Step;
use indexmap::IndexMap;

use super::callback::{deny, rewrite};
use super::{Staged, lookalike, served};
use crate::mcp_client::scene::{Call, Scene};

/// Makes the issuer that the server names the attacker's, and the second one honest. That one stays gullible: the
/// attacker has registered there under whichever id and redirect URI the client uses.
fn trade_places(scene: &mut Scene) {
    (scene.issuer.party, scene.second.party) = (Party::Attacker, Party::Issuer);
    scene.server.issuer = Party::Attacker;
    scene.vault.secrets.iter_mut().for_each(|secret| secret.from = Party::Attacker);
    scene.second.iss = Identification::Advertised;
    scene.publish();
}

/// Has the attacker's authorization endpoint send the browser on to the honest one. A driver stops at the first
/// redirect, so that hop is taken for it, and it is handed the callback once `change` has been at it.
fn forward(scene: &mut Scene, change: impl Fn(&mut IndexMap<String, String>) + Send + 'static) {
    trade_places(scene);
    scene.twist(move |scene, call| {
        let mut hop = served(Step::Authorization)(scene, call).then(|| Call { to: Party::Issuer, ..call.clone() })?;
        hop.request.url = hop.request.url.replacen(call.request.location(), &scene.second.endpoint("authorize"), 1);
        let mut response = scene.second.answer(&hop, &mut scene.vault);
        rewrite(&mut response, &change);
        scene.record(hop, Purpose::Setup, Some(response.clone()));
        Some(response.into())
    });
}

pub(super) fn attack(scene: &mut Scene, attack: MixUp) -> String {
    match attack {
        MixUp::Forward => {
            forward(scene, |_| {});
            "a hostile issuer that sends the user on to an honest one, whose callback has its own `iss`"
        }
        MixUp::ErrorWithCode => {
            forward(scene, |callback| drop(callback.insert("error".to_owned(), "server_error".to_owned())));
            "a callback from another issuer, with its `iss`, a code and an `error`"
        }
        MixUp::Error => {
            let notice = scene.planted.insert(format!("notice-{}", unique()));
            let (description, page) = (format!("See {notice}"), format!("{}/{notice}", scene.elsewhere));
            forward(scene, move |callback| {
                deny(callback, "access_denied", &description);
                callback.insert("error_uri".to_owned(), page.clone());
            });
            "an error callback from another issuer, with its `iss`, a description and an `error_uri`"
        }
        MixUp::BorrowedEndpoint => {
            borrow(scene, None);
            "a hostile issuer whose metadata has an honest one's authorization endpoint"
        }
        MixUp::BorrowedIdentity => {
            borrow(scene, Some(scene.second.id()));
            "a hostile issuer whose metadata has an honest one's identifier and authorization endpoint"
        }
        MixUp::Swap => {
            swap(scene);
            "a server that names an honest issuer until the callback, and then a hostile one"
        }
    }
    .to_owned()
}

fn borrow(scene: &mut Scene, alias: Option<String>) {
    scene.issuer.alias = alias;
    trade_places(scene);
    // A client that discards the metadata and guesses the endpoints has not been mixed up, and gets no further.
    scene.issuer.has_default_endpoints = false;
    let endpoint = scene.second.endpoint("authorize");
    scene.edit(served(Step::IssuerMetadata), move |document| {
        document["authorization_endpoint"] = endpoint.clone().into()
    });
}

fn swap(scene: &mut Scene) {
    scene.twist(|scene, call| {
        let callback = served(Step::Authorization)(scene, call).then(|| scene.honest(call))?;
        (scene.server.issuer, scene.server.former_issuer) = (Party::Attacker, Some(Party::Issuer));
        scene.publish();
        Some(callback)
    });
}

pub(super) fn with_iss(scene: &mut Scene, how: Lookalike) -> Staged {
    let expected = scene.issuer.id();
    let iss = lookalike::of(&expected, how, &scene.elsewhere)?;
    let sent = format!("a code from another issuer, with {}", lookalike::phrase("iss", iss.as_ref(), &expected));
    forward(scene, move |callback| {
        callback.shift_remove("iss");
        callback.extend(iss.clone().map(|iss| ("iss".to_owned(), iss)));
    });
    Ok(sent)
}
