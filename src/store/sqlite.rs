//! SQLite. Its calls block, so each read, and each whole transaction, is one trip to a thread of its own.

use std::{
    io, iter,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Sender},
    },
    thread,
    time::{Duration, Instant},
};

use rusqlite::{
    CachedStatement, Connection, ErrorCode, OpenFlags, ToSql, params_from_iter,
    types::{ToSqlOutput, ValueRef},
};
use tokio::{sync::oneshot, time::timeout};
use tokio_util::task::TaskTracker;

use super::{
    Result, StoreError, private,
    sql::{Columns, Template, Value, placeholders},
};
use crate::domain::Mutex;

/// How long another process may keep the file locked.
const BUSY_FOR: Duration = Duration::from_secs(8);

/// `synchronous = FULL` makes each commit reach the disk. Fewer checkpoints write a busy index page fewer times.
const SETUP: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; \
    PRAGMA foreign_keys = ON; PRAGMA wal_autocheckpoint = 8000; PRAGMA journal_size_limit = 67108864; \
    PRAGMA temp_store = MEMORY";

/// Pages in the journal: somewhat fewer than those at which a commit stops to copy them all into the file.
const LONG_JOURNAL: i64 = 7000;

const KEPT_STATEMENTS: usize = 64;

type Job = Box<dyn FnOnce(&mut Seat) + Send>;

pub struct File {
    pub readers: Pool,
    /// One connection, whose page cache so stays warm.
    writer: Pool,
    had_long_journal: AtomicBool,
}

/// Threads with a connection each, which take jobs in the order they came.
pub struct Pool {
    /// None once it is closed.
    jobs: Mutex<Option<Sender<Job>>>,
    threads: TaskTracker,
}

/// One thread's connection, opened when it is first needed.
struct Seat {
    path: PathBuf,
    connection: Option<Connection>,
}

impl File {
    pub fn open(path: &Path, most_readers: u32) -> io::Result<Self> {
        // SQLite gives some relative names a meaning, such as `:memory:`.
        let path = std::path::absolute(path)?;
        // It gives its journal files the mode of the main file.
        private::ensure(&path)?;
        // A reader works rather than waits, so one for each core will do; but a slow list must not stop the rest.
        let cores = thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        let (readers, writer) = (Pool::start(&path, cores.clamp(2, most_readers))?, Pool::start(&path, 1)?);
        Ok(Self { readers, writer, had_long_journal: AtomicBool::new(false) })
    }

    pub async fn commit<T: Send + 'static>(
        &self,
        limit: Duration,
        work: impl FnOnce(&mut Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (done, is_long) = self.writer.run(limit, |it| Ok((transaction(it, work)?, has_long_journal(it)))).await?;
        // A reader copies the journal into the file while commits go on, which leaves little for the one that stops for that.
        if !self.had_long_journal.swap(is_long, Ordering::Relaxed) && is_long {
            self.readers.queue(Box::new(|seat| {
                let _ = seat.run(|connection| Ok(connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)")?));
            }));
        }
        Ok(done)
    }

    /// One after the other, as only the last connection to close folds the journal into the file.
    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}

impl Pool {
    fn start(path: &Path, size: u32) -> io::Result<Self> {
        let ((jobs, queue), threads) = (mpsc::channel::<Job>(), TaskTracker::new());
        let queue = Arc::new(Mutex::new(queue));
        for _ in 0..size {
            let (queue, alive) = (queue.clone(), threads.token());
            let mut seat = Seat { path: path.into(), connection: None };
            thread::Builder::new().name("sqlite".into()).spawn(move || {
                for job in iter::from_fn(|| queue.lock().recv().ok()) {
                    // A job that panics fails alone.
                    let _ = catch_unwind(AssertUnwindSafe(|| job(&mut seat)));
                }
                drop((seat, alive));
            })?;
        }
        Ok(Self { jobs: Mutex::new(Some(jobs)), threads })
    }

    /// Past `limit`, work that has begun goes on and is in doubt. Work that has not never begins.
    pub async fn run<T: Send + 'static>(
        &self,
        limit: Duration,
        work: impl FnOnce(&mut Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let ((tell, told), waiting) = (oneshot::channel(), Arc::new(Mutex::new(Some(work))));
        let offered = Arc::downgrade(&waiting);
        let job: Job = Box::new(move |seat| {
            if let Some(work) = offered.upgrade().and_then(|work| work.lock().take()) {
                let _ = tell.send(seat.run(work));
            }
        });
        if !self.queue(job) {
            return Err(StoreError::Unavailable("it has been closed".into()));
        }
        match timeout(limit, told).await {
            Ok(told) => told.unwrap_or_else(|_| Err(StoreError::InDoubt("its thread gave no answer".into()))),
            Err(late) if waiting.lock().take().is_some() => Err(late.into()),
            Err(late) => Err(StoreError::from(late).in_doubt()),
        }
    }

    fn queue(&self, job: Job) -> bool {
        self.jobs.lock().as_ref().is_some_and(|jobs| jobs.send(job).is_ok())
    }

    async fn close(&self) {
        self.jobs.lock().take();
        self.threads.close();
        self.threads.wait().await;
    }
}

impl Seat {
    fn run<T>(&mut self, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
        let mut connection = self.connection.take().map_or_else(|| open(&self.path), Ok)?;
        let result = work(&mut connection);
        // One that could not roll its transaction back is closed.
        self.connection = connection.is_autocommit().then_some(connection);
        result
    }
}

fn transaction<T>(connection: &mut Connection, work: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
    execute(connection, "BEGIN IMMEDIATE", &[])?;
    let commit = |connection: &_| execute(connection, "COMMIT", &[]).map_err(StoreError::in_doubt);
    let done = work(connection).and_then(|done| commit(connection).map(|_| done));
    if !connection.is_autocommit() {
        let _ = execute(connection, "ROLLBACK", &[]);
    }
    done
}

fn has_long_journal(connection: &Connection) -> bool {
    let counts = rows::<(i64, i64)>(connection, "PRAGMA wal_checkpoint(NOOP)", &[]);
    counts.is_ok_and(|counts| counts.iter().any(|(_, pages)| *pages >= LONG_JOURNAL))
}

pub fn execute(connection: &Connection, sql: &str, values: &[Value]) -> Result<u64> {
    Ok(prepare(connection, sql)?.execute(params_from_iter(values))? as u64)
}

pub fn rows<T: Columns>(connection: &Connection, sql: &str, values: &[Value]) -> Result<Vec<T>> {
    let mut statement = prepare(connection, sql)?;
    Ok(statement.query_map(params_from_iter(values), |row| T::try_from(row))?.collect::<rusqlite::Result<_>>()?)
}

/// One call to a statement: one for many would first copy each page that it changes, to be able to undo itself.
pub fn for_each<const N: usize>(
    connection: &Connection,
    template: &Template,
    calls: &[[Value; N]],
) -> Result<Vec<bool>> {
    let sql = match template {
        Template::Insert { columns } => {
            format!("INSERT INTO hookgate_calls ({columns}) VALUES {} ON CONFLICT DO NOTHING", placeholders(1, N))
        }
        Template::Update { set, condition } => format!("UPDATE hookgate_calls SET {set} WHERE {condition}"),
    };
    let mut statement = prepare(connection, &sql)?;
    calls.iter().map(|values| Ok(statement.execute(params_from_iter(values))? == 1)).collect()
}

/// SQLite takes `$2` for a name, and would number it by where it first stands.
fn prepare<'c>(connection: &'c Connection, sql: &str) -> rusqlite::Result<CachedStatement<'c>> {
    connection.prepare_cached(&sql.replace('$', "?"))
}

fn open(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let (connection, began) = (Connection::open_with_flags(path, flags)?, Instant::now());
    connection.busy_timeout(BUSY_FOR)?;
    connection.set_prepared_statement_cache_capacity(KEPT_STATEMENTS);
    // Of two processes that give a new file its journal mode at once, one is told "busy" without any wait.
    while let Err(error) = connection.execute_batch(SETUP) {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || began.elapsed() >= BUSY_FOR {
            return Err(error);
        }
        thread::sleep(Duration::from_millis(10));
    }
    Ok(connection)
}

impl ToSql for Value<'_> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::Borrowed(match self {
            Self::Text(text) => text.as_deref().into(),
            Self::Integer(number) => number.map_or(ValueRef::Null, ValueRef::Integer),
        }))
    }
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, future::BoxFuture};

    use super::*;

    const BRIEF: Duration = Duration::from_millis(10);
    const LONG: Duration = Duration::MAX;

    async fn pool() -> (Pool, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("calls.db");
        let pool = File::open(&path, 2).unwrap().writer;
        pool.run(LONG, |connection| execute(connection, "CREATE TABLE seen (n)", &[])).await.unwrap();
        (pool, folder)
    }

    /// Inserts `n`, and commits if `then` lets it.
    fn insert(
        pool: &Pool,
        n: i64,
        limit: Duration,
        then: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> BoxFuture<'_, Result<()>> {
        let work = move |connection: &mut Connection| {
            execute(connection, "INSERT INTO seen VALUES ($1)", &[n.into()])?;
            then()
        };
        pool.run(limit, |connection| transaction(connection, work)).boxed()
    }

    async fn seen(pool: &Pool) -> Vec<(i64,)> {
        pool.run(LONG, |connection| rows(connection, "SELECT n FROM seen", &[])).await.unwrap()
    }

    /// A claim in doubt is looked for after a later job, so it must not be able to land after that.
    #[tokio::test]
    async fn work_that_is_given_up_ends_before_the_next_or_never_begins() {
        let (pool, _folder) = pool().await;
        let ((begin, has_begun), (resume, may_resume)) = (oneshot::channel(), oneshot::channel::<()>());
        let mut stalled = insert(&pool, 1, BRIEF, || {
            begin.send(()).unwrap();
            may_resume.blocking_recv().unwrap();
            Ok(())
        });
        assert!((&mut stalled).now_or_never().is_none());
        has_begun.await.unwrap();
        assert!(matches!(stalled.await, Err(StoreError::InDoubt(_))));
        assert!(matches!(insert(&pool, 2, BRIEF, || Ok(())).await, Err(StoreError::Unavailable(_))));
        assert!(insert(&pool, 3, LONG, || Ok(())).now_or_never().is_none());
        resume.send(()).unwrap();

        assert_eq!(seen(&pool).await, [(1,)]);
    }

    #[tokio::test]
    async fn only_a_long_journal_is_copied_into_the_file() {
        for (bytes, is_copied) in [(20_000_000_i64, false), (30_000_000, true)] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("calls.db");
            let file = File::open(&path, 2).unwrap();

            let grow = move |it: &mut _| execute(it, "CREATE TABLE seen AS SELECT zeroblob($1)", &[bytes.into()]);
            file.commit(LONG, grow).await.unwrap();
            file.readers.close().await;

            assert_eq!(path.metadata().unwrap().len() > 1_000_000, is_copied, "{bytes}");
        }
    }

    #[tokio::test]
    async fn work_that_fails_or_panics_leaves_nothing_and_stops_no_other() {
        let (pool, _folder) = pool().await;

        assert!(insert(&pool, 1, LONG, || Err(StoreError::NotConfigured)).await.is_err());
        assert!(insert(&pool, 2, LONG, || panic!()).await.is_err());
        insert(&pool, 3, LONG, || Ok(())).await.unwrap();

        assert_eq!(seen(&pool).await, [(3,)]);
    }
}
