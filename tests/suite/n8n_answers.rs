//! Each way in which n8n answers is read rightly, and none brings a secret or a stack trace with it.

use futures::future::join_all;

use crate::support::{n8n::Row, *};

fn catalog(closed: &ClosedPort) -> String {
    let upstream = |name, url: &str| format!("  {name}: {{ url: '{url}', signing_secret: '${{SIGNING_SECRET}}' }}\n");
    let mut catalog =
        format!("upstreams:\n{}{}tools:\n", upstream("n8n", "${N8N_URL}"), upstream("off", &closed.url()));
    for row in Row::all() {
        let special = match row.fault() {
            Some("refuse") => ", upstream: off",
            Some("hang") => ", timeout: 1s",
            _ => "",
        };
        for (kind, read_only) in [("read", true), ("write", false)] {
            let name = format!("{kind}_{}", row.name);
            catalog +=
                &format!("  {name}: {{ description: A row, webhook: {name}, read_only: {read_only}{special} }}\n");
        }
    }
    catalog
}

#[track_caller]
fn assert_no_leak(text: &str) {
    for leak in ["stacktrace", "node_modules", "eyJpc3Mi", "hookgate-link-", SIGNING_SECRET, CLIENT_KEY] {
        assert_lacks(text, leak);
    }
}

async fn check(app: &TestApp, row: Row) {
    let (read, write, reading) = (format!("read_{}", row.name), format!("write_{}", row.name), &row.reading);
    for (tool, state) in [(&read, ""), (&write, reading.state.as_str())] {
        let replayed = row.clone();
        app.n8n.on(tool, move |request| replayed.replay(request));
        let reply = app.call(tool, json!({})).await;

        let expected = (state, reading.code.as_deref().unwrap_or_default(), reading.code.is_some());
        assert_eq!((reply.state(), reply.code(), reply.is_error()), expected, "{tool}: {reply:#?}");
        assert_contains(&reply.0["content"].to_string(), reading.contains.as_deref().unwrap_or_default());
        assert_no_leak(&reply.0.to_string());
    }

    app.n8n.answers(&write, Answer::json(json!({})));
    let retried = app.call(&write, json!({})).await;
    if reading.state != "not_sent" {
        assert_eq!((app.n8n.hits(&write), retried.is_retryable()), (1, false), "{write}: {retried:#?}");
    } else if row.fault() != Some("refuse") {
        assert!(!retried.has_state("succeeded").is_replayed());
    }
}

async fn every_row_of_the_table(db: Db) {
    let closed = ClosedPort::reserve();
    let app = TestApp::on(db, &catalog(&closed)).await;

    join_all(Row::all().into_iter().map(|row| check(&app, row))).await;

    assert_no_leak(&app.daemon.log());
    app.db.texts("SELECT body FROM hookgate_calls").await.iter().for_each(|record| assert_no_leak(record));
}
on_both_stores!(every_row_of_the_table);

#[tokio::test]
async fn an_error_is_no_receipt_for_a_tool_that_expects_no_result() {
    let app = TestApp::start(
        "tools:
           none: { description: A job, webhook: none, result: none, dedupe: false }
           callback: { description: A job, webhook: callback, result: callback, dedupe: false }",
    )
    .await;

    for row in Row::all().into_iter().filter(|row| row.is_error_status() && row.reading.code.is_some()) {
        for tool in ["none", "callback"] {
            let replayed = row.clone();
            app.n8n.on(tool, move |request| replayed.replay(request));

            let reply = app.call(tool, json!({})).await;

            assert_eq!((reply.state(), reply.is_error()), (row.reading.state.as_str(), true), "{tool}: {}", row.name);
        }
    }
}

#[tokio::test]
async fn a_write_is_sent_again_only_while_n8n_says_that_nothing_ran() {
    let app = TestApp::start("tools: { write: { description: A write, webhook: write } }").await;
    app.n8n.on("write", |request| match request.number {
        1 => Row::named("migrating").replay(request),
        _ => Answer::json(json!({ "done": true })),
    });

    app.call("write", json!({})).await.has_state("succeeded");

    assert_eq!(app.n8n.hits("write"), 2);
}

#[tokio::test]
async fn a_callback_that_echoes_the_request_leaks_nothing() {
    let app =
        TestApp::start("tools: { job: { description: A job, webhook: job, result: callback, dedupe: false } }").await;
    app.n8n.answers("job", Answer::receipt());

    for (index, ending) in ["", "/error"].into_iter().enumerate() {
        let calling = tokio::spawn(app.client().meta("progressToken", 1).try_call("job", json!({})));
        let request = app.n8n.request("job", index + 1).await;
        let (url, token) = (request.callback_url(), request.token());
        let echo = json!({ "message": format!("Sent {token} to {url}\n    at run (/srv/node_modules/a.js:1:1)") });
        assert_eq!(app.post_to(&format!("{url}/progress"), echo.clone()).await.status, 200);
        assert_eq!(app.post_to(&format!("{url}{ending}"), echo).await.status, 200);

        let exchange = calling.await.unwrap().unwrap();
        exchange.reply().says("Sent [redacted]");
        assert_no_leak(&exchange.body);
    }
    assert_no_leak(&app.daemon.log());
    app.db.texts("SELECT body FROM hookgate_calls").await.iter().for_each(|record| assert_no_leak(record));
}
