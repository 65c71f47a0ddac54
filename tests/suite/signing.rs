//! n8n gets the arguments, a signed context, and nothing of the client's own.

use hookgate::domain::digest::sha256;

use crate::support::*;

const CATALOG: &str = "
upstreams:
  n8n:
    url: ${N8N_URL}
    signing_secret: ${SIGNING_SECRET}
    headers: { X-Key: hook-key-0123456789 }
    api_key: api-key-0123456789
  unsigned: { url: '${N8N_URL}', webhook_prefix: hooks, callback_url: 'http://hookgate.example.com:8787' }
tools:
  read: { description: A read, webhook: GET erp/read, read_only: true, input: { sku: The article } }
  write: { description: A write, webhook: erp/write, aliases: [old_write], input: { sku: The article } }
  unsigned: { description: A write, upstream: unsigned, webhook: unsigned }
";

#[tokio::test]
async fn a_writes_token_covers_its_context_path_and_body() {
    let app = TestApp::start(CATALOG).await;

    let reply = app.call("old_write", json!({ "sku": "A-100" })).await;

    let request = app.n8n.request("erp/write", 1).await;
    assert_eq!(request.body, r#"{"sku":"A-100"}"#);
    assert_eq!([request.header("x-hookgate-tool"), request.header("x-hookgate-caller")], ["write", "agent"]);
    assert_eq!(request.call_id(), reply.id());
    assert!(request.callback_url().starts_with(&app.url("/callbacks/")), "{request:#?}");

    assert_eq!(request.claims("another secret, of the same length!"), None);
    let claims = request.claims(SIGNING_SECRET).unwrap();
    let issued = claims["iat"].as_u64().unwrap();
    let expected = json!({
        "iss": "hookgate", "iat": issued, "exp": issued + 120, "tool": "write", "caller": "agent", "method": "POST",
        "path": "erp/write", "body_sha256": hex::encode(sha256(&request.body)), "result": "response",
        "traceparent": request.header("traceparent"), "call_id": reply.id(), "callback": request.callback_url(),
    });
    assert_eq!(claims, expected);
}

#[tokio::test]
async fn a_plain_read_signs_its_query_and_has_no_callback() {
    let app = TestApp::start(CATALOG).await;

    app.call("read", json!({ "sku": "A 1" })).await.ok();

    let request = app.n8n.request("erp/read", 1).await;
    assert_eq!(request.claims(SIGNING_SECRET).unwrap()["path"], "erp/read?sku=A%201");
    assert_eq!([request.call_id(), request.callback_url()], ["", ""]);
}

#[tokio::test]
async fn no_header_of_the_client_reaches_n8n_but_its_trace() {
    let app = TestApp::start(CATALOG).await;
    let trace = "4bf92f3577b34da6a3ce929d0e0e4736";
    let client = (app.client().header("cookie", "session=from-client").header("x-hookgate-caller", "from-client"))
        .header("idempotency-key", "from-client")
        .header("traceparent", &format!("00-{trace}-00f067aa0ba902b7-01"));

    client.call("write", json!({ "sku": "A" })).await.ok();
    client.call("unsigned", json!({})).await.ok();

    let (signed, unsigned) = (app.n8n.request("erp/write", 1).await, app.n8n.request("unsigned", 1).await);
    for request in [&signed, &unsigned] {
        for foreign in ["from-client", CLIENT_KEY, "api-key-0123456789"] {
            assert_lacks(&format!("{request:?}"), foreign);
        }
        assert_contains(request.header("traceparent"), trace);
    }
    assert_eq!(signed.header("x-key"), "hook-key-0123456789");
    assert_eq!([&unsigned.prefix, unsigned.token(), unsigned.header("x-key")], ["hooks", "", ""]);
    assert!(unsigned.callback_url().starts_with("http://hookgate.example.com:8787/callbacks/"));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let app = TestApp::start(CATALOG).await;
    let elsewhere = format!("{}/webhook/elsewhere", app.n8n.url);
    app.n8n.answers("erp/write", Answer::json(json!({})).status(307).header("location", &elsewhere));

    app.call("write", json!({ "sku": "A" })).await.has_code("misconfigured");

    assert_eq!(app.n8n.hits("elsewhere"), 0);
}
