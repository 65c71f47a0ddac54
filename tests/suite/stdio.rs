//! `hookgate stdio` answers all that it reads, and writes nothing but protocol to stdout.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use tokio::sync::mpsc;

use crate::support::*;

const CATALOG: &str = "
server: { max_request_size: 64KiB }
clients:
  agent: { key: '${CLIENT_KEY}', tools: [get_stock, refund] }
tools:
  get_stock: { description: Stock, webhook: get_stock, read_only: true, input: { sku: integer } }
  get_salary: { description: Salary, webhook: get_salary, read_only: true }
  refund: { description: Refund, webhook: refund }
";

struct Piped {
    child: Child,
    lines: mpsc::UnboundedReceiver<String>,
}

impl Piped {
    fn start(setup: &Setup) -> Self {
        let mut command = setup.command(&["stdio", "--client", "agent", "--log-level", "debug"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (stdout, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::unbounded_channel());
        thread::spawn(move || stdout.lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { child, lines }
    }

    fn write(&mut self, text: &str) {
        self.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    fn send(&mut self, id: usize, method: &str, params: Value) {
        self.write(&format!("{}\n", json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })));
    }

    async fn message(&mut self) -> Option<Value> {
        let line = tokio::time::timeout(PATIENCE, self.lines.recv()).await.unwrap()?;
        let message: Value = serde_json::from_str(&line).unwrap();
        assert_eq!(message["jsonrpc"], "2.0");
        Some(message)
    }

    fn end_input(&mut self) {
        self.child.stdin = None;
    }

    /// All that it writes from here to a clean exit.
    async fn rest(mut self) -> Vec<Value> {
        let mut messages = Vec::new();
        while let Some(message) = self.message().await {
            messages.push(message);
        }
        assert!(eventually("the exit", async || self.child.try_wait().unwrap()).await.success());
        messages
    }
}

impl Drop for Piped {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

#[tokio::test]
async fn the_end_of_input_waits_for_every_answer() {
    let setup = Setup::new(CATALOG).await;
    // Longer than rmcp would wait.
    setup.n8n.answers("refund", Answer::json(json!({ "refunded": true })).after(Duration::from_secs(6)));
    let mut piped = Piped::start(&setup);
    for sku in 0..100 {
        piped.send(sku, "tools/call", json!({ "name": "get_stock", "arguments": { "sku": sku } }));
    }
    piped.write(r#"{"jsonrpc":"2.0","id":100,"method":"tools/call","params":{"name":"refund"}}"#);
    piped.end_input();

    let mut answers = piped.rest().await;
    answers.sort_by_key(|answer| answer["id"].as_u64());
    assert_eq!(answers.len(), 101);
    Reply(answers.pop().unwrap()["result"].take()).has_state("succeeded");
    for answer in answers {
        assert_eq!(answer["result"]["structuredContent"]["got"]["sku"], answer["id"]);
    }
}

#[tokio::test]
async fn a_write_is_finished_after_sigterm_and_after_its_client_gives_up() {
    for gives_up in [false, true] {
        let setup = Setup::new(CATALOG).await;
        let (mut piped, hold) = (Piped::start(&setup), setup.n8n.hold("refund"));
        piped.send(1, "tools/call", json!({ "name": "refund" }));
        let sent = setup.n8n.request("refund", 1).await;
        if gives_up {
            piped.write("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/cancelled\",\"params\":{\"requestId\":1}}\n");
            piped.send(2, "ping", json!({}));
            piped.message().await;
            piped.end_input();
        } else {
            assert!(Command::new("sh").args(["-c", &format!("kill {}", piped.child.id())]).status().unwrap().success());
        }
        hold.release();

        assert_eq!(piped.rest().await.len(), usize::from(!gives_up));
        assert_eq!(setup.cli(&["calls", "show", sent.call_id(), "--json"]).await.json()["state"], "succeeded");
    }
}

#[tokio::test]
async fn a_reload_is_told_once_in_either_era() {
    let about = json!({ "name": "suite", "version": "1" });
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": about });
    let meta = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} });
    let listen = json!({ "notifications": { "toolsListChanged": true }, "_meta": meta });
    for (method, params) in [("initialize", hello), ("subscriptions/listen", listen)] {
        let setup = Setup::new(CATALOG).await;
        let mut piped = Piped::start(&setup);
        piped.send(1, method, params);
        piped.message().await;

        fs::write(&setup.config, Setup::completed(&CATALOG.replace("[get_stock, refund]", "[get_salary]"))).unwrap();
        assert_eq!(piped.message().await.unwrap()["method"], LIST_CHANGED);
        piped.send(2, "tools/list", json!({ "_meta": meta }));
        assert_eq!(piped.message().await.unwrap()["result"]["tools"][0]["name"], "get_salary");
        piped.end_input();
        assert!(piped.rest().await.iter().all(|message| message["id"] == 1));
    }
}

#[tokio::test]
async fn bad_lines_and_hidden_tools_do_not_end_the_session() {
    let setup = Setup::new(CATALOG).await;
    let mut piped = Piped::start(&setup);
    piped.write("not JSON\n\n");
    piped.send(1, "tools/call", json!({ "name": "refund", "arguments": { "note": "x".repeat(70_000) } }));
    assert_eq!(piped.message().await.unwrap()["error"]["code"], -32600);
    piped.send(2, "tools/call", json!({ "name": "get_salary" }));
    assert_eq!(piped.message().await.unwrap()["error"]["code"], -32602);
    piped.end_input();
    assert!(piped.rest().await.is_empty());
}

#[tokio::test]
async fn a_catalog_with_clients_needs_one_named() {
    let setup = Setup::new(CATALOG).await;
    let refused = setup.cli(&["stdio"]).await;
    assert_contains(refused.failure(), "--client");
    assert_eq!(refused.stdout, "");

    let without_clients =
        "upstreams:\n  n8n: { url: '${N8N_URL}' }\n".to_owned() + &CATALOG[CATALOG.find("\ntools").unwrap()..];
    fs::write(&setup.config, without_clients).unwrap();
    assert_eq!(setup.cli(&["stdio"]).await.ok(), "");
}
