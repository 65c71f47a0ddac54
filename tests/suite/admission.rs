//! Arguments are normalised where nothing is lost, and refused with the reason where they do not fit.

use crate::support::*;

const CATALOG: &str = "
clients:
  agent: { key: '${CLIENT_KEY}', tools: ['*'], claims: { org: acme } }
  other: { key: '${OTHER_KEY}', tools: ['*'] }
tools:
  order:
    description: Places an order
    webhook: order
    dedupe: false
    input:
      sku: The article
      count: { type: integer, minimum: 1, default: 1 }
      urgent: { type: boolean, optional: true }
      tags: { type: array, items: { type: string }, optional: true }
      address: { type: object, optional: true }
  bound:
    description: Has arguments that the model does not set
    webhook: bound
    fixed: { channel: mcp }
    from_claims: { tenant: org }
  get_order:
    description: One order
    webhook: 'GET orders/{id}'
    read_only: true
    input: { id: The order, view: { type: string, optional: true } }
  put_order: { description: Replaces an order, webhook: 'PUT orders/{id}', input: { id: The order } }
";

#[tokio::test]
async fn what_clients_really_send_is_normalised() {
    let app = TestApp::start(CATALOG).await;
    let cases = [
        (json!({ "sku": "007" }), json!({ "sku": "007", "count": 1 })),
        (json!({ "sku": "A", "count": "5" }), json!({ "sku": "A", "count": 5 })),
        (json!({ "sku": "A", "urgent": null, "toolCallId": "call_1" }), json!({ "sku": "A", "count": 1 })),
        (
            json!({ "sku": "A", "tags": "[\"x\"]", "address": "{\"city\": \"Köln\"}" }),
            json!({ "sku": "A", "count": 1, "tags": ["x"], "address": { "city": "Köln" } }),
        ),
    ];
    for (given, sent) in cases {
        assert_eq!(app.call("order", given).await.ok()["got"], sent);
    }
}

#[tokio::test]
async fn bad_arguments_are_named_and_leave_no_trace() {
    let app = TestApp::start(CATALOG).await;
    let cases = [
        ("order", json!({})),
        ("order", json!({ "sku": "A", "cuont": 2 })),
        ("order", json!({ "sku": "A", "count": "many" })),
        ("order", json!({ "sku": "A", "count": 0, "tags": [{}] })),
        ("order", json!({ "sku": "A", "count": 9_007_199_254_740_993_u64 })),
        ("order", json!({ "sku": "A", "repeat_of": "0" })),
        ("bound", json!({ "tenant": "globex", "channel": "web" })),
        ("put_order", json!({ "id": "../order" })),
        ("get_call_result", json!({})),
    ];
    let mut told = String::new();
    for (tool, given) in cases {
        let reply = app.call(tool, given.clone()).await;
        assert!(!reply.has_code("invalid_arguments").is_retryable());
        told += &format!("{tool} {given}\n  {}\n", reply.text());
    }

    insta::assert_snapshot!(told);
    assert_eq!(app.n8n.hits("order") + app.n8n.hits("bound"), 0);
    assert_eq!(app.db.records().await, []);
}

#[tokio::test]
async fn bound_arguments_are_always_sent_and_a_missing_claim_refuses() {
    let app = TestApp::start(CATALOG).await;

    let without_arguments = app.client().rpc("tools/call", json!({ "name": "bound" })).await.reply();
    assert_eq!(without_arguments.ok()["got"], json!({ "channel": "mcp", "tenant": "acme" }));

    assert!(app.client().key(OTHER_KEY).call("bound", json!({})).await.says("org").is_error());
    assert_eq!(app.n8n.hits("bound"), 1);
}

#[tokio::test]
async fn an_argument_stays_within_its_place_in_a_url() {
    let app = TestApp::start(CATALOG).await;

    app.call("get_order", json!({ "id": "a?b#c ü", "view": "x&id=2" })).await.ok();

    let request = app.n8n.request("orders/a%3Fb%23c%20%C3%BC", 1).await;
    assert_eq!((request.method.as_str(), request.body.len()), ("GET", 0));
    assert_eq!(request.arguments(), json!({ "view": "x&id=2" }));
}

async fn any_text_survives_the_store(db: Db) {
    let app = TestApp::on(db, "tools: { note: { description: A note, webhook: note, input: { text: Any } } }").await;
    let arguments = json!({ "text": "NUL \0, '); --, \"quotes\", \\u0000, 日本語, 🦀,\r\nand a break" });
    let client = app.client().meta("hookgate/idempotency-key", "key with \0 and ü");

    for is_replay in [false, true] {
        let reply = client.call("note", arguments.clone()).await;
        assert_eq!((&reply.ok()["got"], reply.is_replayed()), (&arguments, is_replay));
    }
    client.result_of("no such \0 id").await.has_code("invalid_arguments");
}
on_both_stores!(any_text_survives_the_store);
