//! Sending a call that was saved as `running`, and saving what came of it.

use std::{pin::pin, sync::Arc, time::Duration};

use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;
use tracing::warn;

use super::{Calls, Live, end::fitting, limits::Slots, lines::Turn, links::Link};
use crate::{
    catalog::Tool,
    domain::{Code, Moment, Outcome, Record, ResultMode, State},
    store::{StoreError, Watching},
    upstream::Sending,
};

/// How long past its timeout a request stays open for a late answer.
const LINGER_FOR: Duration = Duration::from_secs(3600);

const SAVE_AGAIN_AFTER: Duration = Duration::from_millis(250);

/// All that a call holds while it runs.
pub struct Cleared<'a> {
    pub live: Arc<Live>,
    pub tool: Arc<Tool>,
    pub slots: Slots,
    pub turn: Option<Turn<'a>>,
}

impl Cleared<'_> {
    pub fn new(live: Arc<Live>, tool: Arc<Tool>, slots: Slots) -> Self {
        Self { live, tool, slots, turn: None }
    }
}

impl Calls {
    pub(super) async fn dispatch(&self, running: Arc<Record>, cleared: Cleared<'_>) {
        let Cleared { live, tool, mut slots, turn } = cleared;
        // Held to the end, so that a duplicate also sees an outcome that could not be saved yet.
        let mut watching = self.store.watch(&running);
        let Ok(callback) = self.link(&tool.upstream, &running.id, Link::Callback).await else {
            // Boxed, or each running call would carry the room for a whole transaction.
            return Box::pin(self.take_back(&running.id)).await;
        };
        let (caller, deadline) = (running.caller.id(), Instant::now() + tool.timeout);
        let report_by = self.store.now() + tool.timeout;
        let sending = Sending {
            upstream: &tool.upstream,
            target: &tool.target,
            arguments: &running.arguments,
            tool: &tool.name,
            caller: &caller,
            traceparent: &running.traceparent,
            result: tool.result,
            record: Some((&running.id, &callback)),
            test: running.test,
            is_read: !running.write,
            retry_until: deadline,
            redactor: &live.redactor,
        };
        self.forget_reads(&running);
        let mut sent = pin!(self.upstreams.send(&sending));

        let answer = tokio::select! {
            biased;
            answer = &mut sent => Some(answer),
            () = sleep_until(deadline) => None,
            () = reaches(&mut watching, State::is_final) => return,
            () = self.abandoning.cancelled() => {
                Some(Outcome::Unknown(Code::Unreachable.because("Hookgate shut down before the workflow answered.")))
            }
        };
        slots.upstream = None;
        let Some(answer) = answer else {
            self.conclude(&mut watching, timed_out(tool.timeout)).await;
            drop((slots, turn));
            let _room = match self.lingering.try_acquire() {
                Ok(room) if running.write => room,
                _ => return,
            };
            // Once an operator has said that it never ran, a request that is still on its way must not arrive.
            let late = tokio::select! {
                biased;
                () = reaches(&mut watching, State::is_final) => return,
                () = self.stopping.cancelled() => return,
                late = timeout(LINGER_FOR, sent) => late,
            };
            if let Some(outcome) = late.ok().and_then(|late| outcome_of(late, tool.result)) {
                self.conclude(&mut watching, outcome).await;
            }
            return;
        };
        match outcome_of(answer, tool.result) {
            Some(outcome) => self.conclude(&mut watching, outcome).await,
            None => {
                self.hand_to_deadline(&watching.current(), report_by).await;
                // The workflow is still at work, which `max_concurrent` and the line for its lock must reflect.
                if slots.tool.is_some() || turn.is_some() {
                    self.stopping.run_until_cancelled(reaches(&mut watching, |state| state != State::Running)).await;
                }
            }
        }
    }

    /// If the store fails, the outcome is set aside, those who wait get it all the same, and saving goes on.
    async fn conclude(&self, watching: &mut Watching, outcome: Outcome) {
        let known = watching.current();
        let outcome = Arc::new(fitting(&known, outcome));
        let mut retries = self.retries(&known.id);
        let mut is_set_aside = false;
        while let Err(error) = self.end_with(&known, &outcome, None, |_| true).await {
            // Before anyone hears of it. `unknown` needs no file, as that is what a dead process's calls become.
            if outcome.state().is_final() && !is_set_aside {
                match self.store.set_aside(&known.id, &outcome).await {
                    Ok(()) => is_set_aside = true,
                    Err(_) if retries.has_warned => {}
                    Err(error) => {
                        let (id, state) = (&known.id, outcome.state().as_str());
                        warn!(%error, id, state, "an outcome is only in memory; it is lost if this process dies");
                    }
                }
            }
            if let Some(ended) = known.ended(&outcome, self.store.now(), None) {
                self.store.publish(&Arc::new(Record { version: known.version + 1, ..ended }));
            }
            if !retries.pause(error).await {
                return;
            }
        }
        if is_set_aside {
            self.store.discard_set_aside(&known.id).await;
        }
    }

    /// After a receipt the call depends on no process, so it outlives a restart.
    async fn hand_to_deadline(&self, known: &Arc<Record>, deadline: Moment) {
        let received = |record: &Record, now| {
            let noted =
                || Record { owner: None, deadline: Some(deadline), ..record.noted(now, "received", None, None) };
            (record.state == State::Running && self.owns(record)).then(noted)
        };
        let mut retries = self.retries(&known.id);
        while let Err(error) = self.store.edit(known, received).await
            && retries.pause(error).await
        {}
    }

    /// For a call that this process may have saved as `running`, and has not sent.
    pub(super) async fn take_back(&self, id: &str) {
        let mut retries = self.retries(id);
        while let Err(error) = self.try_take_back(id).await
            && retries.pause(error).await
        {}
    }

    async fn try_take_back(&self, id: &str) -> Result<(), StoreError> {
        let Some(saved) = self.store.get_after_doubt(id).await? else { return Ok(()) };
        let outcome = Outcome::NotSent(Code::StoreUnavailable.because("The store failed before the call was sent."));
        self.end_if(&saved, outcome, None, |record| record.state == State::Running && self.owns(record)).await.map(drop)
    }

    fn retries<'a>(&'a self, id: &'a str) -> Retries<'a> {
        Retries { id, give_up: &self.abandoning, has_warned: false }
    }
}

/// Saving one call's state again and again, for as long as the process lives.
struct Retries<'a> {
    id: &'a str,
    give_up: &'a CancellationToken,
    has_warned: bool,
}

impl Retries<'_> {
    /// Whether to try again.
    async fn pause(&mut self, error: StoreError) -> bool {
        if !std::mem::replace(&mut self.has_warned, true) {
            warn!(%error, id = self.id, "a call's state could not be saved; trying on");
        }
        self.give_up.run_until_cancelled(sleep(SAVE_AGAIN_AFTER)).await.is_some()
    }
}

/// None if the answer is only a receipt for a result that is yet to come.
pub fn outcome_of(answer: Outcome, mode: ResultMode) -> Option<Outcome> {
    match (answer, mode) {
        (Outcome::Succeeded(_) | Outcome::Unconfirmed(_), ResultMode::Callback) => None,
        (Outcome::Succeeded(_) | Outcome::Unconfirmed(_), ResultMode::None) => Some(Outcome::Started),
        (answer, _) => Some(answer),
    }
}

pub fn timed_out(after: Duration) -> Outcome {
    let after = humantime::format_duration(after);
    Outcome::Unknown(Code::Timeout.because(format!("The workflow did not answer within {after}.")))
}

async fn reaches(watching: &mut Watching, is_reached: fn(State) -> bool) {
    while !is_reached(watching.current().state) {
        watching.changed().await;
    }
}
