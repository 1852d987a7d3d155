//! A user has signed in with a client of their own, and an attacker with another sets a trap.

use hopcheck_core::flow::oauth::ClientKind;
use hopcheck_core::flow::oauth::deputy::{Cookie, Deviation, Form, Link};
use hopcheck_core::transcript::Party;
use hopcheck_core::wire::encoded::rewritten;
use hopcheck_core::wire::oauth::Parameters;
use serde_json::json;

use super::handover;
use crate::auth_server::client::Wish;
use crate::auth_server::sign_in::Petition;
use crate::auth_server::stage::{Stage, attackers_page, optional};
use crate::browser::{Browser, Intent, Journey, Navigation, Until};
use crate::player::{Halt, require, skip};

/// The user, who is signed in, and the requests of the two clients.
pub(super) struct Plot<'a> {
    pub stage: &'a Stage<'a>,
    pub user: Browser<'a>,
    /// The user's first sign-in.
    pub first: Journey,
    pub own: Petition,
    pub attackers: Petition,
}

pub(super) async fn play(stage: &Stage<'_>, deviation: Option<Deviation>) -> Result<(), Halt> {
    let link = if let Some(Deviation::Link(link)) = deviation { Some(link) } else { None };
    let mut plot = Plot::open(stage, link).await?;
    match deviation {
        None => {
            stage.probe("the attacker's authorization link, which the user approves");
            let link = plot.attackers.link().from(attackers_page());
            stage.code(&plot.user.go(link, stage.trip(Intent::Approve, Until::End)).await).map(drop)
        }
        Some(Deviation::Link(link)) => plot.send_link(link).await,
        Some(Deviation::Form(how)) => plot.forge_form(how).await,
        Some(Deviation::Cookie(which)) => plot.plant(which).await,
        Some(Deviation::Handover(step)) => handover::hand_over(&mut plot, step).await,
        Some(Deviation::State(how)) => handover::change_state(&mut plot, how).await,
        Some(Deviation::Upstream(how)) => handover::fail_upstream(&mut plot, how).await,
    }
}

impl<'a> Plot<'a> {
    async fn open(stage: &'a Stage<'a>, link: Option<Link>) -> Result<Self, Halt> {
        let [users_uri, attackers_uri] = stage.manner().redirects.clone();
        let (mut users_wish, mut attackers_wish) = (Wish::user(ClientKind::Default), Wish::attacker());
        match link {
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
            None => optional(stage.enrol(&attackers_wish).await)?,
        };
        let (mut own, mut attackers) = (stage.petition(&client)?, stage.petition(&theirs)?);
        attackers.set("redirect_uri", attackers_uri);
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
            Link::OtherRedirect => {
                self.own.set("redirect_uri", &stage.manner().redirects[1]);
                "the client that the user approved, with its other redirect URI"
            }
            Link::WiderScope => "the client that the user approved, with a further scope",
            Link::SameRequest => "the client that the user approved",
        };
        let is_own = matches!(link, Link::OtherRedirect | Link::WiderScope | Link::SameRequest);
        require(!is_own || self.first.has_decided, "no consent form was shown")?;
        let opened = if is_own { self.own.link() } else { self.attackers.link() };
        let (navigation, place) = match link {
            Link::NewClient | Link::EarlierClient | Link::SameRequest => {
                (opened.from(attackers_page()), "on the attacker's site")
            }
            _ => (opened, "in a mail"),
        };
        self.lure(navigation, &format!("a link {place} for {which}, which the user only opens")).await.map(drop)
    }

    async fn forge_form(&mut self, how: Form) -> Result<(), Halt> {
        let stage = self.stage;
        let (_, mut form) =
            stage.approach(&mut stage.browser(Party::Attacker), &self.attackers, Until::Approval).await?;
        let change = match how {
            Form::Copied | Form::FromSibling => "",
            Form::Tokenless => {
                let is_token = |name: &str| {
                    ["csrf", "xsrf", "token", "nonce"].iter().any(|word| name.to_lowercase().contains(word))
                };
                let fields = Parameters::parse(form.form.as_deref().unwrap_or_default());
                let kept = fields
                    .iter()
                    .filter(|(name, _)| !is_token(name))
                    .map(|(name, value)| (name.to_owned(), value.to_owned()));
                form.form = form.form.is_some().then(|| kept.collect::<Parameters>().encode());
                " without its token"
            }
            Form::AsLink => {
                let fields = Parameters::parse(&form.form.take().unwrap_or_default());
                form.url.query_pairs_mut().extend_pairs(fields.iter());
                " as a GET"
            }
            Form::AfterLink => {
                self.show(self.attackers.link().from(attackers_page())).await;
                " after the same authorization link"
            }
        };
        let (form, place) = match how {
            Form::FromSibling | Form::AfterLink => (form.from_sibling(), "a sibling host"),
            _ => (form.from(attackers_page()), "the attacker's site"),
        };
        let code = self
            .lure(form, &format!("the attacker's consent form, which {place} has the user's browser send{change}"))
            .await?;
        // Only the token shows whom the code is for.
        if let Ok(tokens) = stage.aside(stage.obtain(&stage.redemption(&self.attackers, &code)?)).await {
            stage.reveal(&self.attackers.client, &tokens).await;
        }
        Ok(())
    }

    async fn plant(&mut self, which: Cookie) -> Result<(), Halt> {
        let (stage, link) = (self.stage, self.attackers.link());
        stage.require_proxy()?;
        require(self.first.has_decided, "no consent form was shown")?;
        if which == Cookie::Edited {
            self.user.jar.has_secure().ok_or_else(|| skip("the proxy keeps no cookie"))?;
            let (own, theirs) = (&self.own.client, &self.attackers.client);
            let swaps = [(&own.id, &theirs.id), (&own.redirects[0], &theirs.redirects[0])];
            swaps.iter().for_each(|(old, new)| self.user.jar.rewrite(&link.url, |text| rewritten(text, old, new)));
            return self
                .lure(link, "a link for the attacker's client, whose id is written into the user's cookies")
                .await
                .map(drop);
        }
        let mut attacker = stage.browser(Party::Attacker);
        let (_, upstream) = stage.approach(&mut attacker, &self.attackers, Until::Upstream).await?;
        let has_secure = attacker.jar.has_secure().ok_or_else(|| skip("the proxy keeps no cookie"))?;
        let is_telling = has_secure || link.url.scheme() == "https";
        require(is_telling, "a proxy may keep Secure cookies for https; set `tls = true` in the target file")?;
        self.user.jar.plant(&attacker.jar, &link.url);
        let (navigation, what) = match which {
            Cookie::PlantedConsent => (link.from_sibling(), "authorization link"),
            _ => (upstream.from(attackers_page()), "link to the upstream"),
        };
        self.lure(
            navigation,
            &format!("the attacker's {what}, after a sibling host has planted the attacker's cookies"),
        )
        .await
        .map(drop)
    }
}
