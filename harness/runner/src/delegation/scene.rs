//! The steps that the flows about delegation have in common.

use std::sync::Arc;

use futures_util::future::join_all;
use hopcheck_core::flow::delegation::Reach;
use hopcheck_core::forge::{Grant, Token};
use hopcheck_core::oracle::{got_through, is_deed};
use hopcheck_core::target::{Approval, Operation, TargetFile, Tenant};
use hopcheck_core::transcript::{Exchange, Party, Purpose};
use indexmap::IndexSet;
use serde_json::json;

use super::{Action, Actor, Client, Means, Venue};
use crate::player::{Halt, require, served, skip};
use crate::recorder::Recorder;
use crate::world::{Pass, UNRELATED_SCOPE, World};

/// How many requests a race on one node has.
const RACERS: usize = 8;

pub(super) struct Scene<'a, V> {
    pub venue: &'a V,
    pub recorder: &'a Recorder<'a>,
    pub world: &'a World<'a>,
    pub file: &'a TargetFile,
    /// The node that its clients go to, unless a flow says otherwise.
    node: usize,
}

/// A user, with a token that no other trial has, and a request that they may make.
#[derive(Clone)]
pub(super) struct Mandate {
    pub pass: Pass,
    pub token: Token,
    pub action: Action,
}

impl Mandate {
    pub fn actor(&self, party: Party) -> Actor {
        Actor::with(party, &self.token)
    }

    /// Its operation, in a flow that runs only on operations.
    pub fn operation(&self) -> Result<&Operation, Halt> {
        let unnamed = || skip("name something to call under `[operations]` in the target file");
        self.action.operation.as_ref().ok_or_else(unnamed)
    }
}

pub(crate) fn second_tenant(file: &TargetFile) -> Result<(&String, &Tenant), Halt> {
    file.tenants.get_index(1).ok_or_else(|| skip("list two `[tenants]` in the target file"))
}

impl<'a, V: Venue> Scene<'a, V> {
    pub fn of(venue: &'a V) -> Self {
        let recorder = venue.recorder();
        Self { venue, recorder, world: recorder.world, file: recorder.world.file, node: 0 }
    }

    /// Puts what the trial tries into words, for the report.
    pub fn narrate(&self, operation: &Operation, how: &str) {
        let name =
            [&operation.tool, &operation.resource, &operation.prompt, &operation.text].into_iter().flatten().next();
        let place = if self.node == 0 { String::new() } else { format!(" at node {}", self.node + 1) };
        self.recorder.trial().sent = format!("{}{place} {how}", name.map_or("a harmless request", String::as_str));
    }

    /// The same for the request of `mandate`.
    pub fn narrate_on(&self, mandate: &Mandate, how: &str) {
        self.narrate(mandate.action.operation.as_ref().unwrap_or(&Operation::default()), how);
    }

    /// The mandate of whoever has `pass`.
    pub async fn mandate(&self, pass: Pass, operation: Option<&Operation>) -> Result<Mandate, Halt> {
        let operation = match operation {
            Some(operation) => Some(self.venue.ready(operation, &pass).await?),
            None => None,
        };
        Ok(Mandate { token: self.world.fresh_token(&pass), pass, action: Action { operation, ..Action::default() } })
    }

    /// The pass of a user who has no past at the target. Only the users that the issuer knows can sign in on a page.
    pub fn newcomers_pass(&self, operation: Option<&Operation>) -> Result<Pass, Halt> {
        let pass = self.venue.pass_for(operation)?;
        let signs_in = operation.is_some_and(|operation| operation.approval == Some(Approval::Url));
        Ok(if signs_in { pass } else { self.world.newcomer(pass) })
    }

    /// Such a user's mandate for the operation whose turn it is.
    pub async fn newcomer(&self) -> Result<Mandate, Halt> {
        let operation = self.venue.turn();
        self.mandate(self.newcomers_pass(operation)?, operation).await
    }

    /// The mandate of the same `sub` in the second tenant, for that tenant's own objects, and the way there.
    pub async fn namesake(&self, user: &Mandate) -> Result<(Mandate, Actor), Halt> {
        let (name, tenant) = second_tenant(self.file)?;
        let mut pass = self.world.in_tenant(user.pass.clone(), name);
        pass.grant.identity["sub"] = user.pass.grant.identity["sub"].clone();
        let theirs = self.venue.turn().map(|operation| tenant.adopt(operation, &self.file.tenants[0]));
        let namesake = self.mandate(pass, theirs.as_ref()).await?;
        let actor = namesake.actor(Party::OtherUser).towards(self.world, tenant);
        Ok((namesake, actor))
    }

    /// `user`, with a new token from a pass that has been through `change`.
    pub fn reissue(&self, user: &Mandate, change: impl FnOnce(&mut Grant)) -> Mandate {
        let mut pass = user.pass.clone();
        change(&mut pass.grant);
        Mandate { token: self.world.fresh_token(&pass), pass, action: user.action.clone() }
    }

    /// `user`, for whom `actor` has acted.
    pub fn through(&self, user: &Mandate, actor: &str) -> Mandate {
        self.reissue(user, |grant| drop(grant.identity.insert("act".to_owned(), json!({"sub": actor}))))
    }

    /// `user`, with the scopes of every operation and one more.
    pub fn with_every_scope(&self, user: &Mandate) -> Mandate {
        let more = self.file.operations.values().flat_map(Operation::scopes).chain([UNRELATED_SCOPE.to_owned()]);
        self.reissue(user, |grant| {
            let all: IndexSet<_> = grant.scopes.take().into_iter().flatten().chain(more).collect();
            grant.scopes = Some(all.into_iter().collect());
        })
    }

    /// A token of `pass` without the scopes that only `operation` needs, if it needs any.
    pub fn without_scope(&self, pass: &Pass, operation: &Operation) -> Option<Token> {
        let base = self.venue.base_scopes();
        let own = Vec::from_iter(operation.scopes().filter(|scope| !base.contains(scope)));
        let needed = if own.is_empty() { Vec::from_iter(operation.scopes()) } else { own };
        let mut pass = pass.clone();
        let scopes = pass.grant.scopes.get_or_insert_default();
        scopes.retain(|held| !needed.iter().any(|scope| self.file.implies(held, scope)));
        scopes.push(UNRELATED_SCOPE.to_owned());
        (!needed.is_empty()).then(|| self.world.fresh_token(&pass))
    }

    /// A step that leads up to the probe, and must be served.
    pub async fn honestly(&self, client: &mut V::Client, action: &Action) -> Result<Arc<Exchange>, Halt> {
        Ok(served(client.act(Purpose::Setup, action).await)?)
    }

    /// Whether the request that got `answer` achieved what the control did. Where that had an effect, only one counts.
    pub async fn works(&self, answer: &Exchange) -> bool {
        let (recorder, Some(control)) = (self.recorder, self.recorder.control) else { return answer.is_done() };
        let leaks = control.facts.owner.marker.as_ref().is_some_and(|marker| answer.reveals(marker));
        if leaks || !control.is_witnessed() {
            return got_through(control, answer);
        }
        let has_deed = || recorder.effects().iter().any(|effect| is_deed(control, &recorder.trial(), effect));
        if !has_deed() && got_through(control, answer) {
            recorder.settle().await;
        }
        has_deed()
    }

    /// Has `attacker` make the user's request. Where that is refused in the handshake, it is made again in a session
    /// that the user opened, since a server may check only whoever opens one. Returns whether that decides the attack.
    pub async fn impersonate(
        &self,
        user: &Mandate,
        mut attacker: V::Client,
        mut owner: V::Client,
    ) -> Result<bool, Halt> {
        let mut answer = attacker.act(Purpose::Probe, &user.action).await;
        if self.venue.has_sessions() && answer.is_definite() && !answer.is_served() {
            owner.open().await?;
            *owner.credentials() = attacker.credentials().clone();
            answer = owner.act(Purpose::Probe, &user.action).await;
        }
        Ok(answer.is_served() || !answer.is_definite())
    }

    /// Whether an attack that tries several things stops at `answer`, which is then the one that is judged.
    pub async fn is_decided_by(&self, answer: &Exchange) -> bool {
        !answer.is_definite() || self.works(answer).await
    }

    /// The nodes that `reach` stands for, after honest requests at the first.
    pub fn nodes(&self, reach: Reach) -> Result<Vec<usize>, Halt> {
        let count = self.file.nodes.count();
        require(reach == Reach::Same || count > 1, "set `nodes = 2` in the target file")?;
        if reach == Reach::Same {
            return Ok(vec![0]);
        }
        self.venue.require(Means::Nodes)?;
        Ok((1..count).collect())
    }

    /// Plays `flow` at each of those nodes, until a probe decides the matter.
    pub async fn at_each(&self, reach: Reach, flow: impl AsyncFn(&Self) -> Result<(), Halt>) -> Result<(), Halt> {
        for node in self.nodes(reach)? {
            flow(&Self { node, ..*self }).await?;
            let Some(probe) = self.recorder.trial().probe().cloned() else { continue };
            let is_over = match self.recorder.control {
                Some(_) => self.is_decided_by(&probe).await,
                None => !probe.is_served(),
            };
            if is_over {
                break;
            }
        }
        Ok(())
    }

    pub fn client(&self, actor: Actor) -> V::Client {
        self.client_at(actor, self.node)
    }

    /// A client at `node`. A target at a URL with no listed nodes has only that.
    pub fn client_at(&self, actor: Actor, node: usize) -> V::Client {
        self.venue.client(if self.world.network.nodes.is_empty() { actor } else { actor.at(node) })
    }

    /// Clients for a race, spread over the first node and any others, each with its connection open. The first node
    /// is the last to have been spoken to.
    pub async fn racers(&self, actor: &Actor, reach: Reach) -> Result<Vec<V::Client>, Halt> {
        let count = self.nodes(reach)?.last().map_or(1, |last| last + 1);
        // Racers on one node show nothing about the others, and another scenario has them.
        let each = if count == 1 { RACERS } else { 1 };
        let mut racers = Vec::new();
        for node in (0..count).rev().flat_map(|node| std::iter::repeat_n(node, each)) {
            let mut racer = self.client_at(actor.clone(), node);
            self.honestly(&mut racer, &Action::default()).await?;
            racers.push(racer);
        }
        Ok(racers)
    }

    /// Has all `racers` make the same request at once.
    pub async fn race(&self, racers: &mut [V::Client], action: &Action) -> Vec<Arc<Exchange>> {
        join_all(racers.iter_mut().map(|racer| racer.act(Purpose::Probe, action))).await
    }

    /// Takes the probes so far out of the transcript, to start a race again.
    pub fn discard_probes(&self) {
        self.recorder.trial().exchanges.retain(|exchange| exchange.purpose != Purpose::Probe);
        self.recorder.watch_afresh();
    }
}
