//! The metrics. Each label comes from the catalog or from a fixed list, never from a request.

use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge, histogram};

use super::{Calls, observe::Observation};
use crate::domain::{Record, State};

const CALLS: &str = "hookgate_calls_total";
const ERRORS: &str = "hookgate_call_errors_total";
const DURATION: &str = "hookgate_call_duration_seconds";
const REPLAYS: &str = "hookgate_replays_total";
const CACHE_HITS: &str = "hookgate_cache_hits_total";
const OUTCOMES: &str = "hookgate_outcomes_total";
const REFUSED_RELOADS: &str = "hookgate_reloads_refused_total";

/// How things stand at one moment.
pub struct Standing {
    revision: String,
    is_stale: bool,
    queue_depth: usize,
    /// None if the store is down. Empty if there is no need for one.
    in_state: Option<Vec<(&'static str, &'static str, i64)>>,
}

pub fn describe_counters() {
    describe_counter!(CALLS, "Replies to tool calls, by the state that they told of");
    describe_counter!(ERRORS, "Replies with an error code");
    describe_histogram!(DURATION, "Time from a call to its reply");
    describe_counter!(REPLAYS, "Duplicates that an earlier call answered");
    describe_counter!(CACHE_HITS, "Reads that the cache answered");
    describe_counter!(OUTCOMES, "Outcomes of recorded calls, also those that came after the reply");
    describe_counter!(REFUSED_RELOADS, "Changes to the catalog that were not served");
    counter!(REFUSED_RELOADS).increment(0);
}

pub fn count_reply(seen: &Observation, seconds: f64) {
    let (reply, tool) = (seen.reply, || seen.tool.to_owned());
    counter!(CALLS, "tool" => tool(), "client" => seen.caller.label().to_owned(), "state" => reply.state.as_str())
        .increment(1);
    histogram!(DURATION, "tool" => tool()).record(seconds);
    if let Some(code) = reply.code {
        counter!(ERRORS, "tool" => tool(), "code" => <&str>::from(code)).increment(1);
    }
    for (name, _) in [(REPLAYS, reply.is_replay), (CACHE_HITS, reply.is_cached)].into_iter().filter(|(_, is)| *is) {
        counter!(name, "tool" => tool()).increment(1);
    }
}

pub fn count_outcome(record: &Record) {
    counter!(OUTCOMES, "tool" => record.tool.clone(), "state" => record.state.as_str()).increment(1);
}

pub fn count_refused_reload() {
    counter!(REFUSED_RELOADS).increment(1);
}

impl Calls {
    pub async fn standing(&self) -> Standing {
        let counted = [
            ("hookgate_calls_awaiting_approval", "Calls in the store that await approval", State::AwaitingApproval),
            ("hookgate_calls_queued", "Calls in the store that wait for a lock or a slot", State::Queued),
            ("hookgate_calls_running", "Calls in the store that have been sent", State::Running),
            ("hookgate_calls_unknown", "Calls in the store that an operator must settle", State::Unknown),
        ];
        let count =
            |(name, about, state)| async move { self.store.count(state).await.map(|count| (name, about, count)) };
        let in_state = match self.uses_store() {
            true => futures::future::try_join_all(counted.map(count)).await.ok(),
            false => Some(Vec::new()),
        };
        let (live, is_stale) = (self.live(), self.reloads.borrow().refused.is_some());
        Standing { revision: live.catalog.revision.clone(), is_stale, queue_depth: live.queue_depth(), in_state }
    }
}

impl Standing {
    pub fn set_gauges(self) {
        let set = |name: &'static str, about: &'static str, value: f64| {
            describe_gauge!(name, about);
            gauge!(name).set(value);
        };
        describe_gauge!("hookgate_catalog_info", "The revision that is served");
        gauge!("hookgate_catalog_info", "revision" => self.revision).set(1);
        set("hookgate_catalog_stale", "1 while the catalog's files are refused", f64::from(self.is_stale));
        set("hookgate_queue_depth", "Calls that wait for a slot in this process", self.queue_depth as f64);
        set("hookgate_store_down", "1 while the store does not answer", f64::from(self.in_state.is_none()));
        self.in_state.into_iter().flatten().for_each(|(name, about, count)| set(name, about, count as f64));
    }
}
