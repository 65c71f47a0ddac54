//! The life of a call. `submit` takes a new one in. `advance` moves a record on, whoever woke it.

mod admit;
mod advance;
mod allowed;
mod backlog;
mod cache;
mod callback;
mod claim;
mod cut;
mod decide;
mod dedupe;
mod dispatch;
mod end;
mod figures;
mod key;
mod limits;
mod lines;
mod links;
mod listing;
mod live;
mod measure;
mod notify;
mod observe;
mod plain;
mod present;
mod reply;
mod results;
mod settle;
mod submit;
mod trace;
mod unsaved;
mod upkeep;
mod wait;

use std::{collections::HashSet, net::SocketAddr, sync::Arc};

use arc_swap::ArcSwap;
use tokio::sync::{Semaphore, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use self::lines::Lines;
pub use self::{
    admit::{Request, Unavailable},
    decide::Decision,
    figures::Figures,
    live::{Live, Reloads},
    measure::describe_counters,
    reply::{CALL_META, Reply},
    settle::{Act, Declined},
    trace::TRACER,
};
use crate::{
    catalog::{Catalog, Settings},
    domain::{Mutex, Record, Upstream},
    store::Store,
    upstream::Upstreams,
};

/// How many connections may stay open past their timeout, in the hope of a late answer.
const MAX_LINGERING: usize = 256;

/// Which calls a process takes over when nobody has them in hand.
pub enum Role {
    /// `serve`: all.
    Daemon,
    /// `stdio`: those of its one caller, by `Caller::id`.
    Session(String),
    /// A command that is about to exit: none.
    Command,
}

pub struct Calls {
    /// As they were at the start.
    pub settings: Settings,
    pub store: Store,
    role: Role,
    own_url: String,
    live: ArcSwap<Live>,
    reloads: watch::Sender<Reloads>,
    upstreams: Upstreams,
    tallies: figures::Tallies,
    /// By key, so that twins pass the gates once.
    claimants: Lines,
    /// By lock, so that this process's calls take a lock in the order they came.
    lock_waiters: Lines,
    backlog: backlog::Backlog,
    in_hand: Mutex<HashSet<advance::Errand>>,
    lingering: Semaphore,
    tasks: TaskTracker,
    /// Nothing new is sent.
    stopping: CancellationToken,
    /// The grace is over: what still runs becomes `unknown`.
    abandoning: CancellationToken,
    /// Background work ends.
    closed: CancellationToken,
}

impl Calls {
    /// `address` is where a `serve` on this catalog listens.
    pub fn new(catalog: Catalog, role: Role, address: SocketAddr) -> Arc<Self> {
        let settings = catalog.server.clone();
        let store = Store::new(settings.store.clone());
        Arc::new(Self {
            own_url: settings.public_url.clone().unwrap_or_else(|| local_url(address)),
            reloads: watch::Sender::new(Reloads::new(store.now())),
            live: ArcSwap::from_pointee(Live::new(catalog, None)),
            settings,
            store,
            role,
            upstreams: Upstreams::default(),
            tallies: figures::Tallies::default(),
            claimants: Lines::default(),
            lock_waiters: Lines::default(),
            backlog: backlog::Backlog::default(),
            in_hand: Mutex::default(),
            lingering: Semaphore::new(MAX_LINGERING),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
            abandoning: CancellationToken::new(),
            closed: CancellationToken::new(),
        })
    }

    /// How people and clients reach this server, without a trailing slash.
    pub fn own_url(&self) -> &str {
        &self.own_url
    }

    /// Cancelled once a shutdown has begun.
    pub fn stopping(&self) -> &CancellationToken {
        &self.stopping
    }

    fn url_for<'a>(&'a self, upstream: &'a Upstream) -> &'a str {
        upstream.callback_url.as_deref().unwrap_or(&self.own_url)
    }

    fn owns(&self, record: &Record) -> bool {
        record.owner.as_deref() == Some(self.store.owner())
    }

    fn adopts(&self, record: &Record) -> bool {
        match &self.role {
            Role::Daemon => true,
            Role::Session(caller) => *caller == record.caller.id(),
            Role::Command => false,
        }
    }
}

fn local_url(address: SocketAddr) -> String {
    match address.ip().is_unspecified() {
        true => format!("http://127.0.0.1:{}", address.port()),
        false => format!("http://{address}"),
    }
}
