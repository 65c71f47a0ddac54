//! The one way in which a record gets its outcome.

use std::sync::Arc;

use super::Calls;
use crate::{
    domain::{Outcome, Record},
    store::{Edited, StoreError},
};

impl Calls {
    /// Gives the call its outcome, if it can still take one and `applies` holds of it as it is stored.
    pub(super) async fn end_if(
        &self,
        known: &Arc<Record>,
        outcome: Outcome,
        by: Option<&str>,
        applies: impl Fn(&Record) -> bool,
    ) -> Result<Edited, StoreError> {
        self.end_with(known, &Arc::new(fitting(known, outcome)), by, applies).await
    }

    pub(super) async fn end_with(
        &self,
        known: &Arc<Record>,
        outcome: &Arc<Outcome>,
        by: Option<&str>,
        applies: impl Fn(&Record) -> bool,
    ) -> Result<Edited, StoreError> {
        // Before anyone hears of the end, or their next read might come from the cache.
        self.forget_reads(known);
        let end = |record: &Record, now| applies(record).then(|| record.ended(outcome, now, by)).flatten();
        let edited = self.store.edit(known, end).await?;
        if let Edited::Saved(ended) = &edited {
            self.observe_end(ended);
        }
        Ok(edited)
    }

    pub(super) fn forget_reads(&self, record: &Record) {
        let live = self.live.load();
        if let Some(tool) = live.catalog.tool(&record.tool).filter(|_| record.write) {
            live.cache.forget(&tool.upstream.name);
        }
    }
}

/// Nobody needs to find out whether a read ran.
pub fn fitting(record: &Record, outcome: Outcome) -> Outcome {
    match outcome {
        Outcome::Unknown(fault) if !record.write => Outcome::Failed { fault, status: None },
        outcome => outcome,
    }
}
