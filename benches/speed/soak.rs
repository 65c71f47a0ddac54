//! Ten minutes of reads and writes under constant reloads. Any failed call ends it.

use std::{fs, time::Duration};

use anyhow::Result;

use crate::{
    report::{figure, head},
    servers::{LOG, Server, catalog},
};

const MINUTE: Duration = Duration::from_secs(60);
const RELOADS_A_MINUTE: u32 = 60;

pub async fn run(upstream: &str) -> Result<()> {
    let server = Server::hookgate(&catalog(upstream, 20), &["--retention", "1m"]).await?;
    let (reads, writes, lists) =
        (server.call("stock").over(32), server.call("restock").over(32), server.list().over(1));
    let reload = async || {
        for number in 0..RELOADS_A_MINUTE {
            let text = if number % 10 == 5 { "tools: [".into() } else { catalog(upstream, 21 + number as usize % 7) };
            fs::write(server.path("next"), text)?;
            fs::rename(server.path("next"), server.path("hookgate.yaml"))?;
            tokio::time::sleep(MINUTE / RELOADS_A_MINUTE).await;
        }
        anyhow::Ok(())
    };
    head(&["Minute", "Reads", "Writes", "Memory"]);
    for minute in 1..=10 {
        let (reads, writes, ..) = tokio::try_join!(reads.run(MINUTE), writes.run(MINUTE), lists.run(MINUTE), reload())?;
        println!("| {minute} | {} | {} | {} MB |", reads.count, writes.count, figure(server.megabytes()?));
    }
    let log = std::io::BufReader::new(fs::File::open(server.path(LOG))?);
    let loads = std::io::BufRead::lines(log).map_while(Result::ok).filter(|line| line.contains("catalog loaded"));
    println!("\nNo call failed. {} catalogs were served.", loads.count());
    Ok(())
}
