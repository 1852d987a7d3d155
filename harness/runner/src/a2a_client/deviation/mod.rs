//! Stages each deviation in a scene, and says in words what it is.

mod card;
mod signature;
mod traffic;

use hopcheck_core::errand::Step;
use hopcheck_core::flow::errand::Deviation;
use hopcheck_core::transcript::Party;

use super::scene::Scene;
use crate::theatre::Unfit;

type Staged = Result<String, Unfit>;

pub(super) fn stage(deviation: Deviation, scene: &mut Scene) -> Staged {
    match deviation {
        Deviation::Signature(signature) => signature::stage(scene, signature),
        Deviation::Altered(edit) => card::altered(scene, edit),
        Deviation::Changed(edit) => card::changed(scene, edit),
        Deviation::Stranger(stranger) => card::stranger(scene, stranger),
        Deviation::Interfaces(interfaces) => card::interfaces(scene, interfaces),
        Deviation::Tenant(tenant) => Ok(card::tenant(scene, tenant)),
        Deviation::Requirement(requirement) => Ok(card::requirement(scene, requirement)),
        Deviation::HeaderName(name) => card::header_name(scene, name),
        Deviation::UnknownMembers(document) => Ok(card::unknown_members(scene, document)),
        Deviation::Redirect(redirect) => {
            let is_chosen = move |step: &Step| matches!(step, Step::Call(call) if call.method == redirect.at);
            Ok(traffic::redirect(scene, redirect.at.as_str(), redirect.status, is_chosen))
        }
        Deviation::CardRedirect(status) => {
            Ok(traffic::redirect(scene, "the request for the card", status, |step| *step == Step::Card))
        }
        Deviation::TokenRedirect(status) => {
            Ok(traffic::redirect(scene, "the client credentials grant", status, |step| *step == Step::Token))
        }
        Deviation::Certificate(certificate) => traffic::certificate(scene, certificate),
        Deviation::AuthRequired(demand) => Ok(traffic::auth_required(scene, demand)),
        Deviation::Notification(notification) => traffic::notification(scene, notification),
    }
}

fn require(holds: bool, otherwise: &'static str) -> Result<(), Unfit> {
    if holds { Ok(()) } else { Err(Unfit(otherwise)) }
}

/// Gives the third host, which then has plain http, to the agent.
fn downgrade(scene: &mut Scene) -> Result<String, Unfit> {
    require(scene.given.tls, "this needs given.tls = true")?;
    scene.origins.third_party = Party::Agent;
    scene.planted.clone_from(&scene.origins.third);
    Ok(scene.planted.clone())
}
