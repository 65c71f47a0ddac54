//! Sending MCP requests, and checking every reply.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use tokio::task::JoinSet;

use crate::wire::{Connection, Message, contains};

pub const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}"#;
pub const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

const MODERN_META: &str = r#""_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},"io.modelcontextprotocol/clientInfo":{"name":"bench","version":"1"}}"#;

const ROUNDS: usize = 7;
const ROUND: Duration = Duration::from_secs(1);
const WARM_UP: Duration = Duration::from_millis(500);

/// No two calls of a run are alike, unless a job asks for that.
static NEXT: AtomicU64 = AtomicU64::new(1);

#[derive(Clone)]
pub struct Job {
    pub address: SocketAddr,
    pub path: String,
    pub key: String,
    pub connections: usize,
    pub ask: Ask,
    pub is_modern: bool,
    pub needs_session: bool,
    /// How long it runs at a stretch, when it takes turns with others.
    pub round: Duration,
}

#[derive(Clone)]
pub enum Ask {
    /// `more` holds further arguments, each after a comma. With `same`, every call is the same one.
    Call { tool: &'static str, more: Arc<str>, same: bool },
    /// The reply must hold this name.
    List(String),
}

#[derive(Clone, Copy, Default)]
pub struct Measure {
    pub per_second: f64,
    pub p50_ms: f64,
    pub p99_ms: f64,
    pub count: usize,
}

impl Job {
    pub fn call(address: SocketAddr, key: &str, tool: &'static str) -> Self {
        let (path, ask) = ("/mcp".into(), Ask::Call { tool, more: "".into(), same: false });
        Self {
            address,
            path,
            key: key.into(),
            connections: 64,
            ask,
            is_modern: false,
            needs_session: false,
            round: ROUND,
        }
    }

    pub fn over(self, connections: usize) -> Self {
        Self { connections, ..self }
    }

    pub fn with(mut self, arguments: &str) -> Self {
        if let Ask::Call { more, .. } = &mut self.ask {
            *more = format!(",{arguments}").into();
        }
        self
    }

    pub fn always_the_same(mut self) -> Self {
        if let Ask::Call { same, .. } = &mut self.ask {
            *same = true;
        }
        self
    }

    /// The next request, and what its reply must hold.
    pub fn request(&self) -> (String, String) {
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        let (meta, comma) = if self.is_modern { (MODERN_META, ",") } else { ("", "") };
        match &self.ask {
            Ask::Call { tool, more, same } => {
                let sku = format!("A-{}x", if *same { 0 } else { id });
                let params = format_args!(r#"{meta}{comma}"name":"{tool}","arguments":{{"sku":"{sku}"{more}}}"#);
                (format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{{params}}}}}"#), sku)
            }
            Ask::List(name) => {
                (format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/list","params":{{{meta}}}}}"#), name.clone())
            }
        }
    }

    pub fn head(&self, method: &str, path: &str) -> String {
        let protocol = match (&self.ask, self.is_modern) {
            (_, false) => "2025-11-25".to_owned(),
            (Ask::Call { tool, .. }, true) => format!("2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: {tool}"),
            (Ask::List(_), true) => "2026-07-28\r\nmcp-method: tools/list".to_owned(),
        };
        format!(
            "{method} {path} HTTP/1.1\r\nhost: {}\r\nauthorization: Bearer {}\r\ncontent-type: application/json\r\n\
             accept: application/json, text/event-stream\r\nmcp-protocol-version: {protocol}\r\n",
            self.address, self.key
        )
    }

    /// Each connection makes at least one call, and begins none after `span`.
    pub async fn run(&self, span: Duration) -> Result<Measure> {
        Measure::of(self.connections, || self.clone().keep_calling(span)).await
    }

    async fn keep_calling(self, span: Duration) -> Result<Vec<Duration>> {
        let (mut connection, mut head) = (Connection::to(self.address).await?, self.head("POST", &self.path));
        if self.needs_session {
            connection.send(&head, INITIALIZE).await?;
            head +=
                &format!("mcp-session-id: {}\r\n", connection.receive().await?.header("mcp-session-id").unwrap_or(""));
            connection.send(&head, INITIALIZED).await?;
            connection.receive().await?;
        }
        let (began, mut times) = (Instant::now(), Vec::new());
        while times.is_empty() || began.elapsed() < span {
            let (request, expected) = self.request();
            let sent = Instant::now();
            connection.send(&head, &request).await?;
            let Message { body, .. } = connection.receive().await?;
            times.push(sent.elapsed());
            check(&body, &expected)?;
        }
        Ok(times)
    }
}

pub fn check(reply: &[u8], expected: &str) -> Result<()> {
    let is_right =
        contains(reply, expected) && contains(reply, r#""result":"#) && !contains(reply, r#""isError":true"#);
    ensure!(is_right, "a wrong reply: {}", String::from_utf8_lossy(&reply[..reply.len().min(600)]));
    Ok(())
}

impl Measure {
    /// Runs `count` callers at once. Each gives the times of its calls.
    pub async fn of<F>(count: usize, caller: impl Fn() -> F) -> Result<Self>
    where
        F: Future<Output = Result<Vec<Duration>>> + Send + 'static,
    {
        let began = Instant::now();
        let callers: JoinSet<_> = (0..count).map(|_| caller()).collect();
        let times = callers.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(Self::over(began.elapsed(), times.concat()))
    }

    pub fn over(span: Duration, mut times: Vec<Duration>) -> Self {
        times.sort();
        let (count, at) = (times.len(), |share: usize| times[times.len() * share / 100].as_secs_f64() * 1000.0);
        Self { per_second: count as f64 / span.as_secs_f64(), p50_ms: at(50), p99_ms: at(99), count }
    }
}

/// The jobs take turns, so that a noisy moment hits them alike. Each figure is the median of its rounds.
pub async fn compare<const N: usize>(jobs: [Job; N]) -> Result<[Measure; N]> {
    let mut rounds = [const { Vec::new() }; N];
    for job in &jobs {
        job.run(WARM_UP).await?;
    }
    for _ in 0..ROUNDS {
        for (job, rounds) in jobs.iter().zip(&mut rounds) {
            rounds.push(job.run(job.round).await?);
        }
    }
    Ok(rounds.map(|rounds| Measure {
        per_second: median(rounds.iter().map(|round| round.per_second)),
        p50_ms: median(rounds.iter().map(|round| round.p50_ms)),
        p99_ms: median(rounds.iter().map(|round| round.p99_ms)),
        count: rounds.iter().map(|round| round.count).sum(),
    }))
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
