//! A stopping daemon lets its calls finish, and leaves a true record of those that do not.

use crate::support::*;

on_both_stores!(running_calls_finish_first, a_call_past_the_grace_is_unknown, a_queued_call_runs_after_the_restart);

const CATALOG: &str = "
tools:
  read: { description: A read, webhook: read, read_only: true }
  write: { description: A write, webhook: write, input: { n: integer }, max_concurrent: 1 }
";

async fn until_not_ready(app: &TestApp) {
    let probe = async || Exchange::of(http().get(app.url("/readyz"))).await.is_ok_and(|it| it.status == 200);
    eventually("the daemon to drain", async || (!probe().await).then_some(())).await;
}

async fn running_calls_finish_first(db: Db) {
    let mut app = TestApp::on(db, CATALOG).await;
    let holds = [app.n8n.hold("read"), app.n8n.hold("write")];
    let calls = [app.call("read", json!({})), app.call("write", json!({ "n": 1 }))].map(tokio::spawn);
    tokio::join!(app.n8n.request("read", 1), app.n8n.request("write", 1));

    app.daemon.signal("TERM");
    until_not_ready(&app).await;
    assert!(app.call("write", json!({ "n": 2 })).await.has_code("busy").is_retryable());
    drop(holds);

    for call in calls {
        assert_eq!(call.await.unwrap().ok()["run"], 1);
    }
    assert!(app.daemon.exit().await.success());
    app.db.ids_in("succeeded", 1).await;
}

#[tokio::test]
async fn a_write_whose_client_has_left_is_waited_for_too() {
    let mut app = TestApp::start(CATALOG).await;
    let hold = app.n8n.hold("write");
    let calling = tokio::spawn(app.call("write", json!({ "n": 1 })));
    app.n8n.request("write", 1).await;
    calling.abort();

    app.daemon.signal("INT");
    until_not_ready(&app).await;
    hold.release();
    assert!(app.daemon.exit().await.success());

    app.restart().await;
    assert!(app.call("write", json!({ "n": 1 })).await.has_state("succeeded").is_replayed());
}

async fn a_call_past_the_grace_is_unknown(db: Db) {
    let mut app = Setup::on(db, CATALOG).await.env("HOOKGATE_SHUTDOWN_GRACE", "200ms").start().await;
    let _hold = app.n8n.hold("write");
    let calling = tokio::spawn(app.call("write", json!({ "n": 1 })));
    let request = app.n8n.request("write", 1).await;

    app.restart().await;

    let told = calling.await.unwrap();
    assert!(told.is_error() && told.id() == request.call_id(), "{told:#?}");
    app.call("write", json!({ "n": 1 })).await.has_state("unknown");
    assert_eq!(app.n8n.hits("write"), 1);
}

async fn a_queued_call_runs_after_the_restart(db: Db) {
    let mut app = TestApp::on(db, CATALOG).await;
    let hold = app.n8n.hold("write");
    let first = tokio::spawn(app.call("write", json!({ "n": 1 })));
    app.n8n.request("write", 1).await;
    let second = tokio::spawn(app.call("write", json!({ "n": 2 })));
    let id = app.db.ids_in("queued", 1).await.remove(0);

    app.daemon.signal("TERM");
    until_not_ready(&app).await;
    hold.release();
    first.await.unwrap().ok();
    assert_eq!(second.await.unwrap().id(), id);
    assert!(app.daemon.exit().await.success());
    app.restart().await;

    assert_eq!(app.client().outcome_of(&id).await.ok()["got"]["n"], 2);
    assert_eq!(app.n8n.hits("write"), 2);
}
