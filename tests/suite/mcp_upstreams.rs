//! A tool of another MCP server is called once, whatever becomes of the session or the answer.

use std::{sync::Mutex, time::Duration};

use futures::future::join_all;
use hookgate::{
    domain::{Outcome, Payload, State, Target, UpstreamKind},
    upstream::MAX_RESULT_SIZE,
};

use crate::support::{
    mcp_server::{McpServer, reply},
    sending::{Sender, UPSTREAM_KEY},
    *,
};

fn text(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

fn error(request: &Request, code: i32, message: &str) -> Answer {
    Answer::json(
        json!({ "jsonrpc": "2.0", "id": request.arguments()["id"], "error": { "code": code, "message": message } }),
    )
}

fn events(messages: &[Value]) -> Answer {
    Answer::of_type("text/event-stream", messages.iter().map(|it| format!("data: {it}\n\n")).collect::<String>())
}

fn status(status: u16) -> Answer {
    Answer::of_type("text/html", "<h1>No</h1>").status(status)
}

async fn serving(call: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> (McpServer, Sender) {
    let server = McpServer::start(Vec::new(), call).await;
    let sender = Sender::to(UpstreamKind::Mcp, server.url());
    (server, sender)
}

fn echo(request: &Request) -> Answer {
    events(&[reply(request, text(request.arguments()["params"]["arguments"]["order"].as_str().unwrap()))])
}

async fn book(sender: &Sender, order: &str) -> Outcome {
    sender.write(&Target::Mcp("book".into()), "agent", &json!({ "order": order })).await
}

fn booked(order: &str) -> Outcome {
    Outcome::Succeeded(Payload::ToolResult(text(order)))
}

#[tokio::test]
async fn parallel_calls_share_one_session_and_one_new_one_after_a_restart() {
    let (server, sender) = serving(echo).await;
    let orders: Vec<_> = (0..40).map(|number| format!("ORD-{number}")).collect();

    for life in 0..2 {
        let outcomes = join_all(orders.iter().map(|order| book(&sender, order))).await;

        assert_eq!(outcomes, orders.iter().map(|order| booked(order)).collect::<Vec<_>>());
        assert_eq!(server.got("initialize").len(), life + 1);
        server.restart();
    }
    let in_second_life = |request: &&Request| request.header("mcp-session-id") == "life-1";
    assert_eq!(server.got("tools/call").iter().filter(in_second_life).count(), orders.len());
}

#[tokio::test]
async fn a_write_that_may_have_run_is_not_sent_again() {
    type Case = (fn(&Request) -> Answer, State);
    let cases: [Case; 15] = [
        (|_| Answer::Reset, State::Unknown),
        (|_| status(500), State::Unknown),
        (|_| status(504), State::Unknown),
        (|_| status(202), State::Unknown),
        (|_| status(200), State::Unknown),
        (|_| status(303).header("location", "/result"), State::Unknown),
        (|_| events(&[]), State::Unknown),
        (|_| events(&[json!({ "id": 999, "result": text("another call's") })]), State::Unknown),
        (|it| error(it, -32001, "Request timed out"), State::Unknown),
        (|it| error(it, -32603, "The ledger is closed"), State::Failed),
        (|it| error(it, -32602, "Output validation error: no session id").status(400), State::Failed),
        (|it| error(it, -32601, "Method not found"), State::Failed),
        (|it| Answer::json(reply(it, json!({ "isError": true, "content": [] }))), State::Failed),
        (|it| Answer::json(reply(it, json!({ "resultType": "input_required" }))), State::Unconfirmed),
        (|it| Answer::json(reply(it, json!({}))), State::Unconfirmed),
    ];
    for (index, (answer, state)) in cases.into_iter().enumerate() {
        let (server, sender) = serving(answer).await;

        let outcome = book(&sender, "ORD-1").await;

        assert_eq!((outcome.state(), server.got("tools/call").len()), (state, 1), "case {index}: {outcome:?}");
    }
}

#[tokio::test]
async fn after_an_unknown_outcome_the_next_call_shakes_hands_first() {
    let (server, sender) = serving(|_| status(502)).await;

    book(&sender, "ORD-1").await;
    book(&sender, "ORD-2").await;

    assert_eq!(server.got("initialize").len(), 2);
}

#[tokio::test]
async fn a_refusal_by_the_transport_frees_the_key() {
    let cases: [fn(&Request) -> Answer; 5] = [
        |_| status(401),
        |_| status(429),
        |_| status(308).header("location", "/elsewhere"),
        |it| error(it, -32602, "Unknown tool: book"),
        |it| error(it, -32000, "Bad Request: No valid session ID provided").status(400),
    ];
    let outcomes = join_all(cases.map(async |answer| book(&serving(answer).await.1, "ORD-1").await)).await;

    assert!(outcomes.iter().all(|outcome| outcome.state() == State::NotSent), "{outcomes:#?}");
}

#[tokio::test]
async fn n8n_giving_up_on_its_worker_is_no_failure_of_the_tool() {
    let mut result = text("Error: Worker tool execution timeout");
    result["isError"] = true.into();
    let (_server, sender) = serving(move |it| Answer::json(reply(it, result.clone()))).await;

    assert_eq!(book(&sender, "ORD-1").await.state(), State::Unknown);
}

#[tokio::test]
async fn n8ns_own_tools_fail_without_saying_is_error() {
    let not_started = json!({ "executionId": null, "status": "error", "error": "No such workflow" });
    let cases = [
        ("execute_workflow", not_started.clone(), State::Failed),
        ("publish_workflow", json!({ "success": false, "error": "No trigger" }), State::Failed),
        ("publish_workflow", json!({ "success": true }), State::Succeeded),
        ("test_workflow", json!({ "executionId": "7", "status": "error", "error": "A node threw" }), State::Succeeded),
        (
            "test_workflow",
            json!({ "executionId": null, "error": "Failed to stop timed-out execution" }),
            State::Unknown,
        ),
        ("book", not_started, State::Succeeded),
    ];
    for (tool, output, state) in cases {
        let (_server, sender) =
            serving(move |it| Answer::json(reply(it, json!({ "structuredContent": output })))).await;

        assert_eq!(sender.write(&Target::Mcp(tool.into()), "agent", &json!({})).await.state(), state, "{tool}");
    }
}

#[tokio::test]
async fn a_handshake_that_hangs_sends_no_call() {
    let (server, mut sender) = serving(echo).await;
    let _hold = server.hold();
    sender.patience = Duration::from_millis(50);

    assert_eq!(book(&sender, "ORD-1").await.state(), State::NotSent);
    assert!(server.got("tools/call").is_empty());
}

#[tokio::test]
async fn a_stream_that_ends_early_is_resumed_and_a_failure_of_that_is_unknown() {
    for can_resume in [true, false] {
        let pending = Mutex::new(Value::Null);
        let (server, sender) = serving(move |request| match request.header("last-event-id") {
            "" => {
                *pending.lock().unwrap() = reply(request, text("ORD-1"));
                Answer::of_type("text/event-stream", "id: first\nretry: 1\ndata:\n\n")
            }
            "first" if can_resume => events(&[pending.lock().unwrap().clone()]),
            _ => status(404),
        })
        .await;

        let outcome = book(&sender, "ORD-1").await;

        assert_eq!(outcome.state(), if can_resume { State::Succeeded } else { State::Unknown });
        assert_eq!(server.got("tools/call").len(), 1);
    }
}

#[tokio::test]
async fn a_servers_own_requests_are_answered() {
    let (server, sender) = serving(|request| {
        let ask = |method| json!({ "jsonrpc": "2.0", "id": request.arguments()["id"], "method": method });
        events(&[ask("ping"), ask("elicitation/create"), reply(request, text("ORD-1"))])
    })
    .await;

    assert_eq!(book(&sender, "ORD-1").await, booked("ORD-1"));

    let answers: Vec<_> = server.got(Value::Null).iter().map(Request::arguments).collect();
    assert_eq!((&answers[0]["result"], &answers[1]["error"]["code"]), (&json!({}), &json!(-32601)));
}

#[tokio::test]
async fn results_and_errors_hold_no_secret() {
    let cases: [fn(&Request) -> Answer; 3] = [
        |it| events(&[reply(it, json!({ "content": [], "structuredContent": { "key": it.header("x-key") } }))]),
        |it| error(it, -32603, it.header("x-key")),
        |it| Answer::of_type("text/plain", it.header("x-key").to_owned()).status(400),
    ];
    for answer in cases {
        let outcome = format!("{:?}", book(&serving(answer).await.1, "ORD-1").await);

        assert_contains(&outcome, "[redacted]");
        assert_lacks(&outcome, UPSTREAM_KEY);
    }
}

#[tokio::test]
async fn a_stream_past_the_size_limit_is_dropped() {
    let endless = |_: &Request| Answer::of_type("text/event-stream", format!("data: {}", "x".repeat(MAX_RESULT_SIZE)));

    let outcome = book(&serving(endless).await.1, "ORD-1").await;

    assert_eq!(outcome.state(), State::Unconfirmed);
    assert_contains(outcome.reason().unwrap(), "32 MiB");
}

#[tokio::test]
async fn a_modern_server_gets_its_headers() {
    let n8n = N8n::start().await;
    n8n.on("modern", |request| {
        let schema = json!({ "properties": { "order": { "type": "string", "x-mcp-header": "Order" } } });
        let result = match request.header("mcp-method") {
            "server/discover" => json!({ "supportedVersions": ["2026-07-28"] }),
            "tools/list" => json!({ "tools": [{ "name": "book", "inputSchema": schema }] }),
            _ => text(&format!("{} {}", request.header("mcp-name"), request.header("mcp-param-order"))),
        };
        Answer::json(reply(request, result))
    });
    let sender = Sender::to(UpstreamKind::Mcp, format!("{}/mcp/modern", n8n.url));

    assert_eq!(book(&sender, "ORD-1").await, booked("book ORD-1"));
    assert_eq!(book(&sender, "a\r\nb").await, booked("book =?base64?YQ0KYg==?="));
}

#[tokio::test]
async fn a_real_modern_server_serves_only_the_catalogs_tools_and_a_write_once() {
    let inner = TestApp::start(
        "tools:
  book: { description: Books, webhook: book, dedupe: false, input: { order: string } }
  purge: { description: Purges, webhook: purge }",
    )
    .await;
    let outer = TestApp::start(&format!(
        "upstreams:
  erp: {{ type: mcp, url: '{}', headers: {{ Authorization: 'Bearer ${{CLIENT_KEY}}' }} }}
tools:
  book_order: {{ description: Books, upstream: erp, mcp: book, input: {{ order: string }}, jq: .got }}",
        inner.url("/mcp")
    ))
    .await;

    let replies = join_all((0..20).map(|_| outer.call("book_order", json!({ "order": "ORD-1" })))).await;

    assert!(replies.iter().all(|reply| *reply.ok() == json!({ "order": "ORD-1" })));
    assert_eq!(inner.n8n.hits("book"), 1);
    assert_eq!(outer.client().tool_names().await, ["book_order", "get_call_result"]);

    let test_run = outer.cli(&["run", "book_order", r#"{"order": "ORD-2"}"#, "--test"]).await;
    assert_contains(&(test_run.stdout + &test_run.stderr), "Only a webhook has a test URL");
    assert_eq!(inner.n8n.hits("book"), 1);
}
