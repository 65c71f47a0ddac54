//! The cache answers only the caller who asked, only with a success, and never across a write.

use futures::future::join_all;
use serde_json::json;

use crate::support::*;

const CATALOG: &str = "
tools:
  stock: { description: Stock, webhook: stock, read_only: true, cache: 1h, input: { sku: Article } }
  brief: { description: Brief, webhook: brief, read_only: true, cache: 200ms }
  restock: { description: Restock, webhook: restock }
";

#[tokio::test]
async fn answers_per_caller_and_arguments() {
    let app = TestApp::start(CATALOG).await;
    let first = app.call("stock", json!({"sku": "A"})).await;

    assert_eq!(app.call("stock", json!({"sku": "A"})).await.0, first.0);
    assert_eq!(app.call("stock", json!({"sku": "B"})).await.ok()["run"], 2);
    assert_eq!(app.client().key(OTHER_KEY).call("stock", json!({"sku": "A"})).await.ok()["run"], 3);
}

#[tokio::test]
async fn identical_calls_in_flight_share_one_request() {
    let app = TestApp::start(CATALOG).await;
    let hold = app.n8n.hold("stock");
    let calls = tokio::spawn(join_all((0..20).map(|_| app.call("stock", json!({"sku": "A"})))));
    app.n8n.request("stock", 1).await;
    hold.release();

    assert!(calls.await.unwrap().iter().all(|reply| reply.ok()["run"] == 1));
    assert_eq!(app.n8n.hits("stock"), 1);
}

#[tokio::test]
async fn keeps_no_error() {
    let app = TestApp::start(CATALOG).await;
    app.n8n.on("stock", |request| Answer::json(json!({})).status(if request.number == 1 { 400 } else { 200 }));

    app.call("stock", json!({"sku": "A"})).await.has_code("workflow_failed");
    assert_eq!(app.call("stock", json!({"sku": "A"})).await.ok(), &json!({}));
}

#[tokio::test]
async fn an_entry_runs_out() {
    let app = TestApp::start(CATALOG).await;

    eventually("a second run", async || (app.call("brief", json!({})).await.ok()["run"] == 2).then_some(())).await;
}

#[tokio::test]
async fn a_write_also_empties_what_was_read_while_it_ran() {
    let app = TestApp::start(CATALOG).await;
    let run = async || app.call("stock", json!({"sku": "A"})).await.ok()["run"].clone();
    assert_eq!(run().await, 1);

    let hold = app.n8n.hold("restock");
    let write = tokio::spawn(app.call("restock", json!({})));
    app.n8n.request("restock", 1).await;
    assert_eq!(run().await, 2);
    hold.release();
    write.await.unwrap().ok();

    assert_eq!(run().await, 3);
    assert_eq!(run().await, 3);
}

#[tokio::test]
async fn a_read_that_began_before_a_write_is_not_served_after_it() {
    let app = TestApp::start(CATALOG).await;
    let hold = app.n8n.hold("stock");
    let early = tokio::spawn(app.call("stock", json!({"sku": "A"})));
    app.n8n.request("stock", 1).await;
    app.call("restock", json!({})).await.ok();
    hold.release();
    early.await.unwrap().ok();

    assert_eq!(app.call("stock", json!({"sku": "A"})).await.ok()["run"], 2);
}

#[tokio::test]
async fn a_reload_empties_it() {
    let app = TestApp::start(CATALOG).await;
    app.call("stock", json!({"sku": "A"})).await.ok();
    app.reload(&CATALOG.replace("cache: 1h", "cache: 1h, jq: '{run}'")).await;

    assert_eq!(app.call("stock", json!({"sku": "A"})).await.ok(), &json!({"run": 2}));
}
