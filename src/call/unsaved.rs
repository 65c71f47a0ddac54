//! Saving the outcomes that a process on this machine set aside while the store was down.

use std::time::Duration;

use futures::future::join_all;
use tokio::time::sleep;
use tracing::warn;

use super::{Calls, upkeep::AT_ONCE};
use crate::store::{Edited, Store, StoreError};

const LOOK_EVERY: Duration = Duration::from_secs(2);

impl Calls {
    pub(super) async fn save_all_set_aside(&self) {
        loop {
            if self.store.is_open() {
                for ids in self.store.ids_set_aside().await.chunks(AT_ONCE) {
                    // One that fails is found again next time.
                    join_all(ids.iter().map(|id| self.save_set_aside(id))).await;
                }
            }
            sleep(LOOK_EVERY).await;
        }
    }

    pub(super) async fn save_set_aside(&self, id: &str) -> Result<(), StoreError> {
        let is_spent = match self.store.get(id).await? {
            // This store may be a restored copy, and the file the original's.
            None => Store::time_of(id).is_some_and(|made| made + self.settings.retention < self.store.now()),
            Some(record) => match self.store.outcome_set_aside(id).await {
                None => record.state.is_final(),
                Some(outcome) => {
                    let state = outcome.state();
                    if let Edited::Left(record) = self.end_if(&record, outcome, None, |_| true).await?
                        && record.state != state
                    {
                        let (told, recorded) = (state.as_str(), record.state.as_str());
                        warn!(id, told, recorded, "an outcome that was set aside contradicts the call's record");
                    }
                    true
                }
            },
        };
        if is_spent {
            self.store.discard_set_aside(id).await;
        }
        Ok(())
    }
}
