//! All that comes in, over HTTP or stdio.

mod api;
mod auth;
mod body;
mod callbacks;
mod console;
mod decisions;
mod guard;
mod listen;
mod mcp;
pub mod metrics;
mod operators;
mod problem;
mod shim;
mod workers;

use std::sync::Arc;

use axum::{
    Router,
    extract::State,
    http::StatusCode,
    routing::{get, post},
};

use self::problem::Problem;
pub use self::{listen::serve, mcp::serve_stdio};
use crate::call::Calls;

pub fn router(calls: Arc<Calls>) -> Router {
    // Probes and workflows reach us under any name, and what they may do takes a signed token.
    let any_host = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/callbacks/{token}", post(callbacks::result))
        .route("/callbacks/{token}/error", post(callbacks::error))
        .route("/callbacks/{token}/progress", post(callbacks::progress))
        .route("/decisions/{token}", post(decisions::decide).get(decisions::explain))
        .route("/shim/tools", get(shim::tools));
    let not_found = async || Problem::new(StatusCode::NOT_FOUND, "There is nothing here. MCP is served at /mcp.");
    let desk = Arc::new(operators::Desk::new(calls.clone()));
    let for_operators = api::routes(desk.clone()).merge(console::routes(desk));
    any_host.with_state(calls.clone()).merge(for_operators).merge(mcp::routes(calls)).fallback(not_found)
}

/// A store that is down leaves the process ready, since plain reads go on.
async fn ready(State(calls): State<Arc<Calls>>) -> (StatusCode, &'static str) {
    match calls.stopping().is_cancelled() {
        true => (StatusCode::SERVICE_UNAVAILABLE, "shutting down\n"),
        false => (StatusCode::OK, "ready\n"),
    }
}
