//! A client that declares MCP tasks gets a long call as one.

use crate::support::*;

on_both_stores!(a_task_outlives_the_daemon_that_made_it);

const CATALOG: &str = "
server: { reply_within: 300ms }
tools:
  job: { description: A job, webhook: job, result: callback, input: { n: integer }, lock: { one: kind }, fixed: { kind: a } }
  read: { description: A read, webhook: read, read_only: true }
";

async fn begin(client: &Client, n: u32) -> Value {
    let task = client.call("job", json!({ "n": n })).await.0;
    assert_eq!((&task["resultType"], &task["status"]), (&json!("task"), &json!("working")), "{task:#}");
    json!({ "taskId": task["taskId"] })
}

async fn get(client: &Client, task: &Value) -> Value {
    client.rpc("tasks/get", task.clone()).await.result().clone()
}

async fn a_task_outlives_the_daemon_that_made_it(db: Db) {
    let mut app = TestApp::on(db, CATALOG).await;
    let client = app.client().with_tasks();
    let task = begin(&client, 1).await;
    let job = app.n8n.request("job", 1).await;
    assert_eq!((&task["taskId"], &begin(&client, 1).await), (&json!(job.call_id()), &task));

    app.restart().await;
    app.post_to(&format!("{}/progress", job.callback_url()), json!({ "message": "Half way" })).await;
    let working = get(&client, &task).await;
    assert_eq!(working["status"], "working");
    assert_contains(working["statusMessage"].as_str().unwrap(), "Half way");

    app.post_to(job.callback_url(), json!({ "pages": 3 })).await;
    let done = get(&client, &task).await;
    assert_eq!((&done["status"], Reply(done["result"].clone()).ok()), (&json!("completed"), &json!({ "pages": 3 })));
}

#[tokio::test]
async fn a_workflows_failure_completes_the_task_with_an_error() {
    let app = TestApp::start(CATALOG).await;
    let client = app.client().with_tasks();
    let task = begin(&client, 1).await;
    let job = app.n8n.request("job", 1).await;

    app.post_to(&format!("{}/error", job.callback_url()), json!({ "message": "Out of paper" })).await;

    let done = get(&client, &task).await;
    assert_eq!(done["status"], "completed");
    Reply(done["result"].clone()).has_code("workflow_failed").says("Out of paper");
}

#[tokio::test]
async fn only_its_owner_sees_or_cancels_it_and_only_before_it_is_sent() {
    let app = TestApp::start(CATALOG).await;
    let client = app.client().with_tasks();
    let running = begin(&client, 1).await;
    app.n8n.request("job", 1).await;
    let queued = begin(&client, 2).await;

    for method in ["tasks/get", "tasks/cancel"] {
        assert_eq!(client.clone().key(OTHER_KEY).rpc(method, queued.clone()).await.error_code(), -32602);
    }
    assert_eq!(get(&client, &queued).await["status"], "working");

    client.rpc("tasks/cancel", queued.clone()).await.result();
    client.rpc("tasks/cancel", running.clone()).await;

    assert_eq!(get(&client, &queued).await["status"], "cancelled");
    assert_eq!(get(&client, &running).await["status"], "working");
}

#[tokio::test]
async fn a_plain_read_and_a_client_without_tasks_get_none() {
    let app = TestApp::start(CATALOG).await;

    assert!(app.client().with_tasks().call("read", json!({})).await.0.get("taskId").is_none());
    assert!(app.client().modern().call("job", json!({ "n": 1 })).await.says("get_call_result").is_in_progress());
}

#[tokio::test]
async fn a_task_says_how_long_it_is_kept() {
    let app = TestApp::start(&CATALOG.replace("300ms", "300ms, retention: 1h")).await;
    let client = app.client().with_tasks();
    let task = begin(&client, 1).await;
    assert_eq!(get(&client, &task).await.get("ttlMs"), Some(&Value::Null), "an unfinished call is never removed");

    app.post_to(app.n8n.request("job", 1).await.callback_url(), json!({})).await;

    let kept = get(&client, &task).await["ttlMs"].as_u64().expect("a finished call is removed in time");
    assert!((3_600_300..7_200_000).contains(&kept), "{kept}");
}
