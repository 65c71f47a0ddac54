//! Taking the store away from a daemon.

use std::sync::Arc;

use super::{Db, Proxy, Setup};

pub enum Outage {
    /// PostgreSQL's connections break, also in the middle of a commit.
    Network(Proxy),
    /// A file cannot be taken from a process that has it open, but its table can.
    Table(Arc<Db>),
}

impl Outage {
    /// Daemons must start from the `Setup` that this gives back.
    pub async fn of(setup: Setup) -> (Setup, Self) {
        let Db::Postgres(url) = &*setup.db else { return (setup.clone(), Self::Table(setup.db)) };
        let (proxy, url) = Proxy::before(url).await;
        (setup.env("HOOKGATE_STORE", url.as_str()), Self::Network(proxy))
    }

    pub async fn begin(&self) {
        match self {
            Self::Network(proxy) => proxy.cut(),
            Self::Table(db) => db.execute("ALTER TABLE hookgate_calls RENAME TO away").await,
        }
    }

    pub async fn end(&self) {
        match self {
            Self::Network(proxy) => proxy.mend(),
            Self::Table(db) => db.execute("ALTER TABLE away RENAME TO hookgate_calls").await,
        }
    }
}
