//! A call that needs approval waits, gets one decision, and then runs at most once.

use futures::future::join_all;

use crate::support::*;

on_both_stores!(
    racing_decisions_on_two_replicas_give_one_decision,
    a_waiting_call_outlasts_a_crash_and_a_reload,
    a_call_that_nobody_decides_expires
);

#[tokio::test]
async fn an_approved_call_runs_by_itself_with_its_arguments() {
    let app = TestApp::start(REFUNDS).await;
    app.call("refund", json!({ "order": "small", "amount": 100 })).await.ok();
    let id = app.waiting_refund("big").await;
    assert_eq!(app.waiting_refund("big").await, id);
    assert_eq!(app.n8n.hits("refund"), 1);

    app.act(OPERATOR_KEY, &id, "approve", Value::Null).await.is(200, r#""approved_by":"supervisor""#);

    assert_eq!(app.n8n.request("refund", 2).await.arguments(), json!({ "order": "big", "amount": 180 }));
    assert_eq!(app.client().outcome_of(&id).await.ok()["run"], 2);
    app.act(OPERATOR_KEY, &id, "approve", Value::Null).await.is(409, "succeeded");
}

#[tokio::test]
async fn a_denial_reaches_the_caller_and_answers_its_retries() {
    let app = TestApp::start(REFUNDS).await;
    let id = app.waiting_refund("A").await;

    app.operate(&["calls", "deny", &id, "--reason", &format!("Not returned {OPERATOR_KEY}")]).await.ok();

    let retry = app.call("refund", json!({ "order": "A", "amount": 180 })).await;
    assert_eq!(retry.has_state("denied").says("Not returned").id(), id);
    assert_lacks(&retry.text(), OPERATOR_KEY);
    assert_eq!(app.n8n.hits("refund"), 0);
}

async fn racing_decisions_on_two_replicas_give_one_decision(db: Db) {
    let first = TestApp::on(db, REFUNDS).await;
    let replicas = [&first, &first.replica().await];
    let mut approved = Vec::new();
    for round in 0..6 {
        let id = first.waiting_refund(&round.to_string()).await;
        // Each replica gets both kinds, and the rounds differ in which comes first. The last has approvals alone.
        let action = |racer: usize| if round < 5 && (racer / 2 + round) % 2 == 1 { "deny" } else { "approve" };
        let racers = (0..20).map(|racer| replicas[racer % 2].act(OPERATOR_KEY, &id, action(racer), Value::Null));
        let statuses: Vec<_> = join_all(racers).await.iter().map(|answer| answer.status).collect();

        assert_eq!(statuses.iter().filter(|status| **status == 409).count(), 19, "{statuses:?}");
        let was_approved = action(statuses.iter().position(|status| *status == 200).unwrap()) == "approve";
        first.client().outcome_of(&id).await.has_state(if was_approved { "succeeded" } else { "denied" });
        approved.extend(was_approved.then_some(id));
    }

    let sent: Vec<_> = first.n8n.requests("refund").iter().map(|request| request.call_id().to_owned()).collect();
    assert_eq!(sent, approved);
    for record in first.db.records().await {
        assert_eq!(record.events.iter().filter(|event| event.by.is_some()).count(), 1, "{record:#?}");
    }
}

fn with_second_rule() -> String {
    REFUNDS.replace("approvals:", "approvals:\n  audit: { tools: ['*'], approvers: [finance] }")
}

#[tokio::test]
async fn every_rule_that_applies_must_be_met() {
    let app = TestApp::start(&with_second_rule()).await;
    let id = app.waiting_refund("A").await;

    assert_eq!(app.act(OPERATOR_KEY, &id, "approve", Value::Null).await.message["state"], "awaiting_approval");
    app.act(OPERATOR_KEY, &id, "approve", Value::Null).await.is(403, "not an approver for audit");
    assert_eq!((app.state_of(&id).await.as_str(), app.n8n.hits("refund")), ("awaiting_approval", 0));

    app.act(FINANCE_KEY, &id, "approve", Value::Null).await.is(200, "queued");
    assert_eq!(app.client().outcome_of(&id).await.ok()["run"], 1);
}

#[tokio::test]
async fn one_rules_denial_outweighs_anothers_approval() {
    let app = TestApp::start(&with_second_rule()).await;
    let id = app.waiting_refund("A").await;

    app.act(OPERATOR_KEY, &id, "approve", Value::Null).await.is(200, "awaiting_approval");
    app.act(FINANCE_KEY, &id, "deny", Value::Null).await.is(200, "denied");

    app.client().outcome_of(&id).await.has_state("denied");
    assert_eq!(app.n8n.hits("refund"), 0);
}

async fn a_call_that_nobody_decides_expires(db: Db) {
    let app = TestApp::on(db, &REFUNDS.replace("24h", "1s")).await;
    let arguments = json!({ "order": "A", "amount": 180 });
    let first = app.call("refund", arguments.clone()).await;

    app.client().outcome_of(first.id()).await.has_state("expired").says("in time");

    app.act(OPERATOR_KEY, first.id(), "approve", Value::Null).await.is(409, "expired");
    assert_ne!(app.call("refund", arguments).await.id(), first.id());
    assert_eq!(app.n8n.hits("refund"), 0);
}

async fn a_waiting_call_outlasts_a_crash_and_a_reload(db: Db) {
    let mut app = TestApp::on(db, REFUNDS).await;
    let id = app.waiting_refund("A").await;

    app.daemon.kill();
    app.daemon.exit().await;
    app.restart().await;
    app.reload(&REFUNDS.replace("Pays money back.", "Refunds an order.")).await;

    app.act(OPERATOR_KEY, &id, "approve", Value::Null).await.is(200, "queued");
    assert_eq!(app.client().outcome_of(&id).await.ok()["run"], 1);
}

#[tokio::test]
async fn a_call_approved_while_no_server_runs_is_sent_by_the_next() {
    let mut app = TestApp::start(REFUNDS).await;
    let id = app.waiting_refund("A").await;
    app.stop().await;

    assert_eq!(app.operate(&["calls", "approve", &id, "--json"]).await.json()["state"], "queued");
    assert_eq!(app.n8n.hits("refund"), 0);

    app.restart().await;
    assert_eq!(app.client().outcome_of(&id).await.ok()["run"], 1);
}

#[tokio::test]
async fn a_burst_does_not_pass_the_cap_on_waiting_calls() {
    let app = TestApp::start(REFUNDS).await;
    let refund = |order: u32| json!({ "order": order.to_string(), "amount": 180 });

    let replies = join_all((0..150).map(|order| app.call("refund", refund(order)))).await;

    assert_eq!(replies.iter().filter(|reply| reply.state() == "awaiting_approval").count(), 100);
    assert_eq!(replies.iter().filter(|reply| reply.code() == "busy").count(), 50);
    app.client().key(OTHER_KEY).call("refund", refund(0)).await.has_state("awaiting_approval");
}
