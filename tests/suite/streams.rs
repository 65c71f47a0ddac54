//! A stream tells of changes to its caller's tools, and lasts no longer than its credential.

use futures::future::join_all;
use http::Method;

use crate::support::*;

const CATALOG: &str = "
clients:
  agent: { key: '${CLIENT_KEY}', tools: ['*'] }
  other: { key: '${OTHER_KEY}', tools: [get_price] }
endpoints:
  public: { tools: [get_price], anonymous: true }
tools:
  get_stock: { description: Stock, webhook: get_stock, read_only: true }
  get_price: { description: Price, webhook: get_price, read_only: true }
";

#[tokio::test]
async fn only_a_change_to_the_callers_own_list_is_told_and_shutdown_ends_all() {
    let mut app = TestApp::start(CATALOG).await;
    let (mut concerned, others) = (app.client().streams().await, app.client().key(OTHER_KEY).streams().await);

    app.reload(&CATALOG.replace("webhook: get_price", "webhook: prices")).await;
    app.reload(&CATALOG.replace("Stock", "Stock level")).await;
    for stream in &mut concerned {
        assert_eq!(stream.message().await.unwrap()["method"], LIST_CHANGED);
    }

    app.stop().await;
    assert_eq!(join_all(concerned.into_iter().chain(others).map(Events::changes_until_end)).await, [0; 6]);
}

#[tokio::test]
async fn a_client_that_comes_back_hears_of_what_it_missed() {
    let mut app = TestApp::start(CATALOG).await;
    let known = Events::open(app.client().http(Method::GET)).await.event().await.unwrap().id.unwrap();
    let replica = app.replica().await;
    let come_back = |to: &TestApp| Events::open(to.client().header("last-event-id", &known).http(Method::GET));
    let up_to_date = come_back(&app).await;
    app.stop().await;
    assert_eq!(up_to_date.changes_until_end().await, 0);

    replica.reload(&CATALOG.replace("Stock", "Stock level")).await;
    assert_eq!(come_back(&replica).await.message().await.unwrap()["method"], LIST_CHANGED);
}

#[tokio::test]
async fn a_stream_ends_with_its_key_or_its_anonymous_endpoint() {
    let app = TestApp::start(CATALOG).await;
    let (keyed, anonymous) = (app.client().streams().await, app.client().anonymous().at("/mcp/public").streams().await);
    let mut others = app.client().key(OTHER_KEY).streams().await;

    let narrower = CATALOG.replace("${CLIENT_KEY}", "rotated-key-0123456789abcdef").replace(", anonymous: true", "");
    app.reload(&narrower).await;
    join_all(keyed.into_iter().chain(anonymous).map(Events::changes_until_end)).await;

    app.reload(&narrower.replace("Price", "Net price")).await;
    for stream in &mut others {
        assert_eq!(stream.message().await.unwrap()["method"], LIST_CHANGED);
    }
}

#[tokio::test]
async fn a_stream_ends_with_its_token() {
    let issuer = Issuer::start().await;
    let app =
        issuer.serve(&CATALOG.replace("key: '${CLIENT_KEY}'", "jwt: { issuer: '${ISSUER}', any_subject: true }")).await;
    let expires = now() + 10;
    let client = app.client().key(&issuer.token(json!({ "exp": expires })));

    for stream in client.streams().await {
        stream.changes_until_end().await;
        assert!(now() >= expires);
    }
    assert_eq!(client.rpc("tools/list", json!({})).await.status, 401);
}

#[tokio::test]
async fn a_caller_has_a_bounded_number_of_streams_of_all_kinds() {
    let app = TestApp::start(CATALOG).await;
    let client = app.client();
    let of_each_kind = client.streams().await;
    let mut open = Vec::new();
    for _ in of_each_kind.len()..256 {
        open.push(Events::open(client.http(Method::GET)).await);
    }

    assert_eq!(client.http(Method::GET).send().await.unwrap().status(), 429);
    let listening = client.clone().modern().rpc("subscriptions/listen", json!({ "notifications": {} })).await;
    assert_contains(listening.message["error"]["message"].as_str().unwrap(), "256 streams");
    client.call("get_stock", json!({})).await.ok();
    app.client().key(OTHER_KEY).streams().await;

    let mut reopened = Vec::new();
    for stream in of_each_kind {
        drop(stream);
        let reopen = async || client.http(Method::GET).send().await.unwrap().error_for_status().ok();
        reopened.push(eventually("room for a stream", reopen).await);
    }
}

#[tokio::test]
async fn a_get_that_wants_no_stream_is_told_to_post() {
    let app = TestApp::start(CATALOG).await;
    for client in [app.client().modern(), app.client().header("accept", "text/html")] {
        assert_eq!(Exchange::of(client.http(Method::GET)).await.unwrap().status, 405);
    }
}
