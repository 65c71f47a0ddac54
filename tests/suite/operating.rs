//! `hookgate calls` shows the record, and lets an operator end what Hookgate cannot.

use crate::support::*;

on_both_stores!(
    freeing_a_named_key_lets_the_same_call_run_again,
    the_record_can_be_listed_and_shown,
    settling_says_what_became_of_an_unknown_call,
    only_a_call_that_is_not_sent_yet_can_be_cancelled
);

const CATALOG: &str = "
tools:
  write: { description: A write, webhook: write, input: { n: integer }, dedupe: { by: [n] }, max_concurrent: 1 }
";

async fn the_record_can_be_listed_and_shown(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    let done = app.call("write", json!({ "n": 4711 })).await;
    app.n8n.answers("write", Answer::Reset);
    let unknown = app.call("write", json!({ "n": 2 })).await;

    let listed = app.cli(&["calls", "list", "--json"]).await.json();
    let rows: Vec<_> = listed.as_array().unwrap().iter().map(|call| [&call["id"], &call["state"]]).collect();
    assert_eq!(rows, [[unknown.id(), "unknown"], [done.id(), "succeeded"]]);

    let narrowed = app.cli(&["calls", "list", "--state", "unknown"]).await;
    assert_contains(narrowed.ok(), unknown.id());
    assert_lacks(narrowed.ok(), done.id());

    let shown = app.cli(&["calls", "show", done.id()]).await;
    for fact in ["write", "agent", "4711", "running", "succeeded"] {
        assert_contains(shown.ok(), fact);
    }
    assert_contains(app.cli(&["calls", "show", "abc123"]).await.failure(), "no such call");
}

async fn settling_says_what_became_of_an_unknown_call(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    for (n, verdict, is_sent_again) in [(1, "succeeded", false), (2, "failed", false), (3, "not_sent", true)] {
        app.n8n.answers("write", Answer::Reset);
        let unknown = app.call("write", json!({ "n": n })).await;
        let id = unknown.has_state("unknown").id();
        app.n8n.answers("write", Answer::json(json!({})));

        app.operate(&["calls", "settle", id, verdict]).await.ok();

        app.client().result_of(id).await.has_state(verdict);
        assert_eq!(app.call("write", json!({ "n": n })).await.id() != id, is_sent_again);
        assert_contains(app.cli(&["calls", "show", id]).await.ok(), "supervisor");
        app.operate(&["calls", "settle", id, "not_sent"]).await.failure();
    }
    assert_eq!(app.n8n.hits("write"), 4);
}

async fn only_a_call_that_is_not_sent_yet_can_be_cancelled(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    let hold = app.n8n.hold("write");
    let first = tokio::spawn(app.call("write", json!({ "n": 1 })));
    let running = app.n8n.request("write", 1).await;
    let second = tokio::spawn(app.call("write", json!({ "n": 2 })));
    let queued = app.db.ids_in("queued", 1).await.remove(0);

    assert_contains(app.operate(&["calls", "cancel", running.call_id()]).await.failure(), "running");
    app.operate(&["calls", "settle", running.call_id(), "not_sent"]).await.failure();
    app.operate(&["calls", "cancel", &queued]).await.ok();

    second.await.unwrap().has_state("cancelled");
    hold.release();
    first.await.unwrap().ok();
    assert_eq!(app.call("write", json!({ "n": 2 })).await.ok()["run"], 2);
}

#[tokio::test]
async fn settling_takes_an_operators_key_and_never_one_from_dotenv() {
    let app = TestApp::start(CATALOG).await;
    app.n8n.answers("write", Answer::Reset);
    let unknown = app.call("write", json!({ "n": 1 })).await;
    let settle = ["calls", "settle", unknown.id(), "not_sent"];
    std::fs::write(app.folder().join(".env"), format!("HOOKGATE_OPERATOR_KEY={OPERATOR_KEY}\n")).unwrap();

    assert_contains(app.cli(&settle).await.failure(), "HOOKGATE_OPERATOR_KEY");
    app.setup.clone().env("HOOKGATE_OPERATOR_KEY", CLIENT_KEY).cli(&settle).await.failure();

    app.client().result_of(unknown.id()).await.has_state("unknown");
}

async fn freeing_a_named_key_lets_the_same_call_run_again(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    let first = app.call("write", json!({ "n": 1 })).await;

    app.operate(&["calls", "settle", first.id(), "--free-key"]).await.ok();

    for _ in 0..2 {
        assert_eq!(app.call("write", json!({ "n": 1 })).await.ok()["run"], 2);
    }
    assert_eq!(app.client().result_of(first.id()).await.ok(), first.ok());
}
