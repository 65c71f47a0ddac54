//! The daemon on a catalog and a store of its own.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Mutex},
};

use serde_json::Value;
use tempfile::TempDir;

use super::{Client, Db, Exchange, N8n, Output, Process, Reply, http};

/// A catalog reads each of these from the variable of the same name.
pub const CLIENT_KEY: &str = "agent-key-5f1c0a7e93b24d68a1c7e0f2";
pub const OTHER_KEY: &str = "other-key-8d3b6e1f40a95c27b8e4d1a3";
pub const OPERATOR_KEY: &str = "operator-key-2a9f7c4e61d08b35f7a2";
pub const SIGNING_SECRET: &str = "signing-secret-c61e84b07d2f93a5e1b8";

/// A catalog gets each of these sections unless it has its own.
const USUAL_SECTIONS: [(&str, &str); 3] = [
    ("upstreams:", "n8n: { url: '${N8N_URL}', signing_secret: '${SIGNING_SECRET}' }"),
    ("clients:", "agent: { key: '${CLIENT_KEY}', tools: ['*'] }\n  other: { key: '${OTHER_KEY}', tools: ['*'] }"),
    ("operators:", "supervisor: { key: '${OPERATOR_KEY}' }"),
];

/// All that replicas share. It can run commands before, or without, a daemon.
#[derive(Clone)]
pub struct Setup {
    pub n8n: N8n,
    pub db: Arc<Db>,
    /// What `-c` names: at first `hookgate.yaml` in `folder`.
    pub config: PathBuf,
    folder: Arc<TempDir>,
    env: BTreeMap<String, String>,
    shell_prelude: Option<String>,
}

impl Setup {
    pub async fn new(catalog: &str) -> Self {
        Self::on(Db::sqlite(), catalog).await
    }

    pub async fn on(db: Db, catalog: &str) -> Self {
        let (n8n, folder) = (N8n::start().await, TempDir::new().unwrap());
        let env = [
            ("HOME", folder.path().to_str().unwrap()),
            ("HOOKGATE_STORE", &db.setting()),
            ("N8N_URL", &n8n.url),
            ("N8N_SIGNING_SECRET", SIGNING_SECRET),
            ("SIGNING_SECRET", SIGNING_SECRET),
            ("CLIENT_KEY", CLIENT_KEY),
            ("OTHER_KEY", OTHER_KEY),
            ("OPERATOR_KEY", OPERATOR_KEY),
        ];
        let env = env.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let config = folder.path().join("hookgate.yaml");
        fs::write(&config, Self::completed(catalog)).unwrap();
        Self { n8n, db: db.into(), config, folder: folder.into(), env, shell_prelude: None }
    }

    /// The catalog of `examples/NAME`, with the stand-in playing its workflows.
    pub async fn example(db: Db, name: &str) -> Self {
        let setup = Self::on(db, "").await;
        let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name);
        fs::copy(example.join("hookgate.yaml"), &setup.config).unwrap();
        setup.n8n.play_examples(SIGNING_SECRET);
        setup
    }

    pub fn completed(catalog: &str) -> String {
        let missing = USUAL_SECTIONS.iter().filter(|(key, _)| !catalog.lines().any(|line| line.starts_with(key)));
        missing.map(|(key, entries)| format!("{key}\n  {entries}\n")).collect::<String>() + catalog
    }

    /// The outcomes that wait for the store.
    pub fn files_set_aside(&self) -> Vec<PathBuf> {
        let within = |folder| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
        let parent = match &*self.db {
            Db::Sqlite(folder) => folder.path().to_owned(),
            Db::Postgres(_) => self.folder().join(".local/state/hookgate"),
        };
        within(parent).filter(|path| path.extension().is_some_and(|it| it == "unsaved")).flat_map(within).collect()
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// An empty value unsets a `HOOKGATE_*` variable.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Runs each command after these words of shell, such as a `ulimit`.
    pub fn under(self, shell_prelude: &str) -> Self {
        Self { shell_prelude: Some(shell_prelude.into()), ..self }
    }

    /// The binary with this catalog, and no variables but these.
    pub fn command(&self, args: &[&str]) -> Command {
        let binary = env!("CARGO_BIN_EXE_hookgate");
        let mut command = Command::new(binary);
        if let Some(prelude) = &self.shell_prelude {
            command = Command::new("/bin/sh");
            command.args(["-c", &format!("{prelude}; exec \"$0\" \"$@\""), binary]);
        }
        command.args(args).arg("-c").arg(&self.config).current_dir(self.folder()).env_clear().envs(&self.env);
        command
    }

    pub async fn cli(&self, args: &[&str]) -> Output {
        Output::of(self.command(args)).await
    }

    /// A command with the key of the operator `supervisor`.
    pub async fn operate(&self, args: &[&str]) -> Output {
        self.clone().env("HOOKGATE_OPERATOR_KEY", OPERATOR_KEY).cli(args).await
    }

    /// Starts `serve` without waiting for it to listen.
    pub fn spawn(&self) -> Process {
        Process::spawn(self.command(&["serve", "--listen", "127.0.0.1:0", "--log-format", "json"]))
    }

    /// Called again, it starts a replica.
    pub async fn start(&self) -> TestApp {
        let (daemon, base) = (self.spawn(), Arc::<Mutex<String>>::default());
        let app = TestApp { setup: self.clone(), daemon, client: Client::new(base.clone()), base };
        app.learn_address().await;
        app
    }
}

/// A daemon that listens. It derefs to its `Setup`, for `app.n8n`, `app.db` and `app.cli(…)`.
pub struct TestApp {
    pub setup: Setup,
    pub daemon: Process,
    base: Arc<Mutex<String>>,
    client: Client,
}

impl std::ops::Deref for TestApp {
    type Target = Setup;

    fn deref(&self) -> &Setup {
        &self.setup
    }
}

impl TestApp {
    pub async fn start(catalog: &str) -> Self {
        Setup::new(catalog).await.start().await
    }

    pub async fn on(db: Db, catalog: &str) -> Self {
        Setup::on(db, catalog).await.start().await
    }

    pub async fn replica(&self) -> Self {
        self.setup.start().await
    }

    /// Stops the daemon with SIGTERM, unless it has ended, and starts another. That gets a new port, which clients follow.
    pub async fn restart(&mut self) {
        if self.daemon.is_running() {
            self.stop().await;
        }
        self.daemon = self.setup.spawn();
        self.learn_address().await;
    }

    pub async fn stop(&mut self) {
        self.daemon.signal("TERM");
        assert!(self.daemon.exit().await.success());
    }

    /// Replaces the catalog, and waits until the new one is served.
    pub async fn reload(&self, catalog: &str) {
        let loads = self.daemon.logged("catalog loaded").len();
        let draft = self.folder().join(".draft");
        fs::write(&draft, Setup::completed(catalog)).unwrap();
        fs::rename(draft, &self.config).unwrap();
        self.daemon.line("catalog loaded", loads + 1).await;
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base.lock().unwrap())
    }

    /// The client `agent`.
    pub fn client(&self) -> Client {
        self.client.clone()
    }

    pub fn call(&self, tool: &str, arguments: Value) -> impl Future<Output = Reply> + use<> {
        self.client.call(tool, arguments)
    }

    pub async fn get(&self, path: &str) -> Exchange {
        Exchange::of(http().get(self.url(path))).await.unwrap()
    }

    /// Posts to a callback or decision URL on this replica, whichever one issued it.
    pub async fn post_to(&self, link: &str, body: Value) -> Exchange {
        let path = url::Url::parse(link).unwrap().path().to_owned();
        Exchange::of(http().post(self.url(&path)).json(&body)).await.unwrap()
    }

    async fn learn_address(&self) {
        let listening = self.daemon.line("listening", 1).await;
        *self.base.lock().unwrap() = format!("http://{}", listening["address"].as_str().unwrap());
    }
}
