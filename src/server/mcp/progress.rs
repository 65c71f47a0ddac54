//! Progress notifications, for a client that sent a token.

use std::sync::Arc;

use rmcp::{
    Peer, RoleServer,
    model::{ProgressNotificationParam, ProgressToken},
};
use tokio::sync::mpsc::unbounded_channel;

use crate::{
    call::{Calls, Reply, Request, Unavailable},
    domain::Progress,
};

/// MCP wants each number above the last. A report without one goes up by little, to leave room for the next real one.
const NUDGE: f64 = 0.001;

pub async fn submit(
    calls: &Arc<Calls>,
    request: Request,
    peer: &Peer<RoleServer>,
    token: ProgressToken,
) -> Result<Reply, Unavailable> {
    let (sender, mut reports) = unbounded_channel();
    let relay = async {
        let mut last: Option<f64> = None;
        while let Some(Progress { message, progress, total }) = reports.recv().await {
            let rising = progress.filter(|progress| last.is_none_or(|last| *progress > last));
            let number = *last.insert(rising.unwrap_or(last.map_or(0.0, |last| last + NUDGE)));
            let mut notification = ProgressNotificationParam::new(token.clone(), number);
            (notification.total, notification.message) = (total, message);
            if peer.notify_progress(notification).await.is_err() {
                break;
            }
        }
    };
    tokio::join!(calls.submit(Request { progress: Some(sender), ..request }), relay).0
}
