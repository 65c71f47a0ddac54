//! What a workflow reports to a call's callback URL.

use std::sync::Arc;

use super::{Calls, Declined, links::Link, settle::saved};
use crate::domain::{Outcome, Progress, Record, State};

/// A call whose callback URL was presented. Only `callback` can make one.
pub struct Callback<'a> {
    calls: &'a Calls,
    pub record: Arc<Record>,
}

impl Calls {
    pub async fn callback(&self, token: &str) -> Result<Callback<'_>, Declined> {
        match self.open_link(token).await? {
            (record, Link::Callback) => Ok(Callback { calls: self, record }),
            (_, Link::Decision(_)) => Err(Declined::NoSuchCall),
        }
    }
}

impl Callback<'_> {
    /// The first outcome wins.
    pub async fn end(&self, outcome: Outcome) -> Result<Arc<Record>, Declined> {
        saved(self.calls.end_if(&self.record, outcome, None, |_| true).await?)
    }

    /// Only the latest report is kept.
    pub async fn progress(&self, progress: Progress) -> Result<Arc<Record>, Declined> {
        let report = |record: &Record, _| {
            let is_open = matches!(record.state, State::Running | State::Unknown);
            is_open.then(|| Record { progress: Some(progress.clone()), ..record.clone() })
        };
        saved(self.calls.store.edit(&self.record, report).await?)
    }
}
