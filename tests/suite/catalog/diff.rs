//! Each edit has the impact that a reviewer needs to know of.

use hookgate::catalog::{Diff, Version};

use super::Folder;

pub const BASE: &str = "server: { name: shop, store: calls.db }
upstreams:
  n8n: { url: '${N8N_URL}' }
clients:
  agent: { key: '${AGENT_KEY}', tools: ['get_*', refund], scopes: [pay], claims: { org: a }, rate_limit: 10/min }
  kiosk: { key: kiosk-key, endpoints: [shop] }
  guests: { jwt: { issuer: 'https://id.example.com', require: { role: guest } }, tools: [get_stock] }
  staff: { jwt: { issuer: 'https://id.example.com', require: { org: a } }, tools: ['get_*'] }
operators:
  lead: { key: lead-key, identities: [U1] }
  intern: { key: intern-key }
endpoints:
  shop: { tools: [get_stock], anonymous: false }
approvals:
  large:
    tools: [refund]
    unless: { amount: { maximum: 100 }, stage: { enum: [test, demo] } }
    approvers: [lead]
tools:
  get_stock:
    description: Stock
    webhook: stock
    read_only: true
    aliases: [stock]
    jq: del(.cost)
    input: { sku: { type: string, maxLength: 20 }, page: { type: integer, default: 1 } }
    output_schema: { type: object, required: [count], properties: { count: { type: integer } } }
  get_quote: { description: Quote, webhook: quote, read_only: true, input: { id: string } }
  refund:
    description: Refund
    webhook: refund
    scopes: [pay]
    input: { id: string, amount: number, stage: { enum: [test, demo, live] } }
    fixed: { channel: mcp }
    from_claims: { tenant: org }
    dedupe: { by: [id], window: 24h }
    lock: { order: id }
    requires: { tool: get_quote, same: [id], within: 1h }
  note: { description: Note, webhook: note }
";

/// Each case is a text of the base, its replacement, and the impacts and kinds of all that is not `other`.
#[track_caller]
fn assert_impacts(cases: &[(&str, &str, &str)]) {
    let load = |text: &str| Version::load(&Folder::of(text).source("")).unwrap_or_else(|errors| panic!("{errors}"));
    let base = load(BASE);
    let miss = |(old, new, expected): &(&str, &str, &str)| {
        assert!(BASE.contains(old), "{old}");
        let diff = Diff::between(&base, &load(&BASE.replace(old, new)));
        let mut found: Vec<_> =
            diff.changes.iter().map(|change| format!("{} {}", change.impact, change.kind)).collect();
        found.retain(|item| !item.starts_with("other"));
        found.dedup();
        let found = if found.is_empty() && !diff.changes.is_empty() { "other".into() } else { found.join(", ") };
        (found != *expected).then(|| format!("{old} => {new}\n{found:?}, not {expected:?}\n{}", diff.to_text()))
    };
    let missed: Vec<_> = cases.iter().filter_map(miss).collect();
    assert!(missed.is_empty(), "{}", missed.join("\n\n"));
}

#[test]
fn another_way_to_write_the_same_is_no_change() {
    assert_impacts(&[
        ("['get_*', refund]", "[refund, get_quote, stock]", ""),
        ("window: 24h", "window: 1day", ""),
        ("maximum: 100", "maximum: 100.0", ""),
        ("  large:", "  renamed:", ""),
        ("webhook: refund", "webhook: POST /refund", ""),
    ]);
}

#[test]
fn access() {
    assert_impacts(&[
        ("  note:", "  get_salary: { description: d, webhook: s }\n  note:", "wider access"),
        ("  note:", "  unreached: { description: d, webhook: s }\n  note:", "other"),
        ("['get_*', refund]", "['*']", "wider access"),
        ("['get_*', refund]", "['get_*']", "breaking access"),
        ("scopes: [pay], claims", "claims", "breaking access"),
        ("    scopes: [pay]\n", "", "wider scopes"),
        ("aliases: [stock]", "aliases: [stock]\n    scopes: [pay]", "breaking access, breaking scopes"),
        ("anonymous: false", "anonymous: true", "wider access"),
        ("shop: { tools: [get_stock]", "shop: { tools: ['get_*']", "wider access, wider endpoint"),
        ("scopes: [pay], claims", "endpoints: [shop], scopes: [pay], claims", "breaking access"),
        ("rate_limit: 10/min", "rate_limit: 600/h", "wider rate_limit"),
        ("rate_limit: 10/min", "rate_limit: 5/min", "other"),
    ]);
}

#[test]
fn credentials() {
    assert_impacts(&[
        ("key: kiosk-key", "key: [kiosk-key, next]", "wider credential"),
        ("key: kiosk-key", "key: next", "wider credential, breaking credential"),
        ("key: kiosk-key", "key: kiosk-key, header: X-Key", "breaking credential"),
        ("claims: { org: a }", "claims: { org: b }", "wider claims"),
        ("require: { org: a }", "any_subject: true", "wider credential"),
        ("require: { org: a }", "require: { org: a, team: b }", "breaking credential"),
        (
            "require: { org: a }",
            "require: { org: a }, secret: 0123456789abcdefghijklmnopqrstuv",
            "wider credential, breaking credential",
        ),
        // Some guests become staff.
        ("role: guest", "role: guest, team: b", "wider credential, breaking credential"),
        ("  intern:", "  temp: { key: temp-key }\n  intern:", "wider operator"),
        ("  intern: { key: intern-key }\n", "", "other"),
        ("[U1]", "[U1, U2]", "wider credential"),
        ("[U1]", "[]", "wider credential"),
    ]);
}

#[test]
fn values_from_variables() {
    assert_impacts(&[
        ("'${AGENT_KEY}'", "['${AGENT_KEY}', '${NEXT_KEY}']", "wider variable"),
        ("'${AGENT_KEY}'", "'${file:key}'", "wider variable, breaking variable"),
        ("['get_*', refund]", "['get_*', refund, '${MORE}']", "wider variable"),
        ("${N8N_URL}", "${OTHER_URL}", "wider variable"),
        ("'${N8N_URL}'", "'http://localhost'", "wider upstream, wider variable"),
    ]);
}

#[test]
fn approvals() {
    assert_impacts(&[
        (
            "    tools: [refund]\n    unless: { amount: { maximum: 100 }, stage: { enum: [test, demo] } }",
            "    tools: [note]",
            "wider approval",
        ),
        ("maximum: 100", "maximum: 101", "wider approval"),
        ("maximum: 100", "minimum: 100", "wider approval"),
        ("maximum: 100", "maximum: 50, minimum: 0", "other"),
        ("amount: { maximum: 100 }, ", "", "wider approval"),
        ("[test, demo] }", "[test, live] }", "wider approval"),
        ("{ enum: [test, demo] }", "{ const: test }", "other"),
        ("    unless:", "    #", "other"),
        ("approvers: [lead]", "approvers: [lead, intern]", "wider approval"),
        ("    approvers: [lead]\n", "", "wider approval"),
        ("approvers: [lead]", "approvers: [lead]\n    notify: chat", "wider approval"),
        ("approvers: [lead]", "approvers: [lead]\n    expires: 1h", "other"),
        ("approvals:", "approvals:\n  all: { tools: ['*'] }", "other"),
    ]);
}

#[test]
fn dedupe_locks_and_requires() {
    assert_impacts(&[
        ("{ by: [id], window: 24h }", "false", "wider dedupe"),
        ("by: [id], ", "", "wider dedupe"),
        ("by: [id]", "by: [id, amount]", "wider dedupe"),
        ("window: 24h", "window: 1h", "wider dedupe"),
        ("window: 24h", "window: 48h", "other"),
        ("webhook: note", "webhook: note, dedupe: { window: 1h }", "wider dedupe"),
        ("webhook: note", "webhook: note, annotations: { idempotentHint: true }", "wider dedupe"),
        ("webhook: note", "webhook: note, read_only: true", "wider dedupe, wider annotations"),
        ("    lock: { order: id }\n", "", "wider lock"),
        ("{ order: id }", "{ order: amount }", "wider lock"),
        ("    requires:", "    #", "wider requires"),
        ("same: [id], ", "", "wider requires"),
        ("within: 1h", "within: 2h", "wider requires"),
        ("within: 1h", "within: 1m", "breaking requires"),
        ("store: calls.db", "store: other.db", "wider setting"),
    ]);
}

#[test]
fn names_and_targets() {
    assert_impacts(&[
        ("  refund:\n", "  pay_back:\n    aliases: [refund]\n", "other"),
        ("  note:", "  memo:", "breaking tool"),
        ("    aliases: [stock]\n", "", "breaking name"),
        ("webhook: stock", "webhook: salaries", "wider target"),
        ("webhook: quote, read_only: true", "webhook: quote", "wider annotations"),
        ("channel: mcp", "channel: admin", "wider bound"),
        ("    from_claims: { tenant: org }\n", "", "wider bound"),
        ("description: Note", "description: A note", "other"),
    ]);
}

#[test]
fn a_tool_that_takes_over_an_alias_is_new() {
    let taken = BASE
        .replace("    aliases: [stock]\n", "")
        .replace("  note:", "  stock:")
        .replace("', refund]", "', refund, stock]");
    let [old, new] = [BASE, &taken].map(|text| Version::load(&Folder::of(text).source("")).unwrap());
    crate::support::assert_contains(&Diff::between(&old, &new).to_text(), "clients.agent: gains writes: stock");
}

#[test]
fn arguments_and_results() {
    assert_impacts(&[
        ("maxLength: 20", "maxLength: 10", "breaking input"),
        ("maxLength: 20", "maxLength: 30", "other"),
        ("maxLength: 20", "maxLength: 20, pattern: ^A", "breaking input"),
        ("type: integer, default: 1", "type: number, default: 1", "other"),
        ("type: integer, default: 1", "type: string, default: '1'", "breaking input"),
        ("type: integer, default: 1", "type: integer", "breaking input"),
        (", page: { type: integer, default: 1 }", "", "breaking input"),
        ("page: {", "size: integer, page: {", "breaking input"),
        ("page: {", "size: { optional: true }, page: {", "other"),
        ("[test, demo, live]", "[test, demo]", "breaking input"),
        ("[test, demo, live]", "[test, demo, live, beta]", "other"),
        ("    jq: del(.cost)\n", "", "wider jq"),
        ("webhook: note", "webhook: note, jq: .id", "breaking jq"),
        ("webhook: note", "webhook: note, result: none", "breaking result"),
        ("required: [count], ", "", "breaking output"),
        ("count: { type: integer }", "count: { type: number }", "breaking output"),
        ("count: { type: integer }", "count: { type: integer }, unit: { type: string }", "other"),
        ("    output_schema:", "    #", "breaking output"),
    ]);
}

#[test]
fn the_server() {
    assert_impacts(&[
        ("name: shop", "name: store", "other"),
        ("name: shop", "name: shop, listen: '0.0.0.0:80'", "wider setting"),
        ("name: shop", "name: shop, allowed_origins: ['https://a.example.com']", "wider setting"),
    ]);
}
