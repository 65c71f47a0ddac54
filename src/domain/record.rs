//! The call record. Its JSON form is what the store keeps, so a change to it is a change of the store's format.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Caller, Moment, Object, Outcome, State};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Ids sort by the time of their making.
    pub id: String,
    /// Counts the changes; each is saved only on top of the one before.
    pub version: i64,
    pub state: State,
    pub tool: String,
    /// The digest of the tool's definition when the call was made.
    pub definition: String,
    pub caller: Arc<Caller>,
    /// Exactly what is sent: defaults and bound arguments included.
    pub arguments: Arc<Object>,
    /// The digest of the arguments that the caller gave.
    pub given: String,
    pub write: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub test: bool,
    pub traceparent: String,
    pub key: Option<Key>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat_of: Option<String>,
    /// The locks taken when the call was sent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub locks: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvals: Vec<Approval>,
    /// The process that has the call in hand.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// When the present state runs out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Moment>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Arc<Outcome>>,
    pub created_at: Moment,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_at: Option<Moment>,
    pub events: Vec<Event>,
    /// Counted beside the record, so that a storm of retries does not fight over its version.
    #[serde(skip)]
    pub replays: i64,
    #[serde(skip)]
    pub last_replay_at: Option<Moment>,
}

/// What makes two calls the same call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Key {
    pub digest: String,
    pub kind: KeyKind,
    /// How long after its end a call answers for its duplicates.
    pub window_ms: u64,
    /// The call that held the key before, and gets it back if this one never runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taken_from: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub freed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyKind {
    /// The arguments that `dedupe.by` names, across callers.
    Named,
    /// The client's idempotency key.
    Supplied,
    /// All arguments.
    Arguments,
    /// All arguments, but only while the call is in progress.
    InProgress,
}

/// One rule that a call must meet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub rule: String,
    pub approved_by: Option<String>,
    /// When the rule's webhook is next due; none once it has answered.
    pub notify_at: Option<Moment>,
    pub notify_attempts: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub message: Option<String>,
    pub progress: Option<f64>,
    pub total: Option<f64>,
}

/// One line of a call's timeline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub at: Moment,
    /// A state, or another step such as `approved`.
    pub what: String,
    /// The operator, if one did it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Record {
    /// The record in its next state, if the table allows it.
    pub fn moved(&self, state: State, now: Moment, deadline: Option<Moment>) -> Option<Self> {
        let moved = || Self { state, deadline, ..self.noted(now, state.as_str(), None, None) };
        self.state.may_become(state).then(moved)
    }

    /// The record with its outcome, if it can still take one.
    pub fn ended(&self, outcome: &Arc<Outcome>, now: Moment, by: Option<&str>) -> Option<Self> {
        let state = outcome.state();
        self.state.may_become(state).then(|| Self {
            state,
            outcome: Some(outcome.clone()),
            owner: None,
            deadline: None,
            ended_at: state.is_final().then_some(now),
            ..self.noted(now, state.as_str(), by, outcome.reason())
        })
    }

    pub fn noted(&self, at: Moment, what: &str, by: Option<&str>, note: Option<&str>) -> Self {
        let mut next = self.clone();
        next.events.push(Event { at, what: what.into(), by: by.map(Into::into), note: note.map(Into::into) });
        next
    }

    /// The key, unless the call has let go of it.
    pub fn held_key(&self) -> Option<&Key> {
        self.key.as_ref().filter(|key| match key.kind {
            KeyKind::InProgress => self.state.is_in_progress(),
            _ => !key.freed && !self.state.frees_key(),
        })
    }

    /// When a finished call stops answering for its duplicates.
    pub fn window_ends_at(&self) -> Option<Moment> {
        let window = self.held_key().map_or(0, |key| key.window_ms);
        self.ended_at.map(|end| end + Duration::from_millis(window))
    }

    /// When the record needs attention even if nothing else happens.
    pub fn due_at(&self) -> Option<Moment> {
        let notices = self.approvals.iter().filter(|_| self.state == State::AwaitingApproval);
        notices.filter_map(|approval| approval.notify_at).chain(self.deadline).min()
    }

    pub fn is_overdue(&self, now: Moment) -> bool {
        self.deadline.is_some_and(|deadline| deadline <= now)
    }

    /// No process will learn what became of it, unless the workflow reports.
    pub fn can_be_settled(&self) -> bool {
        self.state == State::Unknown || (self.state == State::Running && self.owner.is_none())
    }

    /// From being sent to its end.
    pub fn time_running(&self) -> Option<Duration> {
        let sent = self.events.iter().find(|event| event.what == State::Running.as_str())?;
        Some(self.ended_at?.since(sent.at))
    }

    pub fn updated_at(&self) -> Moment {
        self.events.last().map_or(self.created_at, |event| event.at)
    }
}
