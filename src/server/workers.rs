//! One thread for each core, each with a runtime of its own.
//!
//! A request passes through half a dozen small tasks. On a shared runtime they hop between cores, and the hops cost more
//! than the work. Here a connection, and all that it spawns, stays on one thread.

use std::{
    io,
    num::NonZeroUsize,
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use tokio::runtime::{Builder, Handle};

/// They last as long as the process, since a write outlives its connection.
static WORKERS: LazyLock<Vec<Handle>> = LazyLock::new(|| {
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    (0..cores).filter_map(|_| start().ok()).collect()
});

static NEXT: AtomicUsize = AtomicUsize::new(0);

/// The workers take turns.
pub fn next() -> Handle {
    let turn = NEXT.fetch_add(1, Ordering::Relaxed);
    WORKERS.get(turn % WORKERS.len().max(1)).cloned().unwrap_or_else(Handle::current)
}

fn start() -> io::Result<Handle> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    thread::Builder::new().name("http".into()).spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(handle)
}
