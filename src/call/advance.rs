//! Moving a stored call on. It does not matter who woke it: its caller, an approval, the clock or a restart.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;
use tracing::warn;

use super::{
    Calls,
    allowed::{Hindrance, OTHER_DEFINITION},
    dispatch::Cleared,
    key,
};
use crate::{
    catalog::{Catalog, Tool},
    domain::{Code, Outcome, Record, State},
    store::{Applied, StoreError},
};

pub const QUEUED_FOR: Duration = Duration::from_secs(600);

/// In a rolling deploy, a replica that still holds a call's definition gets this long to run it.
const LEFT_TO_OTHERS_FOR: Duration = Duration::from_secs(30);

const FIRST_LOCK_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_LOCK_PAUSE: Duration = Duration::from_millis(500);

/// A call's id, and the state that a task of this process is moving it on from.
pub type Errand = (String, State);

impl Calls {
    /// Moves the record on in the background, unless a task is already at it.
    pub(super) fn wake(self: &Arc<Self>, record: Arc<Record>) {
        let errand = (record.id.clone(), record.state);
        if !self.in_hand.lock().insert(errand.clone()) {
            return;
        }
        let calls = self.clone();
        self.tasks.spawn(async move {
            // Whatever is left undone stays due, and upkeep wakes it again.
            if let Err(error) = calls.advance(record).await {
                warn!(%error, id = errand.0, "call is held up");
            }
            calls.in_hand.lock().remove(&errand);
        });
    }

    async fn advance(&self, record: Arc<Record>) -> Result<(), StoreError> {
        match record.state {
            _ if record.is_overdue(self.store.now()) => self.run_out(&record).await,
            State::AwaitingApproval => self.notify(record).await,
            State::Queued if self.owns(&record) || self.adopts(&record) => self.run_queued(record).await,
            _ => Ok(()),
        }
    }

    async fn run_out(&self, record: &Arc<Record>) -> Result<(), StoreError> {
        let outcome = match record.state {
            State::AwaitingApproval => Outcome::Expired("Nobody decided on it in time.".into()),
            State::Queued => Outcome::Expired("It waited too long for its turn, or for a lock.".into()),
            _ => Outcome::Unknown(Code::Timeout.because("The workflow did not report its result in time.")),
        };
        let is_overdue = |fresh: &Record| fresh.state == record.state && fresh.is_overdue(self.store.now());
        self.end_if(record, outcome, None, is_overdue).await.map(drop)
    }

    async fn run_queued(&self, record: Arc<Record>) -> Result<(), StoreError> {
        let mut watching = self.store.watch(&record);
        let _share = self.backlog.add(record.caller.id(), &record.arguments);
        let mut pause = FIRST_LOCK_PAUSE;
        let mut turn = None;
        loop {
            let (queued, live) = (watching.current(), self.live());
            if queued.state != State::Queued {
                return Ok(());
            }
            let Some(tool) = self.allowed_or_cancel(&live.catalog, &queued, self.owns(&queued)).await? else {
                return Ok(());
            };
            let (locks, caller) = (key::locks(&tool, &queued.arguments), queued.caller.id());
            let has_turn = async {
                if let (None, Some(first)) = (&turn, locks.first()) {
                    turn = Some(self.lock_waiters.turn(first).await);
                }
                live.limits.slots(&tool, &caller).await
            };
            let time_left = queued.deadline.map_or(QUEUED_FOR, |deadline| deadline.since(self.store.now()));
            let slots = tokio::select! {
                biased;
                () = self.stopping.cancelled() => return Ok(()),
                () = watching.changed() => continue,
                () = sleep(time_left) => return self.run_out(&queued).await,
                slots = has_turn => slots,
            };

            // The wait may have been long.
            let live = self.live();
            let Some(tool) = self.allowed_or_cancel(&live.catalog, &queued, self.owns(&queued)).await? else {
                return Ok(());
            };
            let Some(running) = queued.moved(State::Running, self.store.now(), None) else { return Ok(()) };
            let (owner, locks) = (Some(self.store.owner().to_owned()), key::locks(&tool, &queued.arguments));
            match self.store.start(Record { owner, locks, ..running }).await {
                Ok((Applied::Done, running)) => {
                    self.dispatch(running, Cleared { turn, ..Cleared::new(live, tool, slots) }).await;
                    return Ok(());
                }
                Ok((Applied::Locked, _)) => {
                    drop(slots);
                    sleep(pause).await;
                    pause = (pause * 2).min(LONGEST_LOCK_PAUSE);
                }
                Ok((Applied::Lost, _)) => {
                    self.store.get(&queued.id).await?.inspect(|fresh| self.store.publish(fresh));
                    return Ok(());
                }
                Err(StoreError::InDoubt(_)) => {
                    drop((slots, turn));
                    self.take_back(&queued.id).await;
                    return Ok(());
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// The tool, if the queued call may run. `is_mine` says that no other process is expected to run it.
    pub(super) async fn allowed_or_cancel(
        &self,
        catalog: &Catalog,
        queued: &Arc<Record>,
        is_mine: bool,
    ) -> Result<Option<Arc<Tool>>, StoreError> {
        let reason = match self.still_allowed(catalog, queued).await {
            Ok(tool) => return Ok(Some(tool)),
            Err(Hindrance::Store(error)) => return Err(error),
            Err(Hindrance::Forbidden(reason)) => reason,
            Err(Hindrance::OtherDefinition) => {
                if !is_mine && self.store.now().since(queued.updated_at()) < LEFT_TO_OTHERS_FOR {
                    return Ok(None);
                }
                OTHER_DEFINITION.into()
            }
        };
        self.end_if(queued, Outcome::Cancelled(reason), None, |_| true).await.map(|_| None)
    }
}
