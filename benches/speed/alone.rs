//! What no peer has, at its usual size and at ten times that.

use std::{
    fs,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use jsonwebtoken::{EncodingKey, Header, get_current_timestamp};
use serde_json::json;

use crate::{
    load::{Job, compare, median},
    report::{figure, head, rate, rates_head},
    servers::{JWT_SECRET, KEY, OTHER_KEY, Server, catalog, hookgate},
    transports,
    upstream::{SLOW, rows},
};

const FEATURES: &str = "  cached: { description: Cached, webhook: stock, read_only: true, cache: 1h, input: { sku: Article } }
  rows_10kb: { description: Rows, webhook: rows_10kb, read_only: true, input: { sku: Article } }
  rows_100kb: { description: Rows, webhook: rows_100kb, read_only: true, input: { sku: Article } }
  jq_10kb: { description: Rows, webhook: rows_10kb, read_only: true, input: { sku: Article }, jq: 'map({id, sku})' }
  jq_100kb: { description: Rows, webhook: rows_100kb, read_only: true, input: { sku: Article }, jq: 'map({id, sku})' }
  write_10kb: { description: Rows, webhook: rows_10kb, input: { sku: Article } }
  write_100kb: { description: Rows, webhook: rows_100kb, input: { sku: Article } }
  lines:
    description: Lines
    webhook: stock
    read_only: true
    input:
      sku: Article
      lines: { type: array, items: { type: object, required: [id], properties: { id: { type: integer }, price: { type: number } } } }
";

pub async fn features(upstream: &str) -> Result<()> {
    let issuer = format!(
        "clients:\n  staff: {{ jwt: {{ issuer: 'https://id.example.com', audience: bench, secret: {JWT_SECRET}, require: {{ groups: support }} }}, tools: ['*'] }}\n"
    );
    let server = Server::hookgate(&(catalog(upstream, 20).replace("clients:\n", &issuer) + FEATURES), &[]).await?;
    let claims = json!({
        "iss": "https://id.example.com", "aud": "bench", "sub": "user-1", "groups": ["staff", "support"],
        "exp": get_current_timestamp() + 3600,
    });
    let token = jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(JWT_SECRET.as_bytes())?)?;
    let front = Server::hookgate(&in_front_of(&server), &[]).await?;
    rates_head();

    let [by_key, by_jwt] = compare([server.call("stock"), Job { key: token, ..server.call("stock") }]).await?;
    rate("A caller with a key", by_key);
    rate(&format!("A caller with a JWT ({:.0}% of that)", 100.0 * by_jwt.per_second / by_key.per_second), by_jwt);
    for (what, job) in [("A cached read", "cached"), ("A replay", "restock")] {
        rate(what, compare([server.call(job).always_the_same()]).await?[0]);
    }
    rate("stdio", transports::stdio(&server, server.call("stock")).await?);
    rate("HTTP+SSE", transports::sse(server.call("stock")).await?);
    rate("An MCP upstream, which is a second Hookgate", compare([front.call("stock")]).await?[0]);

    for (size, bytes, [plain, jq, write]) in [
        ("10 KB", 10_000, ["rows_10kb", "jq_10kb", "write_10kb"]),
        ("100 KB", 100_000, ["rows_100kb", "jq_100kb", "write_100kb"]),
    ] {
        for (what, job) in [
            ("of rows as arguments", server.call("lines").with(&format!(r#""lines":[{}]"#, rows(bytes)))),
            ("result", server.call(plain)),
            ("result, with `jq`", server.call(jq)),
            ("result, of a write", server.call(write)),
            ("result, replayed", server.call(write).always_the_same()),
            ("result, from an MCP upstream", front.call(plain)),
        ] {
            rate(&format!("{size} {what}"), job.over(16).run(Duration::from_secs(3)).await?);
        }
        rate(&format!("{size} result, stdio"), transports::stdio(&server, server.call(plain).over(16)).await?);
        rate(&format!("{size} result, HTTP+SSE"), transports::sse(server.call(plain).over(16)).await?);
    }
    Ok(())
}

fn in_front_of(server: &Server) -> String {
    let tool = |name| {
        format!(
            "  {name}: {{ description: Passed on, upstream: back, mcp: {name}, read_only: true, input: {{ sku: Article }} }}\n"
        )
    };
    format!(
        "upstreams:\n  back: {{ type: mcp, url: 'http://{}/mcp', headers: {{ Authorization: Bearer {KEY} }} }}\n\
         clients:\n  agent: {{ key: {KEY}, tools: ['*'] }}\ntools:\n{}",
        server.address,
        ["stock", "rows_10kb", "rows_100kb"].map(tool).concat()
    )
}

pub async fn catalogs(upstream: &str) -> Result<()> {
    head(&["Tools", "`validate`", "`diff`", "From saving to serving", "Memory"]);
    for tools in [1000, 10_000] {
        let server = Server::hookgate(&catalog(upstream, tools), &[]).await?;
        let megabytes = server.megabytes()?;
        fs::write(server.path("new.yaml"), catalog(upstream, tools + 1).replace("article number", "article"))?;
        let validate = time(hookgate(&server.folder, &["validate"]))?;
        let diff = time(hookgate(&server.folder, &["diff", "hookgate.yaml", "new.yaml"]))?;

        let added = "  added: { description: New, webhook: stock, read_only: true, input: { sku: Article } }\n";
        tokio::time::sleep(Duration::from_secs(4)).await;
        fs::write(server.path("hookgate.yaml"), catalog(upstream, tools) + added)?;
        let saved = Instant::now();
        while server.call("added").over(1).run(Duration::ZERO).await.is_err() {
            ensure!(saved.elapsed() < Duration::from_secs(30), "the change was not served");
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        let (reload, megabytes) = (saved.elapsed().as_millis(), figure(megabytes));
        println!("| {tools} | {} ms | {} ms | {reload} ms | {megabytes} MB |", figure(validate), figure(diff));
    }
    Ok(())
}

/// The median of five runs, in milliseconds.
pub fn time(mut command: Command) -> Result<f64> {
    let once = |_| {
        let (began, output) = (Instant::now(), command.output()?);
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(began.elapsed().as_secs_f64() * 1000.0)
    };
    Ok(median((0..5).map(once).collect::<Result<Vec<_>>>()?))
}

/// One client's calls pile up, while another client goes on calling.
pub async fn waiting(upstream: &str) -> Result<()> {
    let slow = |name, read_only| {
        format!(
            "  {name}: {{ description: Slow, upstream: slow, webhook: slow, read_only: {read_only}, input: {{ sku: Article }} }}\n"
        )
    };
    let upstreams = format!("upstreams:\n  slow: {{ url: '{upstream}', max_concurrent: 5000 }}\n");
    let catalog = catalog(upstream, 20).replace("upstreams:\n", &upstreams)
        + &slow("slow_read", true)
        + &slow("slow_write", false);
    head(&["One client has", "Peak memory", "Another client's p50", "Its p99"]);
    for (what, tool, count) in [
        ("1,000 reads waiting", "slow_read", 1000),
        ("10,000 reads waiting", "slow_read", 10_000),
        ("1,000 writes waiting", "slow_write", 1000),
        ("10,000 writes waiting", "slow_write", 10_000),
        ("1,000 connections calling flat out", "stock", 1000),
    ] {
        let server = Server::hookgate(&catalog, &[]).await?;
        let (pile, other) =
            (server.call(tool).over(count), Job { key: OTHER_KEY.into(), ..server.call("stock").over(1) });
        let meanwhile = async {
            tokio::time::sleep(SLOW * 4 / 10).await;
            other.run(SLOW * 4 / 10).await
        };
        let (_, other) = tokio::try_join!(pile.run(SLOW * 9 / 10), meanwhile)?;
        let [megabytes, p50, p99] = [server.peak_megabytes()?, other.p50_ms, other.p99_ms].map(figure);
        println!("| {what} | {megabytes} MB | {p50} ms | {p99} ms |");
    }
    Ok(())
}
