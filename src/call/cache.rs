//! The results of plain reads, per caller and arguments.

use std::{
    collections::HashMap,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use moka::Expiry;

use super::{Reply, admit::Admitted};
use crate::{catalog::Catalog, domain::digest::Digest};

const MAX_BYTES: u64 = 64 << 20;

/// About what an entry takes beside its result.
const ENTRY_OVERHEAD: usize = 400;

pub struct Cache {
    entries: OnceLock<moka::future::Cache<String, Entry>>,
    /// Part of every key, per upstream. Counting up also cuts off the reads that are in flight.
    generations: HashMap<String, AtomicU64>,
}

/// Kept as JSON text, whose size is known.
#[derive(Clone)]
struct Entry {
    result: Arc<[u8]>,
    lifetime: Duration,
}

struct ByLifetime;

impl Expiry<String, Entry> for ByLifetime {
    fn expire_after_create(&self, _: &String, entry: &Entry, _: Instant) -> Option<Duration> {
        Some(entry.lifetime)
    }
}

impl Cache {
    pub fn new(catalog: &Catalog) -> Self {
        let generations = catalog.upstreams.keys().map(|name| (name.clone(), AtomicU64::new(0))).collect();
        Self { entries: OnceLock::new(), generations }
    }

    pub fn forget(&self, upstream: &str) {
        if let Some(generation) = self.generations.get(upstream) {
            generation.fetch_add(1, Ordering::SeqCst);
        }
    }

    /// Identical calls in flight share one `read`, and its error too, which is not kept.
    pub async fn get_or(&self, call: &Admitted, lifetime: Duration, read: impl Future<Output = Reply>) -> Reply {
        let generation = self.generations.get(&call.tool.upstream.name).map(|count| count.load(Ordering::SeqCst));
        let key = Digest::new("cache").text(&call.tool.name).text(&call.caller_id).value(&generation.into());
        let mut fresh = None;
        let fill = async {
            let reply = read.await;
            let result = serde_json::to_vec(&reply.result).ok().filter(|_| !reply.is_error());
            let Some(result) = result else { return Err(reply) };
            fresh = Some(reply);
            Ok(Entry { result: result.into(), lifetime })
        };
        let entry = self.entries().try_get_with(key.object(&call.arguments).finish(), fill).await;
        match (fresh, entry) {
            (Some(reply), _) => reply,
            (None, Ok(entry)) => Reply::cached(serde_json::from_slice(&entry.result)),
            (None, Err(error)) => Arc::unwrap_or_clone(error),
        }
    }

    fn entries(&self) -> &moka::future::Cache<String, Entry> {
        self.entries.get_or_init(|| {
            let weight =
                |_: &String, entry: &Entry| (entry.result.len() + ENTRY_OVERHEAD).try_into().unwrap_or(u32::MAX);
            // By recency, or else the entries of past generations would keep new ones out.
            let builder = moka::future::Cache::builder().eviction_policy(moka::policy::EvictionPolicy::lru());
            builder.max_capacity(MAX_BYTES).weigher(weight).expire_after(ByLifetime).build()
        })
    }
}
