//! Operators see what happens, in the log, the metrics and the traces, and never a payload.

use std::time::Duration;

use axum::{Router, body::Bytes, routing::post};
use serde_json::json;
use tokio::{net::TcpListener, sync::mpsc};

use crate::support::*;

const CATALOG: &str = "
approvals:
  all: { tools: [close] }
tools:
  stock: { description: Stock, webhook: stock, read_only: true, cache: 1h, input: { sku: Article } }
  refund: { description: Refund, webhook: refund }
  lose: { description: Lose, webhook: lose }
  close: { description: Close, webhook: close }
";

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const PARENT: &str = "00f067aa0ba902b7";

#[tokio::test]
async fn metrics_count_calls_and_show_what_needs_a_person() {
    let app = Setup::new(CATALOG).await.env("HOOKGATE_METRICS_LISTEN", "127.0.0.1:0").start().await;
    let url = format!("http://{}/metrics", app.daemon.line("serving metrics", 1).await["address"].as_str().unwrap());
    app.n8n.answers("lose", Answer::json(json!({})).status(504));
    let first_revision = app.daemon.line("catalog loaded", 1).await["revision"].clone();
    app.reload(&format!("{CATALOG}# edited\n")).await;
    for tool in ["refund", "refund", "lose", "close"] {
        app.call(tool, json!({})).await;
    }
    for arguments in [json!({"sku": "A"}), json!({"sku": "A"}), json!({})] {
        app.call("stock", arguments).await;
    }
    app.client().rpc("tools/call", json!({"name": "made_up"})).await;
    std::fs::write(&app.config, "tools: [").unwrap();
    app.daemon.line("reload refused", 1).await;

    let metrics = http().get(url).send().await.unwrap().text().await.unwrap();

    let revision = &app.daemon.line("catalog loaded", 2).await["revision"];
    for line in [
        r#"hookgate_calls_total{tool="refund",client="agent",state="succeeded"} 2"#,
        r#"hookgate_calls_total{tool="lose",client="agent",state="unknown"} 1"#,
        r#"hookgate_call_errors_total{tool="stock",code="invalid_arguments"} 1"#,
        r#"hookgate_call_duration_seconds_bucket{tool="stock",le="+Inf"} 3"#,
        r#"hookgate_replays_total{tool="refund"} 1"#,
        r#"hookgate_outcomes_total{tool="refund",state="succeeded"} 1"#,
        r#"hookgate_cache_hits_total{tool="stock"} 1"#,
        "hookgate_calls_awaiting_approval 1",
        "hookgate_calls_unknown 1",
        "hookgate_queue_depth 0",
        "hookgate_store_down 0",
        "hookgate_reloads_refused_total 1",
        "hookgate_catalog_stale 1",
        &format!("hookgate_catalog_info{{revision={revision}}} 1"),
    ] {
        assert_contains(&metrics, &format!("{line}\n"));
    }
    assert_lacks(&metrics, "made_up");
    assert_lacks(&metrics, &first_revision.to_string());
    assert_eq!(app.get("/metrics").await.status, 404);
}

#[tokio::test]
async fn a_span_joins_the_clients_trace_and_n8n_continues_it() {
    let (sender, mut exports) = mpsc::unbounded_channel();
    let collector = Router::new().route("/v1/traces", post(async move |body: Bytes| sender.send(body).unwrap()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, collector).into_future());
    let mut app = Setup::new(CATALOG).await.env("OTEL_EXPORTER_OTLP_ENDPOINT", &endpoint).start().await;

    let client = app.client().meta("traceparent", format!("00-{TRACE}-{PARENT}-01"));
    client.call("stock", json!({"sku": "private-article"})).await.ok();
    app.stop().await;

    let request = app.n8n.request("stock", 1).await;
    let passed_on: Vec<_> = request.header("traceparent").split('-').collect();
    assert_eq!(passed_on[1], TRACE);
    assert_ne!(passed_on[2], PARENT);
    let export = hex::encode(tokio::time::timeout(Duration::from_secs(60), exports.recv()).await.unwrap().unwrap());
    // A span's first fields in protobuf: its trace (1), its own id (2), and after any state its parent (4).
    assert_contains(&export, &format!("0a10{TRACE}1208{}2208{PARENT}", passed_on[2]));
    assert_contains(&export, &hex::encode("tools/call stock"));
    assert_lacks(&export, &hex::encode("private-article"));
}

#[tokio::test]
async fn without_an_exporter_the_trace_still_reaches_n8n_and_the_log() {
    let app = TestApp::start(CATALOG).await;
    let traceparent = format!("00-{TRACE}-{PARENT}-01");

    app.client().header("traceparent", &traceparent).call("stock", json!({"sku": "private-article"})).await.ok();
    app.client().meta("traceparent", "00-nonsense\r\nx: y").call("stock", json!({"sku": "B"})).await.ok();

    assert_eq!(app.n8n.request("stock", 1).await.header("traceparent"), traceparent);
    assert_eq!(app.n8n.request("stock", 2).await.header("traceparent").len(), traceparent.len());
    let line = app.daemon.line("call", 1).await;
    assert_eq!(
        [&line["trace"], &line["tool"], &line["caller"], &line["state"]],
        [TRACE, "stock", "agent", "succeeded"]
    );
    assert_lacks(&app.daemon.log(), "private-article");
}

#[tokio::test]
async fn a_protocol_that_is_not_spoken_is_named() {
    let setup =
        Setup::new(CATALOG).await.env("OTEL_TRACES_EXPORTER", "otlp").env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc");

    assert_contains(setup.cli(&["serve", "--listen", "127.0.0.1:0"]).await.failure(), "http/protobuf");

    let mut stdio = setup.command(&["stdio", "--client", "agent"]);
    let output = stdio.stdin(std::process::Stdio::null()).output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{log}");
    assert_contains(&log, "http/protobuf");
    assert_contains(&log, "catalog loaded");
}
