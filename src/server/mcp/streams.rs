//! Responses that stay open: how many there may be, and when each must end.

use std::{collections::HashMap, sync::Arc};

use axum::http::{HeaderMap, StatusCode};
use tracing::warn;

use crate::{
    call::Calls,
    domain::{Caller, Mutex},
    server::{Problem, auth::Auth},
};

const MAX_STREAMS: usize = 4096;
const MAX_STREAMS_OF_A_CALLER: usize = 256;

pub struct Streams {
    calls: Arc<Calls>,
    auth: Arc<Auth>,
    open: Mutex<Open>,
}

#[derive(Default)]
struct Open {
    total: usize,
    by_caller: HashMap<String, usize>,
}

/// The right to keep one stream open. Dropping it makes room for another.
pub struct Lease {
    streams: Arc<Streams>,
    caller: Arc<Caller>,
    headers: HeaderMap,
}

impl Streams {
    pub fn new(calls: Arc<Calls>, auth: Arc<Auth>) -> Self {
        Self { calls, auth, open: Mutex::default() }
    }

    /// `headers` are those that `caller` was known by.
    pub fn lease(self: &Arc<Self>, caller: Arc<Caller>, headers: HeaderMap) -> Result<Lease, Problem> {
        if self.calls.stopping().is_cancelled() {
            return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "This server is shutting down."));
        }
        let id = caller.id();
        let mut open = self.open.lock();
        let too_many = |status, whose, limit| {
            warn!(caller = id, limit, "too many open streams");
            Err(Problem::new(status, format!("{whose} has {limit} streams open, which is the limit.")))
        };
        if open.by_caller.get(&id).is_some_and(|count| *count >= MAX_STREAMS_OF_A_CALLER) {
            return too_many(StatusCode::TOO_MANY_REQUESTS, "This caller", MAX_STREAMS_OF_A_CALLER);
        }
        if open.total >= MAX_STREAMS {
            return too_many(StatusCode::SERVICE_UNAVAILABLE, "This server", MAX_STREAMS);
        }
        open.total += 1;
        *open.by_caller.entry(id).or_default() += 1;
        Ok(Lease { streams: self.clone(), caller, headers })
    }
}

impl Lease {
    /// Returns when the credential no longer holds, or at shutdown.
    pub async fn end(&self) {
        let Streams { calls, auth, .. } = &*self.streams;
        calls.stopping().run_until_cancelled(auth.lapse(&self.headers, &self.caller)).await;
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let id = self.caller.id();
        let mut open = self.streams.open.lock();
        open.total -= 1;
        match open.by_caller.get_mut(&id) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(open.by_caller.remove(&id)),
        }
    }
}
