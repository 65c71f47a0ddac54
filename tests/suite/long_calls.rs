//! A call that outlasts the client's patience goes on, and its result can be fetched.

use crate::support::*;

on_both_stores!(
    a_slow_write_is_fetched_from_any_replica,
    a_slow_read_gets_a_record_too,
    a_client_that_leaves_stops_nothing
);

const CATALOG: &str = "
server: { reply_within: 300ms }
tools:
  write: { description: A write, webhook: write }
  slow_read: { description: A slow read, webhook: slow_read, read_only: true, timeout: 5m }
  read: { description: A plain read, webhook: read, read_only: true }
  launch: { description: Gives no result, webhook: launch, result: none }
";

async fn a_slow_write_is_fetched_from_any_replica(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    let (replica, hold) = (app.replica().await, app.n8n.hold("write"));

    let pending = app.call("write", json!({})).await;
    let id = pending.id();
    assert!(pending.says("get_call_result").says(id).is_in_progress() && pending.is_error());
    app.n8n.request("write", 1).await;
    replica.client().result_of(id).await.has_state("running");
    assert_eq!(replica.call("write", json!({})).await.has_state("running").id(), id);

    hold.release();
    assert_eq!(replica.client().outcome_of(id).await.ok()["run"], 1);
    assert_eq!(app.n8n.hits("write"), 1);
}

async fn a_slow_read_gets_a_record_too(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    let hold = app.n8n.hold("slow_read");
    let pending = app.call("slow_read", json!({})).await;
    assert_eq!(app.call("slow_read", json!({})).await.id(), pending.id());

    hold.release();
    assert_eq!(app.client().outcome_of(pending.id()).await.ok()["run"], 1);

    let fresh = app.call("slow_read", json!({})).await;
    assert_eq!(app.client().outcome_of(fresh.id()).await.ok()["run"], 2);
}

async fn a_client_that_leaves_stops_nothing(db: Db) {
    let app = Setup::on(db, CATALOG).await.env("HOOKGATE_REPLY_WITHIN", "45s").start().await;
    let hold = app.n8n.hold("write");
    let calling = tokio::spawn(app.call("write", json!({})));
    app.n8n.request("write", 1).await;

    calling.abort();
    assert!(calling.await.is_err());
    app.client().tools().await;
    hold.release();

    app.db.ids_in("succeeded", 1).await;
    assert_eq!(app.call("write", json!({})).await.ok()["run"], 1);
}

#[tokio::test]
async fn a_plain_read_that_hangs_times_out_and_may_be_retried() {
    let app = TestApp::start(CATALOG).await;
    app.n8n.answers("read", Answer::Hang);

    assert!(app.call("read", json!({})).await.has_code("timeout").is_retryable());
}

#[tokio::test]
async fn a_tool_without_a_result_says_started_and_no_more() {
    let app = Setup::new(CATALOG).await.env("HOOKGATE_REPLY_WITHIN", "45s").start().await;
    app.n8n.answers("launch", Answer::json(json!({ "receipt": "R-1" })));

    let reply = app.call("launch", json!({})).await;

    assert_eq!(*reply.has_state("succeeded").says("started").ok(), Value::Null);
    assert!(app.call("launch", json!({})).await.is_replayed());
}

#[tokio::test]
async fn a_read_that_broke_does_not_block_the_next() {
    let app = Setup::new(CATALOG).await.env("HOOKGATE_REPLY_WITHIN", "45s").start().await;
    app.n8n.answers("slow_read", Answer::Reset);
    app.call("slow_read", json!({})).await.has_code("unreachable");

    app.n8n.answers("slow_read", Answer::json(json!({})));

    app.call("slow_read", json!({})).await.ok();
}
