//! MCP on stdin and stdout.

use std::sync::Arc;

use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncReadExt, stdin, stdout};
use tokio_util::sync::CancellationToken;

use super::{
    changes::Changes,
    handler::{Handler, Via, Visit},
    session::Session,
};
use crate::{call::Calls, domain::Caller};

/// Reads until the end of input or `stop`, and returns once all that it read has an answer.
pub async fn serve_stdio(calls: Arc<Calls>, caller: Caller, stop: CancellationToken) {
    // A last line counts even without its end.
    let input = stdin().chain(&b"\n"[..]);
    let wire = AsyncRwTransport::new_server(input, stdout()).with_max_line_length(calls.settings.max_request_size);
    let (caller, ending) = (Arc::new(caller), stop.child_token());
    let changes = Changes::from_now(calls.clone(), caller.clone());
    let handler = Handler::new(calls, Visit::new(caller, Via::Session(ending.clone())));
    Session { handler, changes, ending, is_legacy: false }.serve(wire).await;
}
