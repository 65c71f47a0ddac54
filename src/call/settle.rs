//! What an operator does to a call, besides deciding on it.

use std::sync::Arc;

use super::Calls;
use crate::{
    catalog::Operator,
    domain::{Key, Outcome, Record, State, Verdict},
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

impl Calls {
    pub async fn record(&self, id: &str) -> Result<Arc<Record>, Declined> {
        self.store.get(id).await?.ok_or(Declined::NoSuchCall)
    }

    /// Only a call that has not been sent can be cancelled.
    pub async fn cancel(&self, id: &str, by: &Operator, reason: Option<&str>) -> Result<Arc<Record>, Declined> {
        let reason = note(reason).map(|reason| format!(" The reason: {reason}")).unwrap_or_default();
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
        let outcome = Outcome::Settled { verdict, note: note(text) };
        saved(self.end_if(&self.record(id).await?, outcome, Some(&by.name), Record::can_be_settled).await?)
    }

    /// Lets the same call run again before a finished call's window is over.
    pub async fn free_key(&self, id: &str, by: &Operator, text: Option<&str>) -> Result<Arc<Record>, Declined> {
        let free = |record: &Record, now| {
            let key = record.held_key().filter(|_| record.state.is_final())?;
            let noted = record.noted(now, "key_freed", Some(&by.name), note(text).as_deref());
            Some(Record { key: Some(Key { freed: true, ..key.clone() }), ..noted })
        };
        match self.store.edit(&self.record(id).await?, free).await? {
            Edited::Left(record) if record.state.is_final() => {
                Err(Declined::Forbidden("The call holds no key.".into()))
            }
            edited => saved(edited),
        }
    }
}

pub fn saved(edited: Edited) -> Result<Arc<Record>, Declined> {
    match edited {
        Edited::Saved(record) => Ok(record),
        Edited::Left(record) => Err(Declined::WrongState(record.state)),
    }
}

/// A person's words as they are kept. A form sends an empty field for none.
pub fn note(text: Option<&str>) -> Option<String> {
    text.map(str::trim).filter(|text| !text.is_empty()).map(crate::upstream::shortened)
}
