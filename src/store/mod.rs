//! Call records in SQLite or PostgreSQL. One set of queries serves both, and each method is a whole transaction.

mod changes;
mod database;
mod error;
mod lists;
mod migrate;
mod postgres;
mod private;
mod queries;
mod sql;
mod sqlite;
mod unsaved;
mod upkeep;
mod watch;
mod writer;

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Instant,
};

use arc_swap::ArcSwapOption;
use tokio::sync::{OnceCell, mpsc};
use uuid::{NoContext, Timestamp, Uuid};

pub use self::{
    changes::Applied,
    error::StoreError,
    lists::{Filter, Page, Summary},
    upkeep::LEASE,
    watch::Watching,
};
use self::{
    changes::{Change, Row},
    database::Database,
    watch::Watchers,
    writer::Pending,
};
use crate::domain::{Moment, Record, StoreLocation};

pub type Result<T> = std::result::Result<T, StoreError>;

/// Connects on first use, so a catalog of plain reads never touches it and an outage at start is not fatal.
pub struct Store {
    location: Option<StoreLocation>,
    open: OnceCell<Open>,
    /// When opening last failed, and why.
    failure: ArcSwapOption<(Instant, StoreError)>,
    owner: String,
    /// The store's clock minus this machine's, in milliseconds.
    clock_offset: AtomicI64,
    watchers: Arc<Watchers>,
}

struct Open {
    database: Arc<Database>,
    writer: mpsc::UnboundedSender<Pending>,
    secret: Vec<u8>,
}

/// What became of an edit.
pub enum Edited {
    Saved(Arc<Record>),
    /// The edit did not apply to the record as it now stands.
    Left(Arc<Record>),
}

impl Store {
    pub fn new(location: Option<StoreLocation>) -> Self {
        let owner = Uuid::new_v4().simple().to_string();
        Self {
            location,
            open: OnceCell::new(),
            failure: ArcSwapOption::empty(),
            owner,
            clock_offset: AtomicI64::new(0),
            watchers: Arc::default(),
        }
    }

    /// Connects and migrates now rather than on first use.
    pub async fn connect(&self) -> Result<()> {
        self.open().await.map(drop)
    }

    pub fn is_open(&self) -> bool {
        self.open.initialized()
    }

    /// This process, as records name it.
    pub fn owner(&self) -> &str {
        &self.owner
    }

    /// Random bytes that all processes on this store share, to sign links and cookies with.
    pub async fn secret(&self) -> Result<&[u8]> {
        Ok(&self.open().await?.secret)
    }

    pub fn now(&self) -> Moment {
        now_ahead_by(self.clock_offset.load(Ordering::Relaxed))
    }

    /// An id that sorts by `at` and cannot be guessed.
    pub fn new_id(at: Moment) -> String {
        let millis = at.0.unsigned_abs();
        let stamp = Timestamp::from_unix(NoContext, millis / 1000, (millis % 1000) as u32 * 1_000_000);
        Uuid::new_v7(stamp).simple().to_string()
    }

    /// Saves a new record unless another holds its key. `holder` is a finished call that may be relieved of the key.
    pub async fn claim(&self, record: &Arc<Record>, proofs: &[String], holder: Option<&Record>) -> Result<Applied> {
        let holder = holder.map(|holder| (holder.id.clone(), holder.version));
        self.apply(Change::Claim { record: Row::of(record)?, proofs: proofs.to_vec(), holder }).await
    }

    /// Saves a record that has just become `running`, with its locks. Only the one who gets `Done` may send.
    pub async fn start(&self, mut running: Record) -> Result<(Applied, Arc<Record>)> {
        running.version += 1;
        let running = Arc::new(running);
        let applied = self.apply(Change::Start(Row::of(&running)?)).await?;
        if applied == Applied::Done {
            self.publish(&running);
        }
        Ok((applied, running))
    }

    /// Compares and sets. If another change came first, `edit` is asked again about the record as it then stands.
    pub async fn edit(&self, known: &Arc<Record>, edit: impl Fn(&Record, Moment) -> Option<Record>) -> Result<Edited> {
        let mut current = known.clone();
        loop {
            let Some(mut next) = edit(&current, self.now()) else {
                self.publish(&current);
                return Ok(Edited::Left(current));
            };
            next.version = current.version + 1;
            let next = Arc::new(next);
            if self.apply(Change::Save(Row::of(&next)?)).await? == Applied::Done {
                self.publish(&next);
                return Ok(Edited::Saved(next));
            }
            match self.get(&current.id).await? {
                Some(fresh) => current = fresh,
                None => return Ok(Edited::Left(current)),
            }
        }
    }

    /// Counts a replay, without waiting for the count to be saved.
    pub fn count_replay(&self, id: &str) {
        if let Some(open) = self.open.get() {
            let _ = open.writer.send(Pending { change: Change::Replay { id: id.into(), at: self.now() }, done: None });
        }
    }

    async fn open(&self) -> Result<&Open> {
        match self.open.get() {
            Some(open) => Ok(open),
            None => {
                let asked = Instant::now();
                Box::pin(self.open.get_or_try_init(|| self.open_or_share_failure(asked))).await
            }
        }
    }

    /// Those who waited for an attempt share its failure, rather than each wait for one of their own in turn.
    async fn open_or_share_failure(&self, asked: Instant) -> Result<Open> {
        if let Some(failure) = self.failure.load_full().filter(|failure| failure.0 > asked) {
            return Err(failure.1.clone());
        }
        self.open_anew().await.inspect_err(|error| self.failure.store(Some(Arc::new((Instant::now(), error.clone())))))
    }

    async fn open_anew(&self) -> Result<Open> {
        let database = Arc::new(Database::connect(self.location.as_ref().ok_or(StoreError::NotConfigured)?).await?);
        let secret = migrate::run(&database).await?;
        // The lease comes before any record that names this process, or others would take it for dead.
        self.renew_lease_on(&database).await?;
        Ok(Open { writer: writer::spawn(database.clone()), database, secret })
    }

    async fn database(&self) -> Result<&Database> {
        Ok(&self.open().await?.database)
    }
}

fn now_ahead_by(millis: i64) -> Moment {
    Moment(jiff::Timestamp::now().as_millisecond() + millis)
}

/// The least id that can have been made at `at`.
fn first_id_at(at: Moment) -> String {
    format!("{:012x}", at.0.max(0))
}
