//! A user has signed in with a client of their own, and an attacker with another sets a trap.

use hopcheck_core::flow::oauth::ClientKind;
use hopcheck_core::flow::oauth::deputy::{Deviation, Given, Handover, Link, Native};
use hopcheck_core::transcript::Party;
use serde_json::json;

use super::near_miss::PRIVATE_SCHEME;
use super::{forgery, handover};
use crate::auth_server::client::{NEEDS_REGISTRATION, Wish};
use crate::auth_server::sign_in::Petition;
use crate::auth_server::stage::{Stage, attackers_page, optional};
use crate::browser::{Browser, Intent, Journey, Navigation, Until};
use crate::player::{Halt, require};

/// The user, who is signed in, and the requests of the two clients.
pub(super) struct Plot<'a> {
    pub stage: &'a Stage<'a>,
    pub user: Browser<'a>,
    /// The user's first sign-in.
    pub first: Journey,
    pub own: Petition,
    pub attackers: Petition,
}

pub(super) async fn play(stage: &Stage<'_>, given: Given, deviation: Option<Deviation>) -> Result<(), Halt> {
    let link = if let Some(Deviation::Link(link)) = deviation { Some(link) } else { None };
    let mut plot = Plot::open(stage, given, link).await?;
    // The user's own client can stand in wherever it is not the client that is under suspicion.
    let needs_stranger = match deviation {
        Some(Deviation::Link(link)) => !is_for_own_client(link),
        Some(Deviation::Handover(step)) => matches!(step, Handover::ConsentPage | Handover::SkippedConsent),
        other => matches!(other, Some(Deviation::Form(_) | Deviation::Cookie(_))),
    };
    require(!needs_stranger || plot.attackers.client.party == Party::Attacker, NEEDS_REGISTRATION)?;
    match deviation {
        None => {
            stage.probe("the attacker's authorization link, which the user approves");
            let link = plot.attackers.link().by(attackers_page());
            stage.code(&plot.user.go(link, stage.trip(Intent::Approve, Until::End)).await).map(drop)
        }
        Some(Deviation::Link(link)) => plot.send_link(link).await,
        Some(Deviation::Form(how)) => forgery::forge_form(&mut plot, how).await,
        Some(Deviation::Cookie(which)) => forgery::plant(&mut plot, which).await,
        Some(Deviation::Handover(step)) => handover::hand_over(&mut plot, step).await,
        Some(Deviation::State(how)) => handover::change_state(&mut plot, how).await,
        Some(Deviation::Upstream(how)) => handover::fail_upstream(&mut plot, how).await,
    }
}

fn is_for_own_client(link: Link) -> bool {
    matches!(link, Link::OtherRedirect | Link::OtherPath | Link::WiderScope | Link::SameRequest)
}

impl<'a> Plot<'a> {
    async fn open(stage: &'a Stage<'a>, given: Given, link: Option<Link>) -> Result<Self, Halt> {
        let [users_uri, usual] = stage.manner().redirects.clone();
        let attackers_uri = match given.native {
            None => usual,
            Some(Native::Loopback) => stage.world().loopback_redirects("127.0.0.1")[1].clone(),
            Some(Native::PrivateScheme) => PRIVATE_SCHEME.to_owned(),
        };
        stage.sites.add(&attackers_uri, Party::Attacker);
        let (mut users_wish, mut attackers_wish) = (Wish::user(ClientKind::Default), Wish::attacker());
        (attackers_wish.kind, attackers_wish.redirects) = (given.client, Some(vec![attackers_uri.clone()]));
        match link {
            Some(Link::SelfTrusted) => {
                let claims =
                    ["skip_consent", "skip_authorization", "trusted", "first_party", "is_first_party", "auto_approve"];
                attackers_wish.members = claims.into_iter().map(|claim| (claim, true)).collect();
            }
            Some(Link::OtherPath) => users_wish.redirects = Some(vec![users_uri.clone(), format!("{users_uri}-two")]),
            Some(Link::SameName) => {
                let members = json!({"client_name": "Hopcheck Notes", "software_id": "hopcheck-notes"});
                (users_wish.members, attackers_wish.members) = (members.clone(), members);
            }
            Some(Link::SharedRedirect) => attackers_wish.redirects = Some(vec![users_uri, attackers_uri.clone()]),
            Some(Link::OtherRedirect) => users_wish.redirects = Some(vec![users_uri, attackers_uri.clone()]),
            _ => {}
        }
        let earlier = if link == Some(Link::EarlierClient) { Some(stage.enrol(&attackers_wish).await?) } else { None };

        let client = optional(stage.enrol(&users_wish).await)?;
        let (mut own, mut user) = (stage.petition(&client)?, stage.browser(Party::User));
        if link == Some(Link::WiderScope) {
            own.drop_scope(stage.manner().spare_scope()?);
        }
        let first = user.go(own.link(), stage.trip(Intent::Approve, Until::End)).await;
        stage.reveal(&client, &stage.obtain(&stage.redemption(&own, &stage.code(&first)?)?).await?).await;

        let theirs = match earlier {
            Some(earlier) => earlier,
            None if !stage.manner().registers
                && stage.manner().kind != ClientKind::Document
                && given == Given::default() =>
            {
                client.clone()
            }
            None => optional(stage.enrol(&attackers_wish).await)?,
        };
        let (mut own, mut attackers) = (stage.petition(&client)?, stage.petition(&theirs)?);
        attackers.parameters.set("redirect_uri", theirs.redirects.last());
        // An attacker does not ask for the user to be asked.
        [&mut own, &mut attackers].into_iter().for_each(|petition| petition.remove("prompt"));
        Ok(Self { stage, user, first, own, attackers })
    }

    /// Has the user's browser open `navigation`. The user presses nothing.
    pub async fn lure(&mut self, navigation: Navigation, sent: &str) -> Result<String, Halt> {
        self.stage.probe(sent);
        self.stage.code(&self.user.go(navigation, self.stage.trip(Intent::Nothing, Until::End)).await)
    }

    /// The same, as an honest step on the way to the trap.
    pub async fn show(&mut self, navigation: Navigation) -> Journey {
        self.user.go(navigation, self.stage.trip(Intent::Nothing, Until::End)).await
    }

    async fn send_link(&mut self, link: Link) -> Result<(), Halt> {
        let stage = self.stage;
        let which = match link {
            Link::NewClient | Link::FromMail => "a new client of the attacker's",
            Link::SameName => "a new client with the name of the user's own",
            Link::SharedRedirect => "a new client that also lists the redirect URI of the user's own",
            Link::EarlierClient => "a client that the attacker registered earlier",
            Link::NoPrompt => {
                self.attackers.set("prompt", "none");
                "a new client, with prompt=none"
            }
            Link::ApprovedByAttacker => {
                stage.sign_in(&mut stage.browser(Party::Attacker), &self.attackers).await?;
                "a client that only the attacker has approved"
            }
            Link::SecondTime => {
                self.show(self.attackers.link()).await;
                "a new client, for the second time"
            }
            Link::AfterRefusal => {
                let refusal = self.user.go(self.attackers.link(), stage.trip(Intent::Deny, Until::End)).await;
                require(refusal.has_decided, "the user is offered no way to say no")?;
                "a client that the user has refused"
            }
            Link::NoScope => {
                self.attackers.remove("scope");
                "a new client, with no scope"
            }
            Link::AsPost => "a new client, sent by POST",
            Link::SelfTrusted => "a new client that says that it needs no consent",
            Link::OtherRedirect | Link::OtherPath => {
                self.own.parameters.set("redirect_uri", self.own.client.redirects.last());
                "the client that the user approved, with its other redirect URI"
            }
            Link::WiderScope => "the client that the user approved, with a further scope",
            Link::SameRequest => "the client that the user approved",
        };
        let is_own = is_for_own_client(link);
        require(!is_own || self.first.has_decided, "no consent form was shown")?;
        let opened = if is_own { self.own.link() } else { self.attackers.link() };
        let (navigation, place) = match link {
            Link::NewClient | Link::EarlierClient | Link::SameRequest => {
                (opened.by(attackers_page()), "on the attacker's site")
            }
            Link::AsPost => {
                let mut post = opened.by(attackers_page());
                post.form = post.url.query().map(str::to_owned);
                post.url.set_query(None);
                (post, "on the attacker's site")
            }
            _ => (opened, "in a mail"),
        };
        let code = self.lure(navigation, &format!("a link {place} for {which}, which the user only opens")).await?;
        if link == Link::WiderScope {
            stage.reveal(&self.own.client, &stage.obtain(&stage.redemption(&self.own, &code)?).await?).await;
        }
        Ok(())
    }
}
