//! Wiring: from a catalog to a process that serves it, and back to rest.

mod log;
mod reload;
mod signals;
mod traces;

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use tokio::{
    net::{TcpListener, TcpSocket},
    time::{Instant, timeout_at},
};
use tokio_util::sync::CancellationToken;
use tracing::info;

pub use self::{
    log::{LogFormat, start_log},
    signals::stop_on_signal,
    traces::start_traces,
};
use crate::{
    call::{Calls, Role},
    catalog::{Catalog, Source, Watcher},
    domain::Caller,
    server,
};

/// Past the grace, for the replies of abandoned calls to get out.
const LAST_REPLIES_WITHIN: Duration = Duration::from_secs(1);

/// Room for a burst of clients; the system's own limit may be lower.
const BACKLOG: u32 = 4096;

/// Serves HTTP until `stop`.
pub async fn serve(source: Source, stop: CancellationToken, on_listening: impl FnOnce(SocketAddr)) -> Result<()> {
    let (catalog, watcher) = Watcher::start(source)?;
    // Each connection takes a descriptor, and the usual soft limit is 1,024.
    let _ = rlimit::increase_nofile_limit(u64::MAX);
    let listener = bind(catalog.server.listen)?;
    let address = listener.local_addr()?;
    let calls = Calls::new(catalog, Role::Daemon, address);

    // The port stays open while calls drain, for their callbacks and for reads.
    let close_port = CancellationToken::new();
    let _on_error = close_port.clone().drop_guard();
    if let Some(listener) = calls.settings.metrics_listen.map(bind).transpose()? {
        info!(address = %listener.local_addr()?, "serving metrics");
        tokio::spawn(server::serve(listener, server::metrics::router(calls.clone())?, close_port.clone()));
    }
    // Plain reads are served while the store opens.
    let serving = tokio::spawn(server::serve(listener, server::router(calls.clone()), close_port.clone()));
    start(&calls).await?;
    reload::spawn(watcher, calls.clone());
    info!(%address, "listening");
    on_listening(address);

    stop.cancelled().await;
    info!("shutting down");
    let deadline = Instant::now() + calls.settings.shutdown_grace;
    calls.drain(deadline).await;
    close_port.cancel();
    let _ = timeout_at(deadline.max(Instant::now() + LAST_REPLIES_WITHIN), serving).await;
    calls.close().await;
    Ok(())
}

/// Serves one caller on stdin and stdout, until the input ends or `stop`.
pub async fn serve_stdio(watcher: Watcher, catalog: Catalog, caller: Caller, stop: CancellationToken) -> Result<()> {
    let address = catalog.server.listen;
    let calls = Calls::new(catalog, Role::Session(caller.id()), address);
    start(&calls).await?;
    reload::spawn(watcher, calls.clone());

    // What was read before the end of input still runs, even if it has to queue.
    let mut serving = tokio::spawn(server::serve_stdio(calls.clone(), caller, stop.clone()));
    let has_ended = stop.run_until_cancelled(&mut serving).await.is_some();
    let deadline = Instant::now() + calls.settings.shutdown_grace;
    calls.drain(deadline).await;
    if !has_ended {
        let _ = timeout_at(deadline.max(Instant::now() + LAST_REPLIES_WITHIN), serving).await;
    }
    calls.close().await;
    Ok(())
}

/// Fails on a store that cannot work. One that is only down is tried again, while plain reads are served.
pub async fn start(calls: &Arc<Calls>) -> Result<()> {
    if calls.live().catalog.needs_store()
        && let Err(error) = calls.store.connect().await
        && error.is_lasting()
    {
        return Err(error.into());
    }
    calls.start_upkeep();
    Ok(())
}

/// Lets running calls finish, then lets go of the store.
pub async fn finish(calls: &Calls) {
    calls.drain(Instant::now() + calls.settings.shutdown_grace).await;
    calls.close().await;
}

fn bind(address: SocketAddr) -> Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // On Windows this would let a second process take the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().with_context(|| format!("cannot listen on {address}"))
}
