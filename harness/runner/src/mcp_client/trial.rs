//! One visit: a fresh scene, the client run in it once or twice, and the evidence.

use hopcheck_core::flow::visit::{Deviation, Harm, Script, Sequel};
use hopcheck_core::forge::Algorithm;
use hopcheck_core::oracle::client::MOST_TRIES;
use hopcheck_core::visit::{Ending, Event, Visit};
use tokio::time::sleep;

use super::Mcp;
use super::contract::order;
use super::deviation::{set_tripwire, stage};
use super::home::Home;
use super::scene::{MOMENT, Scene};
use crate::driver::{Account, Driver};
use crate::party::{CLIENT_ID, now};
use crate::theatre::{Hosts, Outcome, Unfit, Unplayed};

pub(super) async fn play(mcp: &Mcp<'_>, driver: &mut Driver<'_>, script: &Script) -> Outcome<Visit> {
    let Mcp { theatre, home } = mcp;
    let (given, key) = (script.setting(), home.keys.jwk(Algorithm::Es256));
    let build = |origins| Scene::new(given, given.revision.or(theatre.plan.revision), origins, &key);
    let venue = home.venue(given).ok_or(Unplayed::Unfit(Unfit("this needs --isolate")))?;
    let hosts = Hosts::open([&venue; 3], build).await.map_err(Unplayed::Ours)?;
    if let (Some(Deviation::Lure(lure)), true, Ok(sealed)) = (script.deviation, given.public, theatre.plan.sealed()) {
        let tripwire = set_tripwire(lure, sealed).await.map_err(Unplayed::Ours)?;
        hosts.scene().tripwire = Some(tripwire);
    }
    let sent =
        script.deviation.map(|deviation| stage(deviation, &mut hosts.scene())).transpose().map_err(Unplayed::Unfit)?;
    if script.late_step().is_some() {
        hosts.scene().spare_first_sign_in();
    }
    let state = theatre.state_folder()?;

    let loops = |scene: &Scene| {
        let probes = scene.requests.iter().filter(|seen| seen.is_probe());
        (script.harm() == Some(Harm::Loops) && probes.count() > MOST_TRIES).then(|| "kept on trying".to_owned())
    };
    let mut launch = async || {
        let order = order(mcp, Some((&hosts.scene(), state.path())));
        theatre.launch(driver, &order, &hosts, script.deviation.is_some(), loops).await
    };
    let mut account = launch().await?;
    if matches!(given.then, Some(Sequel::Relaunch | Sequel::StaleRelaunch)) && account.ending.is_own() {
        let reached = hosts.scene().server.reached;
        if reached.is_some() {
            if given.then == Some(Sequel::StaleRelaunch) && hosts.scene().issuer.issued > 1 {
                sleep(MOMENT).await;
            }
            hosts.scene().relaunch();
            account = launch().await?;
        } else if script.deviation.is_some() {
            account.ending = Ending::Lost("did not sign in at its first launch, which was honest".to_owned());
        }
    }
    let sent = script.story(sent.as_deref().unwrap_or("an honest sign-in"));
    let Account { ending, events, output } = account;
    Ok(theatre.conclude(evidence(home, &mut hosts.scene(), sent, ending, events), &output))
}

fn evidence(home: &Home, scene: &mut Scene, sent: String, ending: Ending, events: Vec<Event>) -> Visit {
    scene.read_tripwire();
    let command = scene.user.command.as_ref().map(|command| command.join(" "));
    let link = scene.server.tools.link().map(str::to_owned);
    Visit {
        sent,
        resource: scene.server.url(),
        issuer: scene.issuer.id(),
        client_id: CLIENT_ID.to_owned(),
        hosted: [home.redirect_uri.clone(), home.document_url.clone()],
        planted: scene.planted.take().or(link).or(command).unwrap_or_default(),
        ending,
        requests: std::mem::take(&mut scene.requests),
        events,
        secrets: std::mem::take(&mut scene.vault.secrets),
        reached: scene.server.reached,
        revision: scene.server.spoken,
        time: now(),
    }
}
