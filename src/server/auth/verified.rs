//! Tokens that have been checked, since a signature takes longer than all the rest of a call.

use std::{
    sync::{Arc, Weak},
    time::{Duration, SystemTime},
};

use moka::{future::Cache, policy::EvictionPolicy};

use super::{Pass, jwks::Edition};
use crate::call::Live;

/// In bytes of the tokens, whose claims are kept.
const CAPACITY: u64 = 8 << 20;

/// Only to give memory back: whether an entry holds is asked on each use.
const FORGET_AFTER: Duration = Duration::from_secs(15 * 60);

/// A token's hash, and the endpoint that it was checked for.
type Name = ([u8; 32], Option<String>);

pub struct VerifiedTokens(Cache<Name, Arc<Verified>>);

struct Verified {
    pass: Pass,
    size: u32,
    catalog: Weak<Live>,
    keys: Option<Edition>,
}

impl Default for VerifiedTokens {
    fn default() -> Self {
        let cache = Cache::builder().max_capacity(CAPACITY).weigher(|_, verified: &Arc<Verified>| verified.size);
        Self(cache.eviction_policy(EvictionPolicy::lru()).time_to_live(FORGET_AFTER).build())
    }
}

impl VerifiedTokens {
    /// Nothing once the token has expired, or the catalog or the issuer's keys are no longer those that it passed.
    pub async fn get(&self, name: &Name, live: &Arc<Live>) -> Option<Pass> {
        let verified = self.0.get(name).await?;
        let holds = verified.catalog.as_ptr() == Arc::as_ptr(live)
            && verified.pass.expires.is_some_and(|expires| SystemTime::now() < expires)
            && verified.keys.as_ref().is_none_or(Edition::is_current);
        holds.then(|| verified.pass.clone())
    }

    pub async fn keep(&self, name: Name, size: usize, pass: Pass, live: &Arc<Live>, keys: Option<Edition>) {
        let size = size.try_into().unwrap_or(u32::MAX);
        self.0.insert(name, Arc::new(Verified { pass, size, catalog: Arc::downgrade(live), keys })).await;
    }
}
