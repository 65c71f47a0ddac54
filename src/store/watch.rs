//! Waiting for a record to change. This process's changes are told at once; one poll finds those of all others.

use std::{collections::HashMap, sync::Arc};

use tokio::sync::watch;

use super::{
    Result, Store,
    sql::{Plan, Value, placeholders},
};
use crate::domain::{Mutex, Record};

const IDS_PER_POLL: usize = 200;

pub type Watchers = Mutex<HashMap<String, Watched>>;

pub struct Watched {
    sender: watch::Sender<Arc<Record>>,
    watchers: usize,
}

/// A view of one record that follows its changes.
pub struct Watching {
    receiver: watch::Receiver<Arc<Record>>,
    watchers: Arc<Watchers>,
}

impl Watched {
    fn offer(&self, record: &Arc<Record>) {
        self.sender.send_if_modified(|known| {
            let is_news = record.version > known.version;
            if is_news {
                *known = record.clone();
            }
            is_news
        });
    }
}

impl Store {
    pub fn watch(&self, record: &Arc<Record>) -> Watching {
        let mut all = self.watchers.lock();
        let fresh = || Watched { sender: watch::Sender::new(record.clone()), watchers: 0 };
        let watched = all.entry(record.id.clone()).or_insert_with(fresh);
        watched.offer(record);
        watched.watchers += 1;
        Watching { receiver: watched.sender.subscribe(), watchers: self.watchers.clone() }
    }

    /// Tells this process's watchers, whether or not the record has been saved.
    pub fn publish(&self, record: &Arc<Record>) {
        if let Some(watched) = self.watchers.lock().get(&record.id) {
            watched.offer(record);
        }
    }

    /// Looks for changes made elsewhere. Calls that this process has in hand rarely have any, so they can be left out.
    pub async fn poll_watched(&self, own_too: bool) -> Result<()> {
        let known: HashMap<String, i64> = (self.watchers.lock().values())
            .map(|watched| watched.sender.borrow().clone())
            .filter(|record| own_too || record.owner.as_deref() != Some(self.owner()))
            .map(|record| (record.id.clone(), record.version))
            .collect();
        for ids in known.keys().collect::<Vec<_>>().chunks(IDS_PER_POLL) {
            // Rounded up, so that few sizes of statement get prepared.
            let size = ids.len().next_power_of_two();
            let sql = format!("SELECT id, version FROM hookgate_calls WHERE id IN {}", placeholders(1, size));
            let values: Vec<_> = ids.iter().copied().cycle().take(size).map(Value::from).collect();
            let stored: Vec<(String, i64)> = self.database().await?.rows(&sql, &values, Plan::Kept).await?;
            for (id, _) in stored.iter().filter(|(id, version)| known.get(id).is_some_and(|known| version > known)) {
                if let Some(record) = self.get(id).await? {
                    self.publish(&record);
                }
            }
        }
        Ok(())
    }
}

impl Watching {
    pub fn current(&mut self) -> Arc<Record> {
        self.receiver.borrow_and_update().clone()
    }

    pub async fn changed(&mut self) {
        // The sender lives as long as any watcher does.
        let _ = self.receiver.changed().await;
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        let record = self.current();
        let mut all = self.watchers.lock();
        if let Some(watched) = all.get_mut(&record.id) {
            watched.watchers -= 1;
            if watched.watchers == 0 {
                all.remove(&record.id);
            }
        }
    }
}
