//! A caller sees and calls what the catalog gives it, and nothing else.

use crate::support::*;

const CATALOG: &str = "
server:
  allowed_hosts: [mcp.example.com]
  allowed_origins: ['https://app.example.com']
clients:
  agent: { key: ['${CLIENT_KEY}', rotated-key-0123456789abcdef], tools: ['*'], scopes: [payroll] }
  other: { key: '${OTHER_KEY}', tools: ['*'] }
  listed: { key: listed-key-0123456789abcdef, tools: [get_*], except: [get_price] }
  reader: { key: reader-key-0123456789abcdef, tools: ['*'], read_only: true }
  kiosk: { key: kiosk-key-0123456789abcdef, endpoints: [shop] }
  script: { key: script-key-0123456789abcdef, header: X-API-Key, tools: [get_stock] }
endpoints:
  shop: { tools: [get_price, refund] }
  reads: { tools: ['*'], read_only: true }
  public: { tools: ['*'], except: [get_stock], anonymous: true }
tools:
  get_stock: { description: Stock, webhook: get_stock, read_only: true }
  get_price: { description: Price, webhook: get_price, read_only: true }
  get_salary: { description: Salary, webhook: get_salary, read_only: true, scopes: [payroll] }
  refund: { description: Refund, webhook: refund, aliases: [pay_back], dedupe: false }
";

/// The client is shown exactly these tools, and no other name reaches n8n.
async fn assert_may_use(app: &TestApp, client: Client, expected: &[&str]) {
    let mut listed = expected.to_vec();
    listed.extend(expected.contains(&"refund").then_some("get_call_result"));
    for client in [client.clone(), client.modern()] {
        assert_eq!(client.tool_names().await, listed);
        let same = ["get_stock", "get_price", "get_salary", "refund"].map(|name| (name, name));
        for (name, tool) in same.into_iter().chain([("pay_back", "refund")]) {
            let before = app.n8n.hits(tool);
            let exchange = client.try_call(name, json!({})).await.unwrap();
            let is_served = exchange.message.get("result").is_some();
            assert_eq!(is_served, expected.contains(&tool), "{name}: {exchange:#?}");
            assert_eq!(app.n8n.hits(tool) - before, usize::from(is_served), "{name}");
        }
    }
}

#[tokio::test]
async fn each_list_of_a_client_narrows() {
    let app = TestApp::start(CATALOG).await;
    let with = |key| app.client().key(key);

    assert_may_use(&app, app.client(), &["get_stock", "get_price", "get_salary", "refund"]).await;
    assert_may_use(&app, with(OTHER_KEY), &["get_stock", "get_price", "refund"]).await;
    assert_may_use(&app, with("listed-key-0123456789abcdef"), &["get_stock"]).await;
    assert_may_use(&app, with("reader-key-0123456789abcdef"), &["get_stock", "get_price"]).await;
}

#[tokio::test]
async fn an_endpoint_narrows_and_never_widens() {
    let app = TestApp::start(CATALOG).await;

    assert_may_use(&app, app.client().at("/mcp/shop"), &["get_price", "refund"]).await;
    assert_may_use(&app, app.client().at("/mcp/reads"), &["get_stock", "get_price", "get_salary"]).await;
    assert_may_use(&app, app.client().at("/mcp/shop").key("reader-key-0123456789abcdef"), &["get_price"]).await;
    assert_may_use(&app, app.client().at("/mcp/public").anonymous(), &["get_price"]).await;
}

#[tokio::test]
async fn a_key_bound_to_an_endpoint_works_there_only() {
    let app = TestApp::start(CATALOG).await;
    let kiosk = app.client().key("kiosk-key-0123456789abcdef");

    assert_may_use(&app, kiosk.clone().at("/mcp/shop"), &["get_price", "refund"]).await;
    for path in ["/mcp", "/mcp/reads"] {
        let refused = kiosk.clone().at(path).try_call("get_price", json!({})).await.unwrap();
        assert!([401, 403].contains(&refused.status), "{path}: {refused:#?}");
    }
}

#[tokio::test]
async fn a_hidden_tool_looks_like_one_that_does_not_exist() {
    let app = TestApp::start(CATALOG).await;
    let client = app.client().key("listed-key-0123456789abcdef");

    let hidden = client.try_call("refund", json!({ "undeclared": 1 })).await.unwrap();
    let absent = client.try_call("refuns", json!({ "undeclared": 1 })).await.unwrap();

    assert_eq!(hidden.error_code(), -32602);
    assert_eq!((hidden.status, hidden.body.replace("refund", "refuns")), (absent.status, absent.body));
}

#[tokio::test]
async fn only_a_clients_own_key_in_its_own_header_lets_it_in() {
    let app = TestApp::start(CATALOG).await;
    let nobody = || app.client().anonymous();
    let refused = [
        nobody(),
        nobody().at("/mcp/shop"),
        nobody().at(&format!("/mcp?access_token={CLIENT_KEY}")),
        nobody().header("x-api-key", CLIENT_KEY),
        nobody().key("script-key-0123456789abcdef"),
        nobody().key(OPERATOR_KEY),
        nobody().key(&CLIENT_KEY[1..]),
        nobody().key(""),
    ];
    for client in refused {
        let exchange = client.try_call("get_stock", json!({})).await.unwrap();
        assert_eq!(exchange.status, 401, "{}: {exchange:#?}", client.url());
        assert!(exchange.headers.contains_key("www-authenticate"));
    }
    assert_eq!(app.n8n.hits("get_stock"), 0);

    assert_may_use(&app, nobody().header("x-api-key", "script-key-0123456789abcdef"), &["get_stock"]).await;
    nobody().key("rotated-key-0123456789abcdef").call("get_salary", json!({})).await.ok();
}

#[tokio::test]
async fn an_unknown_endpoint_serves_nothing() {
    let app = TestApp::start(CATALOG).await;
    assert_eq!(app.client().at("/mcp/shops").rpc("tools/list", json!({})).await.status, 404);
}

#[tokio::test]
async fn a_foreign_host_or_origin_is_refused_but_probes_need_neither() {
    let app = TestApp::start(CATALOG).await;
    let status = async |name, value| app.client().header(name, value).rpc("tools/list", json!({})).await.status;

    assert_eq!(status("host", "mcp.example.com").await, 200);
    assert_eq!(status("origin", "https://app.example.com").await, 200);
    assert_eq!(status("host", "elsewhere.example.com").await, 403);
    assert_eq!(status("origin", "https://elsewhere.example.com").await, 403);
    assert_eq!(status("origin", "null").await, 403);
    for probe in ["/healthz", "/readyz"] {
        let request = http().get(app.url(probe)).header("host", "pod.example.com:8787");
        assert_eq!(Exchange::of(request).await.unwrap().status, 200);
    }
}

#[tokio::test]
async fn results_and_replays_check_access_again() {
    let catalog = |tools: &str| {
        format!(
            "
clients:
  agent: {{ key: '${{CLIENT_KEY}}', tools: [{tools}] }}
  other: {{ key: '${{OTHER_KEY}}', tools: ['*'] }}
tools:
  refund: {{ description: Refund, webhook: refund }}
  note: {{ description: Note, webhook: note }}
"
        )
    };
    let app = TestApp::start(&catalog("refund, note")).await;
    app.n8n.answers("refund", Answer::json(json!({ "receipt": "RF-77" })));
    let done = app.call("refund", json!({})).await;
    app.client().result_of(done.id()).await.says("RF-77");

    let theirs = app.client().key(OTHER_KEY).result_of(done.id()).await;
    app.reload(&catalog("note")).await;
    let revoked = app.client().result_of(done.id()).await;

    for refused in [theirs, revoked] {
        assert_eq!(refused.has_code("invalid_arguments").state(), "");
        assert_lacks(&refused.text(), "RF-77");
    }
    assert_eq!(app.client().try_call("refund", json!({})).await.unwrap().error_code(), -32602);
}
