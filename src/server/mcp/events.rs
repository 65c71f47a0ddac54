//! Server-sent events, and the GET stream on which a client of 2025 hears of changes to its tools.

use std::{convert::Infallible, time::Duration};

use axum::{
    body::Body,
    http::HeaderMap,
    response::{IntoResponse, Response},
};
use futures::{Stream, StreamExt, stream};
use rmcp::model::ProtocolVersion;
use tokio::time::timeout;

use super::{changes::Changes, streams::Lease};

const LIST_CHANGED: &str = r#"{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}"#;
const COMMENT: &str = ":\n\n";

/// By default nginx holds a response back, and ends one that is silent for a minute.
const HEADERS: [(&str, &str); 3] =
    [("content-type", "text/event-stream"), ("cache-control", "no-cache"), ("x-accel-buffering", "no")];
const SPEAK_EVERY: Duration = Duration::from_secs(15);

/// Takes each event as text, since axum's `Event` cannot have the empty data that MCP asks for.
pub fn respond(events: impl Stream<Item = String> + Send + 'static) -> Response {
    let kept_alive = stream::unfold(Box::pin(events), async |mut events| {
        let event = timeout(SPEAK_EVERY, events.next()).await.unwrap_or_else(|_| Some(COMMENT.into()))?;
        Some((Ok::<_, Infallible>(event), events))
    });
    (HEADERS, Body::from_stream(kept_alive)).into_response()
}

/// An event's id is the list's digest, so a client that comes back, to any replica, hears of what it missed.
pub fn list_changes(mut changes: Changes, lease: Lease, revision: &str, headers: &HeaderMap) -> Response {
    if let Some(known) = headers.get("last-event-id").and_then(|id| id.to_str().ok()) {
        changes = changes.since(known.into());
    }
    // Older clients take an event without data for a broken message.
    let first = match revision >= ProtocolVersion::V_2025_11_25.as_str() {
        true => format!("id: {}\ndata:\n\n", changes.known),
        false => COMMENT.into(),
    };
    let rest = stream::unfold(changes, async |mut changes| {
        changes.next().await;
        Some((format!("id: {}\ndata: {LIST_CHANGED}\n\n", changes.known), changes))
    });
    respond(stream::iter([first]).chain(rest.take_until(async move { lease.end().await })))
}
