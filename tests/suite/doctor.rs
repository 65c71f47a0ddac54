//! `doctor` on an MCP server. tests/e2e/doctor.test.js has the faults of real workflows.

use crate::support::{mcp_server::McpServer, *};

#[tokio::test]
async fn doctor_names_what_changed_in_a_tool_and_lets_the_catalog_take_less() {
    let properties =
        json!({ "id": { "type": "string" }, "mode": { "enum": ["a", "b"] }, "page": { "type": "integer" } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["id", "mode"] });
    let listed = json!({ "name": "find", "inputSchema": schema, "annotations": { "readOnlyHint": false } });
    let server = McpServer::start(vec![listed], |_| Answer::receipt()).await;
    let catalog = "
tools:
  narrower: &find { description: x, upstream: erp, mcp: find, input: { id: string }, fixed: { mode: a } }
  old_choice: { <<: *find, fixed: { mode: c } }
  old_argument: { <<: *find, input: { id: string, size: integer } }
  no_read: { <<: *find, read_only: true }";
    let setup = Setup::new(&format!("upstreams:\n  erp: {{ type: mcp, url: '{}' }}{catalog}", server.url())).await;

    let output = setup.cli(&["doctor"]).await;

    let said: Vec<_> = output.stdout.lines().filter(|line| !line.is_empty() && !line.starts_with(' ')).collect();
    insta::assert_snapshot!(said.join("\n"), @r#"
    warning: upstreams.erp: It answers without a credential, so whoever knows its URL may call it around Hookgate.
    fault: tools.old_choice: It has changed: the upstream does not take "c" for `mode`.
    fault: tools.old_argument: It has changed: the upstream knows no `size`.
    fault: tools.no_read: The catalog calls it read-only, and the server says that it is not.
    4 tools on 1 upstream: 3 faults, 1 warning, 0 unchecked.
    "#);
    assert_eq!((output.code, server.got("tools/call").len()), (Some(1), 0));
}
