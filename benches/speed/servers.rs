//! The two servers under test, each with the same tools.

use std::{
    env, fs,
    net::{SocketAddr, TcpListener},
    path::PathBuf,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::load::{Ask, Job};

pub const KEY: &str = "bench-key-5f1c0a7e93b24d68a1c7e0f2";
pub const OTHER_KEY: &str = "other-key-8d3b6e1f40a95c27b8e4d1a3";
pub const OPERATOR_KEY: &str = "operator-key-2a9f7c4e61d08b35f7a2";
pub const JWT_SECRET: &str = "issuer-secret-77d1c0b2e94a4f6b8a35c2d1";

pub const STORE: &str = "state/calls.db";
pub const LOG: &str = "state/log";

const DESCRIPTION: &str = "Stock level for one article in each warehouse. Use it when asked what can be shipped.";

/// Names of tools and of their webhooks. `note` also takes `text`, and `restock` writes.
const TOOLS: [&str; 4] = ["stock", "note", "rows_1mb", "restock"];

pub struct Server {
    pub address: SocketAddr,
    pub folder: TempDir,
    /// From the start of the process to its first list of tools.
    pub start_ms: f64,
    last_tool: String,
    child: Child,
}

fn tool_names(count: usize) -> impl Iterator<Item = String> {
    TOOLS.map(String::from).into_iter().chain((TOOLS.len()..count).map(|number| format!("stock_{number}")))
}

/// Ends in `tools`, so that more can be appended. Every tool has a schema of its own.
pub fn catalog(upstream: &str, tools: usize) -> String {
    let mut catalog = format!(
        "upstreams:\n  n8n: {{ url: '{upstream}', signing_secret: signing-secret-c61e84b07d2f93a5e1b8 }}\n\
         clients:\n  agent: {{ key: {KEY}, tools: ['*'] }}\n  other: {{ key: {OTHER_KEY}, tools: ['*'] }}\n\
         operators:\n  supervisor: {{ key: {OPERATOR_KEY} }}\ntools:\n"
    );
    for name in tool_names(tools) {
        let (read_only, text) = (name != "restock", if name == "note" { "      text: The note\n" } else { "" });
        catalog += &format!(
            "  {name}:\n    description: {DESCRIPTION}\n    webhook: {name}\n    read_only: {read_only}\n    input:\n      \
             sku: The article number for {name}\n{text}"
        );
    }
    catalog
}

/// The binary, with `folder`'s catalog and store.
pub fn hookgate(folder: &TempDir, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hookgate"));
    command.args(arguments).current_dir(folder).env("HOOKGATE_STORE", folder.path().join(STORE));
    command
}

/// On a real disk, since a temporary folder may be in memory, where a commit costs nothing.
pub fn folder_with(catalog: &str) -> Result<TempDir> {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?;
    fs::create_dir(folder.path().join("state"))?;
    fs::write(folder.path().join("hookgate.yaml"), catalog)?;
    Ok(folder)
}

impl Server {
    /// With metrics on, and its log going to a file.
    pub async fn hookgate(catalog: &str, flags: &[&str]) -> Result<Self> {
        let (folder, address) = (folder_with(catalog)?, free_address()?);
        let mut command = hookgate(&folder, &["serve", "--listen", &address.to_string()]);
        command.args(["--metrics-listen", "127.0.0.1:0"]).args(flags);
        let last_tool = catalog.lines().filter_map(|line| line.strip_prefix("  stock_")?.strip_suffix(':')).next_back();
        Self::start(command, folder, address, last_tool.map_or("stock".into(), |number| format!("stock_{number}")))
            .await
    }

    /// With no authentication, no metrics and no log of calls.
    pub async fn toolbox(upstream: &str, tools: usize) -> Result<Self> {
        let mut config =
            format!("kind: source\nname: n8n\ntype: http\nbaseUrl: {upstream}\nallowPrivateNetworks: true\n");
        for name in tool_names(tools) {
            let (field, parameter) = match name.as_str() {
                "note" => (r#", "text": {{json .text}}"#, "  - { name: text, type: string, description: The note }\n"),
                _ => ("", ""),
            };
            config += &format!(
                "---\nkind: tool\nname: {name}\ntype: http\nsource: n8n\nmethod: POST\npath: /webhook/{name}\n\
                 description: {DESCRIPTION}\nheaders: {{ Content-Type: application/json }}\n\
                 requestBody: '{{\"sku\": {{{{json .sku}}}}{field} }}'\nbodyParams:\n  \
                 - {{ name: sku, type: string, description: The article number for {name} }}\n{parameter}"
            );
        }
        let (folder, address) = (folder_with(&config)?, free_address()?);
        let mut command = Command::new(env::var("TOOLBOX_BIN").context("TOOLBOX_BIN; use scripts/bench")?);
        command.current_dir(&folder).args([
            "--config",
            "hookgate.yaml",
            "--disable-version-check",
            "--log-level",
            "WARN",
        ]);
        command.args(["--port", &address.port().to_string()]);
        Self::start(command, folder, address, format!("stock_{}", tools - 1)).await
    }

    async fn start(mut command: Command, folder: TempDir, address: SocketAddr, last_tool: String) -> Result<Self> {
        let began = Instant::now();
        let child = command.stdout(Stdio::null()).stderr(fs::File::create(folder.path().join(LOG))?).spawn()?;
        let mut server = Self { address, folder, start_ms: 0.0, last_tool, child };
        while server.list().over(1).run(Duration::ZERO).await.is_err() {
            let is_alive = server.child.try_wait()?.is_none() && began.elapsed() < Duration::from_secs(60);
            ensure!(is_alive, "it did not start: {}", fs::read_to_string(server.path(LOG))?);
            tokio::time::sleep(Duration::from_micros(200)).await;
        }
        server.start_ms = began.elapsed().as_secs_f64() * 1000.0;
        Ok(server)
    }

    pub fn call(&self, tool: &'static str) -> Job {
        Job::call(self.address, KEY, tool)
    }

    pub fn list(&self) -> Job {
        Job { ask: Ask::List(format!("\"{}\"", self.last_tool)), ..self.call("").over(16) }
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    /// Resident now.
    pub fn megabytes(&self) -> Result<f64> {
        self.status("VmRSS:")
    }

    pub fn peak_megabytes(&self) -> Result<f64> {
        self.status("VmHWM:")
    }

    fn status(&self, field: &str) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id()))?;
        let value = status.lines().find_map(|line| line.strip_prefix(field)).context("no such field")?;
        Ok(value.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e6)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?)
}
