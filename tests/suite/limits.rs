//! What is too large, too deep or too slow gets a clear refusal while other calls go on.

use std::time::Duration;

use hookgate::{
    domain::{Object, Outcome, Payload, Piece, Route, Target},
    upstream::{Body, Redactor, check_arguments},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::*;

const CATALOG: &str = "
server: { max_request_size: 100KB }
tools:
  read: { description: A read, webhook: read, read_only: true }
  write: { description: A write, webhook: write, input: { data: { type: array, items: {} } } }
  hasty: { description: A write with little time, webhook: write, timeout: 500ms }
  job: { description: A job, webhook: job, result: callback }
";

fn nested(depth: usize) -> String {
    format!("{}{}", "[".repeat(depth), "]".repeat(depth))
}

/// Sends the head of a request to `/mcp`, and `rest` after it.
async fn send_raw(app: &TestApp, rest: &str) -> TcpStream {
    let host = app.url("").replace("http://", "");
    let mut stream = TcpStream::connect(&host).await.unwrap();
    let head = format!("POST /mcp HTTP/1.1\r\nhost: {host}\r\nauthorization: Bearer {CLIENT_KEY}\r\n");
    stream.write_all(format!("{head}content-type: application/json\r\n{rest}").as_bytes()).await.unwrap();
    stream
}

/// Empty if the connection is closed instead.
async fn start_of_answer(mut stream: TcpStream) -> String {
    let mut answer = [0; 12];
    let read = tokio::time::timeout(PATIENCE, stream.read(&mut answer)).await.expect("an answer or a close");
    String::from_utf8_lossy(&answer[..read.unwrap_or(0)]).into_owned()
}

#[tokio::test]
async fn a_request_past_the_size_is_refused_before_its_end() {
    let app = TestApp::start(CATALOG).await;
    app.call("write", json!({ "data": ["x".repeat(99_000)] })).await.ok();

    let announced = "content-length: 100001\r\n\r\n".to_owned();
    let chunked = format!("transfer-encoding: chunked\r\n\r\n{:x}\r\n{}", 200_000, " ".repeat(100_001));
    for rest in [announced, chunked] {
        assert_eq!(start_of_answer(send_raw(&app, &rest).await).await, "HTTP/1.1 413");
    }
}

#[tokio::test]
async fn the_default_size_takes_five_megabytes() {
    let app = TestApp::start(&CATALOG.replace("server: { max_request_size: 100KB }", "")).await;
    app.n8n.answers("write", Answer::json(json!({})));

    app.call("write", json!({ "data": ["x".repeat(5_000_000)] })).await.ok();

    assert!(app.n8n.request("write", 1).await.body.len() > 5_000_000);
}

#[tokio::test]
async fn a_request_that_is_too_deep_or_no_json_is_refused() {
    let app = TestApp::start(CATALOG).await;
    let call = |depth| {
        let params = format!(r#"{{"name": "write", "arguments": {{"data": {}}}}}"#, nested(depth));
        format!(r#"{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {params}}}"#)
    };
    let post = async |body: String| Exchange::of(app.client().http(http::Method::POST).body(body)).await.unwrap();
    app.n8n.answers("write", Answer::json(json!({})));

    for is_replay in [false, true] {
        assert_eq!(post(call(99)).await.reply().has_state("succeeded").is_replayed(), is_replay);
    }
    post(call(110)).await.reply().has_code("invalid_arguments").says("100 levels");
    for body in [call(40_000), "{\"jsonrpc\": ".into(), String::new(), "[]".into()] {
        let refused = post(body).await;
        assert!((400..500).contains(&refused.status) && !refused.body.is_empty(), "{refused:#?}");
    }
    assert_eq!(app.n8n.hits("write"), 1);
}

#[tokio::test]
async fn a_result_that_is_too_deep_comes_as_text() {
    let app = TestApp::start(CATALOG).await;
    for depth in [100, 101, 100_000] {
        app.n8n.answers("write", Answer::of_type("application/json", nested(depth)));
        for _ in 0..2 {
            let reply = app.call("write", json!({ "data": [depth] })).await;
            assert_eq!(reply.says(&nested(depth)).ok().is_null(), depth > 100);
        }
    }
}

#[tokio::test]
#[ignore = "waits 75 s"]
async fn a_slow_sender_is_dropped() {
    let app = TestApp::start(CATALOG).await;
    let (in_head, in_body) = (send_raw(&app, "x-more: ").await, send_raw(&app, "content-length: 99\r\n\r\n{").await);

    app.call("read", json!({})).await.ok();

    for answer in <[_; 2]>::from(tokio::join!(start_of_answer(in_head), start_of_answer(in_body))) {
        assert!(["", "HTTP/1.1 408"].contains(&answer.as_str()), "{answer}");
    }
}

#[tokio::test]
async fn an_upstream_that_streams_for_ever_is_cut_off() {
    let app = TestApp::start(CATALOG).await;

    app.n8n.answers("write", Answer::Endless(vec![b'x'; 1 << 20].into(), Duration::ZERO));
    app.call("write", json!({ "data": [] })).await.has_code("bad_result").has_state("unconfirmed").says("32 MiB");

    app.n8n.answers("write", Answer::Endless("x".into(), Duration::from_millis(20)));
    app.call("hasty", json!({})).await.has_code("timeout").has_state("unknown");

    app.call("read", json!({})).await.ok();
}

#[tokio::test]
async fn a_callback_may_be_as_large_as_any_result() {
    let app = TestApp::start(CATALOG).await;
    let calling = tokio::spawn(app.call("job", json!({})));
    let job = app.n8n.request("job", 1).await;

    assert_eq!(app.post_to(job.callback_url(), json!({ "text": "x".repeat(3_000_000) })).await.status, 200);

    assert_eq!(calling.await.unwrap().ok()["text"].as_str().unwrap().len(), 3_000_000);
}

#[test]
fn a_long_name_in_a_query_is_not_copied_for_each_blank_below_it() {
    let blanks: Object = (0..300_000).map(|n| (format!("k{n}"), Value::Null)).collect();
    let arguments = Object::from_iter([("n".repeat(10 << 20), blanks.into())]);
    let route = Route { method: http::Method::GET, path: vec![Piece::Literal("find".into())] };

    assert_eq!(ends(move || check_arguments(&Target::Api(route), &arguments)), Ok(()));
}

#[test]
fn the_arguments_are_not_read_again_for_each_item_that_may_echo_them() {
    let rows = json!(vec![json!({ "_call": { "tool": "t" }, "n": 1 }); 50_000]);
    let (result, arguments) = (rows.to_string(), Object::from_iter([("rows".into(), rows)]));
    let headers = [(http::header::CONTENT_TYPE, "application/json".parse().unwrap())].into_iter().collect();

    let outcome = ends(move || {
        Body { headers: &headers, bytes: result.as_bytes(), redactor: &Redactor::new(&[]) }.outcome(&arguments)
    });

    assert!(outcome == Outcome::Succeeded(Payload::Json(vec![json!({ "n": 1 }); 50_000].into())));
}
