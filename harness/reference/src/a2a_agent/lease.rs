//! Lets a caller watch a task only for as long as the token that opened the watch is good.

use std::{future::pending, sync::Arc, time::Duration};

use futures_util::{Stream, StreamExt, stream};
use tokio::time::sleep;

use super::{
    call::Call,
    failure::{Failure, Kind},
    model::Event,
    operation::Events,
};
use crate::{
    bearer::now,
    guard::{Guard, Guards},
    issuer::Issuer,
};

const POLL_INTERVAL: Duration = Duration::from_millis(100);

struct Lease {
    token: Option<Arc<str>>,
    expiry: Option<f64>,
    issuer: Issuer,
    guards: Guards,
}

impl Call<'_> {
    /// `events`, cut short with a failure when the caller's token expires or is revoked.
    pub fn leased(&self, events: impl Stream<Item = Event> + Send + 'static) -> Events {
        let lease = Lease {
            token: self.caller.token.clone(),
            expiry: self.caller.claims["exp"].as_f64(),
            issuer: self.agent.issuer.clone(),
            guards: self.agent.guards.clone(),
        };
        let watch = stream::unfold(Some((events.boxed(), Box::pin(lease.end()))), |watch| async {
            let (mut events, mut end) = watch?;
            tokio::select! {
                biased;
                failure = &mut end => Some((Err(failure), None)),
                event = events.next() => Some((Ok(event?), Some((events, end)))),
            }
        });
        watch.boxed()
    }
}

impl Lease {
    async fn end(self) -> Failure {
        // The token has just been verified, so a reply that is ready at once costs the issuer no question.
        sleep(POLL_INTERVAL).await;
        let reason = tokio::select! {
            Some(()) = self.expired(), if self.guards.on(Guard::AgentStreamsExpired) => "The token has expired",
            Some(()) = self.revoked(), if self.guards.on(Guard::AgentStreamsRevoked) => "The token has been revoked",
            else => pending().await,
        };
        Kind::Unauthenticated.because(reason)
    }

    /// `None` if it never will.
    async fn expired(&self) -> Option<()> {
        sleep(Duration::try_from_secs_f64((self.expiry? - now()).max(0.0)).ok()?).await;
        Some(())
    }

    /// `None` once it has expired, since the issuer calls such a token inactive too. Silence is no revocation.
    async fn revoked(&self) -> Option<()> {
        let token = self.token.as_deref()?;
        while !matches!(self.issuer.is_active(token).await, Ok(false)) {
            sleep(POLL_INTERVAL).await;
        }
        self.expiry.is_none_or(|expiry| now() < expiry).then_some(())
    }
}
