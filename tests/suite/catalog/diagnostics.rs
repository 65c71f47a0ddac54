//! What people read when a catalog is wrong.

use insta::assert_snapshot;

use super::{Folder, N8N, tool};
use crate::support::{assert_contains, assert_lacks};

const FAULTY: &str = "server:
  reply_within: 45
upstreams:
  n8n: { url: 'localhost:5678' }
clients:
  assistant:
    key: ${CLIENT_KEY}
    tools: [get_stok, 'list_*']
operators:
  lead: { key: '${LEAD_KEY}' }
approvals:
  big_refunds:
    tools: [refund_order]
    unless: { amount: { max: 100 } }
    approvers: [leda]
tools:
  get_stock:
    descripton: Stock level
    webhook: http://localhost:5678/webhook/erp/stock
    read_only: yes
  refund_order:
    description: Pays money back
    webhook: erp/refund
    input:
      amount: number
      urgent: bool
    dedupe: { by: [order_id] }
    jq: map({id, total)
";

#[tokio::test]
async fn one_run_shows_every_problem_with_its_line_and_a_fix() {
    assert_snapshot!(Folder::of(FAULTY).run(&["validate"]).await.failure());
}

#[tokio::test]
async fn scripts_get_the_same_as_json() {
    let output = Folder::of(tool("timeout: soon, input: { tags: array }")).run(&["validate", "--json"]).await;
    assert_eq!((output.code, output.stderr.as_str()), (Some(1), ""));
    assert_snapshot!(output.stdout);
}

#[test]
fn toml_has_lines_too() {
    let text =
        "[upstreams.n8n]\nurl = 'http://localhost'\n\n[tools.t]\ndescription = 'd'\nwebhok = 't'\ntimeout = 30\n";
    assert_snapshot!(Folder::empty().with("hookgate.toml", text).errors());
}

#[test]
fn files_that_do_not_parse() {
    let texts = [
        ("tab.yaml", "tools:\n\tt: {}\n"),
        ("glob.yaml", "endpoints:\n  e:\n    tools: [*]\n"),
        ("colon.yaml", "tools:\n  t:\n    description: Use it: often\n"),
        ("variable.yaml", "clients:\n  c: { key: ${KEY} }\n"),
        ("tag.yaml", "clients:\n  c: { key: !env KEY }\n"),
        ("list.yaml", "- tools\n"),
        ("quotes.toml", "[tools.t]\ndescription = Stock\n"),
    ];
    assert_snapshot!(texts.into_iter().fold(Folder::empty(), |folder, (name, text)| folder.with(name, text)).errors());
}

#[tokio::test]
async fn what_known_clients_reject_is_a_warning() {
    let catalog = format!(
        "{N8N}server: {{ name: the-company-wide-server }}
tools:
  get_the_stock_of_one_article_in_all_warehouses:
    description: d
    webhook: a
    input:
      tags: array
      colours: {{ type: array, items: {{ type: string }}, enum: [[red]] }}
      count: {{ type: integer, exclusiveMinimum: 0 }}
      note: {{ type: [string, 'null'] }}
      größe: string
  erp.search:
    description: d
    webhook: b
    input_schema:
      $schema: http://json-schema.org/draft-07/schema#
      properties: {{ a: {{ $ref: '#/definitions/a' }} }}
      definitions: {{ a: {{ anyOf: [{{ type: string }}, {{ type: number }}] }} }}
"
    );
    let folder = Folder::of(catalog);
    assert_contains(folder.run(&["validate"]).await.ok(), "valid: 2 tools, 10 warnings");
    assert_snapshot!(folder.run(&["validate", "--deny-warnings"]).await.failure());
}

#[test]
fn a_read_that_deletes_is_a_warning() {
    let catalog = tool("read_only: true").replace("webhook: t", "webhook: DELETE t");
    assert_contains(
        &Folder::of(catalog).source("").check().1.to_string(),
        "marked read-only, but its method is DELETE",
    );
}

#[test]
fn no_secret_is_shown() {
    const SECRET: &str = "s3cr3t-VALUE";
    let texts = [
        "clients:\n  c: { key: SECRET, tools: [x] }",
        "clients:\n  c: { kye: SECRET, tools: [x] }",
        "clients:\n  c: { key:SECRET, tools: [x] }",
        "clients:\n  c: { key: a,SECRET }",
        "clients:\n  c: SECRET",
        "clients:\n  c: { key_sha256: SECRET }",
        "clients:\n  c: { key: '${KEY:-SECRET}', tools: [x] }",
        "clients:\n  c: { key: '${KEY}', tools: [x] } # was SECRET",
        "clients:\n  c: { key: 'SECRET, tools: [x] }",
        "clients:\n  c:\n    key: SECRET: x",
        "clients:\n  c:\n    key: *SECRET",
        "clients:\n  c: { key: k, tools: ['${KEY}'], read_only: '${KEY}', scopes: 'a ${KEY}' }",
        "server: { listen: '${file:.env}', retention: '${KEY}', allowed_hosts: '*${KEY}' }",
        "server: { store: 'postgres://u:SECRET@db/calls', nmae: x }",
        "server: { store: 'mysql://u:SECRET@db/calls' }",
        "upstreams:\n  n8n: { url: 'http://u:SECRET@localhost' }",
        "upstreams:\n  n8n: { url: 'http://localhost?token=SECRET' }",
        "upstreams:\n  n8n: { url: x, headers: { X-Hook: SECRET } }",
        "upstraems:\n  n8n: { signing_secret: SECRET }",
        "tools:\n  t: { headers: { X-Hook: SECRET } }",
    ];
    for text in texts {
        let folder = Folder::of(text.replace("SECRET", SECRET)).with(".env", format!("KEY={SECRET}"));
        assert_lacks(&folder.errors(), SECRET);
    }
    assert_lacks(&Folder::empty().with("a.toml", format!("[clients.c]\nkey = {SECRET}")).errors(), SECRET);
    assert_lacks(&Folder::of(N8N).with(".env", format!("KEY=a {SECRET}")).errors(), SECRET);
}

#[test]
fn a_file_cannot_steer_the_terminal() {
    let errors = Folder::of("tools:\n  \"a\\e[2J\\nb\": { timeout: x }").errors();
    assert_lacks(&errors, "\x1b");
    assert_lacks(&errors, "\nb");
}
