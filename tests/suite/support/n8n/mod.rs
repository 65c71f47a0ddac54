//! A stand-in for n8n that keeps every request. The demo shares this folder, so it uses nothing else of the suite.

mod answer;
mod examples;
mod request;

use std::{
    collections::HashMap,
    io,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::body::Body;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

pub use self::{
    answer::{Answer, Row},
    request::Request,
};

/// How long anything may take before a test gives up. It is ample, as no test measures time.
pub const PATIENCE: Duration = Duration::from_secs(90);

type Workflow = Arc<dyn Fn(&Request) -> Answer + Send + Sync>;

/// Paths are given as a catalog writes them. One without a workflow answers `{"run": N, "got": ARGUMENTS}`.
#[derive(Clone)]
pub struct N8n {
    pub url: String,
    webhooks: Arc<Mutex<HashMap<String, Webhook>>>,
}

#[derive(Default)]
struct Webhook {
    workflow: Option<Workflow>,
    held_until: Option<CancellationToken>,
    requests: Vec<Request>,
}

/// Answers wait until this is released or dropped.
#[must_use]
pub struct Hold(#[expect(dead_code, reason = "acts when dropped")] DropGuard);

impl Hold {
    pub fn release(self) {}
}

impl N8n {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let n8n = Self { url: format!("http://{}", listener.local_addr().unwrap()), webhooks: Arc::default() };
        tokio::spawn(n8n.clone().accept(listener));
        n8n
    }

    pub fn on(&self, path: &str, workflow: impl Fn(&Request) -> Answer + Send + Sync + 'static) {
        self.webhook(path, |webhook| webhook.workflow = Some(Arc::new(workflow)));
    }

    pub fn answers(&self, path: &str, answer: Answer) {
        self.on(path, move |_| answer.clone());
    }

    pub fn hold(&self, path: &str) -> Hold {
        let released = CancellationToken::new();
        self.webhook(path, |webhook| webhook.held_until = Some(released.clone()));
        Hold(released.drop_guard())
    }

    pub fn hits(&self, path: &str) -> usize {
        self.webhook(path, |webhook| webhook.requests.len())
    }

    pub fn requests(&self, path: &str) -> Vec<Request> {
        self.webhook(path, |webhook| webhook.requests.clone())
    }

    pub fn all_requests(&self) -> Vec<Request> {
        self.webhooks.lock().unwrap().values().flat_map(|webhook| webhook.requests.clone()).collect()
    }

    /// Waits for a request to `path`. The first is number 1.
    pub async fn request(&self, path: &str, number: usize) -> Request {
        let arrived = async || self.webhook(path, |webhook| webhook.requests.get(number - 1).cloned());
        eventually(&format!("request {number} to {path}"), arrived).await
    }

    fn webhook<T>(&self, path: &str, with: impl FnOnce(&mut Webhook) -> T) -> T {
        with(self.webhooks.lock().unwrap().entry(path.to_owned()).or_default())
    }

    async fn accept(self, listener: TcpListener) {
        while let Ok((stream, _)) = listener.accept().await {
            let n8n = self.clone();
            let _ = stream.set_nodelay(true);
            let service = service_fn(move |request| n8n.clone().run(request));
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    }

    async fn run(self, request: http::Request<Incoming>) -> io::Result<http::Response<Body>> {
        let mut request = Request::read(request).await?;
        let (workflow, held_until) = self.webhook(&request.path.clone(), |webhook| {
            request.number = webhook.requests.len() + 1;
            webhook.requests.push(request.clone());
            (webhook.workflow.clone(), webhook.held_until.clone())
        });
        if let Some(released) = held_until {
            released.cancelled().await;
        }
        let by_default = || Answer::json(json!({ "run": request.number, "got": request.arguments() }));
        workflow.map_or_else(by_default, |workflow| workflow(&request)).send().await
    }
}

/// A client for loopback, which needs neither a proxy nor the system's certificates.
pub fn http() -> reqwest::Client {
    let builder = reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none());
    builder.pool_idle_timeout(Duration::from_secs(2)).timeout(PATIENCE).build().unwrap()
}

/// Asks until there is an answer.
pub async fn eventually<T>(what: &str, mut ask: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(answer) = ask().await {
            return answer;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        tokio::time::sleep((started.elapsed() / 8).clamp(Duration::from_millis(5), Duration::from_millis(250))).await;
    }
}
