//! The catalog and the commands that need no daemon.

mod access_rules;
mod arguments;
mod commands;
mod diagnostics;
mod diff;
mod diff_output;
mod errors;
mod garbled;
mod limits;
mod nothing_by_omission;
mod published;
mod pull_request;
mod saved_forms;
mod variables;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use hookgate::{
    catalog::{Catalog, Diagnostics, Source},
    domain::Object,
};
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

use crate::support::{Output, Value};

const N8N: &str = "upstreams:\n  n8n: { url: 'http://localhost:5678' }\n";

/// A folder of files, which a load or a command sees as a user's own.
struct Folder(TempDir);

impl Folder {
    fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With this `hookgate.yaml`.
    fn of(catalog: impl AsRef<[u8]>) -> Self {
        Self::empty().with("hookgate.yaml", catalog)
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn source(&self, name: &str) -> Source {
        Source { paths: vec![self.path(name)], flags: Vec::new() }
    }

    /// All of its catalog files, as `serve` loads them.
    fn load(&self) -> Result<Catalog, Diagnostics> {
        self.source("").load()
    }

    #[track_caller]
    fn loaded(&self) -> Catalog {
        self.load().unwrap_or_else(|errors| panic!("{errors}"))
    }

    #[track_caller]
    fn errors(&self) -> String {
        let errors = self.load().err().expect("the catalog loads");
        errors.to_string().replace(self.path("").to_str().unwrap(), "")
    }

    /// The binary in this folder, with no variables but `HOME`.
    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hookgate"));
        command.args(args).current_dir(self.0.path()).env_clear().env("HOME", self.0.path());
        command
    }

    async fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(args);
        git.current_dir(self.0.path()).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        Output::of(git).await.ok().to_owned()
    }

    async fn run(&self, args: &[&str]) -> Output {
        Output::of(self.command(args)).await
    }
}

/// A catalog of the write tool `t`, which has these further keys.
fn tool(keys: &str) -> String {
    format!("{N8N}tools:\n  t: {{ description: d, webhook: t, {keys} }}\n")
}

fn object(value: Value) -> Object {
    serde_json::from_value(value).unwrap()
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The same cases on every run, unless PROPTEST_RNG_SEED or PROPTEST_CASES asks for others.
fn seeded(cases: u32) -> Config {
    let usual = Config::default();
    let rng_seed = if usual.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { usual.rng_seed };
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { usual.cases } else { cases };
    Config { cases, rng_seed, failure_persistence: None, ..usual }
}
