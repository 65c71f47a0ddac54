//! One call straight to an upstream, for tests that make too many to start a daemon for each.

use std::time::Duration;

use hookgate::{
    domain::{Outcome, ResultMode, Secret, Target, Upstream, UpstreamKind},
    upstream::{Redactor, Sending, Upstreams},
};
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use super::{PATIENCE, SIGNING_SECRET};

pub const UPSTREAM_KEY: &str = "upstream-key-71c4e09ab35d";

/// Sends `X-Key: UPSTREAM_KEY`, and signs requests to n8n.
pub struct Sender {
    upstream: Upstream,
    upstreams: Upstreams,
    redactor: Redactor,
    /// How long it may go on trying.
    pub patience: Duration,
}

impl Sender {
    pub fn to(kind: UpstreamKind, url: String) -> Self {
        let upstream = Upstream {
            name: "erp".into(),
            kind,
            url,
            headers: [("x-key".parse().unwrap(), UPSTREAM_KEY.parse().unwrap())].into_iter().collect(),
            signing_secret: (kind == UpstreamKind::N8n).then(|| Secret::new(SIGNING_SECRET)),
            api_key: None,
            callback_url: None,
            webhook_prefix: "webhook".into(),
            max_concurrent: 64,
        };
        let redactor = Redactor::new(&[Secret::new(UPSTREAM_KEY), Secret::new(SIGNING_SECRET)]);
        Self { upstream, upstreams: Upstreams::default(), redactor, patience: PATIENCE }
    }

    pub async fn write(&self, target: &Target, caller: &str, arguments: &Value) -> Outcome {
        let sending = Sending {
            upstream: &self.upstream,
            target,
            arguments: arguments.as_object().unwrap(),
            tool: "book",
            caller,
            traceparent: "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
            result: ResultMode::Response,
            record: Some(("call-1", "http://127.0.0.1/callbacks/hookgate-link-0123456789")),
            test: false,
            is_read: false,
            retry_until: tokio::time::Instant::now() + self.patience,
            redactor: &self.redactor,
        };
        self.upstreams.send(&sending).await
    }
}

/// The same cases on every run.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
