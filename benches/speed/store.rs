//! Writes, and reading the records back, as the store grows.

use std::time::Duration;

use anyhow::{Context, Result};

use crate::{
    alone::time,
    load::compare,
    report::{Target::AtLeast, figure, head, rate, rates_head, ratio},
    servers::{STORE, Server, catalog, hookgate},
};

pub async fn million(upstream: &str) -> Result<()> {
    let full = Server::hookgate(&catalog(upstream, 20), &[]).await?;
    let (mut stored, mut lists) = (0, Vec::new());
    for size in [100_000, 1_000_000] {
        while stored < size {
            stored += full.call("restock").over(256).run(Duration::from_secs(1)).await?.count;
        }
        let list = |filter: &[&str]| time(hookgate(&full.folder, &[&["calls", "list"], filter].concat())).map(figure);
        let (all, rare) = (list(&[])?, list(&["--state", "unknown", "--tool", "restock", "--caller", "agent"])?);
        let megabytes = std::fs::metadata(full.path(STORE))?.len() / 1_000_000;
        lists.push(format!("| {stored} | {megabytes} MB | {all} ms | {rare} ms |"));
    }

    let empty = Server::hookgate(&catalog(upstream, 20), &[]).await?;
    let [a, b] = compare([full.call("restock"), empty.call("restock")]).await?;
    head(&["", "A million records", "A new store", "Ratio", "Target"]);
    ratio("Durable writes on SQLite", "/s", a.per_second, b.per_second, AtLeast(0.8));
    println!();
    head(&["Records", "File", "`calls list`", "With three filters"]);
    println!("{}", lists.join("\n"));
    Ok(())
}

pub async fn postgres(upstream: &str) -> Result<()> {
    let url = std::env::var("BENCH_POSTGRES").context("BENCH_POSTGRES; use scripts/bench")?;
    let server = Server::hookgate(&catalog(upstream, 20), &["--store", &url]).await?;
    rates_head();
    for connections in [1, 64, 640] {
        let [writes] = compare([server.call("restock").over(connections)]).await?;
        rate(&format!("Durable writes on PostgreSQL, {connections} at a time"), writes);
    }
    rate("Replays, 64 at a time", compare([server.call("restock").always_the_same()]).await?[0]);
    Ok(())
}
