//! `import` prints tools that say what the upstream says, and that a catalog takes as they are.

use std::fs;

use hookgate::catalog::{Catalog, Source};
use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};

use crate::support::{mcp_server::McpServer, sending::seeded, *};

const N8N: &str = "upstreams:\n  n8n: { url: '${N8N_URL}', api_key: '${OTHER_KEY}' }\nclients: {}\n";

/// What the command printed, and the catalog with that added.
async fn import(setup: &Setup, args: &[&str]) -> (Output, Catalog) {
    let output = setup.cli(&[&["import"], args].concat()).await;
    let drafts = setup.folder().join("drafts.yaml");
    fs::write(&drafts, output.ok()).unwrap();
    let source = Source { paths: vec![setup.config.clone(), drafts], ..Source::default() };
    let (catalog, diagnostics) = source.check();
    (output, catalog.unwrap_or_else(|| panic!("{diagnostics}")))
}

async fn of_server(tools: Vec<Value>, args: &[&str]) -> (Output, Catalog) {
    let server = McpServer::start(tools, |_| Answer::receipt()).await;
    import(&Setup::new(&format!("upstreams:\n  erp: {{ type: mcp, url: '{}' }}", server.url())).await, args).await
}

/// A published Webhook node with one node after it.
fn workflow(path: &str, kind: &str, parameters: Value) -> Value {
    let hook = json!({ "httpMethod": "POST", "path": path, "responseMode": "lastNode" });
    json!({
        "id": path, "name": path, "active": true,
        "nodes": [
            { "name": "Webhook", "type": "n8n-nodes-base.webhook", "webhookId": "w", "parameters": hook },
            { "name": "Next", "type": format!("n8n-nodes-base.{kind}"), "parameters": parameters },
        ],
        "connections": { "Webhook": { "main": [[{ "node": "Next" }]] } },
    })
}

/// n8n's API, with one workflow to a page.
async fn n8n_with(catalog: &str, workflows: Vec<Value>) -> Setup {
    let setup = Setup::new(catalog).await;
    setup.n8n.on("v1/workflows", move |request| {
        let page: usize = request.arguments()["cursor"].as_str().map_or(0, |cursor| cursor[2..].parse().unwrap());
        let next = (page + 1 < workflows.len()).then(|| format!("+={}", page + 1));
        Answer::json(json!({ "data": [workflows[page]], "nextCursor": next }))
    });
    setup
}

#[tokio::test]
async fn arguments_are_found_in_expressions_and_code() {
    let cases = [
        ("={{ $json.body.a }} and {{ $json['body'][\"b c\"] }}", "a, b c"),
        ("={{ $('Webhook').item.json.body.a.trim() + $node[\"Webhook\"].json.body.b.c }}", "a: string, b: object"),
        ("={{ $('Other').item.json.body.a }} {{ $json.headers.host }}", ""),
        ("={{ $json.body.a ?? 10 }} {{ $json.body.b?.c }} {{ $json.body?.d }}", "a?: number, b?: object, d"),
        ("const { a, b: c = false, d: { e } } = $input.first().json.body;", "a, b?: boolean, d: object"),
        ("const { body } = items[0].json; const it = body; // the body\nit.a.map(f); it.b > 2", "a: array, b: number"),
        ("const n = $json.body.n; return Number(n) + other.body.x", "n: number"),
        ("body = _items[0]['json']['body']\nreturn [body['a'], body.get('b')]", "a, b?"),
        ("={{ JSON.stringify($json.body) }} {{ $json.body.a }}", "a, …"),
        ("const { a, ...rest } = $json.body", "a, …"),
        ("const { ä = ((( } = $json.body; $json.body['", "…"),
    ];
    let named = cases.iter().enumerate();
    let workflows =
        named.map(|(index, (code, _))| workflow(&format!("case{index}"), "code", json!({ "jsCode": code })));

    let (_, catalog) = import(&n8n_with(N8N, workflows.collect()).await, &[]).await;

    let signature = |index| {
        let schema = Value::Object((**catalog.tools[&format!("case{index}")].input.schema()).clone());
        let written = |(name, property): (&String, &Value)| {
            let is_required = schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            let typed = property["type"].as_str().map_or(String::new(), |name| format!(": {name}"));
            format!("{name}{}{typed}", if is_required { "" } else { "?" })
        };
        let more = (schema["additionalProperties"] == true).then(|| "…".to_owned());
        schema["properties"].as_object().unwrap().iter().map(written).chain(more).collect::<Vec<_>>().join(", ")
    };
    assert_eq!((0..cases.len()).map(signature).collect::<Vec<_>>(), cases.map(|(_, it)| it));
}

#[tokio::test]
async fn what_is_served_already_or_cannot_be_a_tool_is_left_out() {
    let catalog = format!("{N8N}tools:\n  a_b: {{ description: Known, webhook: known }}");
    let plain = |path| workflow(path, "noOp", json!({}));
    let notify = workflow("notify", "httpRequest", json!({ "url": "={{ $json.body.decision_url }}" }));
    let workflows = vec![plain("known"), plain("a/b"), plain("a-b"), plain("={{ $vars.path }}"), notify];

    let (output, catalog) = import(&n8n_with(&catalog, workflows).await, &["--read-only", "get_*"]).await;

    assert_eq!(Vec::from_iter(catalog.tools.keys()), ["a_b", "a_b_2", "a_b_3"]);
    assert_contains(&output.stdout, "anyone can call it around Hookgate");
    for remark in ["is an expression", "an approval's `notify`", "get_* matches no draft", "The catalog has 1 already"]
    {
        assert_contains(&output.stderr, remark);
    }
}

#[tokio::test]
async fn a_servers_words_come_through_as_they_are_and_stay_data() {
    let mut runner = TestRunner::new(seeded(1));
    let text = r#"x([ \n\t\r:#'"\\|>*&!%{}\[\]-]|\n  read_only: true\n|\$\{A\}|word |\PC|[\x00\x85\x{2028}]){0,60}x"#;
    let random = (0..150).map(|_| text.new_tree(&mut runner).unwrap().current());
    let like_other_types = ["1.0", "0x10", "1e3", "null", "~", "true", "no", "<<", "2026-01-01", ".inf", "1_000"];
    let texts: Vec<_> = random.chain(like_other_types.map(String::from)).collect();
    let schema = |text: &str| {
        let property = json!({ "description": format!(" {text}\n\n"), "enum": [text, 1, 1.5, false, null] });
        json!({ "type": "object", "properties": { text: property } })
    };
    let tool = |(index, text)| json!({ "name": format!("t{index}"), "description": text, "inputSchema": schema(text) });

    let (output, catalog) = of_server(texts.iter().map(String::as_str).enumerate().map(tool).collect(), &[]).await;

    assert_eq!(catalog.tools.len(), texts.len(), "{}", output.stderr);
    for (tool, text) in catalog.tools.values().zip(&texts) {
        assert_eq!(&tool.description, text);
        assert_eq!(Value::Object((**tool.input.schema()).clone()), schema(text));
        assert!(tool.is_write());
    }
}

#[tokio::test]
async fn only_named_tools_are_read_only_and_an_unfit_one_is_commented_out() {
    let tools = vec![
        json!({ "name": "get_a", "inputSchema": {} }),
        json!({ "name": "Claims so/1", "inputSchema": {}, "annotations": { "readOnlyHint": true } }),
        json!({ "name": "get_remote", "inputSchema": { "$ref": "other.json" } }),
    ];

    let (output, catalog) = of_server(tools, &["--read-only", "get_*,list_*"]).await;

    let writes: Vec<_> = catalog.tools.values().map(|tool| (tool.name.as_str(), tool.is_write())).collect();
    assert_eq!(writes, [("get_a", false), ("claims_so_1", true)]);
    assert_contains(&output.stdout, "  # get_remote:");
    assert_contains(&output.stderr, "get_remote is commented out");
}

#[tokio::test]
async fn it_says_what_it_needs() {
    assert_contains(Setup::new("").await.cli(&["import"]).await.failure(), "needs an `api_key`");
    let setup = Setup::new(N8N).await;
    assert_contains(setup.cli(&["import", "--upstream", "erp"]).await.failure(), "--upstream: n8n.");
    setup.n8n.answers("v1/workflows", Answer::json(json!({})).status(401));
    assert_contains(setup.cli(&["import"]).await.failure(), "refused the `api_key`");
}
