//! Group commit: the changes that arrive during one commit share the next, and so its flush to disk.

use std::sync::Arc;

use tokio::sync::{mpsc, oneshot};

use super::{
    Result, Store, StoreError,
    changes::{self, Applied, Change},
    database::{Database, in_time},
};

const MAX_BATCH: usize = 256;

/// Or a burst of large results would be too slow to commit, each time that it was tried.
const MAX_BATCH_BYTES: usize = 8 << 20;

pub struct Pending {
    pub change: Change,
    pub done: Option<oneshot::Sender<Result<Applied>>>,
}

impl Store {
    /// Returns once the change is on disk.
    pub(super) async fn apply(&self, change: Change) -> Result<Applied> {
        let (done, applied) = oneshot::channel();
        let _ = self.open().await?.writer.send(Pending { change, done: Some(done) });
        applied.await.unwrap_or_else(|_| Err(StoreError::InDoubt("its writer has stopped".into())))
    }
}

pub fn spawn(database: Arc<Database>) -> mpsc::UnboundedSender<Pending> {
    let (sender, mut queue) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        let mut batch: Vec<Pending> = Vec::new();
        while queue.recv_many(&mut batch, 1).await > 0 {
            let results = commit(&database, &mut batch, &mut queue).await;
            for (index, pending) in batch.drain(..).enumerate() {
                if let Some(done) = pending.done {
                    let _ = done.send(results.as_ref().map(|applied| applied[index]).map_err(Clone::clone));
                }
            }
        }
    });
    sender
}

async fn commit(
    database: &Database,
    batch: &mut Vec<Pending>,
    queue: &mut mpsc::UnboundedReceiver<Pending>,
) -> Result<Vec<Applied>> {
    let writing = database.write().await;
    // What came during the wait joins in. If the store is down, all of it is refused at once rather than in turn.
    let mut bytes: usize = batch.iter().map(|pending| pending.change.bytes()).sum();
    while (writing.is_err() || (batch.len() < MAX_BATCH && bytes < MAX_BATCH_BYTES))
        && let Ok(next) = queue.try_recv()
    {
        bytes += next.change.bytes();
        batch.push(next);
    }
    let mut writing = writing?;
    let changes: Vec<_> = batch.iter().map(|pending| &pending.change).collect();
    let applied = in_time(changes::apply(writing.connection(), &changes)).await?;
    writing.commit().await?;
    Ok(applied)
}
