//! Tools of another MCP server, over Streamable HTTP.
//!
//! The requests are made here and not by an SDK's client: whether a call ran shows only in the HTTP exchange, which
//! such a client hides, and may repeat by itself.

mod headers;
mod reading;
mod session;
mod wire;

use std::{sync::Arc, time::Duration};

use http::{HeaderMap, HeaderValue};
use moka::{future::Cache, ops::compute::Op};
use serde_json::json;
use tokio::time::timeout_at;

pub use self::session::RemoteTool;
use self::{reading::Reading, session::Session};
use super::{
    Attempt, Redactor, Sending, Trouble, Upstreams,
    request::{CALLER, IDEMPOTENCY_KEY, TOOL, TRACEPARENT},
    trouble::in_time,
};
use crate::domain::{Code, Outcome, Upstream, digest::Digest};

/// One for each URL and credential, so a reload that changes either starts afresh.
pub struct Sessions(Cache<String, Arc<Session>>);

impl Default for Sessions {
    fn default() -> Self {
        Self(Cache::builder().time_to_idle(Duration::from_secs(3600)).build())
    }
}

impl Sessions {
    /// Calls that arrive together share one handshake.
    async fn get(&self, upstream: &Upstream, redactor: &Redactor) -> Result<Arc<Session>, Arc<Trouble>> {
        let open = async { in_time(Session::open(upstream, redactor)).await.map(Arc::new) };
        self.0.try_get_with(key(upstream), open).await
    }

    /// Leaves a newer session alone, which another call may have opened since.
    async fn forget(&self, upstream: &Upstream, lost: &Arc<Session>) {
        let entry = self.0.entry(key(upstream));
        entry
            .and_compute_with(async |held| match held {
                Some(held) if Arc::ptr_eq(held.value(), lost) => Op::Remove,
                _ => Op::Nop,
            })
            .await;
    }
}

fn key(upstream: &Upstream) -> String {
    let add = |digest: Digest, (name, value): (&http::HeaderName, &HeaderValue)| {
        digest.text(name.as_str()).text(&String::from_utf8_lossy(value.as_bytes()))
    };
    upstream.headers.iter().fold(Digest::new("session").text(&upstream.url), add).finish()
}

impl Upstreams {
    pub(super) async fn call_mcp(&self, sending: &Sending<'_>, tool: &str) -> Attempt {
        let upstream = sending.upstream;
        // A call that the handshake delayed past its time must not go out after all.
        let session = match timeout_at(sending.retry_until, self.sessions.get(upstream, sending.redactor)).await {
            Ok(Ok(session)) => session,
            Ok(Err(trouble)) => return not_connected(upstream, &trouble),
            Err(_) => {
                return not_connected(upstream, &Trouble::Unreachable("It did not answer in time.".into()));
            }
        };
        let params = json!({ "name": tool, "arguments": sending.arguments });
        let reply = session.request(upstream, "tools/call", params, context(sending)).await;
        let (attempt, is_suspect) = match reading::read(sending, reply) {
            Reading::TurnedAway(fault) => (Attempt::NotYet(Outcome::NotSent(fault)), true),
            // If the server is down behind a proxy, the next call learns so from its handshake, and stays unsent.
            Reading::Of(attempt @ Attempt::Over(Outcome::Unknown(_))) => (attempt, true),
            Reading::Of(attempt) => (attempt, false),
        };
        if is_suspect {
            self.sessions.forget(upstream, &session).await;
        }
        attempt
    }
}

/// Every tool that an MCP upstream lists, asked in a session of its own.
pub async fn mcp_tools(upstream: &Upstream, redactor: &Redactor) -> Result<Vec<RemoteTool>, Trouble> {
    in_time(async {
        let session = Session::greet(upstream, redactor).await?;
        let tools = session.tools(upstream, redactor).await;
        session.close(upstream).await;
        tools
    })
    .await
}

fn not_connected(upstream: &Upstream, trouble: &Trouble) -> Attempt {
    let not_sent = |code: Code| {
        Outcome::NotSent(code.because(format!("The upstream \"{}\" took no call. {trouble}", upstream.name)))
    };
    match trouble {
        Trouble::Unreachable(_) => Attempt::NotYet(not_sent(Code::Unreachable)),
        // A starting n8n has no triggers for a moment.
        Trouble::WrongServer(_) => Attempt::NotYet(not_sent(Code::Misconfigured)),
        Trouble::Unauthorized(_) | Trouble::Forbidden(_) => Attempt::Over(not_sent(Code::Misconfigured)),
    }
}

/// What a webhook is told too, less the callback URL: an MCP tool has no other way to answer.
fn context(sending: &Sending) -> HeaderMap {
    let always = [(TOOL, sending.tool), (CALLER, sending.caller), (TRACEPARENT, sending.traceparent)];
    let all = always.into_iter().chain(sending.record.map(|(id, _)| (IDEMPOTENCY_KEY, id)));
    all.filter_map(|(name, value)| Some((name, HeaderValue::from_str(value).ok()?))).collect()
}
