//! A rule's webhook hears of each waiting call, and its decision URL decides once.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use crate::support::*;

fn notifying() -> String {
    REFUNDS.replace("expires: 24h", "expires: 24h\n    notify: ask")
}

async fn decision_url(app: &TestApp, webhook: &str) -> String {
    app.n8n.request(webhook, 1).await.arguments()["decision_url"].as_str().unwrap().into()
}

/// Waits until no notice is due for any call.
async fn notices_end(app: &TestApp) {
    let is_done = |record: &hookgate::domain::Record| record.due_at() == record.deadline;
    eventually("the notices to end", async || app.db.records().await.iter().all(is_done).then_some(())).await;
}

#[tokio::test]
async fn a_notice_has_all_that_an_approver_needs() {
    let app = TestApp::start(&format!("server: {{ public_url: 'https://example.com/gate' }}{}", notifying())).await;
    let id = app.waiting_refund("A").await;

    let request = app.n8n.request("ask", 1).await;

    let mut notice = request.arguments();
    assert!(notice["decision_url"].take().as_str().unwrap().starts_with("https://example.com/gate/decisions/"));
    let expected = json!({
        "id": id,
        "tool": "refund",
        "caller": "agent",
        "arguments": { "order": "A", "amount": 180 },
        "rule": "big_refunds",
        "expires_at": app.api(OPERATOR_KEY, &format!("calls/{id}")).await.message["expires_at"].as_str().unwrap(),
        "console_url": format!("https://example.com/gate/console/calls/{id}"),
        "decision_url": null,
    });
    assert_eq!(notice, expected);
    assert!(request.claims(SIGNING_SECRET).is_some());
}

#[tokio::test]
async fn a_notice_is_repeated_with_growing_pauses_until_it_is_heard() {
    let app = TestApp::start(&notifying()).await;
    let _replica = app.replica().await;
    let arrivals = Arc::new(Mutex::new(Vec::new()));
    let noted = arrivals.clone();
    app.n8n.on("ask", move |request| {
        noted.lock().unwrap().push(Instant::now());
        Answer::receipt().status(if request.number < 3 { 500 } else { 200 })
    });

    app.waiting_refund("A").await;
    notices_end(&app).await;

    // Only lower bounds, which no slow machine can break.
    let arrivals = arrivals.lock().unwrap().clone();
    assert_eq!(arrivals.len(), 3);
    assert!(arrivals[1] - arrivals[0] > Duration::from_millis(900));
    assert!(arrivals[2] - arrivals[1] > Duration::from_millis(1900));
}

#[tokio::test]
async fn an_unheard_notice_shows_outlasts_a_restart_and_ends_with_the_decision() {
    let mut app = TestApp::start(&notifying()).await;
    app.n8n.answers("ask", Answer::receipt().status(500));
    let id = app.waiting_refund("A").await;
    app.n8n.request("ask", 1).await;

    app.restart().await;
    app.n8n.request("ask", app.n8n.hits("ask") + 1).await;
    assert_contains(&app.signed_in(OPERATOR_KEY).await.page("approvals").await, "notice not delivered");

    app.act(OPERATOR_KEY, &id, "deny", Value::Null).await.is(200, "denied");
    assert_eq!(app.db.texts("SELECT id FROM hookgate_calls WHERE due_at IS NOT NULL").await, [""; 0]);
}

#[tokio::test]
async fn a_decision_url_decides_once_for_an_approver_on_any_replica() {
    let app = TestApp::start(&notifying()).await;
    let (id, replica) = (app.waiting_refund("A").await, app.replica().await);
    let (url, yes) = (decision_url(&app, "ask").await, |by: &str| json!({ "approved": true, "by": by }));
    let other = app.waiting_refund("B").await;

    Exchange::of(http().get(format!("{url}?approved=true&by=supervisor"))).await.unwrap().is(405, "Nothing");
    app.post_to(&url, yes("finance")).await.is(403, "not an approver");
    app.post_to(&url, yes("agent")).await.is(403, "`by`");
    app.post_to(&url, json!({ "approved": "false", "by": "supervisor" })).await.is(400, "boolean");
    app.post_to(&url, json!({ "by": "supervisor" })).await.is(400, "approved");
    app.post_to(&url.replace(&id, &other), yes("supervisor")).await.is(404, "no such call");
    app.post_to(&url.replace("decisions", "callbacks"), json!({})).await.is(404, "no such call");
    app.db.ids_in("awaiting_approval", 2).await;

    replica.post_to(&url, yes("Supervisor@example.com")).await.is(200, "queued");
    assert_eq!(app.post_to(&url, json!({ "approved": false, "by": "supervisor" })).await.status, 409);
    assert_eq!(app.client().outcome_of(&id).await.ok()["run"], 1);
}

#[tokio::test]
async fn a_decision_url_speaks_for_its_own_rule_alone() {
    let app =
        TestApp::start(&notifying().replace("approvals:", "approvals:\n  audit: { tools: ['*'], notify: audit }"))
            .await;
    let (id, yes) = (app.waiting_refund("A").await, json!({ "approved": true, "by": "supervisor" }));
    let (first, second) = (decision_url(&app, "ask").await, decision_url(&app, "audit").await);

    app.post_to(&first, yes.clone()).await.is(200, "awaiting_approval");
    app.post_to(&first, yes.clone()).await.is(409, "already been decided");
    app.post_to(&second, yes).await.is(200, "queued");

    assert_eq!(app.client().outcome_of(&id).await.ok()["run"], 1);
}
