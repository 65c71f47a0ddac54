//! The command line: one file per command.

mod caller;
mod calls;
mod completions;
mod diff;
mod doctor;
mod import;
mod init;
mod keygen;
mod output;
mod records;
mod run;
mod schema;
mod serve;
mod stdio;
mod validate;

use std::{path::PathBuf, process::ExitCode};

use clap::{Args, Parser, Subcommand};

use crate::catalog::Source;

/// Serves n8n workflows to AI agents as MCP tools.
#[derive(Parser)]
#[command(name = "hookgate", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    #[command(flatten)]
    catalog: CatalogPaths,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the catalog over HTTP
    Serve(serve::Options),
    /// Serve the catalog on stdin and stdout, for a client that starts its servers itself
    Stdio(stdio::Options),
    /// Make one call, along the same path as a client's
    Run(run::Options),
    /// Look at recorded calls, and decide on them
    Calls(calls::Options),
    /// Write a first catalog and its .env, and print the settings for a client
    Init(init::Options),
    /// Check the catalog, offline and without its secrets
    Validate(validate::Options),
    /// Show what a change to the catalog does to clients, access and approvals
    Diff(diff::Options),
    /// Check the catalog against the live upstreams, running no workflow
    Doctor(doctor::Options),
    /// Print draft tools for n8n's published webhooks, or for an MCP server's tools
    Import(import::Options),
    /// Print a new key and its hash
    Keygen(keygen::Options),
    /// Print the catalog's JSON Schema, for editors
    Schema,
    /// Print a completion script for a shell
    Completions(completions::Options),
}

#[derive(Args)]
struct CatalogPaths {
    /// A catalog file or folder; may be repeated [default: hookgate.yaml, .yml or .toml]
    #[arg(short, long = "config", value_name = "PATH", global = true)]
    config: Vec<PathBuf>,
}

pub fn main() -> ExitCode {
    let Cli { command, catalog } = Cli::parse();
    let source = Source { paths: catalog.config, flags: Vec::new() };
    dispatch(command, source).unwrap_or_else(|error| {
        eprintln!("{error:#}");
        ExitCode::FAILURE
    })
}

fn dispatch(command: Command, source: Source) -> anyhow::Result<ExitCode> {
    match command {
        Command::Serve(options) => block_on(options.run(source)),
        Command::Stdio(options) => block_on(options.run(source)),
        Command::Run(options) => block_on(options.run(source)),
        Command::Calls(options) => block_on(options.run(source)),
        Command::Init(options) => init::run(options, source),
        Command::Validate(options) => validate::run(options, source),
        Command::Diff(options) => diff::run(options, source),
        Command::Doctor(options) => block_on(doctor::run(options, source)),
        Command::Import(options) => block_on(import::run(options, source)),
        Command::Keygen(options) => keygen::run(options),
        Command::Schema => schema::run(),
        Command::Completions(options) => completions::run(options),
    }
}

/// Runs a command that needs the network or the store.
fn block_on(command: impl Future<Output = anyhow::Result<ExitCode>>) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(command);
    // A read of stdin cannot be interrupted, and must not hold up the exit.
    runtime.shutdown_background();
    result
}
