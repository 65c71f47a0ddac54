//! A write reaches n8n once per key and window.

use futures::future::join_all;

use crate::support::*;

on_both_stores!(
    racing_calls_over_two_replicas_run_once,
    a_replay_survives_a_crash,
    equal_arguments_are_one_key_however_they_are_written,
    a_supplied_key_decides_over_the_arguments,
    a_named_key_spans_callers_but_its_result_does_not,
    a_refusal_frees_the_key_for_other_arguments_only,
    a_call_that_was_not_sent_frees_its_key,
    a_key_is_free_after_its_window,
    an_idempotent_write_only_joins_a_call_in_progress,
    tenants_share_no_key,
    a_renamed_tool_keeps_its_keys_by_its_alias,
);

const CATALOG: &str = "
clients:
  agent: { key: '${CLIENT_KEY}', tools: ['*'], claims: { org: acme } }
  other: { key: '${OTHER_KEY}', tools: ['*'], claims: { org: globex } }
tools:
  note:
    description: Keyed by all arguments
    webhook: note
    aliases: [old_note]
    input: { text: Any, count: { type: number, optional: true }, tone: { type: string, default: plain } }
  memo: { description: Like note, webhook: memo, input: { text: Any } }
  refund:
    description: Keyed by order
    webhook: refund
    input: { order: The order, amount: number }
    dedupe: { by: [order] }
  invoice:
    description: Keyed by order and tenant
    webhook: invoice
    input: { order: The order }
    from_claims: { tenant: org }
    dedupe: { by: [order] }
  brief: { description: A short window, webhook: brief, dedupe: { window: 500ms } }
  set: { description: Idempotent, webhook: set, annotations: { idempotentHint: true } }
  ping: { description: No dedupe, webhook: ping, dedupe: false }
";

const KEY: &str = "hookgate/idempotency-key";

fn refund(amount: u32) -> Value {
    json!({ "order": "ORD-1", "amount": amount })
}

async fn racing_calls_over_two_replicas_run_once(db: Db) {
    let setup = Setup::on(db, CATALOG).await;
    let (app, replica) = tokio::join!(setup.start(), setup.start());
    let clients = [app.client(), replica.client().modern()];

    for (tool, arguments) in [("refund", refund(40)), ("note", json!({ "text": "a" }))] {
        let replies =
            join_all(clients.iter().cycle().take(50).map(|client| client.call(tool, arguments.clone()))).await;

        assert_eq!(app.n8n.hits(tool), 1);
        assert!(replies.iter().all(|reply| reply.ok()["run"] == 1 && reply.id() == replies[0].id()));
        assert_eq!(replies.iter().filter(|reply| !reply.is_replayed()).count(), 1);
    }
}

async fn a_replay_survives_a_crash(db: Db) {
    let mut app = TestApp::on(db, CATALOG).await;
    let first = app.call("refund", refund(40)).await;

    app.daemon.kill();
    app.restart().await;

    let again = app.call("refund", refund(40)).await;
    assert!(again.says("replay").is_replayed());
    assert_eq!((again.id(), again.ok(), app.n8n.hits("refund")), (first.id(), first.ok(), 1));
}

async fn equal_arguments_are_one_key_however_they_are_written(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    let first = app.call("note", json!({ "text": "a", "count": 1 })).await;

    for (name, same) in [
        ("note", json!({ "count": 1.0, "text": "a" })),
        ("note", json!({ "text": "a", "count": "1", "tone": null, "toolCallId": "7", "repeat_of": null })),
        ("old_note", json!({ "text": "a", "count": 1 })),
    ] {
        assert_eq!(app.call(name, same).await.has_state("succeeded").id(), first.id());
    }
    app.reload(&CATALOG.replace("default: plain", "default: formal")).await;
    assert_eq!(app.call("note", json!({ "text": "a", "count": 1 })).await.id(), first.id());

    assert_eq!(app.call("note", json!({ "text": "a", "count": 2 })).await.ok()["run"], 2);
    assert_eq!(app.client().key(OTHER_KEY).call("note", json!({ "text": "a", "count": 1 })).await.ok()["run"], 3);
}

async fn a_supplied_key_decides_over_the_arguments(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    let (text, keyed) = (json!({ "text": "a" }), |key: &str| app.client().meta(KEY, key));
    let first = keyed("one").call("note", text.clone()).await;

    assert_eq!(keyed("two").call("note", text.clone()).await.ok()["run"], 2);
    assert_eq!(keyed("one").key(OTHER_KEY).call("note", text.clone()).await.ok()["run"], 3);
    assert!(!keyed("one").call("memo", text.clone()).await.has_state("succeeded").is_replayed());

    for client in [keyed("one"), app.client().header("idempotency-key", "one")] {
        assert_eq!(client.call("note", text.clone()).await.ok(), first.ok());
        client.call("note", json!({ "text": "b" })).await.has_code("conflict").says(first.id());
    }
    assert_eq!(app.n8n.hits("note"), 3);
}

#[tokio::test]
async fn an_unusable_supplied_key_is_refused_rather_than_ignored() {
    let app = TestApp::start(CATALOG).await;
    for key in [json!({ "a": 1 }), json!("k".repeat(1025))] {
        app.client().meta(KEY, key).call("note", json!({ "text": "a" })).await.has_code("invalid_arguments");
    }
    assert_eq!(app.n8n.hits("note"), 0);
}

async fn a_named_key_spans_callers_but_its_result_does_not(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    app.n8n.answers("refund", Answer::json(json!({ "receipt": "RF-77" })));
    let (first, other) = (app.call("refund", refund(4711)).await, app.client().key(OTHER_KEY));

    assert_eq!(app.client().meta(KEY, "fresh").call("refund", refund(4711)).await.ok(), first.ok());
    assert!(!app.call("refund", refund(41)).await.has_code("conflict").is_retryable());

    let (same, different) = (other.call("refund", refund(4711)).await, other.call("refund", refund(41)).await);
    assert_eq!(same.state(), "succeeded");
    different.has_code("conflict");
    for told in [same, different, other.result_of(first.id()).await] {
        assert_lacks(&told.0.to_string(), "RF-77");
        assert_lacks(&told.text().replace(first.id(), ""), "4711");
    }
    assert_eq!(app.n8n.hits("refund"), 1);
}

#[tokio::test]
async fn another_caller_learns_nothing_of_a_failure_but_its_state() {
    let app = TestApp::start(CATALOG).await;
    app.n8n.answers("refund", Answer::json(json!({ "message": "Card 4111 is blocked" })).status(500));
    app.call("refund", refund(40)).await.says("is blocked");

    let told = app.client().key(OTHER_KEY).call("refund", refund(40)).await;

    assert_lacks(&told.has_state("failed").0.to_string(), "is blocked");
}

async fn a_refusal_frees_the_key_for_other_arguments_only(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    app.n8n.on("refund", |request| match request.arguments()["amount"].as_u64() {
        Some(900) => Answer::json(json!({ "message": "Too much" })).status(422),
        _ => Answer::json(json!({ "message": "Half done" })).status(500),
    });

    app.call("refund", refund(900)).await.has_state("failed");
    assert!(app.call("refund", refund(900)).await.says("Too much").is_replayed());
    app.call("refund", refund(90)).await.has_state("failed").says("Half done");
    app.call("refund", refund(9)).await.has_code("conflict");

    assert_eq!(app.n8n.hits("refund"), 2);
}

async fn a_call_that_was_not_sent_frees_its_key(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    app.n8n.on("refund", |request| match request.number {
        1 => n8n::Row::named("jwt_auth_wrong_secret").replay(request),
        _ => Answer::json(json!({})),
    });

    let refused = app.call("refund", refund(40)).await;
    let sent = app.call("refund", refund(41)).await;

    assert_ne!(refused.has_state("not_sent").id(), sent.has_state("succeeded").id());
}

async fn a_key_is_free_after_its_window(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    app.call("brief", json!({})).await.ok();

    eventually("a second run", async || (app.call("brief", json!({})).await.ok()["run"] == 2).then_some(())).await;

    let records = app.db.records().await;
    assert!(records[1].created_at.since(records[0].ended_at.unwrap()).as_millis() >= 500);
}

#[tokio::test]
async fn each_kind_of_key_has_its_default_window() {
    let app = TestApp::start(CATALOG).await;
    app.call("refund", refund(40)).await.ok();
    app.client().meta(KEY, "one").call("note", json!({ "text": "a" })).await.ok();
    app.call("note", json!({ "text": "a" })).await.ok();

    let minutes = app.db.records().await.into_iter().map(|record| record.key.unwrap().window_ms / 60_000);
    assert_eq!(minutes.collect::<Vec<_>>(), [24 * 60, 24 * 60, 10]);
}

async fn an_idempotent_write_only_joins_a_call_in_progress(db: Db) {
    let app = Setup::on(db, CATALOG).await.env("HOOKGATE_REPLY_WITHIN", "300ms").start().await;
    let hold = app.n8n.hold("set");
    let (first, joined) = (app.call("set", json!({})).await, app.call("set", json!({})).await);
    assert_eq!(first.id(), joined.id());
    hold.release();
    app.client().outcome_of(first.id()).await.ok();

    assert_ne!(app.call("set", json!({})).await.id(), first.id());
}

async fn tenants_share_no_key(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    for (key, tenant) in [(CLIENT_KEY, "acme"), (OTHER_KEY, "globex")] {
        assert_eq!(app.client().key(key).call("invoice", json!({ "order": "1" })).await.ok()["got"]["tenant"], tenant);
    }
}

async fn a_renamed_tool_keeps_its_keys_by_its_alias(db: Db) {
    let app = TestApp::on(db, CATALOG).await;
    let first = app.call("refund", refund(40)).await;

    app.reload(&CATALOG.replace("  refund:\n", "  pay_back:\n    aliases: [refund]\n")).await;

    assert_eq!(app.call("pay_back", refund(40)).await.ok(), first.ok());
    app.call("pay_back", refund(41)).await.has_code("conflict");
}

#[tokio::test]
async fn dedupe_can_be_turned_off() {
    let app = TestApp::start(CATALOG).await;
    join_all((0..3).map(|_| app.call("ping", json!({})))).await;
    assert_eq!(app.n8n.hits("ping"), 3);
}

#[tokio::test]
async fn a_conflict_gives_an_anonymous_caller_no_strangers_id() {
    let app = TestApp::start(
        "
endpoints:
  open: { tools: [book], anonymous: true }
tools:
  book: { description: Books, webhook: book, input: { seat: The seat, name: The guest }, dedupe: { by: [seat] } }
",
    )
    .await;
    let anyone = app.client().anonymous().at("/mcp/open");
    let first = anyone.call("book", json!({ "seat": "1A", "name": "First" })).await;

    let second = anyone.call("book", json!({ "seat": "1A", "name": "Second" })).await;

    assert_lacks(&second.has_code("conflict").0.to_string(), first.id());
}
