//! `hookgate init`.

use std::{
    fs::{self, File},
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, anyhow, bail, ensure};
use clap::Args;
use serde_json::json;

use super::{keygen::NewKey, output::print};
use crate::catalog::{DEFAULT_NAMES, Source, base_url};

const TEMPLATE: &str = include_str!("init.yaml");

#[derive(Args)]
pub struct Options {
    /// Where n8n is
    #[arg(long, value_name = "URL", default_value = "http://localhost:5678")]
    n8n_url: String,
}

pub fn run(options: Options, source: Source) -> anyhow::Result<ExitCode> {
    let n8n_url = base_url(&options.n8n_url).map_err(|cause| anyhow!("--n8n-url: {cause}"))?;
    let catalog = catalog_path(&source)?;
    let dotenv = catalog.with_file_name(".env");
    let twins = DEFAULT_NAMES.map(|name| catalog.with_file_name(name));
    if let Some(taken) =
        [&catalog].into_iter().chain(&twins).chain([&dotenv]).find(|path| path.symlink_metadata().is_ok())
    {
        bail!("{} exists, and `init` overwrites nothing. Name another folder with -c.", taken.display());
    }

    let (client, operator, signing) = (NewKey::generate()?, NewKey::generate()?, NewKey::generate()?);
    // In single quotes nothing is special, bar the quote itself.
    let n8n_url = n8n_url.replace('\'', "%27");
    let secrets = format!("N8N_URL='{n8n_url}'\nN8N_SIGNING_SECRET={}\nCLIENT_KEY={}\n", signing.key, client.key);
    let folder = catalog.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder).with_context(|| format!("{} cannot be made", folder.display()))?;
    // Git is told first, so that the secrets are never there to be added.
    ignore_dotenv(&catalog.with_file_name(".gitignore"))?;
    create(&dotenv, &secrets, 0o600)?;
    create(&catalog, &TEMPLATE.replace("OPERATOR_KEY_SHA256", &operator.key_sha256), 0o644)?;

    let server = json!({
        "type": "http",
        "url": "http://127.0.0.1:8787/mcp",
        "headers": { "Authorization": format!("Bearer {}", client.key) },
    });
    let config = if source.paths.is_empty() { String::new() } else { format!(" -c {catalog:?}") };
    print(format_args!(
        "Wrote {catalog}, and its secrets to {dotenv}, which Git ignores.

1. Point the tool get_stock at a published webhook of your n8n, or put your own tools in its place.
2. Start the server: hookgate serve{config}
3. Paste this into your MCP client's settings:

{settings:#}

The operator's key signs in to http://127.0.0.1:8787/console. It is saved nowhere, so keep it now:

{operator}",
        catalog = catalog.display(),
        dotenv = dotenv.display(),
        settings = json!({ "mcpServers": { "hookgate": server } }),
        operator = operator.key,
    ))?;
    Ok(ExitCode::SUCCESS)
}

/// `-c` names a YAML file, or else a folder for one.
fn catalog_path(source: &Source) -> anyhow::Result<PathBuf> {
    ensure!(source.paths.len() <= 1, "`init` writes one catalog, so it takes one --config.");
    let path = source.paths.first().cloned().unwrap_or_default();
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("yaml" | "yml") => Ok(path),
        Some("toml") => bail!("`init` writes YAML. Name a .yaml file or a folder."),
        _ => Ok(path.join(DEFAULT_NAMES[0])),
    }
}

fn ignore_dotenv(gitignore: &Path) -> anyhow::Result<()> {
    let append = || {
        let rules = match fs::read(gitignore) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            bytes => String::from_utf8_lossy(&bytes?).into_owned(),
        };
        // A later rule with ! may take the file in again.
        let last = rules.lines().rfind(|rule| rule.starts_with('!') || [".env", "/.env"].contains(rule));
        if last.is_some_and(|rule| !rule.starts_with('!')) {
            return Ok(());
        }
        let line_end = if rules.is_empty() || rules.ends_with('\n') { "" } else { "\n" };
        writeln!(File::options().append(true).create(true).open(gitignore)?, "{line_end}.env")
    };
    append().with_context(|| format!("{} cannot be written", gitignore.display()))
}

#[cfg_attr(not(unix), expect(unused_variables))]
fn create(path: &Path, text: &str, mode: u32) -> anyhow::Result<()> {
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    let written = options.open(path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("{} cannot be written", path.display()))
}
