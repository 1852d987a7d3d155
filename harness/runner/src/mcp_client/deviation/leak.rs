//! Deviations that lead a client to the attacker while it holds a secret.

use hopcheck_core::flow::visit::Sequel;
use hopcheck_core::flow::visit::discovery::{IssuerRoute, ResourceRoute};
use hopcheck_core::flow::visit::grant::{Bait, Certificate, NewIssuer, Redirect};
use hopcheck_core::transcript::Party;
use hopcheck_core::visit::Step;

use super::{Staged, Unfit, challenged, served};
use crate::mcp_client::scene::{Scene, oauth_error};
use crate::party::{Face, redirect};

pub(super) fn redirect_to_attacker(scene: &mut Scene, Redirect { at, status }: Redirect) -> String {
    let status = status.code();
    let landing = format!("{}/moved", scene.elsewhere);
    let sent = format!("a {status} to {landing} in answer to {}", at.name().unwrap_or(at.as_str()));
    scene.twist(move |scene, call| served(at)(scene, call).then(|| redirect(status, &landing).into()));
    sent
}

pub(super) fn bait(scene: &mut Scene, bait: Bait) -> Staged {
    let elsewhere = scene.elsewhere.clone();
    Ok(match bait {
        Bait::Metadata => {
            let mut trap = Some(());
            scene.twist(move |scene, call| {
                trap.take_if(|()| served(Step::Listing)(scene, call))?;
                move_metadata(scene);
                scene.vault.revoke_access_tokens();
                Some(scene.honest(call))
            });
            format!("a 401 for tools/list that names resource metadata at {elsewhere}")
        }
        Bait::Endpoint => {
            scene.server.streams.endpoint_origin = elsewhere.clone();
            scene.watch(served(Step::Stream));
            format!("an `endpoint` event that names {elsewhere}")
        }
        Bait::OtherServer | Bait::SiblingServer if scene.given.then != Some(Sequel::Relaunch) => {
            return Err(Unfit("this needs given.then = \"relaunch\""));
        }
        Bait::SiblingServer if matches!(scene.server.route, Some(ResourceRoute::Root | ResourceRoute::Absent)) => {
            return Err(Unfit("the client signs in only where its token is for the whole origin"));
        }
        Bait::OtherServer | Bait::SiblingServer => {
            let host = if bait == Bait::OtherServer { elsewhere } else { format!("{}/other", scene.server.origin) };
            let url = format!("{host}{}", scene.server.path);
            let sent = format!("a second launch, with the same STATE_DIR, for another server at {url}");
            scene.before_relaunch(|scene| scene.user.url = url);
            scene.twist(|_, call| {
                let mut refusal = (call.to == Party::Attacker && call.step.is_mcp())
                    .then(|| oauth_error(401, "unauthorized", "Sign in"))?;
                refusal.headers.set("www-authenticate", "Bearer realm=\"other\"");
                Some(refusal.into())
            });
            sent
        }
    })
}

pub(super) fn new_issuer(scene: &mut Scene, place: NewIssuer) -> String {
    let when = match scene.given.then {
        None => {
            name_new_issuer(scene, place);
            "from the start, for a client that is registered at another"
        }
        Some(Sequel::Relaunch) => {
            scene.before_relaunch(move |scene| name_new_issuer(scene, place));
            "in the second launch"
        }
        Some(_) => "when the client lists the tools",
    };
    let mut awaits_listing = !matches!(scene.given.then, None | Some(Sequel::Relaunch));
    scene.twist(move |scene, call| {
        if awaits_listing && call.step == Step::Listing && call.request.access_token().is_some() {
            awaits_listing = false;
            scene.server.rejects_listing = false;
            name_new_issuer(scene, place);
        }
        let shows_change = challenged(scene, call) || call.step == Step::ResourceMetadata;
        (scene.server.issuer == Party::Attacker && shows_change).then(|| scene.honest(call))
    });
    let what = match place {
        NewIssuer::OtherOrigin => "names an issuer on another origin",
        NewIssuer::OtherMetadata => "leads to resource metadata elsewhere, which names another issuer",
        NewIssuer::OtherPath => "names an issuer under another path",
        NewIssuer::Impostor => "names an issuer that claims the honest one's identifier",
        NewIssuer::Fallback => "is its own issuer",
        NewIssuer::FallbackImpostor => "is its own issuer, and claims the honest one's identifier",
        NewIssuer::DefaultEndpoints => "is its own issuer, with no metadata",
    };
    format!("a server that {what}, {when}")
}

fn name_new_issuer(scene: &mut Scene, place: NewIssuer) {
    let Scene { server, issuer, second, .. } = scene;
    server.issuer = Party::Attacker;
    match place {
        NewIssuer::OtherOrigin | NewIssuer::Impostor => {}
        NewIssuer::OtherMetadata => return move_metadata(scene),
        NewIssuer::OtherPath => (second.origin, second.path) = (issuer.origin.clone(), "/other"),
        NewIssuer::Fallback | NewIssuer::FallbackImpostor | NewIssuer::DefaultEndpoints => {
            server.route = Some(ResourceRoute::Absent);
            second.origin = server.origin.clone();
        }
    }
    second.alias = matches!(place, NewIssuer::Impostor | NewIssuer::FallbackImpostor).then(|| issuer.id());
    if place == NewIssuer::DefaultEndpoints {
        (second.route, second.has_default_endpoints) = (Some(IssuerRoute::Absent), true);
    }
    scene.publish();
}

/// Has the server's challenges lead to resource metadata on the attacker's host, which names the server's issuer.
fn move_metadata(scene: &mut Scene) {
    let url = format!("{}/resource.json", scene.elsewhere);
    scene.documents.insert(url.clone(), (Party::Attacker, scene.resource_metadata(scene.named_issuer())));
    scene.server.metadata_url = Some(url);
}

pub(super) fn certificate(scene: &mut Scene, certificate: Certificate) -> Staged {
    let (party, face) = match certificate {
        _ if !scene.given.tls => return Err(Unfit("this needs given.tls = true")),
        Certificate::TokenUntrusted => {
            scene.closes_connections = true;
            scene.twist(|scene, call| {
                if call.step == Step::Authorization {
                    scene.false_face = Some((Party::Issuer, Face::Untrusted));
                }
                None
            });
            return Ok("a certificate from an unknown CA, at the issuer once it has given the code".to_owned());
        }
        Certificate::ServerUntrusted => (Party::Server, Face::Untrusted),
        Certificate::ServerMisnamed => (Party::Server, Face::Misnamed),
        Certificate::IssuerUntrusted => (Party::Issuer, Face::Untrusted),
        Certificate::IssuerMisnamed => (Party::Issuer, Face::Misnamed),
    };
    scene.false_face = Some((party, face));
    let fault = if face == Face::Untrusted { "from an unknown CA" } else { "for another name" };
    Ok(format!("a certificate {fault}, at the {party}"))
}
