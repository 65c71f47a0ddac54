//! Waiting for a record on a client's behalf.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::mpsc::UnboundedSender,
    time::{Instant, sleep, sleep_until},
};

use super::Calls;
use crate::{
    domain::{Progress, Record, State},
    store::Watching,
};

/// A client that asked for progress hears this often that its call is alive.
const HEARTBEAT: Duration = Duration::from_secs(5);

pub struct Patience {
    pub until: Instant,
    /// A person may take hours, so only a client that has been told so waits for one.
    pub for_approval: bool,
    pub progress: Option<UnboundedSender<Progress>>,
}

impl Calls {
    /// Watches a record that was read from the store, and may have changed since.
    pub(super) async fn follow(&self, record: &Arc<Record>) -> Watching {
        let watching = self.store.watch(record);
        if record.state.is_in_progress()
            && let Ok(Some(fresh)) = self.store.get(&record.id).await
        {
            self.store.publish(&fresh);
        }
        watching
    }

    /// The record once it has an outcome, or as it stands when patience runs out.
    pub(super) async fn wait(&self, mut watching: Watching, patience: Patience) -> Arc<Record> {
        let mut told = None;
        loop {
            let record = watching.current();
            if let Some(listener) = patience.progress.as_ref().filter(|_| record.progress != told) {
                told.clone_from(&record.progress);
                let _ = listener.send(told.clone().unwrap_or_default());
            }
            if !record.state.is_in_progress() || (record.state == State::AwaitingApproval && !patience.for_approval) {
                return record;
            }
            // A shutdown waits for the calls that this process has sent, and for no others.
            let is_drained = record.state == State::Running && self.owns(&record);
            tokio::select! {
                biased;
                () = watching.changed() => {}
                () = sleep_until(patience.until) => return record,
                () = self.stopping.cancelled(), if !is_drained => return record,
                () = sleep(HEARTBEAT), if patience.progress.is_some() => {
                    let still = Progress { message: Some(record.state.to_string()), ..Progress::default() };
                    let _ = patience.progress.as_ref().map(|listener| listener.send(told.clone().unwrap_or(still)));
                }
            }
        }
    }
}
