//! `/metrics`, on a port of its own.

use std::{sync::Arc, time::Duration};

use axum::{Router, http::header::CONTENT_TYPE, routing::get};
use metrics_exporter_prometheus::{BuildError, PrometheusBuilder};

use crate::call::{Calls, describe_counters};

/// From a cached read up to `reply_within`.
const BUCKETS: [f64; 14] = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0];

/// Durations pile up one by one until they are sorted into buckets, also if nobody scrapes.
const SORT_EVERY: Duration = Duration::from_secs(1);

/// Turns counting on, for the whole process.
pub fn router(calls: Arc<Calls>) -> Result<Router, BuildError> {
    let counters = PrometheusBuilder::new().set_buckets(&BUCKETS)?.install_recorder()?;
    describe_counters();
    let sorted = counters.clone();
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(SORT_EVERY).await;
            sorted.run_upkeep();
        }
    });
    let scrape = async move || {
        // A recorder for this scrape alone, so that no past revision lingers.
        let (standing, gauges) = (calls.standing().await, PrometheusBuilder::new().build_recorder());
        metrics::with_local_recorder(&gauges, || standing.set_gauges());
        ([(CONTENT_TYPE, "text/plain; version=0.0.4")], counters.render() + &gauges.handle().render())
    };
    Ok(Router::new().route("/metrics", get(scrape)))
}
