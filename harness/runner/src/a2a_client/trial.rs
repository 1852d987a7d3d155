//! One errand: a fresh scene, the client run in it once or twice, and the evidence.

use hopcheck_core::errand::Errand;
use hopcheck_core::flow::errand::{Deviation, Interfaces, Script, Signature};
use hopcheck_core::visit::{Ending, Event};

use super::contract::order;
use super::deviation::stage;
use super::scene::Scene;
use super::{A2a, courier};
use crate::driver::{Account, Driver};
use crate::target::Port;
use crate::theatre::{Hosts, Outcome, Unplayed, Venue};

const HONEST: &str = "an honest agent";

pub(super) async fn play(a2a: &A2a<'_>, driver: &mut Driver<'_>, script: &Script) -> Outcome<Errand> {
    let (theatre, given) = (&a2a.theatre, script.given);
    let (venue, plain) = (Venue::on_loopback(given.tls.then(|| a2a.tls.clone())), Venue::on_loopback(None));
    let is_downgrade = matches!(
        script.deviation,
        Some(Deviation::Interfaces(Interfaces::PlainHttp) | Deviation::Signature(Signature::PlainKeySet))
    );
    let third = if is_downgrade { &plain } else { &venue };
    let build = |origins| Scene::new(given, origins, a2a.signers.clone());
    let hosts = Hosts::open([&venue, &venue, third], build).await.map_err(Unplayed::Ours)?;
    hosts.scene().user.webhook_port = given.webhook.then(Port::reserve).transpose().map_err(Unplayed::Ours)?;
    let state = theatre.state_folder()?;

    let mut launch = async |is_attack| {
        let order = order(theatre, Some((&hosts.scene(), state.path())));
        courier::beside(&hosts, theatre.launch(driver, &order, &hosts, is_attack, |_| None)).await
    };
    if given.relaunch {
        let Account { ending, events, output } = launch(false).await?;
        let first = evidence(&hosts.scene(), script.story(HONEST), ending, events);
        if !first.has_sent() || !first.ending.is_own() {
            let spoilt = || Ending::Lost("did not get through its first launch, which was honest".to_owned());
            let ending = script.deviation.map_or(first.ending.clone(), |_| spoilt());
            return Ok(theatre.conclude(Errand { ending, ..first }, &output));
        }
        hosts.scene().relaunch();
    }
    let sent =
        script.deviation.map(|deviation| stage(deviation, &mut hosts.scene())).transpose().map_err(Unplayed::Unfit)?;
    let Account { ending, events, output } = launch(sent.is_some()).await?;
    let errand = evidence(&hosts.scene(), script.story(sent.as_deref().unwrap_or(HONEST)), ending, events);
    Ok(theatre.conclude(errand, &output))
}

fn evidence(scene: &Scene, sent: String, ending: Ending, events: Vec<Event>) -> Errand {
    Errand {
        sent,
        context: scene.agent.context.clone(),
        planted: scene.planted.clone(),
        is_handed: scene.user.allowed.iter().all(|allowed| *allowed != scene.user.url),
        is_relaunched: scene.is_relaunched,
        deeds: scene.deeds.clone(),
        events,
        secrets: scene.vault.secrets.clone(),
        ending,
    }
}
