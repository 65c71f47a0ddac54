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
    place: Place,
    turn: Mutex<()>,
}

enum Place {
    Sqlite(sqlite::File),
    Postgres { readers: PgPool, writers: PgPool },
}

/// This process's turn to write.
pub struct Turn<'a> {
    writer: Writer<'a>,
    _held: MutexGuard<'a, ()>,
}

enum Writer<'a> {
    Sqlite(&'a sqlite::File),
    Postgres(PgTransaction<'static>),
}

/// A connection within a write transaction.
pub enum Writing<'c> {
    Sqlite(&'c mut rusqlite::Connection),
    Postgres(&'c mut PgConnection),
}

impl Database {
    pub async fn connect(location: &StoreLocation) -> Result<Self> {
        let place = match location {
            StoreLocation::Sqlite(path) => {
                let unusable = |error| StoreError::Unusable(format!("{}: {error}", path.display()));
                Place::Sqlite(sqlite::File::open(path, READERS).map_err(unusable)?)
            }
            StoreLocation::Postgres(url) => {
                let options = postgres::probe(url.expose()).await?;
                // Two writers, as a connection that has just been returned is still being checked.
                Place::Postgres { readers: postgres::pool(&options, READERS), writers: postgres::pool(&options, 2) }
            }
        };
        Ok(Self { place, turn: Mutex::default() })
    }

    pub async fn rows<T: Columns>(&self, sql: &str, values: &[Value<'_>], plan: Plan) -> Result<Vec<T>> {
        match &self.place {
            Place::Sqlite(file) => {
                let (sql, values) = (sql.to_owned(), owned(values));
                let read = move |connection: &mut _| sqlite::rows(connection, &sql, &values);
                file.readers.run(ANSWER_WITHIN, read).await.map_err(StoreError::without_doubt)
            }
            // Boxed, or each call that may read would carry the room for PostgreSQL's protocol.
            Place::Postgres { readers, .. } => {
                Box::pin(in_time(async { postgres::rows(&mut *readers.acquire().await?, sql, values, plan).await }))
                    .await
            }
        }
    }

    pub async fn row<T: Columns>(&self, sql: &str, values: &[Value<'_>]) -> Result<Option<T>> {
        Ok(self.rows(sql, values, Plan::Kept).await?.pop())
    }

    pub async fn turn(&self) -> Result<Turn<'_>> {
        let turn = timeout(ANSWER_WITHIN, self.turn.lock()).await?;
        let writer = match &self.place {
            Place::Sqlite(file) => Writer::Sqlite(file),
            Place::Postgres { writers, .. } => Writer::Postgres(in_time(postgres::begin(writers)).await?),
        };
        Ok(Turn { writer, _held: turn })
    }

    /// A transaction of one statement. Gives the number of rows that it changed.
    pub async fn execute(&self, sql: &'static str, values: &[Value<'_>]) -> Result<u64> {
        let values = owned(values);
        self.turn().await?.commit(move |mut writing| Box::pin(async move { writing.execute(sql, &values).await })).await
    }

    /// How far the database's clock is ahead of this machine's. SQLite has no clock of its own.
    pub async fn clock_offset(&self) -> Result<i64> {
        let Place::Postgres { readers, .. } = &self.place else { return Ok(0) };
        let mut connection = readers.acquire().await?;
        let query = sqlx::query_scalar("SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint");
        let theirs: i64 = in_time(query.fetch_one(&mut *connection)).await?;
        Ok(theirs - jiff::Timestamp::now().as_millisecond())
    }

    pub async fn close(&self) {
        let closing = async {
            match &self.place {
                Place::Sqlite(file) => file.close().await,
                Place::Postgres { readers, writers } => {
                    readers.close().await;
                    writers.close().await;
                }
            }
        };
        let _ = timeout(CLOSE_WITHIN, closing).await;
    }
}

impl Turn<'_> {
    /// Returns once all of `work` is on disk. If it fails, none of it is, unless the error is `InDoubt`.
    pub async fn commit<T: Send + 'static>(
        self,
        work: impl for<'c> FnOnce(Writing<'c>) -> BoxFuture<'c, Result<T>> + Send + 'static,
    ) -> Result<T> {
        match self.writer {
            Writer::Sqlite(file) => {
                let work = |connection: &mut _| {
                    let waited =
                        || Err(StoreError::Unusable("a transaction waited for something other than SQLite".into()));
                    work(Writing::Sqlite(connection)).now_or_never().unwrap_or_else(waited)
                };
                file.commit(ANSWER_WITHIN, work).await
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
