//! The work that no request asks for: the lease, calls that are due, retention, and the end of the process.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep, timeout, timeout_at};
use tracing::{info, warn};

use super::{Calls, Role};
use crate::{
    domain::{Code, Outcome, Record, State},
    store::{LEASE, StoreError},
};

const RENEW_EVERY: Duration = Duration::from_secs(2);
const LOOK_FOR_DUE_EVERY: Duration = Duration::from_millis(400);
const POLL_EVERY: Duration = Duration::from_millis(50);
const POLL_OWN_EVERY: Duration = Duration::from_secs(1);
const SWEEP_EVERY: Duration = Duration::from_secs(3600);

/// How many calls are ended together, so that they share commits.
pub const AT_ONCE: usize = 256;

/// After the grace, how long saving the abandoned calls may take.
const LAST_SAVES_WITHIN: Duration = Duration::from_secs(3);

impl Calls {
    pub fn start_upkeep(self: &Arc<Self>) {
        let calls = self.clone();
        tokio::spawn(async move {
            let all = async {
                tokio::join!(
                    calls.keep_lease(),
                    calls.wake_due(),
                    calls.poll(),
                    calls.save_all_set_aside(),
                    calls.sweep()
                )
            };
            calls.closed.run_until_cancelled(all).await;
        });
    }

    /// Sends nothing new, and lets what runs finish until `deadline`. What is left then becomes `unknown`.
    pub async fn drain(&self, deadline: Instant) {
        self.stopping.cancel();
        self.tasks.close();
        if timeout_at(deadline, self.tasks.wait()).await.is_err() {
            self.abandoning.cancel();
            let _ = timeout(LAST_SAVES_WITHIN, self.tasks.wait()).await;
        }
    }

    pub async fn close(&self) {
        self.closed.cancel();
        if let Ok(Err(error)) = timeout(LAST_SAVES_WITHIN, self.store.close()).await {
            warn!(%error, "the store was not closed");
        }
    }

    /// A catalog of plain reads never opens the store.
    pub fn uses_store(&self) -> bool {
        self.store.is_open() || self.live().catalog.needs_store()
    }

    async fn keep_lease(&self) {
        let mut reachable_since = Some(Instant::now());
        let mut has_failed = false;
        loop {
            if self.uses_store() {
                match (self.store.renew_lease().await, reachable_since) {
                    (Ok(()), None) => {
                        info!("store is back");
                        reachable_since = Some(Instant::now());
                    }
                    // An outage kept the others from renewing too, so they get time to do so.
                    (Ok(()), Some(since)) if has_failed && since.elapsed() < LEASE / 2 => {}
                    (Ok(()), Some(_)) => drop(self.give_up_orphans().await),
                    (Err(error), Some(_)) => {
                        warn!(%error, "store is down; calls that need it are refused");
                        (reachable_since, has_failed) = (None, true);
                    }
                    (Err(_), None) => {}
                }
            }
            sleep(RENEW_EVERY).await;
        }
    }

    async fn give_up_orphans(&self) -> Result<(), StoreError> {
        let give_up = |id: String| async move {
            let Some(orphan) = self.store.get(&id).await?.filter(|orphan| orphan.owner.is_some()) else {
                return Ok(());
            };
            let fault = Code::Unreachable.because("The Hookgate process that had the call stopped before the answer.");
            let is_orphan = |record: &Record| record.state == State::Running && record.owner == orphan.owner;
            let left = timeout(RENEW_EVERY, self.store.outcome_set_aside(&id)).await.ok().flatten();
            self.end_if(&orphan, left.unwrap_or(Outcome::Unknown(fault)), None, is_orphan).await.map(drop)
        };
        // The rest wait for the next round, so that the lease is renewed in time.
        let (orphans, began) = (self.store.orphans().await?, Instant::now());
        for ids in orphans.chunks(AT_ONCE).take_while(|_| began.elapsed() < RENEW_EVERY) {
            // One that fails is found again next time, and must not hold up the others.
            futures::future::join_all(ids.iter().cloned().map(give_up)).await;
        }
        Ok(())
    }

    async fn wake_due(self: &Arc<Self>) {
        while !self.stopping.is_cancelled() {
            // `keep_lease` reports an outage.
            let due = if self.store.is_open() { self.store.due().await.unwrap_or_default() } else { Vec::new() };
            for id in due {
                let errand = (id, State::Queued);
                if !self.in_hand.lock().contains(&errand)
                    && let Ok(Some(record)) = self.store.get(&errand.0).await
                {
                    self.wake(record);
                }
            }
            sleep(LOOK_FOR_DUE_EVERY).await;
        }
    }

    async fn poll(&self) {
        let mut own_polled = Instant::now();
        loop {
            let started = Instant::now();
            let own_too = started - own_polled >= POLL_OWN_EVERY;
            if own_too {
                own_polled = started;
            }
            let _ = self.store.poll_watched(own_too).await;
            // However many wait, polling takes a small share of the time.
            sleep((started.elapsed() * 5).clamp(POLL_EVERY, POLL_OWN_EVERY)).await;
        }
    }

    async fn sweep(&self) {
        loop {
            self.live().limits.tidy();
            if matches!(self.role, Role::Daemon | Role::Session(_)) && self.store.is_open() {
                match self.store.sweep(self.settings.retention).await {
                    Ok(0) => {}
                    Ok(count) => info!(count, "old calls removed"),
                    Err(error) => warn!(%error, "old calls were not removed"),
                }
            }
            sleep(self.settings.retention.clamp(Duration::from_secs(1), SWEEP_EVERY)).await;
        }
    }
}
