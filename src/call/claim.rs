//! Giving a call its record, or finding the record that already stands for it.

use std::sync::Arc;

use tokio::sync::oneshot;
use tracing::warn;

use super::{
    Calls, Reply,
    admit::Admitted,
    advance::QUEUED_FOR,
    dedupe::Judgement,
    dispatch::Cleared,
    key,
    limits::{MAX_WAITING, Slots},
};
use crate::{
    domain::{Approval, Code, Event, Fault, Key, Record, State},
    store::{Applied, Store, StoreError, Watching},
};

/// So that one agent cannot bury the approvers.
const MAX_AWAITING_APPROVAL: i64 = 100;

pub struct Claimed {
    pub watching: Watching,
    pub is_replay: bool,
}

/// Why a call gets no record of its own.
pub enum Halt {
    Reply(Box<Reply>),
    Store(StoreError),
}

enum Claim {
    /// With its slots, if it was saved as `running`.
    New(Arc<Record>, Option<Slots>),
    Joined(Arc<Record>),
}

impl Calls {
    /// Works in a task of its own, so that a client who leaves cannot strand a saved claim.
    pub(super) async fn claim_and_advance(self: &Arc<Self>, call: Admitted) -> Result<Claimed, Box<Reply>> {
        let (calls, (tell, told)) = (self.clone(), oneshot::channel());
        self.tasks.spawn(async move {
            match calls.claim(&call).await {
                Ok(Claim::New(record, slots)) => {
                    let _ = tell.send(Ok(Claimed { watching: calls.store.watch(&record), is_replay: false }));
                    match slots {
                        Some(slots) => calls.dispatch(record, Cleared::new(call.live, call.tool, slots)).await,
                        None => calls.wake(record),
                    }
                }
                Ok(Claim::Joined(record)) => {
                    calls.store.count_replay(&record.id);
                    let _ = tell.send(Ok(Claimed { watching: calls.follow(&record).await, is_replay: true }));
                }
                Err(Halt::Reply(reply)) => drop(tell.send(Err(reply))),
                Err(Halt::Store(error)) => {
                    warn!(%error, tool = call.tool.name, "call refused");
                    let _ = tell.send(Err(Box::new(Reply::store_down())));
                }
            }
        });
        told.await.unwrap_or_else(|_| Err(Box::new(Reply::claim_in_doubt())))
    }

    async fn claim(self: &Arc<Self>, call: &Admitted) -> Result<Claim, Halt> {
        let key = key::key(call, &call.tool.name);
        // Most claims succeed, so most are simply tried. But a duplicate must get its replay, and not a gate's refusal.
        let (_turn, mut holder) = match key.as_ref().filter(|_| self.must_look_first(call)) {
            Some(key) => (Some(self.claimants.turn(&key.digest).await), self.holder_for(call, key).await?),
            None => (None, None),
        };
        // One at a time for each caller, or a burst would be counted before any of it is saved, and pass the cap.
        let _counted = match call.tool.rules_for(&call.arguments).next() {
            Some(_) => Some(self.claimants.turn(&format!("caller {}", call.caller_id)).await),
            None => None,
        };
        let mut has_passed_gates = false;
        loop {
            if let Judgement::Join(record) = self.judge(call, holder.as_ref()).await? {
                return Ok(Claim::Joined(record));
            }
            if !std::mem::replace(&mut has_passed_gates, true) {
                self.pass_gates(call).await?;
            }
            let taken_from = holder.as_ref().map(|holder| holder.id.clone());
            let (record, slots) = self.draft(call, key.clone().map(|key| Key { taken_from, ..key }));
            // Commit first: a crash after sending must leave proof that the call may have run.
            match self.store.claim(&record, &proofs(call), holder.as_deref()).await {
                Ok(Applied::Done) => return Ok(Claim::New(record, slots)),
                Ok(Applied::Lost | Applied::Locked) => drop(slots),
                Err(StoreError::InDoubt(why)) => return Err(self.doubt_claim(record, why)),
                Err(error) => return Err(error.into()),
            }
            if let Some(key) = &key {
                holder = self.holder_for(call, key).await?;
            }
        }
    }

    fn must_look_first(&self, call: &Admitted) -> bool {
        let (tool, limits) = (&call.tool, &call.live.limits);
        call.repeat_of.is_some()
            || !(tool.aliases.is_empty() && tool.requires.is_empty() && tool.approvals.is_empty())
            || limits.has_rate(call)
            || self.check_room(call).is_err()
            || self.stopping.is_cancelled()
    }

    /// A renamed tool keeps its old name as an alias, and with it the keys that were taken under that name.
    async fn holder_for(&self, call: &Admitted, key: &Key) -> Result<Option<Arc<Record>>, StoreError> {
        let former = call.tool.aliases.iter().filter_map(|alias| key::key(call, alias));
        for key in [key.clone()].into_iter().chain(former).collect::<Vec<_>>() {
            if let Some(holder) = self.store.holder_of(&key.digest).await? {
                return Ok(Some(holder));
            }
        }
        Ok(None)
    }

    async fn pass_gates(&self, call: &Admitted) -> Result<(), Halt> {
        if self.stopping.is_cancelled() {
            return Err(Code::Busy.because("This server is shutting down.").into());
        }
        if let Some(unmet) = self.unmet_requirement(&call.tool, &call.caller_id, call.test, &call.arguments).await? {
            return Err(Code::OutOfOrder.because(unmet).into());
        }
        let needs_approval = call.tool.rules_for(&call.arguments).next().is_some();
        if needs_approval && self.store.count_awaiting_approval(&call.caller_id).await? >= MAX_AWAITING_APPROVAL {
            let message = format!("{MAX_AWAITING_APPROVAL} of your calls are already awaiting approval.");
            return Err(Code::Busy.because(message).into());
        }
        self.check_room(call)?;
        Ok(call.live.limits.check_rate(call)?)
    }

    /// A call that waits for a lock stands at no gate, so that line has a bound of its own.
    fn check_room(&self, call: &Admitted) -> Result<(), Fault> {
        if key::locks(&call.tool, &call.arguments).iter().any(|lock| self.lock_waiters.length(lock) >= MAX_WAITING) {
            return Err(Code::Busy.because(format!("{MAX_WAITING} calls are already waiting for the same lock.")));
        }
        self.backlog.check(&call.caller_id)?;
        call.live.limits.check_room(&call.tool, &call.caller_id)
    }

    /// A call that has nothing to wait for is saved as `running` at once, which spares it a commit.
    fn draft(&self, call: &Admitted, key: Option<Key>) -> (Arc<Record>, Option<Slots>) {
        let (tool, now) = (&call.tool, self.store.now());
        let rules: Vec<_> = tool.rules_for(&call.arguments).collect();
        let slots = (rules.is_empty() && tool.locks.is_empty()).then(|| call.live.limits.try_slots(tool)).flatten();
        let owner = Some(self.store.owner().to_owned());
        let (state, owner, deadline) = match rules.iter().map(|rule| rule.expires).min() {
            Some(expires) => (State::AwaitingApproval, None, Some(now + expires)),
            None if slots.is_none() => (State::Queued, owner, Some(now + QUEUED_FOR)),
            None => (State::Running, owner, None),
        };
        let approvals = rules.iter().map(|rule| Approval {
            rule: rule.name.clone(),
            approved_by: None,
            notify_at: rule.notify.as_ref().map(|_| now),
            notify_attempts: 0,
        });
        let record = Record {
            id: Store::new_id(now),
            version: 1,
            state,
            tool: tool.name.clone(),
            definition: tool.definition.clone(),
            caller: call.caller.clone(),
            arguments: call.arguments.clone(),
            given: call.given.clone(),
            write: tool.is_write(),
            test: call.test,
            traceparent: call.traceparent.clone(),
            key,
            repeat_of: call.repeat_of.clone(),
            locks: Vec::new(),
            approvals: approvals.collect(),
            owner,
            deadline,
            progress: None,
            outcome: None,
            created_at: now,
            ended_at: None,
            events: vec![Event { at: now, what: state.as_str().into(), by: None, note: None }],
            replays: 0,
            last_replay_at: None,
        };
        (Arc::new(record), slots)
    }

    /// Nobody sends a record that was saved as `running`. One saved in another state goes its way.
    fn doubt_claim(self: &Arc<Self>, record: Arc<Record>, why: String) -> Halt {
        if record.state != State::Running {
            warn!(id = record.id, error = why, "call may have been recorded");
            return Reply::claim_in_doubt().into();
        }
        let calls = self.clone();
        self.tasks.spawn(async move { calls.take_back(&record.id).await });
        Halt::Store(StoreError::InDoubt(why))
    }
}

fn proofs(call: &Admitted) -> Vec<String> {
    let proof = |same: &Vec<String>| key::proof(&call.tool.name, &call.caller_id, call.test, same, &call.arguments);
    call.tool.proves.iter().map(proof).collect()
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl From<Reply> for Halt {
    fn from(reply: Reply) -> Self {
        Self::Reply(Box::new(reply))
    }
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Reply::refused(&fault).into()
    }
}
