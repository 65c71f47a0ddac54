//! How often each tool was called in this process's last 24 hours, and how long its replies took.

use std::{
    array,
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use arc_swap::ArcSwap;
use tokio::time::Instant;

use super::{Calls, observe::Observation};
use crate::domain::GET_CALL_RESULT;

const HOURS: usize = 24;

/// Four buckets to each doubling put a bucket's middle within 10% of all that is in it. The last ends at 28 minutes.
const BUCKETS: usize = 96;
const BUCKETS_PER_DOUBLING: f64 = 4.0;
const SHORTEST_SECONDS: f64 = 0.0001;

pub struct Tallies {
    began: Instant,
    /// Replaced only at a tool's first call. A tally takes 19 kB.
    by_tool: ArcSwap<HashMap<Arc<str>, Arc<Tally>>>,
}

struct Tally([Hour; HOURS]);

struct Hour {
    errors: Counter,
    took: [Counter; BUCKETS],
}

/// An hour's number above its count, so that a new hour starts from zero with no reset to race against.
#[derive(Default)]
struct Counter(AtomicU64);

pub struct Figures {
    /// By hour, oldest first.
    pub calls: [u64; HOURS],
    pub errors: [u64; HOURS],
    /// Replies by the time that they took, shortest first.
    pub took: [u64; BUCKETS],
}

impl Calls {
    pub(super) fn tally(&self, seen: &Observation) {
        if seen.tool == GET_CALL_RESULT {
            return;
        }
        let (by_tool, now) = (&self.tallies.by_tool, Instant::now());
        let is_error = seen.reply.is_error() && seen.reply.pending().is_none();
        loop {
            if let Some(tally) = by_tool.load().get(seen.tool) {
                return tally.add(self.tallies.hour_at(now), now - seen.started, is_error);
            }
            let live = self.live();
            by_tool.rcu(|known| {
                let mut next = HashMap::clone(known);
                next.retain(|tool, _| live.catalog.tools.contains_key(&**tool));
                next.entry(seen.tool.into()).or_default();
                next
            });
        }
    }

    /// None if the tool had no call in that time.
    pub fn figures(&self, tool: &str) -> Option<Figures> {
        let figures = self.tallies.by_tool.load().get(tool)?.read(self.tallies.hour_at(Instant::now()));
        (figures.call_count() > 0).then_some(figures)
    }

    pub fn uptime(&self) -> Duration {
        self.tallies.began.elapsed()
    }
}

impl Default for Tallies {
    fn default() -> Self {
        Self { began: Instant::now(), by_tool: ArcSwap::default() }
    }
}

impl Tallies {
    fn hour_at(&self, now: Instant) -> u64 {
        (now - self.began).as_secs() / 3600
    }
}

impl Default for Tally {
    fn default() -> Self {
        Self(array::from_fn(|_| Hour { errors: Counter::default(), took: array::from_fn(|_| Counter::default()) }))
    }
}

impl Tally {
    fn add(&self, hour: u64, took: Duration, is_error: bool) {
        let slot = &self.0[hour as usize % HOURS];
        slot.took[Figures::bucket_of(took)].add(hour);
        if is_error {
            slot.errors.add(hour);
        }
    }

    fn read(&self, now: u64) -> Figures {
        let mut figures = Figures { calls: [0; HOURS], errors: [0; HOURS], took: [0; BUCKETS] };
        for (hour, index) in (0..=now).rev().zip((0..HOURS).rev()) {
            let slot = &self.0[hour as usize % HOURS];
            figures.errors[index] = slot.errors.count(hour);
            for (sum, counter) in figures.took.iter_mut().zip(&slot.took) {
                let count = counter.count(hour);
                *sum += count;
                figures.calls[index] += count;
            }
        }
        figures
    }
}

impl Counter {
    fn add(&self, hour: u64) {
        self.0.fetch_max(hour << 40, Relaxed);
        self.0.fetch_add(1, Relaxed);
    }

    fn count(&self, hour: u64) -> u64 {
        let packed = self.0.load(Relaxed);
        if packed >> 40 == hour { packed - (hour << 40) } else { 0 }
    }
}

impl Figures {
    pub fn call_count(&self) -> u64 {
        self.calls.iter().sum()
    }

    pub fn bucket_of(took: Duration) -> usize {
        (((took.as_secs_f64() / SHORTEST_SECONDS).log2() * BUCKETS_PER_DOUBLING) as usize).min(BUCKETS - 1)
    }

    /// The time within which `percent` of the replies came.
    pub fn percentile(&self, percent: u64) -> Duration {
        let (rank, mut seen) = ((self.call_count() * percent).div_ceil(100), 0);
        let reaches_rank = |count: &u64| {
            seen += count;
            seen >= rank
        };
        let bucket = self.took.iter().position(reaches_rank).unwrap_or_default();
        Duration::from_secs_f64(SHORTEST_SECONDS * ((bucket as f64 + 0.5) / BUCKETS_PER_DOUBLING).exp2())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn a_percentile_is_within_a_tenth(mut micros in proptest::collection::vec(100..1_000_000_000u64, 1..200)) {
            let tally = Tally::default();
            micros.iter().for_each(|took| tally.add(0, Duration::from_micros(*took), false));
            micros.sort_unstable();
            for percent in [50, 95, 99] {
                let exact = micros[(micros.len() * percent).div_ceil(100) - 1] as f64 / 1e6;
                let ratio = tally.read(0).percentile(percent as u64).as_secs_f64() / exact;
                assert!((0.9..1.1).contains(&ratio), "p{percent} is off by {ratio}");
            }
        }
    }

    #[test]
    fn an_hour_is_forgotten_after_a_day() {
        let (tally, took) = (Tally::default(), Duration::from_millis(5));
        tally.add(0, took, true);
        tally.add(0, took, true);
        assert_eq!((tally.read(23).calls[0], tally.read(23).errors[0]), (2, 2));
        assert_eq!(tally.read(24).call_count(), 0);

        tally.add(24, took, false);
        assert_eq!((tally.read(24).call_count(), tally.read(24).errors), (1, [0; HOURS]));
    }
}
