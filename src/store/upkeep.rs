//! Leases, finding the records that need attention, and retention.

use std::{sync::atomic::Ordering, time::Duration};

use super::{
    Result, Store,
    database::Database,
    first_id_at, now_ahead_by,
    sql::{Plan, values},
};

/// A process that has not renewed its lease for this long counts as dead.
pub const LEASE: Duration = Duration::from_secs(10);

const SWEEP_ROWS: i64 = 1000;

/// In no order: given `ORDER BY id`, SQLite would walk the primary key past every record.
const DUE: &str = "SELECT id FROM hookgate_calls WHERE due_at <= $1 UNION ALL \
    SELECT id FROM hookgate_calls WHERE state = 'queued' AND (owner IS NULL OR \
    owner NOT IN (SELECT id FROM hookgate_owners WHERE lease_until > $1 AND id <> $2))";

const ORPHANS: &str = "SELECT id FROM hookgate_calls WHERE state = 'running' AND owner <> $2 AND \
    owner NOT IN (SELECT id FROM hookgate_owners WHERE lease_until > $1)";

impl Store {
    pub async fn renew_lease(&self) -> Result<()> {
        self.renew_lease_on(self.database().await?).await
    }

    pub(super) async fn renew_lease_on(&self, database: &Database) -> Result<()> {
        let (owner, offset) = (self.owner.clone(), database.clock_offset().await?);
        self.clock_offset.store(offset, Ordering::Relaxed);
        let turn = database.turn().await?;
        turn.commit(move |mut writing| {
            Box::pin(async move {
                let sql = "INSERT INTO hookgate_owners VALUES ($1, $2) \
                           ON CONFLICT (id) DO UPDATE SET lease_until = excluded.lease_until";
                // Counted from now, as the wait for the turn can take most of a lease.
                writing.execute(sql, &values![owner, now_ahead_by(offset) + LEASE]).await.map(drop)
            })
        })
        .await
    }

    /// Gives up the lease, so that others take this process's queued calls over at once.
    pub async fn close(&self) -> Result<()> {
        let Some(open) = self.open.get() else { return Ok(()) };
        open.database.execute("DELETE FROM hookgate_owners WHERE id = $1", &values![&self.owner]).await?;
        open.database.close().await;
        Ok(())
    }

    /// The ids of records whose time has come, and of queued ones that no other live process has in hand.
    pub async fn due(&self) -> Result<Vec<String>> {
        let mut ids = self.ids(DUE).await?;
        ids.sort_unstable();
        ids.dedup();
        Ok(ids)
    }

    /// The ids of running calls whose process has died.
    pub async fn orphans(&self) -> Result<Vec<String>> {
        self.ids(ORPHANS).await
    }

    async fn ids(&self, sql: &'static str) -> Result<Vec<String>> {
        let rows = self.database().await?.rows(sql, &values![self.now(), &self.owner], Plan::Kept).await?;
        Ok(rows.into_iter().map(|(id,)| id).collect())
    }

    /// Deletes finished calls past `retention` and past their window, a few at a time so that claims go on.
    pub async fn sweep(&self, retention: Duration) -> Result<u64> {
        let database = self.database().await?;
        let (now, mut after, mut swept) = (self.now(), String::new(), 0);
        let cutoff = now - retention;
        loop {
            let sql = "SELECT max(id) FROM (SELECT id FROM hookgate_calls WHERE id > $1 AND id < $2 \
                       ORDER BY id LIMIT $3) AS page";
            let page = database.row(sql, &values![&after, first_id_at(cutoff), SWEEP_ROWS]).await?;
            let Some((Some(last),)): Option<(Option<String>,)> = page else {
                database.execute("DELETE FROM hookgate_owners WHERE lease_until < $1", &values![now]).await?;
                return Ok(swept);
            };
            let sql = "DELETE FROM hookgate_calls WHERE id > $1 AND id <= $2 AND ended_at < $3 AND window_ends_at < $4";
            swept += database.execute(sql, &values![&after, &last, cutoff, now]).await?;
            after = last;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::StoreLocation;

    #[tokio::test]
    async fn what_is_asked_all_the_time_reads_no_finished_call() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(Some(StoreLocation::Sqlite(folder.path().join("calls.db"))));
        for sql in [DUE, ORPHANS] {
            let (explain, values) = (format!("EXPLAIN QUERY PLAN {sql}"), values![store.now(), store.owner()]);
            let plan: Vec<(i64, i64, i64, String)> =
                store.database().await.unwrap().rows(&explain, &values, Plan::Fresh).await.unwrap();

            let reads: Vec<_> =
                plan.iter().map(|step| &step.3).filter(|step| step.contains("hookgate_calls")).collect();
            assert!(!reads.is_empty() && reads.iter().all(|step| step.starts_with("SEARCH")), "{reads:?}");
        }
    }
}
