//! Each call is logged once, in fields, without its payload.

use crate::support::*;

const CATALOG: &str = "
tools:
  read: { description: A read, webhook: read, read_only: true, input: { text: Any } }
  write: { description: A write, webhook: write, input: { text: Any } }
";

#[tokio::test]
async fn one_line_a_call_names_tool_and_caller_but_no_argument_or_result() {
    let mut app = TestApp::start(CATALOG).await;
    let private = json!({ "text": "confidential" });

    app.call("read", private.clone()).await.ok();
    let write = app.call("write", private.clone()).await;
    app.call("write", private).await.ok();
    app.call("write", json!({ "text": ["confidential"] })).await.has_code("invalid_arguments");
    app.stop().await;

    let lines = app.daemon.logged("call");
    assert_eq!(lines.iter().map(|line| &line["tool"]).collect::<Vec<_>>(), ["read", "write", "write", "write"]);
    assert!(lines.iter().all(|line| line["caller"] == "agent"));
    assert_contains(&lines[1].to_string(), write.id());
    assert_contains(&lines[3].to_string(), "invalid_arguments");
    assert_lacks(&app.daemon.log(), "confidential");
    assert!(app.daemon.log().lines().all(|line| serde_json::from_str::<Value>(line).is_ok()));
}
