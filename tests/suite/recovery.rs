//! After a crash or a time-out, a call is what is known of it, and nothing is sent again.

use crate::support::*;

on_both_stores!(
    a_lease_lapses_for_the_dead_and_not_for_the_living,
    a_queued_call_is_taken_over_and_sent_once,
    a_late_answer_settles_a_call_that_timed_out,
    a_frozen_replica_still_delivers_its_answer,
    a_queued_call_is_not_sent_to_a_changed_tool,
    a_queued_call_expires,
);

const CATALOG: &str = "
tools:
  write: { description: A write, webhook: write, input: { n: integer }, max_concurrent: 1 }
  hasty: { description: A write with little time, webhook: hasty, timeout: 500ms }
";

/// Begins calls 1 and 2, of which the second waits for the first. Gives both ids.
async fn one_running_and_one_queued(app: &TestApp) -> [String; 2] {
    tokio::spawn(app.client().try_call("write", json!({ "n": 1 })));
    let running = app.n8n.request("write", 1).await.call_id().to_owned();
    tokio::spawn(app.client().try_call("write", json!({ "n": 2 })));
    [running, app.db.ids_in("queued", 1).await.remove(0)]
}

/// The one test that waits for a real lease.
async fn a_lease_lapses_for_the_dead_and_not_for_the_living(db: Db) {
    let living = TestApp::on(db, CATALOG).await;
    let (mut dying, hold) = (living.replica().await, living.n8n.hold("write"));
    let older = tokio::spawn(living.call("write", json!({ "n": 1 })));
    living.n8n.request("write", 1).await;
    tokio::spawn(dying.client().try_call("write", json!({ "n": 2 })));
    let lost = living.n8n.request("write", 2).await;

    dying.daemon.kill();
    dying.restart().await;

    assert!(!dying.client().outcome_of(lost.call_id()).await.has_state("unknown").is_retryable());
    dying.call("write", json!({ "n": 2 })).await.has_state("unknown");
    living.db.ids_in("running", 1).await;
    hold.release();
    older.await.unwrap().ok();
    assert_eq!(living.n8n.hits("write"), 2);
}

async fn a_queued_call_is_taken_over_and_sent_once(db: Db) {
    let mut app = TestApp::on(db, CATALOG).await;
    let hold = app.n8n.hold("write");
    let [running, queued] = one_running_and_one_queued(&app).await;

    app.daemon.kill();
    app.db.end_leases().await;
    hold.release();
    let (replica, _rival) = tokio::join!(app.replica(), app.replica());

    app.db.ids_in("succeeded", 1).await;
    assert_eq!(replica.client().result_of(&queued).await.ok()["got"]["n"], 2);
    replica.client().outcome_of(&running).await.has_state("unknown");
    assert_eq!(app.n8n.hits("write"), 2);
}

async fn a_late_answer_settles_a_call_that_timed_out(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    let hold = app.n8n.hold("hasty");
    app.call("hasty", json!({})).await.has_state("unknown").has_code("timeout");

    hold.release();

    app.db.ids_in("succeeded", 1).await;
    assert_eq!(app.call("hasty", json!({})).await.ok()["run"], 1);
}

async fn a_frozen_replica_still_delivers_its_answer(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    let (replica, hold) = (app.replica().await, app.n8n.hold("write"));
    let calling = tokio::spawn(app.call("write", json!({ "n": 1 })));
    let request = app.n8n.request("write", 1).await;

    // Frozen while this test has the turn to write, so not in the middle of a write of its own.
    let turn = app.db.block_writes().await;
    app.daemon.signal("STOP");
    drop(turn);
    app.db.end_leases().await;
    replica.client().outcome_of(request.call_id()).await.has_state("unknown");
    hold.release();
    app.daemon.signal("CONT");

    app.db.ids_in("succeeded", 1).await;
    assert_eq!(calling.await.unwrap().id(), request.call_id());
    assert_eq!(replica.call("write", json!({ "n": 1 })).await.ok()["run"], 1);
}

async fn a_queued_call_is_not_sent_to_a_changed_tool(db: Db) {
    let mut app = TestApp::on(db, CATALOG).await;
    let _hold = app.n8n.hold("write");
    let [running, queued] = one_running_and_one_queued(&app).await;
    app.daemon.kill();
    app.db.end_leases().await;

    std::fs::write(&app.config, Setup::completed(&CATALOG.replace("webhook: write", "webhook: changed"))).unwrap();
    app.restart().await;
    app.client().outcome_of(&running).await.has_state("unknown");
    app.call("write", json!({ "n": 3 })).await.ok();

    let sent = [app.n8n.requests("write"), app.n8n.requests("changed")].concat();
    assert!(sent.iter().all(|request| request.call_id() != queued), "{sent:#?}");
}

async fn a_queued_call_expires(db: Db) {
    let mut app = TestApp::on(db, CATALOG).await;
    let hold = app.n8n.hold("write");
    let [_, queued] = one_running_and_one_queued(&app).await;
    app.daemon.kill();
    app.db.end_leases().await;
    hold.release();

    let record = app.db.records().await.pop().unwrap();
    let deadline = record.deadline.unwrap();
    assert_eq!(deadline.since(record.created_at).as_secs(), 600);
    let (late, now) = (deadline.0, record.created_at.0);
    let backdate = format!("SET due_at = {now}, body = replace(body, '{late}', '{now}') WHERE id = '{queued}'");
    app.db.execute(&format!("UPDATE hookgate_calls {backdate}")).await;
    app.restart().await;

    app.client().outcome_of(&queued).await.has_state("expired");
    assert_eq!(app.n8n.hits("write"), 1);
    assert_ne!(app.call("write", json!({ "n": 2 })).await.has_state("succeeded").id(), queued);
}

/// A request that is still on its way could otherwise arrive after an operator has said that it never did.
#[tokio::test]
async fn settling_a_call_ends_its_request() {
    use tokio::io::AsyncReadExt;

    let silent = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", silent.local_addr().unwrap());
    let app = Setup::new(CATALOG).await.env("N8N_URL", &url).start().await;
    let unknown = app.call("hasty", json!({})).await;
    let (mut connection, _) = silent.accept().await.unwrap();

    app.operate(&["calls", "settle", unknown.has_state("unknown").id(), "not_sent"]).await.ok();

    let closed = tokio::time::timeout(PATIENCE, connection.read_to_end(&mut Vec::new())).await.is_ok();
    assert!(closed, "the request is still open");
}
