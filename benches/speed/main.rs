//! The benchmark. `scripts/bench` installs what it needs and runs it; docs/speed.md has the method.

mod alone;
mod load;
mod n8n;
mod peers;
mod report;
mod servers;
mod soak;
mod store;
mod transports;
mod upstream;
mod wire;

use anyhow::{Result, bail};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let upstream = upstream::start()?;
    for group in std::env::args().skip(1).filter(|argument| !argument.starts_with("--")) {
        println!("\n## {group}\n");
        match group.as_str() {
            "peers" => peers::run(&upstream).await?,
            "features" => alone::features(&upstream).await?,
            "catalogs" => alone::catalogs(&upstream).await?,
            "waiting" => alone::waiting(&upstream).await?,
            "million" => store::million(&upstream).await?,
            "postgres" => store::postgres(&upstream).await?,
            "n8n" => n8n::run().await?,
            "soak" => soak::run(&upstream).await?,
            other => bail!("there is no group {other:?}"),
        }
    }
    Ok(())
}
