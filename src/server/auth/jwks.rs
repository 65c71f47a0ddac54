//! The keys that issuers publish, and when they are fetched again.

use std::{collections::HashMap, num::NonZeroU32, sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use tokio::time::Instant;
use tracing::warn;

use super::{fetch, signature::Key};
use crate::{
    catalog::{Catalog, Credential, Jwt, JwtKeys},
    domain::Mutex,
};

/// How long a key that the issuer has withdrawn may still be taken.
const FRESH_FOR: Duration = Duration::from_secs(5 * 60);

/// How long keys outlast an issuer that is down.
const USABLE_FOR: Duration = Duration::from_secs(60 * 60);

/// Anyone can send a token with an unknown key, so after a few fetches there is only one in this time.
pub const FETCH_EVERY: Duration = Duration::from_secs(10);
const FETCHES_AT_ONCE: NonZeroU32 = NonZeroU32::new(3).unwrap();

/// They outlive a reload, which must not lock everyone out while an issuer is down.
#[derive(Default)]
pub struct KeySets(Mutex<HashMap<(String, JwtKeys), Arc<KeySet>>>);

pub struct KeySet {
    issuer: String,
    /// Found by discovery unless given.
    url: Option<String>,
    latest: ArcSwap<Attempt>,
    fetching: Arc<tokio::sync::Mutex<()>>,
    allowance: DefaultDirectRateLimiter,
}

/// What the last fetch left: after a failure, the keys from before.
#[derive(Default)]
struct Attempt {
    fetched: Option<(Instant, Vec<Key>)>,
    has_failed: bool,
}

/// An issuer's keys as they stood at one time.
pub struct Edition {
    set: Arc<KeySet>,
    attempt: Arc<Attempt>,
}

impl KeySets {
    pub fn of(&self, jwt: &Jwt, catalog: &Catalog) -> Arc<KeySet> {
        let mut sets = self.0.lock();
        let name = (jwt.issuer.clone(), jwt.keys.clone());
        if !sets.contains_key(&name) {
            sets.retain(|(issuer, keys), _| {
                let mut credentials = catalog.clients.values().map(|client| &client.credential);
                credentials.any(|it| matches!(it, Credential::Jwt(jwt) if jwt.issuer == *issuer && jwt.keys == *keys))
            });
        }
        sets.entry(name).or_insert_with(|| Arc::new(KeySet::new(jwt))).clone()
    }
}

impl KeySet {
    fn new(jwt: &Jwt) -> Self {
        let quota = Quota::with_period(FETCH_EVERY).expect("a period above zero").allow_burst(FETCHES_AT_ONCE);
        Self {
            issuer: jwt.issuer.clone(),
            url: if let JwtKeys::JwksUrl(url) = &jwt.keys { Some(url.clone()) } else { None },
            latest: ArcSwap::default(),
            fetching: Arc::default(),
            allowance: RateLimiter::direct(quota),
        }
    }

    pub async fn current(self: Arc<Self>) -> Edition {
        let edition = self.edition();
        if edition.attempt.keys_within(FRESH_FOR).is_some() {
            return edition;
        }
        // An issuer that has failed may well hang again, and callers need not wait for that.
        if edition.is_left_over() && edition.keys().is_some() {
            if let Ok(turn) = edition.set.fetching.clone().try_lock_owned() {
                drop(edition.fetch(turn));
            }
            return edition;
        }
        edition.next().await
    }

    fn edition(self: Arc<Self>) -> Edition {
        Edition { attempt: self.latest.load_full(), set: self }
    }

    async fn refresh(&self) {
        let attempt = match fetch::keys(&self.issuer, self.url.as_deref()).await {
            Ok(keys) => Attempt { fetched: Some((Instant::now(), keys)), has_failed: false },
            Err(error) => {
                warn!(issuer = self.issuer, error = format!("{error:#}"), "an issuer's keys were not fetched");
                Attempt { fetched: self.latest.load().fetched.clone(), has_failed: true }
            }
        };
        self.latest.store(Arc::new(attempt));
    }
}

impl Edition {
    pub fn keys(&self) -> Option<&[Key]> {
        self.attempt.keys_within(USABLE_FOR)
    }

    pub fn is_current(&self) -> bool {
        self.is_latest() && self.attempt.keys_within(FRESH_FOR).is_some()
    }

    /// The last fetch failed, so the issuer may have keys that this lacks.
    pub fn is_left_over(&self) -> bool {
        self.attempt.has_failed
    }

    /// A newer edition, or this one if no fetch is allowed yet. All who ask at once share one fetch.
    pub async fn next(self) -> Self {
        let turn = self.set.fetching.clone().lock_owned().await;
        if let Some(fetching) = self.fetch(turn) {
            let _ = fetching.await;
        }
        self.set.edition()
    }

    /// In a task of its own, or a caller who hangs up would use up the allowance and leave nothing for it.
    fn fetch(&self, turn: tokio::sync::OwnedMutexGuard<()>) -> Option<tokio::task::JoinHandle<()>> {
        let set = self.set.clone();
        (self.is_latest() && set.allowance.check().is_ok()).then(|| {
            tokio::spawn(async move {
                set.refresh().await;
                drop(turn);
            })
        })
    }

    fn is_latest(&self) -> bool {
        Arc::ptr_eq(&self.attempt, &self.set.latest.load())
    }
}

impl Attempt {
    fn keys_within(&self, age: Duration) -> Option<&[Key]> {
        self.fetched.as_ref().filter(|(at, _)| at.elapsed() < age).map(|(_, keys)| keys.as_slice())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fetched_ago(minutes: u64) -> Edition {
        let jwt = Jwt { issuer: String::new(), keys: JwtKeys::Discovery, audience: None, require: <_>::default() };
        let set = Arc::new(KeySet::new(&jwt));
        let at = Instant::now() - Duration::from_secs(minutes * 60);
        set.latest.store(Arc::new(Attempt { fetched: Some((at, Vec::new())), has_failed: false }));
        set.edition()
    }

    /// An issuer that is no URL makes each fetch fail at once.
    #[tokio::test]
    async fn old_keys_are_fetched_again_and_outlast_a_failure_for_an_hour() {
        for (minutes, is_fetched, is_usable) in [(1, false, true), (6, true, true), (61, true, false)] {
            let before = fetched_ago(minutes);
            assert_eq!(before.is_current(), !is_fetched, "{minutes}");
            let after = before.set.current().await;
            assert_eq!((after.is_left_over(), after.keys().is_some()), (is_fetched, is_usable), "{minutes}");
        }
    }
}
