//! `max_concurrent` and `rate_limit` keep load away from n8n.

use futures::future::join_all;

use crate::support::*;

const CATALOG: &str = "
upstreams:
  n8n: { url: '${N8N_URL}' }
  narrow: { url: '${N8N_URL}', max_concurrent: 2 }
clients:
  agent: { key: '${CLIENT_KEY}', tools: ['*'] }
  other: { key: '${OTHER_KEY}', tools: ['*'], rate_limit: 2/h }
tools:
  read: { description: A read, webhook: read, read_only: true }
  single: { description: One at a time, webhook: held, input: { n: integer }, max_concurrent: 1, upstream: narrow }
  locked: { description: Has a lock, webhook: held, input: { n: integer }, fixed: { a: 1 }, lock: { a: a } }
  shared: { description: Shares the upstream, webhook: held, input: { n: integer }, upstream: narrow }
  shared_read: { description: Shares it too, webhook: held, read_only: true, upstream: narrow, timeout: 300ms }
  rare: { description: Twice an hour, webhook: rare, input: { n: integer }, rate_limit: 2/h }
";

#[tokio::test]
async fn calls_beyond_a_tools_or_an_upstreams_limit_wait_their_turn() {
    let app = TestApp::start(CATALOG).await;
    let hold = app.n8n.hold("held");
    let begin = |tool| (0..3).map(|n| tokio::spawn(app.call(tool, json!({ "n": n })))).collect::<Vec<_>>();

    let singles = begin("single");
    app.db.ids_in("queued", 2).await;
    app.n8n.request("held", 1).await;
    // Those that wait for their tool take no place of the upstream's.
    let shared = begin("shared");
    app.n8n.request("held", 2).await;
    app.db.ids_in("queued", 4).await;
    assert!(app.call("shared_read", json!({})).await.has_code("busy").is_retryable());
    app.call("read", json!({})).await.ok();
    assert_eq!(app.n8n.hits("held"), 2);

    hold.release();
    for reply in join_all(singles.into_iter().chain(shared)).await {
        reply.unwrap().ok();
    }
    assert_eq!(app.n8n.hits("held"), 6);
}

#[tokio::test]
async fn a_reload_forgets_no_limit() {
    let app = TestApp::start(CATALOG).await;
    let _hold = app.n8n.hold("held");
    tokio::spawn(app.client().try_call("single", json!({ "n": 1 })));
    app.n8n.request("held", 1).await;
    join_all([1, 2].map(|n| app.call("rare", json!({ "n": n })))).await;

    app.reload(&CATALOG.replace("A read", "Reworded")).await;

    tokio::spawn(app.client().try_call("single", json!({ "n": 2 })));
    app.db.ids_in("queued", 1).await;
    app.call("rare", json!({ "n": 3 })).await.has_code("rate_limited");
    assert_eq!(app.n8n.hits("held"), 1);
}

#[tokio::test]
#[ignore = "makes 20,000 calls"]
async fn the_queues_for_a_slot_and_for_a_lock_are_bounded() {
    for tool in ["single", "locked"] {
        let app = Setup::new(CATALOG).await.env("HOOKGATE_REPLY_WITHIN", "1ms").start().await;
        let _hold = app.n8n.hold("held");
        let call = |n: usize| app.call(tool, json!({ "n": n }));

        for batch in 0..100 {
            assert!(join_all((batch * 100..).take(100).map(call)).await.iter().all(Reply::is_in_progress));
        }
        let mut made = 10_000;
        while call(made).await.is_in_progress() {
            made += 1;
            assert!(made < 10_200, "the queue of {tool} has no bound");
        }

        assert!(call(made).await.has_code("busy").is_retryable());
        assert!(call(7).await.is_in_progress(), "a retry joins its call");
        app.db.ids_in("queued", made - 1).await;
    }
}

#[tokio::test]
async fn the_memory_that_a_callers_waiting_calls_take_is_bounded() {
    let catalog = "
server: { reply_within: 1ms }
tools:
  load: { description: Takes much, webhook: held, input: { n: integer, rows: array }, max_concurrent: 1 }
";
    let app = TestApp::start(catalog).await;
    let _hold = app.n8n.hold("held");
    // Each small value takes far more room in memory than in a request.
    let arguments = |n: usize, rows: usize| json!({ "n": n, "rows": vec![0; rows] });

    let mut made = 0;
    while app.call("load", arguments(made, 500_000)).await.is_in_progress() {
        made += 1;
        assert!(made < 12, "the queue has no bound in bytes");
    }

    assert!(app.call("load", arguments(made, 1)).await.has_code("busy").is_retryable());
    assert!(app.call("load", arguments(1, 500_000)).await.is_in_progress(), "a retry joins its call");
    assert!(app.client().key(OTHER_KEY).call("load", arguments(0, 1)).await.is_in_progress());
    for id in app.db.ids_in("queued", made).await {
        app.client().with_tasks().rpc("tasks/cancel", json!({ "taskId": id })).await;
    }
    eventually("room", async || app.call("load", arguments(made, 1)).await.is_in_progress().then_some(())).await;
}

#[tokio::test]
async fn a_tools_rate_limit_refuses_new_calls_but_no_replay() {
    let app = TestApp::start(CATALOG).await;
    app.call("rare", json!({})).await.has_code("invalid_arguments");
    app.call("rare", json!({ "n": 1 })).await.ok();
    let last = app.call("rare", json!({ "n": 2 })).await;

    assert!(app.call("rare", json!({ "n": 3 })).await.has_code("rate_limited").is_retryable());

    assert_eq!(app.call("rare", json!({ "n": 2 })).await.ok(), last.ok());
    assert_eq!((app.n8n.hits("rare"), app.db.records().await.len()), (2, 2));
}

#[tokio::test]
async fn a_clients_rate_limit_is_its_own() {
    let app = TestApp::start(CATALOG).await;
    let limited = app.client().key(OTHER_KEY);
    limited.tools().await;
    limited.call("read", json!({})).await.ok();
    limited.call("shared", json!({ "n": 1 })).await.ok();

    limited.call("read", json!({})).await.has_code("rate_limited");

    assert_eq!(app.call("read", json!({})).await.ok()["run"], 2);
}
