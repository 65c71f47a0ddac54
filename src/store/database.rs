//! Reads and transactions, on whichever database the store is in. Statements are made of this folder's constants, and
//! all that comes from outside is in their values.

use std::time::Duration;

use futures::{FutureExt, future::BoxFuture};
use sqlx::{PgConnection, PgPool, PgTransaction};
use tokio::{
    sync::{Mutex, MutexGuard},
    time::timeout,
};

use super::{
    Result, StoreError,
    error::{ANSWER_WITHIN, in_time},
    postgres,
    sql::{Columns, Plan, Template, Value, owned},
    sqlite,
};
use crate::domain::StoreLocation;

const READERS: u32 = 4;
const CLOSE_WITHIN: Duration = Duration::from_secs(3);

pub struct Database {
    readers: Pool,
    /// Apart from the readers, so that on SQLite one connection writes and its page cache stays warm.
    writers: Pool,
    /// Holds whether SQLite's journal was long after the last commit.
    turn: Mutex<bool>,
}

enum Pool {
    Sqlite(sqlite::Pool),
    Postgres(PgPool),
}

/// This process's turn to write.
pub struct Turn<'a> {
    writer: Writer<'a>,
    readers: &'a Pool,
    had_long_journal: MutexGuard<'a, bool>,
}

enum Writer<'a> {
    Sqlite(&'a sqlite::Pool),
    Postgres(PgTransaction<'static>),
}

/// A connection within a write transaction.
pub enum Writing<'c> {
    Sqlite(&'c mut rusqlite::Connection),
    Postgres(&'c mut PgConnection),
}

impl Database {
    pub async fn connect(location: &StoreLocation) -> Result<Self> {
        let [readers, writers] = match location {
            StoreLocation::Sqlite(path) => {
                let unusable = |error| StoreError::Unusable(format!("{}: {error}", path.display()));
                // SQLite gives some relative names a meaning, such as `:memory:`.
                let path = std::path::absolute(path).map_err(unusable)?;
                let start = |size| sqlite::Pool::start(&path, size).map(Pool::Sqlite).map_err(unusable);
                // A reader works rather than waits, so one for each core will do; but a slow list must not stop the rest.
                let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
                [start(cores.clamp(2, READERS))?, start(1)?]
            }
            StoreLocation::Postgres(url) => {
                let options = postgres::probe(url.expose()).await?;
                // Two, as a connection that has just been returned is still being checked.
                [READERS, 2].map(|size| Pool::Postgres(postgres::pool(&options, size)))
            }
        };
        Ok(Self { readers, writers, turn: Mutex::new(false) })
    }

    pub async fn rows<T: Columns>(&self, sql: &str, values: &[Value<'_>], plan: Plan) -> Result<Vec<T>> {
        match &self.readers {
            Pool::Sqlite(pool) => {
                let (sql, values) = (sql.to_owned(), owned(values));
                let read = move |connection: &mut _| sqlite::rows(connection, &sql, &values);
                pool.run(ANSWER_WITHIN, read).await.map_err(StoreError::without_doubt)
            }
            // Boxed, or each call that may read would carry the room for PostgreSQL's protocol.
            Pool::Postgres(pool) => {
                Box::pin(in_time(async { postgres::rows(&mut *pool.acquire().await?, sql, values, plan).await })).await
            }
        }
    }

    pub async fn row<T: Columns>(&self, sql: &str, values: &[Value<'_>]) -> Result<Option<T>> {
        Ok(self.rows(sql, values, Plan::Kept).await?.pop())
    }

    pub async fn turn(&self) -> Result<Turn<'_>> {
        let turn = timeout(ANSWER_WITHIN, self.turn.lock()).await?;
        let writer = match &self.writers {
            Pool::Sqlite(pool) => Writer::Sqlite(pool),
            Pool::Postgres(pool) => Writer::Postgres(in_time(postgres::begin(pool)).await?),
        };
        Ok(Turn { writer, readers: &self.readers, had_long_journal: turn })
    }

    /// A transaction of one statement. Gives the number of rows that it changed.
    pub async fn execute(&self, sql: &'static str, values: &[Value<'_>]) -> Result<u64> {
        let values = owned(values);
        self.turn().await?.commit(move |mut writing| Box::pin(async move { writing.execute(sql, &values).await })).await
    }

    /// How far the database's clock is ahead of this machine's. SQLite has no clock of its own.
    pub async fn clock_offset(&self) -> Result<i64> {
        let Pool::Postgres(pool) = &self.readers else { return Ok(0) };
        let mut connection = pool.acquire().await?;
        let query = sqlx::query_scalar("SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint");
        let theirs: i64 = in_time(query.fetch_one(&mut *connection)).await?;
        Ok(theirs - jiff::Timestamp::now().as_millisecond())
    }

    pub async fn close(&self) {
        let close = async |pool: &Pool| match pool {
            Pool::Sqlite(pool) => pool.close().await,
            Pool::Postgres(pool) => pool.close().await,
        };
        // One after the other, or neither might find itself the last to use SQLite's journal.
        let both = async {
            close(&self.readers).await;
            close(&self.writers).await;
        };
        let _ = timeout(CLOSE_WITHIN, both).await;
    }
}

impl Turn<'_> {
    /// Returns once all of `work` is on disk. If it fails, none of it is, unless the error is `InDoubt`.
    pub async fn commit<T: Send + 'static>(
        mut self,
        work: impl for<'c> FnOnce(Writing<'c>) -> BoxFuture<'c, Result<T>> + Send + 'static,
    ) -> Result<T> {
        match self.writer {
            Writer::Sqlite(pool) => {
                let work = |connection: &mut _| {
                    let waited =
                        || Err(StoreError::Unusable("a transaction waited for something other than SQLite".into()));
                    work(Writing::Sqlite(connection)).now_or_never().unwrap_or_else(waited)
                };
                let commit = |it: &mut _| Ok((sqlite::transaction(it, work)?, sqlite::has_long_journal(it)));
                let (done, is_long) = pool.run(ANSWER_WITHIN, commit).await?;
                let was_long = std::mem::replace(&mut *self.had_long_journal, is_long);
                if let (true, Pool::Sqlite(readers)) = (is_long && !was_long, self.readers) {
                    readers.checkpoint();
                }
                Ok(done)
            }
            Writer::Postgres(mut transaction) => {
                let done = in_time(work(Writing::Postgres(&mut transaction))).await?;
                in_time(transaction.commit()).await.map_err(StoreError::in_doubt)?;
                Ok(done)
            }
        }
    }
}

impl Writing<'_> {
    /// Gives the number of rows that it changed.
    pub async fn execute(&mut self, sql: &str, values: &[Value<'_>]) -> Result<u64> {
        match self {
            Self::Sqlite(connection) => sqlite::execute(connection, sql, values),
            Self::Postgres(connection) => postgres::execute(connection, sql, values).await,
        }
    }

    pub async fn rows<T: Columns>(&mut self, sql: &str, values: &[Value<'_>]) -> Result<Vec<T>> {
        match self {
            Self::Sqlite(connection) => sqlite::rows(connection, sql, values),
            Self::Postgres(connection) => postgres::rows(connection, sql, values, Plan::Kept).await,
        }
    }

    /// Says of each call whether it was changed. No call may come twice.
    pub async fn for_each<const N: usize>(
        &mut self,
        template: &Template,
        calls: &[[Value<'_>; N]],
    ) -> Result<Vec<bool>> {
        match self {
            _ if calls.is_empty() => Ok(Vec::new()),
            Self::Sqlite(connection) => sqlite::for_each(connection, template, calls),
            Self::Postgres(connection) => postgres::for_each(connection, template, calls).await,
        }
    }

    /// Any number of statements, without values.
    pub async fn script(&mut self, sql: &'static str) -> Result<()> {
        match self {
            Self::Sqlite(connection) => Ok(connection.execute_batch(sql)?),
            Self::Postgres(connection) => Ok(sqlx::raw_sql(sql).execute(&mut **connection).await.map(drop)?),
        }
    }
}
