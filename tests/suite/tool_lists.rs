//! What a client is told about the tools.

use insta::assert_snapshot;

use crate::support::*;

fn pretty(tools: Vec<Value>) -> String {
    format!("{:#}", Value::from(tools))
}

#[tokio::test]
async fn the_erp_example() {
    let app = Setup::example(Db::sqlite(), "erp").await.start().await;
    assert_snapshot!(pretty(app.client().at("/mcp/erp").tools().await));
}

#[tokio::test]
async fn the_orders_example() {
    let app = Setup::example(Db::sqlite(), "orders").await.start().await;
    assert_snapshot!(pretty(app.client().tools().await));
}

#[tokio::test]
async fn all_four_hints_are_listed_and_bound_arguments_are_not() {
    let app = TestApp::start(
        "
clients:
  agent: { key: '${CLIENT_KEY}', tools: ['*'], claims: { org: acme } }
tools:
  read: { description: A read, webhook: a, read_only: true, aliases: [old_read] }
  write:
    description: A write
    webhook: b
    input: { text: Any text }
    fixed: { channel: mcp }
    from_claims: { tenant: org }
  set: { description: Sets a value, webhook: c, annotations: { idempotentHint: true, destructiveHint: false } }
  ping: { description: Never deduped, webhook: d, dedupe: false }
",
    )
    .await;
    assert_snapshot!(pretty(app.client().tools().await));
}

#[tokio::test]
async fn every_revision_gets_the_same_tools_without_a_session() {
    let app = Setup::example(Db::sqlite(), "erp").await.start().await;
    let client = app.client().at("/mcp/erp");
    let modern = client.clone().modern().rpc("tools/list", json!({})).await;
    assert_eq!(modern.result()["cacheScope"], "private");

    for revision in ["2025-03-26", "2025-06-18", "2025-11-25"] {
        let client = client.clone().speaking(revision);
        let about = json!({ "name": "suite", "version": "1" });
        let hello = json!({ "protocolVersion": revision, "capabilities": {}, "clientInfo": about });
        let welcome = client.rpc("initialize", hello).await;

        assert!(!welcome.headers.contains_key("mcp-session-id"));
        assert_eq!(welcome.result()["protocolVersion"], revision);
        assert_eq!(welcome.result()["serverInfo"]["name"], "erp");
        assert_contains(welcome.result()["instructions"].as_str().unwrap(), "Article numbers look like A-100");
        assert_eq!(Value::from(client.tools().await), modern.result()["tools"]);
    }
}

#[tokio::test]
async fn a_real_client_lists_and_calls_in_both_eras() {
    let app = Setup::example(Db::sqlite(), "erp").await.start().await;
    for client in [app.client(), app.client().modern()] {
        let real = client.at("/mcp/erp").real().await;
        let tools = real.list_all_tools().await.unwrap();
        assert_eq!(tools.len(), 4);
        assert!(tools.iter().all(|tool| tool.annotations.as_ref().unwrap().read_only_hint == Some(true)));

        let call = serde_json::from_value(json!({ "name": "get_stock", "arguments": { "sku": "A-100" } })).unwrap();
        assert_eq!(real.call_tool(call).await.unwrap().structured_content.unwrap()["available"], 142);
    }
}

#[tokio::test]
async fn curl_needs_no_accept_header() {
    let app = TestApp::start("tools: { read: { description: A read, webhook: read, read_only: true } }").await;
    assert_eq!(app.client().header("accept", "*/*").tool_names().await, ["read"]);
}
