//! Leases, finding the records that need attention, and retention.

use std::{sync::atomic::Ordering, time::Duration};

use super::{
    Result, Store,
    database::{Database, in_time},
    first_id_at,
};

/// A process that has not renewed its lease for this long counts as dead.
pub const LEASE: Duration = Duration::from_secs(10);

const SWEEP_ROWS: i64 = 1000;

impl Store {
    pub async fn renew_lease(&self) -> Result<()> {
        self.renew_lease_on(self.database().await?).await
    }

    pub(super) async fn renew_lease_on(&self, database: &Database) -> Result<()> {
        self.clock_offset.store(database.clock_offset().await?, Ordering::Relaxed);
        let mut writing = database.write().await?;
        let sql = "INSERT INTO hookgate_owners VALUES ($1, $2) \
                   ON CONFLICT (id) DO UPDATE SET lease_until = excluded.lease_until";
        in_time(sqlx::query(sql).bind(&self.owner).bind((self.now() + LEASE).0).execute(writing.connection())).await?;
        writing.commit().await
    }

    /// Gives up the lease, so that others take this process's queued calls over at once.
    pub async fn close(&self) -> Result<()> {
        let Some(open) = self.open.get() else { return Ok(()) };
        let mut writing = open.database.write().await?;
        let query = sqlx::query("DELETE FROM hookgate_owners WHERE id = $1").bind(&self.owner);
        in_time(query.execute(writing.connection())).await?;
        writing.commit().await?;
        open.database.close().await;
        Ok(())
    }

    /// The ids of records whose time has come, and of queued ones that no other live process has in hand.
    pub async fn due(&self) -> Result<Vec<String>> {
        let sql = "SELECT id FROM hookgate_calls WHERE due_at <= $1 UNION \
                   SELECT id FROM hookgate_calls WHERE state = 'queued' AND (owner IS NULL OR \
                   owner NOT IN (SELECT id FROM hookgate_owners WHERE lease_until > $1 AND id <> $2)) ORDER BY id";
        self.ids(sql).await
    }

    /// The ids of running calls whose process has died.
    pub async fn orphans(&self) -> Result<Vec<String>> {
        let sql = "SELECT id FROM hookgate_calls WHERE state = 'running' AND owner <> $2 AND \
                   owner NOT IN (SELECT id FROM hookgate_owners WHERE lease_until > $1)";
        self.ids(sql).await
    }

    async fn ids(&self, sql: &'static str) -> Result<Vec<String>> {
        let readers = &self.database().await?.readers;
        in_time(sqlx::query_scalar(sql).bind(self.now().0).bind(&self.owner).fetch_all(readers)).await
    }

    /// Deletes finished calls past `retention` and past their window, a few at a time so that claims go on.
    pub async fn sweep(&self, retention: Duration) -> Result<u64> {
        let database = self.database().await?;
        let (now, mut after, mut swept) = (self.now(), String::new(), 0);
        let cutoff = now - retention;
        loop {
            let sql = "SELECT max(id) FROM (SELECT id FROM hookgate_calls WHERE id > $1 AND id < $2 \
                       ORDER BY id LIMIT $3) AS page";
            let page = sqlx::query_scalar(sql).bind(&after).bind(first_id_at(cutoff)).bind(SWEEP_ROWS);
            let last: Option<String> = in_time(page.fetch_one(&database.readers)).await?;
            let mut writing = database.write().await?;
            let Some(last) = last else {
                let query = sqlx::query("DELETE FROM hookgate_owners WHERE lease_until < $1").bind(now.0);
                in_time(query.execute(writing.connection())).await?;
                return writing.commit().await.map(|()| swept);
            };
            let sql = "DELETE FROM hookgate_calls WHERE id > $1 AND id <= $2 AND ended_at < $3 AND window_ends_at < $4";
            let query = sqlx::query(sql).bind(&after).bind(&last).bind(cutoff.0).bind(now.0);
            swept += in_time(query.execute(writing.connection())).await?.rows_affected();
            writing.commit().await?;
            after = last;
        }
    }
}
