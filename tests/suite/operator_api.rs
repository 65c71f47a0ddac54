//! Scripts can list, read, cancel and settle calls, and are told what they got wrong.

use crate::support::*;

on_both_stores!(lists_are_filtered_and_paged, a_mix_of_filters_finds_calls_far_back, a_page_of_large_calls_ends_early);

async fn listed(app: &TestApp, query: &str) -> (Vec<String>, Value) {
    let answer = app.api(OPERATOR_KEY, &format!("calls?{query}")).await;
    let calls = answer.is(200, "")["calls"].as_array().unwrap();
    (calls.iter().map(|call| call["id"].as_str().unwrap().into()).collect(), answer.message["next"].clone())
}

async fn lists_are_filtered_and_paged(db: Db) {
    let app = TestApp::on(db, REFUNDS).await;
    let done = app.client().key(OTHER_KEY).call("refund", json!({ "order": "A", "amount": 1 })).await;
    let mut all = [done.id().to_owned(), app.waiting_refund("B").await, app.waiting_refund("C").await];
    all.sort_by(|a, b| b.cmp(a));

    assert_eq!(listed(&app, "limit=2").await, (all[..2].to_vec(), json!(all[1])));
    assert_eq!(listed(&app, &format!("limit=1&before={}", all[1])).await, (all[2..].to_vec(), Value::Null));
    assert_eq!(listed(&app, "state=succeeded&tool=refund&caller=other").await.0, [done.id()]);
    assert_eq!(listed(&app, "caller=agent").await.0.len(), 2);
    for nothing in ["state=succeeded&caller=agent", "tool=%00", "caller='%20OR%201=1--"] {
        assert_eq!(listed(&app, nothing).await.0, [""; 0]);
    }
    assert_eq!(app.api(OPERATOR_KEY, &format!("calls/{}", done.id())).await.message["result"]["run"], 1);
}

async fn a_page_of_large_calls_ends_early(db: Db) {
    let app = TestApp::on(db, REFUNDS).await;
    let mut all = Vec::new();
    for order in ["A", "B", "C", "D"] {
        all.push(app.call("refund", json!({ "order": order, "amount": 1 })).await.id().to_owned());
    }
    all.sort_by(|a, b| b.cmp(a));
    // JSON may end in spaces.
    for (id, megabytes) in all.iter().zip([17, 7, 7, 7]) {
        let spaces = " ".repeat(megabytes << 20);
        app.db.execute(&format!("UPDATE hookgate_calls SET body = body || '{spaces}' WHERE id = '{id}'")).await;
    }

    assert_eq!(listed(&app, "").await, (all[..1].to_vec(), json!(all[0])));
    assert_eq!(listed(&app, &format!("before={}", all[0])).await, (all[1..3].to_vec(), json!(all[2])));
    assert_eq!(listed(&app, &format!("before={}", all[2])).await, (all[3..].to_vec(), Value::Null));
    let printed: Vec<Value> = serde_json::from_str(app.cli(&["calls", "list", "--json"]).await.ok()).unwrap();
    assert_eq!(printed.iter().map(|call| call["id"].as_str().unwrap()).collect::<Vec<_>>(), all);
}

async fn a_mix_of_filters_finds_calls_far_back(db: Db) {
    let app = TestApp::on(db, REFUNDS).await;
    let sought = app.call("refund", json!({ "order": "A", "amount": 1 })).await;
    // Newer calls, of which each fits one filter and not the other.
    let sql = "WITH RECURSIVE n(i) AS (SELECT 100000 UNION ALL SELECT i + 1 FROM n WHERE i < 110000) \
        INSERT INTO hookgate_calls (id, version, state, tool, caller, is_write, body) \
        SELECT 'f00000000000' || i, 1, 'succeeded', CASE i % 2 WHEN 0 THEN 'refund' ELSE 'note' END, \
        CASE i % 2 WHEN 0 THEN 'other' ELSE 'agent' END, 1, '' FROM n";
    app.db.execute(sql).await;

    assert_eq!(listed(&app, "tool=refund&caller=agent").await.0, [sought.id()]);

    let browser = app.signed_in(OPERATOR_KEY).await;
    let first = browser.page("calls?tool=refund&caller=agent").await;
    assert_contains(&first, "Searched back to");
    assert_lacks(&first, "No call matches");
    let older = first.split("\">Older").next().unwrap().rsplit('"').next().unwrap().replace("&amp;", "&");
    assert_contains(&browser.page(&older).await, sought.id());
}

#[tokio::test]
async fn a_call_is_cancelled_only_before_it_is_sent() {
    let app = TestApp::start(REFUNDS).await;
    let id = app.waiting_refund("A").await;
    app.act(FINANCE_KEY, &id, "cancel", json!({ "reason": "Wrong order" })).await.is(200, "cancelled");
    app.client().outcome_of(&id).await.has_state("cancelled").says("Wrong order");

    let _hold = app.n8n.hold("refund");
    let _call = tokio::spawn(app.client().try_call("refund", json!({ "order": "B", "amount": 1 })));
    let sent = app.n8n.request("refund", 1).await;
    app.act(OPERATOR_KEY, sent.call_id(), "cancel", Value::Null).await.is(409, "running");
}

#[tokio::test]
async fn an_unknown_call_is_settled_and_its_key_freed() {
    let app = TestApp::start(REFUNDS).await;
    app.n8n.answers("refund", Answer::of_type("text/html", "Gateway Timeout").status(504));
    let call = || app.call("refund", json!({ "order": "A", "amount": 1 }));
    let id = call().await.has_state("unknown").id().to_owned();

    app.act(OPERATOR_KEY, &id, "settle", Value::Null).await.is(400, "`verdict`");
    app.act(OPERATOR_KEY, &id, "settle", json!({ "free_key": true })).await.is(409, "unknown");
    app.act(OPERATOR_KEY, &id, "settle", json!({ "verdict": "succeeded" })).await.is(200, "succeeded");
    assert!(call().await.has_state("succeeded").is_replayed());

    app.act(OPERATOR_KEY, &id, "settle", json!({ "free_key": true })).await.is(200, "key_freed");
    assert_ne!(call().await.id(), id);
}

#[tokio::test]
async fn a_bad_request_is_told_its_fault() {
    let app = TestApp::start(REFUNDS).await;
    let id = app.waiting_refund("A").await;

    app.api(OPERATOR_KEY, "calls?state=waiting").await.is(400, "awaiting_approval");
    app.api(OPERATOR_KEY, "calls?status=failed").await.is(400, "no parameter");
    app.api(OPERATOR_KEY, "calls?limit=0").await.is(400, "1 to 500");
    app.api(OPERATOR_KEY, "calls/nothing").await.is(404, "no such call");
    app.api(OPERATOR_KEY, "tools").await.is(404, "/api/calls");
    assert_eq!(app.api(OPERATOR_KEY, &format!("calls/{id}/approve")).await.status, 405);
    app.act(OPERATOR_KEY, &id, "accept", Value::Null).await.is(404, "approve");
    app.act(OPERATOR_KEY, &id, "approve", json!({ "approved": false })).await.is(400, "unknown field `approved`");
    assert_eq!(app.get("/api/calls").await.header("www-authenticate"), "Bearer");
    for (name, value) in [("host", "rebound.example"), ("origin", "https://elsewhere.example")] {
        let request = http().post(app.url(&format!("/api/calls/{id}/approve"))).bearer_auth(OPERATOR_KEY);
        Exchange::of(request.header(name, value)).await.unwrap().is(403, "not allowed");
    }

    assert_eq!(app.state_of(&id).await, "awaiting_approval");
}
