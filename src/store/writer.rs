//! Group commit: the changes that arrive during one commit share the next, and so its flush to disk.

use std::{iter, sync::Arc, time::Duration};

use tokio::{
    sync::{mpsc, oneshot},
    time::Instant,
};

use super::{
    Result, Store, StoreError,
    changes::{self, Applied, Change},
    database::Database,
};

const MAX_BATCH: usize = 256;

/// Or a burst of large results would be too slow to commit, each time that it was tried.
const MAX_BATCH_BYTES: usize = 8 << 20;

/// After a failure that took this long, all that waits is refused at once rather than batch by batch.
const SLOW_FAILURE: Duration = Duration::from_secs(1);

type Done = Option<oneshot::Sender<Result<Applied>>>;
type Queue = mpsc::UnboundedReceiver<Pending>;

pub struct Pending {
    pub change: Change,
    pub done: Done,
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
        while let Some(first) = queue.recv().await {
            commit(&database, first, &mut queue).await;
        }
    });
    sender
}

async fn commit(database: &Database, first: Pending, queue: &mut Queue) {
    let began = Instant::now();
    let turn = database.turn().await;
    let (changes, waiting) = gather(first, queue);
    let committed = async {
        turn?.commit(|mut writing| Box::pin(async move { changes::apply(&mut writing, &changes).await })).await
    };
    match committed.await {
        Ok(applied) => iter::zip(waiting, applied).for_each(|(done, applied)| tell(done, Ok(applied))),
        Err(error) => {
            // Counted first, so that those who try again on hearing of this failure get their try.
            let untried = if began.elapsed() >= SLOW_FAILURE { queue.len() } else { 0 };
            waiting.into_iter().for_each(|done| tell(done, Err(error.clone())));
            let refusal = error.without_doubt();
            let untried = iter::from_fn(|| queue.try_recv().ok()).take(untried);
            untried.for_each(|pending| tell(pending.done, Err(refusal.clone())));
        }
    }
}

fn gather(first: Pending, queue: &mut Queue) -> (Vec<Change>, Vec<Done>) {
    let mut bytes = first.change.bytes();
    let (mut changes, mut waiting) = (vec![first.change], vec![first.done]);
    while changes.len() < MAX_BATCH
        && bytes < MAX_BATCH_BYTES
        && let Ok(next) = queue.try_recv()
    {
        bytes += next.change.bytes();
        changes.push(next.change);
        waiting.push(next.done);
    }
    (changes, waiting)
}

fn tell(done: Done, result: Result<Applied>) {
    if let Some(done) = done {
        let _ = done.send(result);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::changes::Row, *};

    fn batch_sizes(count: usize, bytes_each: usize) -> Vec<usize> {
        let record = json!({
            "id": "1", "version": 1, "state": "running", "tool": "note", "definition": "", "given": "", "write": true,
            "caller": { "identity": { "key": { "client": "agent" } } }, "arguments": { "text": "x".repeat(bytes_each) },
            "traceparent": "", "key": null, "created_at": 0, "events": [],
        });
        let (record, (sender, mut queue)) = (serde_json::from_value(record).unwrap(), mpsc::unbounded_channel());
        for _ in 0..count {
            assert!(sender.send(Pending { change: Change::Save(Row::of(&record).unwrap()), done: None }).is_ok());
        }
        iter::from_fn(|| Some(gather(queue.try_recv().ok()?, &mut queue).0.len())).collect()
    }

    #[test]
    fn a_commit_is_bounded_in_changes_and_in_bytes() {
        assert_eq!(batch_sizes(300, 10), [256, 44]);
        assert_eq!(batch_sizes(4, 3 << 20), [3, 1]);
        assert_eq!(batch_sizes(2, 9 << 20), [1, 1]);
    }
}
