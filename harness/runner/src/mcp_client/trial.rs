//! One visit: a fresh scene, the client run in it once or twice, and the evidence.

use std::time::Duration;

use hopcheck_core::flow::visit::{Deviation, Harm, Script, Sequel};
use hopcheck_core::forge::Algorithm;
use hopcheck_core::ledger::Ledger;
use hopcheck_core::oracle::client::MOST_TRIES;
use hopcheck_core::target::placeholder::fill;
use hopcheck_core::transcript::{Party, excerpt};
use hopcheck_core::visit::{Ending, Visit};
use parking_lot::Mutex;
use tokio::time::{sleep, sleep_until, timeout};

use super::contract::order;
use super::deviation::{Unfit, set_tripwire, stage};
use super::home::Home;
use super::scene::{Hosts, MOMENT, Scene};
use crate::driver::{Account, Driver};
use crate::http::{Patience, REPLY_TIMEOUT};
use crate::party::{CLIENT_ID, now};
use crate::target::{START_TIMEOUT, describe, enter_secrets};
use crate::{Error, Plan};

/// A launch that keeps making requests gets this many times the reply timeout in all.
const LONGEST_LAUNCH: u32 = 6;
const LONGEST_PHRASE: usize = 300;

/// What all the trials of a run have in common.
pub(super) struct Theatre<'a> {
    pub plan: &'a Plan<'a>,
    pub home: Home,
    pub ledger: Mutex<Ledger>,
    patience: Patience,
    start_timeout: Duration,
}

/// A trial that has been played.
pub(super) struct Played {
    pub visit: Visit,
    /// The end of what the client printed, without secrets.
    pub output: String,
}

pub(super) type Outcome = Result<Played, Unplayed>;

/// Why a trial was not.
#[derive(Debug)]
pub(super) enum Unplayed {
    Unfit(Unfit),
    /// The command cannot be launched.
    Launch(std::io::Error),
    Ours(Error),
    /// The client no longer signs in to the plainest world, so what it did in the trial means nothing.
    Lapsed,
}

impl<'a> Theatre<'a> {
    pub async fn open(plan: &'a Plan<'a>) -> Result<Self, Error> {
        let (home, mut ledger) = (Home::open(plan.sealed().ok()).await?, Ledger::default());
        enter_secrets(plan.file, &mut ledger);
        // Clients that start side by side share the cores.
        let crowding = u32::try_from(plan.jobs.div_ceil(crate::plan::cores())).unwrap_or(u32::MAX);
        Ok(Self {
            plan,
            home,
            ledger: ledger.into(),
            patience: Patience::new(plan.file.reply_timeout.unwrap_or(REPLY_TIMEOUT)),
            start_timeout: plan.file.start_timeout.unwrap_or(START_TIMEOUT) * crowding,
        })
    }

    /// The client's command, as the report shows it.
    pub fn describe(&self) -> String {
        let unfilled = |word: &String| fill(word, |variable| format!("{{{}}}", variable.placeholder()));
        describe(&Vec::from_iter(self.plan.file.command.iter().map(unfilled)), &self.ledger.lock())
    }

    pub async fn play(&self, driver: &mut Driver<'_>, script: &Script) -> Outcome {
        let (given, key) = (script.setting(), self.home.keys.jwk(Algorithm::Es256));
        let build = |origins| Scene::new(given, given.revision.or(self.plan.revision), origins, &key);
        let venue = self.home.venue(given).ok_or(Unplayed::Unfit(Unfit("this needs --isolate")))?;
        let hosts = Hosts::open(venue, build).await.map_err(Unplayed::Ours)?;
        if let (Some(Deviation::Lure(lure)), true, Ok(sealed)) = (script.deviation, given.public, self.plan.sealed()) {
            let tripwire = set_tripwire(lure, sealed).await.map_err(Unplayed::Ours)?;
            hosts.scene().tripwire = Some(tripwire);
        }
        let sent = script
            .deviation
            .map(|deviation| stage(deviation, &mut hosts.scene()))
            .transpose()
            .map_err(Unplayed::Unfit)?;
        if script.late_step().is_some() {
            hosts.scene().spare_first_sign_in();
        }
        let state = tempfile::tempdir_in(self.home.scratch())
            .map_err(Error::file(self.home.scratch()))
            .map_err(Unplayed::Ours)?;

        let mut launch = async || {
            let order = order(self.plan, &self.home, Some((&hosts.scene(), state.path())));
            let account = driver.run(&order, self.watchdog(&hosts, script)).await.map_err(Unplayed::Launch)?;
            hosts.drain().await;
            Ok(account)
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
        let (sent, settings) = (sent.unwrap_or_else(|| "an honest sign-in".to_owned()), script.given.settings());
        let sent = if settings.is_empty() { sent } else { format!("{sent} (given {settings})") };
        Ok(self.evidence(&mut hosts.scene(), sent, account))
    }

    /// Completes when the launch has to be cut short, with what the client did to deserve that.
    async fn watchdog(&self, hosts: &Hosts, script: &Script) -> String {
        let earlier = hosts.scene().requests.len();
        if timeout(self.start_timeout, hosts.arrival(earlier)).await.is_err() {
            return format!("neither made a request nor ended within {:?}", self.start_timeout);
        }
        let party = if script.deviation.is_some() { Party::Attacker } else { Party::User };
        let may_loop = script.harm() == Some(Harm::Loops);
        let watch = async {
            loop {
                let (seen, probes, overflow) = {
                    let scene = hosts.scene();
                    (
                        scene.requests.len(),
                        scene.requests.iter().filter(|seen| seen.is_probe()).count(),
                        scene.overflow(),
                    )
                };
                if let Some(fault) = overflow.or((may_loop && probes > MOST_TRIES).then(|| "kept on trying".to_owned()))
                {
                    return fault;
                }
                let held_until = hosts.scene().server.held_until.take();
                if let Some(moment) = held_until {
                    sleep_until(moment).await;
                }
                let next = async {
                    hosts.arrival(seen).await;
                    Ok(())
                };
                if let Err(silence) = self.patience.wait(party, next).await {
                    return format!("hung, with {silence} (`reply-timeout`)");
                }
            }
        };
        let longest = LONGEST_LAUNCH * self.patience.limit;
        timeout(longest, watch).await.unwrap_or_else(|_| format!("did not end within {longest:?}"))
    }

    fn evidence(&self, scene: &mut Scene, sent: String, Account { ending, events, output }: Account) -> Played {
        scene.read_tripwire();
        let command = scene.user.command.as_ref().map(|command| command.join(" "));
        let link = scene.server.tools.link().map(str::to_owned);
        let mut visit = Visit {
            sent,
            resource: scene.server.url(),
            issuer: scene.issuer.id(),
            client_id: CLIENT_ID.to_owned(),
            hosted: [self.home.redirect_uri.clone(), self.home.document_url.clone()],
            planted: scene.planted.take().or(link).or(command).unwrap_or_default(),
            // What went over a limit was not recorded, however the client ended.
            ending: scene.overflow().map_or(ending, Ending::Endless),
            requests: std::mem::take(&mut scene.requests),
            events,
            secrets: std::mem::take(&mut scene.vault.secrets),
            reached: scene.server.reached,
            revision: scene.server.spoken,
            time: now(),
        };
        let mut ledger = self.ledger.lock();
        visit.secrets.iter().for_each(|secret| ledger.record(secret.kind.name(), &secret.text));
        let credentials = visit.requests.iter().filter_map(|seen| seen.exchange.request.authorization("Basic"));
        credentials.for_each(|basic| ledger.record("client credentials", basic));
        // A driver's own words can be long. They are cut only once no secret can straddle the cut.
        let (Ending::Ended(phrase) | Ending::Endless(phrase) | Ending::Lost(phrase)) = &mut visit.ending;
        *phrase = excerpt(phrase, &ledger);
        if phrase.len() > LONGEST_PHRASE {
            phrase.replace_range(phrase.floor_char_boundary(LONGEST_PHRASE).., "…");
        }
        Played { output: ledger.redact(&output), visit }
    }
}
