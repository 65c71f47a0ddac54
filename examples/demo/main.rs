//! `cargo run --example demo [-- --once]`: the real daemon on the example catalogs, and a real MCP client.

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/suite/support/n8n/mod.rs"]
mod n8n;
mod served;
mod tour;

use std::{env, io::stdout};

use anyhow::Context;
use clap::Parser;

use self::served::Workflows;

/// Serves examples/erp and examples/orders, and makes a few calls. It uses the n8n at N8N_URL, or else a stand-in.
#[derive(Parser)]
struct Options {
    /// Exit after the calls, instead of serving on
    #[arg(long)]
    once: bool,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    let workflows = match env::var("N8N_URL").ok().filter(|url| !url.is_empty()) {
        Some(url) => {
            println!("Using the n8n at {url}.");
            let secret = env::var("N8N_SIGNING_SECRET").context("N8N_URL needs N8N_SIGNING_SECRET beside it")?;
            Workflows { url, signing_secret: secret }
        }
        None => {
            println!("Using a stand-in for n8n. For a real one, see scripts/n8n, and set N8N_URL.");
            Workflows::stand_in().await
        }
    };

    let examples = tour::run(&workflows, &mut stdout()).await?;
    if !options.once {
        println!("\nStill serving. Ctrl-C stops it.");
        tokio::signal::ctrl_c().await?;
    }
    for example in examples {
        example.stop().await?;
    }
    Ok(())
}
