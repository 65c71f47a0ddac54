//! `rate_limit` and `max_concurrent`. They count per process, and keep their count across a reload.

use std::{collections::HashMap, sync::Arc};

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{admit::Admitted, lines::Lines};
use crate::{
    catalog::{Catalog, Rate, Tool},
    domain::{Code, Fault},
};

/// How many calls of one caller may wait at one gate, and how many of all for one lock.
pub const MAX_WAITING: usize = 10_000;

pub struct Limits {
    client_rates: ByName<Rate, DefaultKeyedRateLimiter<String>>,
    tool_rates: ByName<Rate, DefaultKeyedRateLimiter<String>>,
    tool_gates: ByName<usize, Gate>,
    upstream_gates: ByName<usize, Gate>,
}

/// Each limiter, with the setting it was made for.
struct ByName<S, L>(HashMap<String, (S, Arc<L>)>);

/// Only the first in each caller's line waits for a slot, so callers take turns and a flood delays only its sender.
struct Gate {
    slots: Arc<Semaphore>,
    callers: Lines,
}

/// Leave to send. Dropping a slot gives it back.
pub struct Slots {
    pub tool: Option<OwnedSemaphorePermit>,
    pub upstream: Option<OwnedSemaphorePermit>,
}

impl Limits {
    pub fn new(catalog: &Catalog, before: Option<&Self>) -> Self {
        let clients = catalog.clients.iter().map(|(name, client)| (name, client.rate_limit));
        let tool_rates = catalog.tools.iter().map(|(name, tool)| (name, tool.rate_limit));
        let tool_sizes = catalog.tools.iter().map(|(name, tool)| (name, tool.max_concurrent));
        let upstreams = catalog.upstreams.iter().map(|(name, upstream)| (name, Some(upstream.max_concurrent)));
        Self {
            client_rates: ByName::new(clients, before.map(|before| &before.client_rates), rate_limiter),
            tool_rates: ByName::new(tool_rates, before.map(|before| &before.tool_rates), rate_limiter),
            tool_gates: ByName::new(tool_sizes, before.map(|before| &before.tool_gates), Gate::new),
            upstream_gates: ByName::new(upstreams, before.map(|before| &before.upstream_gates), Gate::new),
        }
    }

    pub fn has_rate(&self, call: &Admitted) -> bool {
        call.tool.rate_limit.is_some() || self.client_rates.get(call.caller.label()).is_some()
    }

    /// A client's rate counts for each of its subjects, and a tool's for all callers together.
    pub fn check_rate(&self, call: &Admitted) -> Result<(), Fault> {
        let check = |limiter: &DefaultKeyedRateLimiter<String>, key: &String, whose: &str| {
            limiter.check_key(key).map_err(|denied| {
                let seconds = denied.wait_time_from(limiter.clock().now()).as_secs() + 1;
                Code::RateLimited.because(format!("{whose} rate limit is used up for the next {seconds} s."))
            })
        };
        self.client_rates.get(call.caller.label()).map_or(Ok(()), |rate| check(rate, &call.caller_id, "Your"))?;
        self.tool_rates.get(&call.tool.name).map_or(Ok(()), |rate| check(rate, &String::new(), "This tool's"))
    }

    pub fn check_room(&self, tool: &Tool, caller: &str) -> Result<(), Fault> {
        if self.gates(tool).iter().flatten().any(|gate| gate.callers.length(caller) >= MAX_WAITING) {
            return Err(Code::Busy.because(format!("{MAX_WAITING} of your calls are already waiting for their turn.")));
        }
        Ok(())
    }

    pub fn try_slots(&self, tool: &Tool) -> Option<Slots> {
        let take = |gate: Option<&Gate>| gate.map(|gate| gate.slots.clone().try_acquire_owned()).transpose().ok();
        let [of_tool, of_upstream] = self.gates(tool);
        Some(Slots { tool: take(of_tool)?, upstream: take(of_upstream)? })
    }

    /// The tool's slot comes first, so that a narrow tool does not sit on its upstream's slots.
    pub async fn slots(&self, tool: &Tool, caller: &str) -> Slots {
        let [of_tool, of_upstream] = self.gates(tool);
        Slots { tool: Gate::pass(of_tool, caller).await, upstream: Gate::pass(of_upstream, caller).await }
    }

    /// Forgets the subjects that have been quiet for a whole period.
    pub fn tidy(&self) {
        self.client_rates.0.values().for_each(|(_, limiter)| limiter.retain_recent());
    }

    fn gates(&self, tool: &Tool) -> [Option<&Gate>; 2] {
        [self.tool_gates.get(&tool.name), self.upstream_gates.get(&tool.upstream.name)]
    }
}

impl super::Live {
    /// How many calls wait for a slot in this process.
    pub fn queue_depth(&self) -> usize {
        let gates = self.limits.tool_gates.0.values().chain(self.limits.upstream_gates.0.values());
        gates.map(|(_, gate)| gate.callers.total()).sum()
    }
}

impl<S: Copy + PartialEq, L> ByName<S, L> {
    fn new<'a>(
        settings: impl Iterator<Item = (&'a String, Option<S>)>,
        before: Option<&Self>,
        make: fn(S) -> L,
    ) -> Self {
        let entry = |(name, setting): (&String, Option<S>)| {
            let setting = setting?;
            let kept = before.and_then(|before| before.0.get(name)).filter(|(old, _)| *old == setting);
            Some((name.clone(), kept.cloned().unwrap_or_else(|| (setting, Arc::new(make(setting))))))
        };
        Self(settings.filter_map(entry).collect())
    }

    fn get(&self, name: &str) -> Option<&L> {
        self.0.get(name).map(|(_, limiter)| &**limiter)
    }
}

impl Gate {
    fn new(size: usize) -> Self {
        Self { slots: Arc::new(Semaphore::new(size.min(Semaphore::MAX_PERMITS))), callers: Lines::default() }
    }

    async fn pass(gate: Option<&Self>, caller: &str) -> Option<OwnedSemaphorePermit> {
        let gate = gate?;
        let _turn = gate.callers.turn(caller).await;
        gate.slots.clone().acquire_owned().await.ok()
    }
}

fn rate_limiter(rate: Rate) -> DefaultKeyedRateLimiter<String> {
    let quota = Quota::with_period(rate.per / rate.calls.get()).unwrap_or(Quota::per_second(rate.calls));
    RateLimiter::keyed(quota.allow_burst(rate.calls))
}
