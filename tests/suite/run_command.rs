//! `hookgate run` takes one call through the same path as a client's.

use crate::support::*;

const CATALOG: &str = "
clients:
  agent: { key: '${CLIENT_KEY}', tools: [write] }
tools:
  read: { description: A read, webhook: read, read_only: true, input: { sku: The article }, jq: .got }
  write: { description: A write, webhook: write }
";

#[tokio::test]
async fn it_prints_the_result_and_fails_with_the_call() {
    let setup = Setup::new(CATALOG).await;

    assert_eq!(setup.cli(&["run", "read", r#"{"sku": "A"}"#]).await.json(), json!({ "sku": "A" }));
    Reply(setup.cli(&["run", "write", "--json"]).await.json()).has_state("succeeded");

    let refusals: [(&[&str], _); 5] = [
        (&["run", "read"], "sku"),
        (&["run", "read", "{sku"], "JSON"),
        (&["run", "raed"], "raed"),
        (&["run", "read", r#"{"sku": "A"}"#, "--client", "agent"], "read"),
        (&["run", "write", "--client", "agnet"], "agnet"),
    ];
    for (args, cause) in refusals {
        let output = setup.cli(args).await;
        assert_contains(&format!("{}{}", output.failure(), output.stdout), cause);
    }
    assert_eq!([setup.n8n.hits("read"), setup.n8n.hits("write")], [1, 1]);
}

#[tokio::test]
async fn it_shares_a_clients_keys_with_the_daemon_but_a_test_call_does_not() {
    let app = TestApp::start(CATALOG).await;

    app.cli(&["run", "write", "--client", "agent", "--test"]).await.ok();
    app.cli(&["run", "write", "--client", "agent"]).await.ok();

    assert!(app.call("write", json!({})).await.is_replayed());
    let prefixes = app.n8n.requests("write").into_iter().map(|request| request.prefix);
    assert_eq!(prefixes.collect::<Vec<_>>(), ["webhook-test", "webhook"]);
}
