//! Hookgate before a real n8n, beside n8n's own MCP Server Trigger. `benches/parts.js` publishes the workflows.

use std::{env, time::Duration};

use anyhow::{Context, Result};

use crate::{
    load::{Job, compare},
    report::{Target::AtLeast, head, ratio},
    servers::{KEY, Server},
};

/// Long enough for a few dozen calls.
const ROUND: Duration = Duration::from_secs(2);

pub async fn run() -> Result<()> {
    let setting = |name| env::var(name).with_context(|| format!("{name}; use scripts/bench"));
    let (address, secret) = (setting("BENCH_N8N")?, setting("BENCH_N8N_SECRET")?);
    let tool = |(name, more)| {
        format!("  {name}: {{ description: Stock, read_only: true, input: {{ sku: Article }}, {more} }}\n")
    };
    let tools = [
        ("stock", "webhook: plain"),
        ("signed", "webhook: signed"),
        ("shim", "webhook: shim"),
        ("cached", "webhook: plain, cache: 30s"),
    ];
    let catalog = format!(
        "upstreams:\n  n8n: {{ url: 'http://{address}', signing_secret: '{secret}' }}\n\
         clients:\n  agent: {{ key: {KEY}, tools: ['*'] }}\ntools:\n{}",
        tools.map(tool).concat()
    );
    let server = Server::hookgate(&catalog, &[]).await?;
    let trigger = Job { path: "/mcp/trigger".into(), needs_session: true, ..Job::call(address.parse()?, KEY, "stock") };

    head(&["", "Hookgate", "MCP Server Trigger", "Ratio", "Target"]);
    let jobs = [server.call("stock"), server.call("signed"), server.call("shim"), trigger.clone()]
        .map(|job| Job { round: ROUND, ..job.over(1) });
    // Node takes a while to reach its speed.
    for job in &jobs {
        job.run(3 * ROUND).await?;
    }
    let [plain, signed, shim, theirs] = compare(jobs).await?;
    for (what, ours, target) in
        [("Webhook node", plain, 2.0), ("Webhook node with JWT Auth", signed, 2.0), ("Hookgate Trigger", shim, 1.0)]
    {
        ratio(&format!("{what}, one connection"), "/s", ours.per_second, theirs.per_second, AtLeast(target));
    }
    let [ours, theirs] = compare([server.call("cached").always_the_same(), trigger].map(|job| job.over(16))).await?;
    ratio("A cached read, 16 connections", "/s", ours.per_second, theirs.per_second, AtLeast(500.0));
    Ok(())
}
