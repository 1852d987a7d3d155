//! One launch of the client in a scene, cut short if it hangs or will not stop.

use hopcheck_core::transcript::{Party, excerpt};
use hopcheck_core::visit::{Conduct, Ending};
use tokio::time::{sleep_until, timeout};

use super::{Hosts, Played, Scenery, Theatre, Unplayed};
use crate::driver::{Account, Driver, Order};

/// A launch that keeps making requests gets this many times the reply timeout in all.
const LONGEST_LAUNCH: u32 = 6;
const LONGEST_PHRASE: usize = 300;

impl Theatre<'_> {
    /// Runs the client until it ends, or until `objection` says what is wrong with going on.
    pub async fn launch<S: Scenery>(
        &self,
        driver: &mut Driver<'_>,
        order: &Order,
        hosts: &Hosts<S>,
        is_attack: bool,
        objection: impl Fn(&S) -> Option<String>,
    ) -> Result<Account, Unplayed> {
        let party = if is_attack { Party::Attacker } else { Party::User };
        let watchdog = self.watchdog(hosts, party, objection);
        let mut account = driver.run(order, watchdog).await.map_err(Unplayed::Launch)?;
        hosts.drain().await;
        // What went over a limit was not recorded, however the client ended.
        account.ending = hosts.overflow().map_or(account.ending, Ending::Endless);
        Ok(account)
    }

    /// Completes when the launch has to be cut short, with what the client did to deserve that.
    async fn watchdog<S: Scenery>(
        &self,
        hosts: &Hosts<S>,
        party: Party,
        objection: impl Fn(&S) -> Option<String>,
    ) -> String {
        if timeout(self.start_timeout, hosts.arrival(hosts.seen())).await.is_err() {
            return format!("neither made a request nor ended within {:?}", self.start_timeout);
        }
        let watch = async {
            loop {
                let seen = hosts.seen();
                if let Some(fault) = hosts.overflow().or_else(|| objection(&hosts.scene())) {
                    return fault;
                }
                if let Some(moment) = hosts.take_hold() {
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

    /// Enters the secrets of `visit` in the ledger, and takes them out of what the client said.
    pub fn conclude<V: Conduct>(&self, mut visit: V, output: &str) -> Played<V> {
        let mut ledger = self.ledger.lock();
        visit.secrets().iter().for_each(|secret| ledger.record(secret.kind.name(), &secret.text));
        for exchange in &visit.trial().exchanges {
            exchange.request.authorization("Basic").inspect(|basic| ledger.record("client credentials", basic));
        }
        // A driver's own words can be long. They are cut only once no secret can straddle the cut.
        let (Ending::Ended(phrase) | Ending::Endless(phrase) | Ending::Lost(phrase)) = visit.ending_mut();
        *phrase = excerpt(phrase, &ledger);
        if phrase.len() > LONGEST_PHRASE {
            phrase.replace_range(phrase.floor_char_boundary(LONGEST_PHRASE).., "…");
        }
        Played { output: ledger.redact(output), visit }
    }
}
