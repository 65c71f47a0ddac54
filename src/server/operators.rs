//! What the console and the API share: letting an operator in, and reading what they ask for.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv6Addr},
    sync::Arc,
    time::{Duration, Instant},
};

use axum::http::StatusCode;
use strum::VariantArray;
use tracing::warn;

use super::{Problem, guard::Guard};
use crate::{
    call::{Calls, Declined},
    catalog::Operator,
    domain::{Mutex, Record, State},
    store::Filter,
};

const MAX_FAILURES: u32 = 10;
pub const FAILURES_COUNT_FOR: Duration = Duration::from_secs(60);
const MAX_ADDRESSES: usize = 100_000;

/// Behind a proxy, strangers share the operators' address. So a key too long to guess is let in past the limit.
const UNGUESSABLE_LENGTH: usize = 32;

pub struct Desk {
    pub calls: Arc<Calls>,
    pub guard: Guard,
    failures: Mutex<Failures>,
}

struct Failures {
    since: Instant,
    by_network: HashMap<IpAddr, u32>,
}

impl Desk {
    pub fn new(calls: Arc<Calls>) -> Self {
        let failures = Failures { since: Instant::now(), by_network: HashMap::new() };
        Self { guard: Guard::new(&calls.settings), calls, failures: Mutex::new(failures) }
    }

    pub fn admit(&self, key: &str, from: IpAddr) -> Result<Arc<Operator>, Problem> {
        let operator = self.calls.live().catalog.operator_with_key(key).cloned();
        let mut failures = self.failures.lock();
        let is_limited = failures.are_spent(network(from));
        match operator {
            Some(operator) if !is_limited || key.len() >= UNGUESSABLE_LENGTH => Ok(operator),
            _ if is_limited => Err(Problem::new(
                StatusCode::TOO_MANY_REQUESTS,
                "Too many wrong keys came from this address. Try again in a minute.",
            )),
            _ => {
                *failures.by_network.entry(network(from)).or_default() += 1;
                warn!(%from, "sign-in failed");
                Err(Problem::new(StatusCode::UNAUTHORIZED, "This is not an operator's key."))
            }
        }
    }

    /// Asking for a call must not make a catalog of plain reads open a store.
    pub fn check_store(&self) -> Result<(), Declined> {
        self.calls.uses_store().then_some(()).ok_or(Declined::NoSuchCall)
    }

    pub async fn record(&self, id: &str) -> Result<Arc<Record>, Declined> {
        self.check_store()?;
        self.calls.record(id).await
    }
}

impl Failures {
    fn are_spent(&mut self, network: IpAddr) -> bool {
        if self.by_network.is_empty() || self.since.elapsed() >= FAILURES_COUNT_FOR {
            *self = Self { since: Instant::now(), by_network: HashMap::new() };
        }
        self.by_network.get(&network).map_or(self.by_network.len() >= MAX_ADDRESSES, |count| *count >= MAX_FAILURES)
    }
}

/// One IPv6 host has a whole /64 to choose from.
fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

/// A form sends an empty field for a filter that is not set.
pub fn filter(query: &HashMap<String, String>) -> Result<Filter, Problem> {
    let given = |name| query.get(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
    let state = given("state").map(|state| state.parse()).transpose().map_err(|_| {
        let states: Vec<_> = State::VARIANTS.iter().map(|state| state.as_str()).collect();
        Problem::new(StatusCode::BAD_REQUEST, format!("`state` must be one of {}.", states.join(", ")))
    })?;
    Ok(Filter { state, tool: given("tool"), caller: given("caller"), before: given("before") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_holds_for_one_network_and_one_minute() {
        let of = |address: &str| network(address.parse().unwrap());
        let by_network = [(of("2001:db8::1"), MAX_FAILURES), (of("192.0.2.1"), MAX_FAILURES)].into();
        let mut failures = Failures { since: Instant::now() + Duration::from_secs(3600), by_network };

        assert!(failures.are_spent(of("2001:db8::2")) && failures.are_spent(of("::ffff:192.0.2.1")));
        assert!(!failures.are_spent(of("2001:db8:0:1::1")) && !failures.are_spent(of("::ffff:192.0.2.2")));
        failures.since = Instant::now() - FAILURES_COUNT_FOR;
        assert!(!failures.are_spent(of("192.0.2.1")));
    }
}
