//! Sends the requests of one trial, and writes its transcript.

use std::cell::{Cell, RefCell, RefMut};
use std::sync::Arc;
use std::time::Duration;

use hopcheck_core::transcript::{Exchange, Goal, Party, Purpose, Request, Trial};
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep_until, timeout};
use url::Url;

use crate::http::{Connection, Incoming};
use crate::party::Mark;
use crate::world::World;

/// How long to watch for things that only time can rule out.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Watch {
    /// For an effect downstream, or for a message on a resumed stream.
    pub window: Duration,
    /// For a further effect, once the first has come.
    pub lull: Duration,
    /// Whether the target calls downstream after it has answered, so that an honest step needs time to finish.
    pub has_late_effects: bool,
}

impl Watch {
    /// For a control, where there is nothing yet to measure against.
    pub const FIRST: Self = Self::lasting(Duration::from_millis(300));

    /// For the attacks of a control that took this long.
    pub fn after(control: Duration) -> Self {
        Self::lasting((3 * control).max(Duration::from_millis(50)))
    }

    const fn lasting(window: Duration) -> Self {
        Self { window, lull: window, has_late_effects: false }
    }
}

pub(crate) struct Recorder<'a> {
    pub world: &'a World<'a>,
    pub watch: Watch,
    /// What the same flow did without its deviation, if this trial has one.
    pub control: Option<&'a Trial>,
    trial: RefCell<Trial>,
    /// Texts that mark a request to one of our parties as caused by this trial.
    tags: RefCell<Vec<String>>,
    /// Where the witness's record stood when the first probe was sent.
    probed_at: Cell<Option<Mark>>,
    /// Requests that end the sessions that the trial opened.
    farewells: RefCell<Vec<(Connection, Request)>>,
    floor: RefCell<Option<OwnedMutexGuard<()>>>,
}

/// An exchange with the target that has not happened yet.
pub(crate) fn exchange(from: Party, purpose: Purpose, label: &str, request: Request, goal: Goal) -> Exchange {
    Exchange {
        from,
        to: Party::Target,
        purpose,
        label: label.to_owned(),
        request,
        response: None,
        fault: None,
        goal,
        marker: None,
    }
}

/// Notes that `exchange` was not sent, since `url` is at a host that the user has not allowed.
pub(crate) fn stay_away(exchange: &mut Exchange, url: &Url) {
    exchange.to = Party::Elsewhere;
    exchange.fault = Some(format!("nothing, as hopcheck does not go there without --allow-host {}", url.authority()));
}

impl<'a> Recorder<'a> {
    pub fn new(world: &'a World<'a>, watch: Watch) -> Self {
        Self {
            world,
            watch,
            control: None,
            floor: RefCell::default(),
            trial: RefCell::default(),
            tags: RefCell::default(),
            probed_at: Cell::default(),
            farewells: RefCell::default(),
        }
    }

    /// For an attack.
    pub fn against(world: &'a World<'a>, watch: Watch, control: &'a Trial) -> Self {
        Self { control: Some(control), ..Self::new(world, watch) }
    }

    /// Trials that wait side by side act one at a time, so that each effect is known to be one trial's.
    pub async fn take_floor(&self) {
        let floor = self.world.floor.clone().lock_owned().await;
        self.floor.replace(Some(floor));
    }

    /// Lets the others act for the rest of this trial.
    pub fn leave_floor(&self) {
        self.floor.take();
    }

    /// Waits for `moment`, and lets others act meanwhile.
    pub async fn pause_until(&self, moment: Instant) {
        if self.watch.has_late_effects {
            self.settle().await;
        }
        let had_floor = self.floor.take().is_some();
        sleep_until(moment).await;
        if had_floor {
            self.take_floor().await;
        }
        self.watch_afresh();
    }

    /// Has effects count only from the next probe on.
    pub fn watch_afresh(&self) {
        self.probed_at.set(None);
    }

    pub fn trial(&self) -> RefMut<'_, Trial> {
        self.trial.borrow_mut()
    }

    pub fn tag(&self, tag: &str) {
        self.tags.borrow_mut().push(tag.to_owned());
    }

    pub fn at_end(&self, connection: &Connection, farewell: Request) {
        self.farewells.borrow_mut().push((connection.clone(), farewell));
    }

    pub fn record(&self, exchange: Exchange) -> Arc<Exchange> {
        let exchange = Arc::new(exchange);
        self.trial().exchanges.push(exchange.clone());
        exchange
    }

    /// Sends the exchange's request and fills in the rest. Returns the response, in case the caller reads on.
    pub async fn perform(&self, connection: &Connection, exchange: &mut Exchange) -> Option<Incoming> {
        self.perform_with(connection, exchange, |_| {}).await
    }

    /// The same, with the request given to `stamp` each time before it is sent.
    pub async fn perform_with(
        &self,
        connection: &Connection,
        exchange: &mut Exchange,
        stamp: impl Fn(&mut Request),
    ) -> Option<Incoming> {
        let (network, witness) = (&self.world.network, &self.world.parties.witness);
        if exchange.purpose == Purpose::Probe && self.probed_at.get().is_none() {
            if self.watch.has_late_effects && !self.trial().exchanges.is_empty() {
                self.settle().await;
            }
            self.probed_at.update(|mark| mark.or(Some(witness.mark())));
        }
        loop {
            stamp(&mut exchange.request);
            exchange.response = None;
            let mut incoming = None;
            let reply = async {
                let incoming = incoming.insert(connection.send(&exchange.request).await?);
                match exchange.goal {
                    // A resumed stream that has nothing to replay stays open and silent.
                    Goal::Replay(_) => {
                        timeout(self.watch.window, incoming.read(&exchange.goal)).await.unwrap_or(Ok(()))
                    }
                    _ => incoming.read(&exchange.goal).await,
                }
            };
            exchange.fault = network.patience.wait(exchange.from, reply).await.err();
            let mut incoming = incoming?;
            if !network.patience.sits_out(incoming.head()).await {
                exchange.response = Some(incoming.take());
                return Some(incoming);
            }
        }
    }

    /// Fetches a JSON document at a URL that the target may have chosen, following redirects while they are allowed.
    pub async fn fetch(&self, label: &str, url: Url) -> Arc<Exchange> {
        self.fetch_with(label, url, &self.world.network.connection(), |_| {}).await
    }

    /// The same over `connection`, with each request given to `stamp`.
    pub async fn fetch_with(
        &self,
        label: &str,
        mut url: Url,
        connection: &Connection,
        stamp: impl Fn(&mut Request),
    ) -> Arc<Exchange> {
        const MOST_REDIRECTS: usize = 5;
        let network = &self.world.network;
        let mut redirects = 0;
        loop {
            let mut request = Request { method: "GET".to_owned(), url: url.to_string(), ..Request::default() };
            request.headers.set("accept", "application/json");
            let mut fetch = exchange(Party::User, Purpose::Setup, label, request, Goal::Acknowledgement);
            if !network.allows(&url) {
                stay_away(&mut fetch, &url);
                return self.record(fetch);
            }
            self.perform_with(connection, &mut fetch, &stamp).await;
            let fetch = self.record(fetch);
            match redirection(&fetch) {
                Some(next) if redirects < MOST_REDIRECTS => (url, redirects) = (next, redirects + 1),
                _ => return fetch,
            }
        }
    }

    /// Whether the downstream API has been called since the probe was sent, or is called within `window`.
    pub async fn await_effect(&self, window: Duration) -> bool {
        let Some(probed) = self.probed_at.get() else { return false };
        self.world.parties.witness.sees_effect(probed, window).await
    }

    /// The downstream calls since the probe was sent.
    pub fn effects(&self) -> Vec<Arc<Exchange>> {
        let witnessed = self.probed_at.get().map(|mark| self.world.parties.witness.since(mark)).unwrap_or_default();
        witnessed.into_iter().filter(|seen| seen.is_effect()).collect()
    }

    /// Learns from a control that began at `started` how to watch its attacks. A promised effect is waited for.
    /// `is_prompt` says that the same request has been seen to have all its effects before its answer.
    pub async fn calibrate(&mut self, started: Instant, is_promised: bool, is_prompt: &Cell<bool>) {
        let (witness, patience) = (&self.world.parties.witness, &self.world.network.patience);
        let (answered, lull) = (witness.mark(), Watch::after(started.elapsed()).window);
        let has_effect = self.await_effect(if is_promised { patience.limit } else { Duration::ZERO }).await;
        self.watch = Watch { lull, ..Watch::after(started.elapsed()) };
        let is_late = async || witness.sees_effect(answered, Duration::ZERO).await;
        if has_effect && (!is_prompt.get() || is_late().await) {
            self.await_lull(lull).await;
            self.watch.has_late_effects = is_late().await;
            is_prompt.update(|was| was || !self.watch.has_late_effects);
        }
    }

    /// Waits until the downstream API has had no call for one window, or for a few windows if it never rests.
    pub async fn settle(&self) {
        self.await_lull(self.watch.window).await;
    }

    /// Waits for the effects of an honest probe that has been answered.
    pub async fn let_finish(&self) {
        self.await_effect(self.watch.window).await;
        self.await_lull(self.watch.lull).await;
    }

    async fn await_lull(&self, lull: Duration) {
        let witness = &self.world.parties.witness;
        for _ in 0..10 {
            if !witness.sees_effect(witness.mark(), lull).await {
                break;
            }
        }
    }

    /// Ends the trial. Downstream calls carry no tag, so they count only `with_effects`, for a trial that ran alone.
    pub async fn finish(self, with_effects: bool) -> Trial {
        self.world.parties.issuer.report(&mut self.world.ledger.lock());
        let mut trial = self.trial.take();
        let tags = self.tags.take();
        let is_ours = |seen: &Arc<Exchange>| match seen.to {
            Party::Downstream | Party::Hop => with_effects,
            _ => tags.iter().any(|tag| seen.request.url.contains(tag) || seen.request.body.contains(tag)),
        };
        let witnessed = self.probed_at.get().map(|mark| self.world.parties.witness.since(mark)).unwrap_or_default();
        trial.exchanges.extend(witnessed.into_iter().filter(is_ours));
        // A target may send a real key of its own downstream.
        let sent_on = trial.with(Purpose::Witness).flat_map(|seen| seen.request.credentials());
        sent_on.for_each(|value| self.world.withhold(value.rsplit(' ').next().unwrap_or(value)));
        // Sessions are not left to pile up, but a target that has gone quiet is not waited for again.
        if trial.exchanges.iter().all(|exchange| exchange.fault.is_none()) {
            for (connection, farewell) in self.farewells.take() {
                let _ = timeout(Watch::FIRST.window, connection.send(&farewell)).await;
            }
        }
        trial
    }
}

/// Where a redirect leads.
pub(crate) fn redirection(exchange: &Exchange) -> Option<Url> {
    let location =
        exchange.header("location").filter(|_| matches!(exchange.status(), Some(301 | 302 | 303 | 307 | 308)))?;
    Url::parse(&exchange.request.url).ok()?.join(location).ok()
}
