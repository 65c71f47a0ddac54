//! The HTTP+SSE transport of 2024 serves the same tools under the same rules.

use http::Method;

use crate::support::*;

const CATALOG: &str = "
endpoints:
  shop: { tools: [refund], instructions: Refunds only. }
tools:
  get_stock: { description: Stock, webhook: get_stock, read_only: true }
  refund: { description: Refund, webhook: refund }
";

#[tokio::test]
async fn it_is_served_on_each_url() {
    let app = TestApp::start(CATALOG).await;
    for path in ["/sse", "/mcp/sse", "/mcp", "/mcp/shop/sse", "/mcp/shop"] {
        let (client, is_shop) = (app.client().at(path), path.contains("shop"));
        let mut session = SseSession::open(&client).await;
        let hello = json!({ "protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": { "name": "suite", "version": "1" } });
        let agreed = session.ask(&client, "initialize", hello).await["result"].take();
        assert_eq!(agreed["protocolVersion"], "2024-11-05");
        assert_eq!(agreed["instructions"] == "Refunds only.", is_shop);
        let list = session.ask(&client, "tools/list", json!({})).await;
        assert_eq!(list["result"]["tools"][0]["name"], if is_shop { "refund" } else { "get_stock" });
    }
}

#[tokio::test]
async fn behind_a_prefix_messages_go_the_way_that_the_stream_came() {
    let app = Setup::new(CATALOG).await.env("HOOKGATE_PUBLIC_URL", "https://example.com/gate").start().await;
    for (path, messages) in
        [("/sse", "/mcp/messages"), ("/mcp/", "/mcp/messages"), ("/mcp/shop/sse", "/mcp/shop/messages")]
    {
        let session = SseSession::open(&app.client().at(path)).await;
        let public = url::Url::parse(&format!("https://example.com/gate{path}")).unwrap();
        assert_eq!(public.join(&session.path).unwrap().path(), format!("/gate{messages}"));
    }
}

#[tokio::test]
async fn only_the_streams_own_caller_can_post_to_it() {
    let app = TestApp::start(CATALOG).await;
    let (owner, call) = (app.client().at("/mcp/shop"), json!({ "name": "refund" }));
    let session = SseSession::open(&owner).await;

    assert_eq!(session.post(&owner.clone().anonymous(), "tools/call", call.clone()).await.status, 401);
    assert_eq!(session.post(&owner.clone().key(OTHER_KEY), "tools/call", call.clone()).await.status, 404);
    for path in [&session.path.replace("/shop", ""), "/mcp/shop/messages", "/mcp/shop/messages?sessionId=1"] {
        assert_eq!(owner.clone().at(path).rpc("tools/call", call.clone()).await.status, 404);
    }
    let garbled = owner.clone().at(&session.path).http(Method::POST).body("{");
    assert_eq!(Exchange::of(garbled).await.unwrap().status, 400);
    assert_eq!(app.n8n.hits("refund"), 0);

    let poster = owner.at(&session.path);
    drop(session);
    eventually("the session to end", async || (poster.rpc("ping", json!({})).await.status == 404).then_some(())).await;
}

#[tokio::test]
async fn a_running_call_keeps_its_id_and_is_answered_before_a_shutdown() {
    let mut app = TestApp::start(CATALOG).await;
    let (client, hold) = (app.client(), app.n8n.hold("refund"));
    let mut session = SseSession::open(&client).await;
    session.post(&client, "tools/call", json!({ "name": "refund" })).await;
    app.n8n.request("refund", 1).await;
    assert_eq!(session.ask(&client, "tools/call", json!({ "name": "get_stock" })).await["error"]["code"], -32600);

    app.daemon.signal("TERM");
    app.daemon.line("shutting down", 1).await;
    hold.release();
    Reply(session.events.message().await.unwrap()["result"].take()).has_state("succeeded");
    assert_eq!(session.events.message().await, None);
    assert!(app.daemon.exit().await.success());
}

#[tokio::test]
async fn a_list_too_long_for_one_event_is_paged_but_comes_whole_over_http() {
    let tool =
        |number| format!("  t{number}: {{ description: {}, webhook: t, read_only: true }}\n", "x".repeat(30_000));
    let catalog = format!("tools:\n{}", (0..40).map(tool).collect::<String>());
    let (app, mut pages, mut cursors) = (TestApp::start(&catalog).await, Vec::new(), vec![Value::Null]);
    let client = app.client();
    let mut session = SseSession::open(&client).await;
    for _ in 0..2 {
        let mut page = session.ask(&client, "tools/list", json!({ "cursor": cursors.last() })).await;
        assert!(page.to_string().len() < 1 << 20);
        pages.append(page["result"]["tools"].as_array_mut().unwrap());
        cursors.push(page["result"]["nextCursor"].take());
    }
    assert!(pages.len() == 40 && pages == client.tools().await && cursors[2].is_null());

    app.reload(&catalog.replace("t0:", "first:")).await;
    assert_eq!(session.events.message().await.unwrap()["method"], LIST_CHANGED);
    assert_eq!(session.ask(&client, "tools/list", json!({ "cursor": cursors[1] })).await["error"]["code"], -32602);
}
