//! What an operator does to a call.

use std::sync::Arc;

use super::{Calls, Decision};
use crate::{
    catalog::Operator,
    domain::{Key, Outcome, Record, State, Verdict, text::excerpt},
    store::{Edited, StoreError},
};

/// Why a call was left as it is.
#[derive(Debug, thiserror::Error)]
pub enum Declined {
    #[error("There is no such call.")]
    NoSuchCall,
    #[error("{0}")]
    Forbidden(String),
    #[error("That cannot be done to a call that is {0}.")]
    WrongState(State),
    #[error("This rule has already been decided.")]
    Decided,
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Clone, Copy, Debug)]
pub enum Act {
    Approve,
    Deny,
    Cancel,
    Settle { verdict: Option<Verdict>, free_key: bool },
}

impl Calls {
    /// The one way in for the console, the API and the command line.
    pub async fn act(
        self: &Arc<Self>,
        id: &str,
        by: &Operator,
        act: Act,
        reason: Option<&str>,
    ) -> Result<Arc<Record>, Declined> {
        match act {
            Act::Approve => self.decide(id, by, Decision { approved: true, reason }).await,
            Act::Deny => self.decide(id, by, Decision { approved: false, reason }).await,
            Act::Cancel => self.cancel(id, by, reason).await,
            Act::Settle { verdict, free_key } => {
                // What the workflow answered goes before what an operator concludes.
                self.save_set_aside(&self.record(id).await?.id).await?;
                let record = match verdict {
                    Some(verdict) => self.settle(id, by, verdict, reason).await?,
                    None => self.record(id).await?,
                };
                let is_left_to_free = free_key && (verdict.is_none() || record.held_key().is_some());
                if is_left_to_free { self.free_key(id, by, reason).await } else { Ok(record) }
            }
        }
    }

    pub async fn record(&self, id: &str) -> Result<Arc<Record>, Declined> {
        self.store.get(id).await?.ok_or(Declined::NoSuchCall)
    }

    /// Only a call that has not been sent can be cancelled.
    pub async fn cancel(&self, id: &str, by: &Operator, reason: Option<&str>) -> Result<Arc<Record>, Declined> {
        let reason = self.note(reason).map(|reason| format!(" The reason: {reason}")).unwrap_or_default();
        let outcome = Outcome::Cancelled(format!("An operator cancelled it.{reason}"));
        saved(self.end_if(&self.record(id).await?, outcome, Some(&by.name), |_| true).await?)
    }

    /// Says what became of an unknown call, or of one whose callback will not come.
    pub async fn settle(
        &self,
        id: &str,
        by: &Operator,
        verdict: Verdict,
        text: Option<&str>,
    ) -> Result<Arc<Record>, Declined> {
        let outcome = Outcome::Settled { verdict, note: self.note(text) };
        saved(self.end_if(&self.record(id).await?, outcome, Some(&by.name), Record::can_be_settled).await?)
    }

    /// Lets the same call run again before a finished call's window is over.
    pub async fn free_key(&self, id: &str, by: &Operator, text: Option<&str>) -> Result<Arc<Record>, Declined> {
        let free = |record: &Record, now| {
            let key = record.held_key().filter(|_| record.state.is_final())?;
            let noted = record.noted(now, "key_freed", Some(&by.name), self.note(text).as_deref());
            Some(Record { key: Some(Key { freed: true, ..key.clone() }), ..noted })
        };
        match self.store.edit(&self.record(id).await?, free).await? {
            Edited::Left(record) if record.state.is_final() => {
                Err(Declined::Forbidden("The call holds no key.".into()))
            }
            edited => saved(edited),
        }
    }

    /// A person's words as they are kept, and shown to the caller. A form sends an empty field for none.
    pub(super) fn note(&self, text: Option<&str>) -> Option<String> {
        let text = text.map(str::trim).filter(|text| !text.is_empty())?;
        Some(excerpt(&self.live().redactor.text(&text.replace("\r\n", "\n"))))
    }
}

pub fn saved(edited: Edited) -> Result<Arc<Record>, Declined> {
    match edited {
        Edited::Saved(record) => Ok(record),
        Edited::Left(record) => Err(Declined::WrongState(record.state)),
    }
}
