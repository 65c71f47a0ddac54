//! A call that needs another before it is refused until this caller's such call has succeeded.

use crate::support::*;

on_both_stores!(
    only_this_callers_success_on_the_same_values_counts,
    a_success_counts_for_a_while,
    it_is_checked_again_at_dispatch
);

fn catalog(within: &str) -> String {
    format!(
        "
tools:
  quote: {{ description: Quotes, webhook: quote, read_only: true, input: {{ order: The order }} }}
  refund:
    description: Refunds
    webhook: refund
    input: {{ order: The order, amount: integer }}
    requires: {{ tool: quote, same: [order], within: {within} }}
    max_concurrent: 1
"
    )
}

fn refund(order: &str, amount: u32) -> Value {
    json!({ "order": order, "amount": amount })
}

async fn only_this_callers_success_on_the_same_values_counts(db: Db) {
    let app = TestApp::on(db, &catalog("1h")).await;
    app.n8n.on("quote", |request| Answer::json(json!({})).status(if request.number == 1 { 404 } else { 200 }));

    app.call("quote", json!({ "order": "A" })).await.has_state("failed");
    app.call("quote", json!({ "order": "B" })).await.ok();
    app.client().key(OTHER_KEY).call("quote", json!({ "order": "A" })).await.ok();
    app.call("refund", refund("A", 1)).await.has_code("out_of_order").says("quote").says("order");
    assert_eq!(app.n8n.hits("refund"), 0);

    app.call("quote", json!({ "order": "A" })).await.ok();
    app.replica().await.call("refund", refund("A", 1)).await.ok();
}

async fn a_success_counts_for_a_while(db: Db) {
    let app = TestApp::on(db, &catalog("1h")).await;
    app.call("quote", json!({ "order": "A" })).await.ok();
    let done = app.call("refund", refund("A", 1)).await;

    app.reload(&catalog("1ms")).await;

    app.call("refund", refund("A", 2)).await.has_code("out_of_order");
    // A retry must hear that the refund was made, not that it cannot be.
    assert_eq!(app.call("refund", refund("A", 1)).await.ok(), done.ok());
}

async fn it_is_checked_again_at_dispatch(db: Db) {
    let app = TestApp::on(db, &catalog("1h")).await;
    app.call("quote", json!({ "order": "A" })).await.ok();
    let hold = app.n8n.hold("refund");
    let first = tokio::spawn(app.call("refund", refund("A", 1)));
    app.n8n.request("refund", 1).await;
    let second = tokio::spawn(app.call("refund", refund("A", 2)));
    app.db.ids_in("queued", 1).await;

    app.reload(&catalog("1ms")).await;
    hold.release();

    first.await.unwrap().ok();
    second.await.unwrap().has_state("cancelled");
    assert_eq!(app.n8n.hits("refund"), 1);
}

#[tokio::test]
async fn a_success_for_one_tenant_does_not_count_for_another() {
    let catalog = |tenant: &str| {
        let bound = catalog("1h").replace("read_only: true,", "read_only: true, from_claims: { tenant: org },");
        format!(
            "{bound}    from_claims: {{ tenant: org }}\nclients:\n  agent: {{ key: '${{CLIENT_KEY}}', tools: ['*'], claims: {{ org: {tenant} }} }}\n"
        )
    };
    let app = TestApp::start(&catalog("north")).await;
    app.call("quote", json!({ "order": "A" })).await.ok();
    app.call("refund", refund("A", 1)).await.ok();

    app.reload(&catalog("south")).await;

    app.call("refund", refund("A", 1)).await.has_code("out_of_order");
}
