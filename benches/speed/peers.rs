//! Hookgate beside Google's MCP Toolbox.

use std::time::Duration;

use anyhow::Result;

use crate::{
    load::{Job, compare, median},
    report::{
        Target::{AtLeast, AtMost},
        head, ratio,
    },
    servers::{Server, catalog},
    upstream::rows,
};

const THIRD: f64 = 1.0 / 3.0;

pub async fn run(upstream: &str) -> Result<()> {
    let start = async |tools| {
        anyhow::Ok([Server::hookgate(&catalog(upstream, tools), &[]).await?, Server::toolbox(upstream, tools).await?])
    };
    head(&["", "Hookgate", "Toolbox", "Ratio", "Target"]);

    let both = start(20).await?;
    let [ours, theirs] = &both;
    tokio::time::sleep(Duration::from_secs(2)).await;
    ratio("Memory, idle", " MB", ours.megabytes()?, theirs.megabytes()?, AtMost(THIRD));
    for (protocol, is_modern) in [("2025-11-25", false), ("2026-07-28", true)] {
        let [a, b] = compare(both.each_ref().map(|server| Job { is_modern, ..server.call("stock") })).await?;
        ratio(&format!("`tools/call`, 64 connections, {protocol}"), "/s", a.per_second, b.per_second, AtLeast(2.5));
        ratio("… its p99", " ms", a.p99_ms, b.p99_ms, AtMost(THIRD));
    }
    ratio("Memory, peak under that load", " MB", ours.peak_megabytes()?, theirs.peak_megabytes()?, AtMost(THIRD));

    let [a, b] = compare(both.each_ref().map(|server| server.call("stock").over(1))).await?;
    ratio("`tools/call`, one connection, p50", " ms", a.p50_ms, b.p50_ms, AtMost(2.0 * THIRD));

    let text = format!(r#""text":{}"#, serde_json::Value::from(rows(88_000)));
    let rate = async |what: &str, jobs: [Job; 2], target| {
        let [a, b] = compare(jobs).await?;
        ratio(what, "/s", a.per_second, b.per_second, AtLeast(target));
        anyhow::Ok(())
    };
    rate("100 KB of arguments", both.each_ref().map(|server| server.call("note").with(&text).over(16)), 2.0).await?;
    rate("A 1 MB result", both.each_ref().map(|server| server.call("rows_1mb").over(16)), 2.0).await?;
    rate("Durable writes on SQLite, beside plain calls", [ours.call("restock"), theirs.call("stock")], 1.0).await?;
    drop(both);

    for tools in [20, 1000] {
        let both = start(tools).await?;
        rate(&format!("`tools/list`, {tools} tools"), both.each_ref().map(Server::list), 2.0).await?;
        drop(both);

        let mut starts = Vec::new();
        for _ in 0..7 {
            starts.push(start(tools).await?.map(|server| server.start_ms));
        }
        let [a, b] = [0, 1].map(|which| median(starts.iter().map(|both| both[which])));
        ratio(&format!("Start to first answer, {tools} tools"), " ms", a, b, AtMost(THIRD));
    }
    Ok(())
}
