//! Connections and transactions: all that differs between SQLite and PostgreSQL.

use std::{fs, io, path::Path, time::Duration};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use sqlx::{
    Any, AnyConnection, AnyPool, ConnectOptions, Connection, Transaction,
    any::{AnyConnectOptions, AnyPoolOptions},
};
use tokio::sync::{Mutex, MutexGuard};

use super::{Result, StoreError};
use crate::domain::StoreLocation;

const CONNECT_WITHIN: Duration = Duration::from_secs(3);
const ANSWER_WITHIN: Duration = Duration::from_secs(10);

/// `synchronous = FULL` makes each commit reach the disk. Fewer checkpoints write a busy index page fewer times.
const SQLITE_SETUP: &str = "PRAGMA busy_timeout = 8000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; \
    PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON; PRAGMA wal_autocheckpoint = 8000; \
    PRAGMA journal_size_limit = 67108864; PRAGMA temp_store = MEMORY";

/// A session that waits for a lock does not notice that its client has given up, so such sessions would pile up.
const POSTGRES_SETUP: &str = "SET lock_timeout = '11s'";

/// Writers take turns, as they do on SQLite, so both databases behave alike and no two batches deadlock. The
/// time-out keeps a frozen replica from holding the turn.
const POSTGRES_BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = on; \
    SET LOCAL idle_in_transaction_session_timeout = '5s'; SELECT pg_advisory_xact_lock(7525359265249850469)";

pub struct Database {
    pub readers: AnyPool,
    /// Apart from the readers, so that on SQLite one connection writes and its page cache stays warm.
    writers: AnyPool,
    turn: Mutex<()>,
    is_postgres: bool,
}

/// A write transaction. Dropping it rolls it back.
pub struct Writing<'a> {
    transaction: Transaction<'static, Any>,
    _turn: MutexGuard<'a, ()>,
}

impl Database {
    pub async fn connect(location: &StoreLocation) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let (url, is_postgres) = match location {
            StoreLocation::Postgres(url) => (url.expose().to_owned(), true),
            StoreLocation::Sqlite(path) => {
                create_private(path).map_err(|error| StoreError::Unusable(format!("{}: {error}", path.display())))?;
                (format!("sqlite:{}", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC)), false)
            }
        };
        let options = url.parse::<AnyConnectOptions>()?.disable_statement_logging();
        match probe(&options, is_postgres).await {
            // Two processes that make a new file at once can find it busy, which the pool waits out.
            Err(error) if is_postgres || error.is_lasting() => return Err(error),
            _ => {}
        }
        let pool = |size| {
            let (patience, setup) =
                if is_postgres { (CONNECT_WITHIN, POSTGRES_SETUP) } else { (ANSWER_WITHIN, SQLITE_SETUP) };
            let pool =
                AnyPoolOptions::new().max_connections(size).acquire_timeout(patience).test_before_acquire(is_postgres);
            let pool = pool.after_connect(move |connection, _| {
                Box::pin(async move { sqlx::raw_sql(setup).execute(connection).await.map(drop) })
            });
            let pool = if is_postgres {
                pool.after_release(|connection, _| Box::pin(still_answers(connection)))
            } else {
                pool
            };
            pool.connect_lazy_with(options.clone())
        };
        let writers = pool(if is_postgres { 2 } else { 1 });
        Ok(Self { readers: pool(4), writers, turn: Mutex::new(()), is_postgres })
    }

    pub async fn write(&self) -> Result<Writing<'_>> {
        let turn = self.turn.lock().await;
        let begin = if self.is_postgres { POSTGRES_BEGIN } else { "BEGIN IMMEDIATE" };
        Ok(Writing { transaction: in_time(self.writers.begin_with(begin)).await?, _turn: turn })
    }

    /// How far the database's clock is ahead of this machine's. SQLite has no clock of its own.
    pub async fn clock_offset(&self) -> Result<i64> {
        if !self.is_postgres {
            return Ok(0);
        }
        let mut connection = self.readers.acquire().await?;
        let query = sqlx::query_scalar("SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint");
        let theirs: i64 = in_time(query.fetch_one(&mut *connection)).await?;
        Ok(theirs - jiff::Timestamp::now().as_millisecond())
    }

    pub async fn close(&self) {
        let both = async { tokio::join!(self.readers.close(), self.writers.close()) };
        let _ = tokio::time::timeout(CONNECT_WITHIN, both).await;
    }
}

impl Writing<'_> {
    pub fn connection(&mut self) -> &mut AnyConnection {
        &mut self.transaction
    }

    pub async fn commit(self) -> Result<()> {
        in_time(self.transaction.commit()).await.map_err(|error| StoreError::InDoubt(error.to_string()))
    }
}

/// One connection outside the pools, which retry in silence and then report only that they timed out.
async fn probe(options: &AnyConnectOptions, is_postgres: bool) -> Result<()> {
    let connecting = tokio::time::timeout(CONNECT_WITHIN, options.connect());
    let mut connection = connecting.await.unwrap_or(Err(sqlx::Error::PoolTimedOut))?;
    if !is_postgres {
        sqlx::raw_sql(SQLITE_SETUP).execute(&mut connection).await?;
    }
    in_time(connection.close()).await
}

/// The pool's own check of a returned connection has no time limit, so one that went silent would keep its place.
async fn still_answers(connection: &mut AnyConnection) -> sqlx::Result<bool> {
    let pinged = tokio::time::timeout(CONNECT_WITHIN, connection.ping()).await;
    // On `Ok(false)` the pool would take its leave of the server first.
    pinged.unwrap_or(Err(sqlx::Error::PoolTimedOut)).map(|()| true)
}

/// A database that stops answering must become an error, not a call that hangs.
pub async fn in_time<T, E: Into<StoreError>>(work: impl Future<Output = std::result::Result<T, E>>) -> Result<T> {
    match tokio::time::timeout(ANSWER_WITHIN, work).await {
        Ok(result) => result.map_err(Into::into),
        Err(_) => Err(StoreError::Unavailable("it did not answer in time".into())),
    }
}

/// Records hold arguments and results. SQLite gives its journal files the mode of the main file.
fn create_private(path: &Path) -> io::Result<()> {
    let (mut folder, mut file) = (fs::DirBuilder::new(), fs::OpenOptions::new());
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
        folder.mode(0o700);
        file.mode(0o600);
        // A restored copy often has a wider mode. One that belongs to another user is left as it is.
        if path.is_file() {
            let _ = fs::set_permissions(path, fs::Permissions::from_mode(0o600));
        }
    }
    path.parent().map_or(Ok(()), |parent| folder.recursive(true).create(parent))?;
    // Only ever `create_new`: closing a handle to a file in use would drop SQLite's locks on it.
    match file.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
