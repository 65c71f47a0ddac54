//! A callback URL belongs to one call, and settles it once.

use futures::future::join_all;

use crate::support::*;

on_both_stores!(
    it_works_on_another_replica_after_the_first_has_died,
    it_may_come_before_the_receipt,
    it_may_come_after_the_call_became_unknown,
    of_many_at_once_one_wins,
    progress_reaches_a_waiting_client_on_another_replica,
);

const CATALOG: &str = "
tools:
  job: { description: A job, webhook: job, result: callback, input: { n: integer } }
  hasty: { description: A job with little time, webhook: job, result: callback, timeout: 1s }
";

async fn with_receipts(db: Db, reply_within: &str) -> TestApp {
    let setup = Setup::on(db, CATALOG).await.env("HOOKGATE_REPLY_WITHIN", reply_within);
    setup.n8n.answers("job", Answer::receipt());
    setup.start().await
}

async fn begin(app: &TestApp, n: usize) -> Request {
    assert!(app.call("job", json!({ "n": n })).await.is_in_progress());
    app.n8n.request("job", n).await
}

async fn it_works_on_another_replica_after_the_first_has_died(db: Db) {
    let mut app = with_receipts(db, "200ms").await;
    let job = begin(&app, 1).await;
    eventually("the receipt", async || app.db.records().await[0].owner.is_none().then_some(())).await;
    app.daemon.kill();
    app.db.end_leases().await;

    let replica = app.replica().await;
    replica.client().result_of(job.call_id()).await.has_state("running");
    assert_eq!(replica.post_to(job.callback_url(), json!({ "pages": 3 })).await.status, 200);

    assert_eq!(*replica.client().result_of(job.call_id()).await.ok(), json!({ "pages": 3 }));
    assert_eq!(app.n8n.hits("job"), 1);
}

async fn it_may_come_before_the_receipt(db: Db) {
    let mut app = with_receipts(db, "45s").await;
    let hold = app.n8n.hold("job");
    let calling = tokio::spawn(app.call("job", json!({ "n": 1 })));
    let job = app.n8n.request("job", 1).await;

    assert_eq!(app.post_to(job.callback_url(), json!({ "pages": 3 })).await.status, 200);
    assert_eq!(calling.await.unwrap().ok()["pages"], 3);

    app.n8n.on("job", |request| n8n::Row::named("node_throws").replay(request));
    hold.release();
    app.restart().await;
    assert_eq!(app.client().result_of(job.call_id()).await.ok()["pages"], 3);
}

async fn it_may_come_after_the_call_became_unknown(db: Db) {
    let app = with_receipts(db, "45s").await;
    let unknown = app.call("hasty", json!({})).await;
    assert!(!unknown.has_state("unknown").has_code("timeout").is_retryable());

    let job = app.n8n.request("job", 1).await;
    assert_eq!(app.post_to(job.callback_url(), json!({ "pages": 3 })).await.status, 200);

    assert_eq!(app.call("hasty", json!({})).await.ok()["pages"], 3);
    assert_eq!(app.n8n.hits("job"), 1);
}

async fn of_many_at_once_one_wins(db: Db) {
    let app = with_receipts(db, "200ms").await;
    let (job, replicas) = (begin(&app, 1).await, [&app, &app.replica().await]);

    let posts = (0..10).map(|n| replicas[n % 2].post_to(job.callback_url(), json!({ "n": n })));
    let statuses: Vec<_> = join_all(posts).await.iter().map(|answer| answer.status).collect();

    assert_eq!(statuses.iter().filter(|status| **status == 409).count(), 9, "{statuses:?}");
    for late in ["/error", "/progress"] {
        assert_eq!(app.post_to(&format!("{}{late}", job.callback_url()), json!({})).await.status, 409);
    }
    let winner = statuses.iter().position(|status| *status == 200).unwrap();
    assert_eq!(app.client().result_of(job.call_id()).await.ok()["n"], winner);
}

#[tokio::test]
async fn its_error_url_fails_the_call() {
    let app = with_receipts(Db::sqlite(), "200ms").await;
    let job = begin(&app, 1).await;

    app.post_to(&format!("{}/error", job.callback_url()), json!({ "message": "Out of paper" })).await;

    app.client().result_of(job.call_id()).await.has_state("failed").has_code("workflow_failed").says("Out of paper");
}

#[tokio::test]
async fn an_operator_can_end_a_call_whose_callback_will_not_come() {
    let app = with_receipts(Db::sqlite(), "200ms").await;
    let job = begin(&app, 1).await;
    eventually("the receipt", async || app.db.records().await[0].owner.is_none().then_some(())).await;

    app.operate(&["calls", "settle", job.call_id(), "failed"]).await.ok();

    assert_eq!(app.post_to(job.callback_url(), json!({})).await.status, 409);
    app.client().result_of(job.call_id()).await.has_state("failed");
}

#[tokio::test]
async fn nothing_but_a_post_to_the_calls_own_url_settles_it() {
    let app = with_receipts(Db::sqlite(), "200ms").await;
    let (job, other) = (begin(&app, 1).await, begin(&app, 2).await);
    let url = job.callback_url();

    let wrong = [
        app.url(&format!("/callbacks/{}", job.call_id())),
        url[..url.len() - 1].to_owned(),
        other.callback_url().replace(other.call_id(), job.call_id()),
        url.replace("/callbacks/", "/decisions/"),
        format!("{url}/done"),
    ];
    for link in wrong {
        assert_eq!(app.post_to(&link, json!({ "approved": true, "by": "supervisor" })).await.status, 404, "{link}");
    }
    assert_eq!(Exchange::of(http().get(url)).await.unwrap().status, 405);
    app.client().result_of(job.call_id()).await.has_state("running");

    let from_a_container = http().post(url).header("host", "hookgate.example.com").body("Done");
    assert_eq!(Exchange::of(from_a_container).await.unwrap().status, 200);
    app.client().result_of(job.call_id()).await.has_state("succeeded").says("Done");
}

#[tokio::test]
async fn a_receipt_that_is_a_failure_ends_the_call() {
    let app = with_receipts(Db::sqlite(), "45s").await;
    for (n, row, state) in
        [(1, "node_throws", "failed"), (2, "jwt_auth_no_token", "not_sent"), (3, "proxy_502", "unknown")]
    {
        app.n8n.on("job", move |request| n8n::Row::named(row).replay(request));
        app.call("job", json!({ "n": n })).await.has_state(state);
    }
}

async fn progress_reaches_a_waiting_client_on_another_replica(db: Db) {
    let app = with_receipts(db, "45s").await;
    let (replica, client) = (app.replica().await, app.client().meta("progressToken", "p1"));
    let calling = tokio::spawn(client.request("tools/call", json!({ "name": "job", "arguments": { "n": 1 } })).send());
    let job = app.n8n.request("job", 1).await;
    let report = async |step| replica.post_to(&format!("{}/progress", job.callback_url()), step).await.status;

    assert_eq!(report(json!({ "message": "Step one", "progress": 1, "total": 2 })).await, 200);
    let mut stream = Events::of(calling.await.unwrap().unwrap());
    stream.until("Step one").await;
    assert_eq!(report(json!({ "message": "Step two" })).await, 200);
    stream.until("Step two").await;
    replica.post_to(job.callback_url(), json!({ "pages": 3 })).await;
    stream.until("pages").await;

    let notes: Vec<_> = stream.seen.iter().filter(|message| message["method"] == "notifications/progress").collect();
    assert!(notes.iter().all(|note| note["params"]["progressToken"] == "p1"));
    assert!(
        notes.is_sorted_by(|a, b| a["params"]["progress"].as_f64() < b["params"]["progress"].as_f64()),
        "{notes:#?}"
    );
}
