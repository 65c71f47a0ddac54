//! Calls that name the same lock and value run one at a time.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use futures::future::join_all;

use crate::support::*;

on_both_stores!(
    a_lock_spans_tools_callers_and_replicas,
    crossed_locks_neither_overlap_nor_deadlock,
    an_unknown_call_keeps_its_lock_until_it_is_settled,
);

const CATALOG: &str = "
tools:
  refund: { description: Refunds, webhook: refund, input: { order: integer }, lock: { order: order } }
  ship: { description: Ships, webhook: ship, input: { id: The order }, lock: { order: id } }
  bill: { description: Bills, webhook: bill, input: { customer: integer }, lock: { customer: customer } }
  move:
    description: Moves stock
    webhook: move
    result: callback
    dedupe: false
    input: { from: Where from, to: Where to }
    lock: { source: from, target: to }
  back:
    description: Moves it back
    webhook: move
    result: callback
    dedupe: false
    input: { from: Where from, to: Where to }
    lock: { target: to, source: from }
";

async fn a_lock_spans_tools_callers_and_replicas(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    let replica = app.replica().await;
    let hold = app.n8n.hold("refund");
    let refund = tokio::spawn(app.call("refund", json!({ "order": 7 })));
    app.n8n.request("refund", 1).await;

    // One tool takes the order as a number and the other as text.
    let ship = tokio::spawn(replica.client().key(OTHER_KEY).call("ship", json!({ "id": "7" })));
    app.db.ids_in("queued", 1).await;
    assert_eq!(replica.call("ship", json!({ "id": "8" })).await.ok()["run"], 1);
    replica.call("bill", json!({ "customer": 7 })).await.ok();
    assert_eq!(app.n8n.hits("ship"), 1);

    hold.release();
    refund.await.unwrap().ok();
    assert_eq!(ship.await.unwrap().ok()["run"], 2);
}

async fn crossed_locks_neither_overlap_nor_deadlock(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    let (replica, is_busy) = (app.replica().await, Arc::new(AtomicBool::new(false)));
    app.n8n.on("move", move |request| {
        let overlapped = is_busy.swap(true, SeqCst);
        let (is_busy, callback) = (is_busy.clone(), request.callback_url().to_owned());
        tokio::spawn(async move {
            tokio::time::sleep(Duration::from_millis(20)).await;
            is_busy.store(false, SeqCst);
            http().post(callback).json(&json!({ "overlapped": overlapped })).send().await
        });
        Answer::receipt()
    });

    let callers = [(&app, "move"), (&replica, "back")].into_iter().cycle().take(12);
    for reply in join_all(callers.map(|(app, tool)| app.call(tool, json!({ "from": "a", "to": "b" })))).await {
        assert_eq!(reply.ok()["overlapped"], false);
    }
    assert_eq!(app.n8n.hits("move"), 12);
}

#[tokio::test]
async fn one_process_gives_a_lock_in_the_order_of_arrival() {
    let app = TestApp::start(CATALOG).await;
    let hold = app.n8n.hold("refund");
    let mut calls = Vec::new();
    for n in 0..6 {
        calls
            .push(tokio::spawn(app.client().meta("hookgate/idempotency-key", n).call("refund", json!({ "order": 7 }))));
        app.n8n.request("refund", 1).await;
        app.db.ids_in("queued", n).await;
    }

    hold.release();

    for (index, reply) in join_all(calls).await.into_iter().enumerate() {
        assert_eq!(reply.unwrap().ok()["run"], index + 1);
    }
}

async fn an_unknown_call_keeps_its_lock_until_it_is_settled(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    app.n8n.answers("refund", Answer::Reset);
    let unknown = app.call("refund", json!({ "order": 7 })).await;
    let ship = tokio::spawn(app.call("ship", json!({ "id": "7" })));
    app.db.ids_in("queued", 1).await;
    app.call("bill", json!({ "customer": 1 })).await.ok();
    assert_eq!(app.n8n.hits("ship"), 0);

    app.operate(&["calls", "settle", unknown.has_state("unknown").id(), "failed"]).await.ok();

    ship.await.unwrap().ok();
}
