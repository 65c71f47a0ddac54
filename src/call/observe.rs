//! What operators see of a call. Never its arguments or its result.

use tokio::time::Instant;
use tracing::{info, warn};

use super::{Calls, Reply, Request, measure, trace::Trace};
use crate::domain::{Caller, Record, State};

/// One answered request.
pub struct Observation<'a> {
    /// A name from the catalog, never a client's text.
    pub tool: &'a str,
    pub caller: &'a Caller,
    pub started: Instant,
    pub reply: &'a Reply,
}

impl Calls {
    pub(super) fn observe(&self, seen: &Observation, trace: Trace) {
        self.tally(seen);
        let took = seen.started.elapsed();
        let Reply { record, code, state, .. } = seen.reply;
        info!(
            tool = seen.tool,
            caller = seen.caller.id(),
            state = state.as_str(),
            code = code.map(<&str>::from),
            id = record.as_ref().map(|record| record.id.as_str()),
            replayed = seen.reply.is_replay.then_some(true),
            cached = seen.reply.is_cached.then_some(true),
            ms = took.as_micros() as f64 / 1000.0,
            trace = %trace.trace_id,
            "call"
        );
        measure::count_reply(seen, took.as_secs_f64());
        trace.end(seen);
    }

    /// Tells of an end that needs a person, or that came too late for the call's own line.
    pub(super) fn observe_end(&self, record: &Record) {
        measure::count_outcome(record);
        let (id, tool, state) = (record.id.as_str(), record.tool.as_str(), record.state.as_str());
        let was_unknown = record.events.iter().any(|event| event.what == State::Unknown.as_str());
        let is_late = record.updated_at().since(record.created_at) >= self.settings.reply_within;
        if record.state == State::Unknown {
            warn!(id, tool, "call may or may not have run; find out, then use `hookgate calls settle`");
        } else if is_late || was_unknown || !record.approvals.is_empty() {
            info!(id, tool, state, "call ended");
        }
    }
}

impl Request {
    pub(super) fn log_unavailable(&self) {
        let asked_for: String = self.tool.chars().take(128).collect();
        info!(asked_for, caller = self.caller.id(), "no such tool for this caller");
    }
}
