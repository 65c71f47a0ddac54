//! Errors, not guesses: each of these is refused with a message that names the cause.

use super::{Folder, N8N, tool};
use crate::support::assert_contains;

const TOOLS: &str = "tools:
  get_stock: { description: d, webhook: stock, read_only: true }
  refund:
    description: d
    webhook: refund
    input:
      amount: number
      stage: { type: string, enum: [test, live] }
      lines: { type: array, items: { type: object, properties: { sku: { type: string } } } }
";

/// Each case is some text, and a part of the error that it must raise.
#[track_caller]
fn assert_refused(catalog: impl Fn(&str) -> String, cases: &[(&str, &str)]) {
    let miss = |(text, cause): &(&str, &str)| match Folder::of(catalog(text)).load() {
        Ok(_) => Some(format!("{text}\n  loads")),
        Err(errors) if errors.items.iter().any(|item| format!("{} {}", item.message, item.fix).contains(cause)) => None,
        Err(errors) => Some(format!("{text}\n  lacks {cause:?}: {errors}")),
    };
    let missed: Vec<_> = cases.iter().filter_map(miss).collect();
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

fn beside_tools(sections: &str) -> String {
    format!("{N8N}{TOOLS}{sections}\n")
}

fn rule(keys: &str) -> String {
    beside_tools(&format!("operators: {{ lead: {{ key: lead-key }} }}\napprovals:\n  rule: {{ {keys} }}"))
}

#[test]
fn unknown_and_duplicate_keys() {
    assert_refused(
        beside_tools,
        &[
            ("aprovals: {}", r#"no key "aprovals". Did you mean "approvals"?"#),
            ("x-shared: { a: b }", "none is set aside for anchors"),
            ("tools: {}", r#""tools" is defined twice"#),
            ("  refund: { description: d, webhook: other }", r#""refund" is defined twice"#),
            ("    webhook: again", r#""webhook" is defined twice"#),
            ("      amount: string", r#""amount" is defined twice"#),
            ("    readonly: true", r#"Did you mean "read_only"?"#),
            ("    annotations: { readOnly: true }", r#"no key "readOnly""#),
            ("    fixed: { a: { b: 1, b: 2 } }", r#""b" is defined twice"#),
            ("server: { port: 80 }", r#"no key "port""#),
        ],
    );
}

#[test]
fn a_name_in_two_files_is_an_error() {
    let folder = Folder::of(beside_tools("")).with("more.toml", "[tools.refund]\ndescription = 'd'\nwebhook = 'w'");
    assert_contains(&folder.errors(), r#"more.toml:1: tools: "refund" is defined twice, here and in hookgate.yaml"#);
}

#[test]
fn files_that_would_be_passed_over() {
    assert_contains(&Folder::of(beside_tools("")).with("approvals.yaml", "# soon\n").errors(), "The file is empty");
    assert_contains(&Folder::of(beside_tools("")).with("rules/a.yaml", "a: b").errors(), "subfolders are not read");
    assert_contains(&Folder::empty().errors(), "has no .yaml, .yml or .toml file");
    Folder::of(beside_tools("")).with(".hookgate.yaml.swp", "\0").with("..data/hookgate.yaml", "{").loaded();
}

#[test]
fn clients() {
    assert_refused(
        |keys| beside_tools(&format!("clients:\n  c: {{ {keys} }}")),
        &[
            ("key: k", "may use nothing"),
            ("tools: ['*']", "no credential"),
            ("key: '', tools: ['*']", "empty"),
            ("key: , tools: ['*']", "missing"),
            ("key: [], tools: ['*']", "empty"),
            ("key: '${CATALOG_TEST_UNSET}', tools: ['*']", "CATALOG_TEST_UNSET is not set"),
            ("key: '${CATALOG_TEST_UNSET:-}', tools: ['*']", "empty"),
            ("key: '${KEY', tools: ['*']", "starts no variable"),
            ("key: $KEY, tools: ['*']", "looks like a variable"),
            ("key: $key, tools: ['*']", "looks like a variable"),
            ("key: '{KEY}', tools: ['*']", "looks like a variable"),
            ("key: '$ {KEY}', tools: ['*']", "looks like a variable"),
            ("key: '%KEY%', tools: ['*']", "looks like a variable"),
            ("key: '<your key>', tools: ['*']", "looks like a variable"),
            ("key: '={{ $env.KEY }}', tools: ['*']", "looks like a variable"),
            ("key_sha256: abc, tools: ['*']", "not a SHA-256 hash"),
            ("key_sha256: e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855, tools: ['*']", "empty key"),
            ("key: k, tools: []", "empty"),
            ("key: k, tools: , endpoints: []", "missing"),
            ("key: k, tools: ['*'], endpoints: []", "empty"),
            ("key: k, tools: [get_stok]", r#"no tool "get_stok". Did you mean "get_stock"?"#),
            ("key: k, tools: ['*', '!refund*']", "cannot be negated"),
            ("key: k, tools: ['*', '-ref*']", "cannot be negated"),
            ("key: k, tools: ['*', '!refund']", "no tool"),
            ("key: k, tools: ['*'], except: [refnd]", "no tool"),
            ("key: k, tools: ['*'], except: ['Refund*']", "matches no tool"),
            ("key: k, tools: ['*'], except: 'refund*, get*'", "matches no tool"),
            ("key: k, tools: ['*'], except: ['{get_stock,refnud}']", "alternatives"),
            ("key: k, tools: ['*'], except: ", "missing"),
            ("key: k, tools: ['['] ", "not a glob"),
            ("key: k, endpoints: [erp]", r#"no endpoint "erp""#),
            ("key: k, tools: ['*'], read_only: ture", "neither true nor false"),
            ("key: k, tools: ['*'], header: Host", "cannot carry a key"),
            ("key: k, tools: ['*'], scopes: a b", "cannot be a scope"),
            ("key: k, tools: ['*'], rate_limit: 10", "not a rate"),
            ("key: k, tools: ['*'], rate_limit: 0/s", "not a rate"),
            ("key: k, tools: ['*'] }\n  d: { key: k, tools: [refund]", "also the key of the client c"),
            ("key: k, tools: ['*'] }\noperators:\n  lead: { key: k", "also the key of the operator lead"),
        ],
    );
}

#[test]
fn clients_with_tokens() {
    let client = |keys: &str| beside_tools(&format!("clients:\n  c: {{ tools: ['*'], jwt: {{ {keys} }} }}"));
    assert_refused(client, &[("require: { a: b }", "`issuer` is missing"), ("issuer: i, any_subject: true", "no URL")]);
    assert_refused(
        |keys| client(&format!("issuer: 'https://id.example.com', {keys}")),
        &[
            ("", "Everyone with a token"),
            ("require: {}", "Everyone with a token"),
            ("any_subject: false", "Everyone with a token"),
            ("require: ", "missing"),
            ("require: { groups: }", "missing"),
            ("require: support", "must be a map"),
            ("require: { a: b }, any_subject: true", "both"),
            ("any_subject: true, audience: ''", "empty"),
            ("any_subject: true, secret: guessable", "shorter than 32 bytes"),
            (
                "any_subject: true, secret: 0123456789abcdefghijklmnopqrstuv, jwks_url: 'https://id.example.com/keys'",
                "several sources",
            ),
            ("any_subject: true, public_key: abc", "not an RSA"),
            ("any_subject: true }, scopes: [a], claims: { a: b", "does not apply"),
        ],
    );
}

#[test]
fn a_public_key_that_could_check_no_token() {
    let client = |pem: &str| {
        let jwt = format!("{{ issuer: i, any_subject: true, public_key: {pem:?} }}");
        beside_tools(&format!("clients: {{ staff: {{ tools: ['*'], jwt: {jwt} }} }}"))
    };
    let unfit = [include_str!("keys/rsa-1024.pub"), include_str!("keys/p-521.pub"), include_str!("keys/secp256k1.pub")];
    assert_refused(client, &unfit.map(|pem| (pem, "size or curve")));
    for pem in [
        include_str!("keys/rsa-2048.pub"),
        include_str!("keys/p-256.pub"),
        include_str!("keys/p-384.pub"),
        include_str!("keys/ed25519.pub"),
    ] {
        assert_eq!(Folder::of(client(pem)).load().err(), None, "{pem}");
    }
}

#[test]
fn endpoints() {
    assert_refused(
        |entry| beside_tools(&format!("endpoints:\n  {entry}")),
        &[
            ("e: { anonymous: true }", "`tools` is missing"),
            ("e: { tools: [refund], read_only: true }", "refund is a write"),
            ("e: { tools: ['*'], except: ['x*'] }", "matches no tool"),
            ("e: { tools: [nothing] }", "no tool"),
            ("e: { tools: ['*'], anonymous: no }", "neither true nor false"),
            ("e:", "missing"),
            ("sse: { tools: ['*'] }", "uses the path"),
            ("a/b: { tools: ['*'] }", "cannot be a name"),
        ],
    );
}

#[test]
fn approval_rules() {
    assert_refused(
        rule,
        &[
            ("", "`tools` is missing"),
            ("tools: []", "empty"),
            ("tools: [refnud]", "no tool"),
            ("tools: [refund, 'refund_*']", "matches no tool"),
            ("tools: ['{refund,get_stok}']", "alternatives"),
            ("tools: ['${TOOLS}']", "alternatives"),
            ("tools: [refund], approvers: []", "empty"),
            ("tools: [refund], approvers: ", "missing"),
            ("tools: [refund], approvers: [leda]", r#"no operator "leda""#),
            ("tools: [refund], expires: 24", "not a duration"),
            ("tools: [refund], notify: GET slack", "cannot be a GET"),
            ("tools: ['*'], unless: { amount: { maximum: 1 } }", r#"no argument of get_stock named "amount""#),
        ],
    );
    assert_refused(
        beside_tools,
        &[
            ("approvals:", "missing"),
            ("approvals: [refund]", "must be a map"),
            ("approvals: { rule: }", "missing"),
            ("approvals: { rule: { tools: [refund] } }", "no operator"),
            ("approvals: { rule: { tools: [refund] } }\noperators: { o: { identities: [U1] } }", "nobody could decide"),
        ],
    );
}

#[test]
fn exemptions_from_approval() {
    assert_refused(
        |unless| rule(&format!("tools: [refund], unless: {unless}")),
        &[
            ("", "missing"),
            ("{}", "`unless` is empty"),
            ("{ amount: }", "missing"),
            ("{ amount: {} }", "decides nothing"),
            ("{ amount: 100 }", "must be a JSON Schema"),
            ("{ amount: true }", "must be a JSON Schema"),
            ("{ amonut: { maximum: 1 } }", r#"Did you mean "amount"?"#),
            ("{ amount: { max: 1 } }", r#"no keyword "max""#),
            ("{ amount: { maximum: } }", "not valid"),
            ("{ amount: { maximum: 100 EUR } }", "not valid"),
            ("{ amount: { maximum: 1,000 } }", "no keyword"),
            ("{ amount: { maxLength: 3 } }", "does not fit a value of type number"),
            ("{ amount: { description: small } }", "decides nothing"),
            ("{ amount: { type: number } }", "decides nothing"),
            ("{ amount: { type: string } }", "does not fit"),
            ("{ amount: { default: 1 } }", "cannot be used"),
            ("{ amount: { x-maximum: 1 } }", "cannot be used"),
            ("{ amount: { if: { minimum: 1 } } }", "cannot be used"),
            ("{ amount: { anyOf: [{ maximum: 1 }, {}] } }", "decides nothing"),
            ("{ amount: { not: false } }", "decides nothing"),
            ("{ amount: { not: { const: '5' } } }", "does not fit"),
            ("{ stage: { maximum: 1 } }", "does not fit a value of type string"),
            ("{ stage: { pattern: '' } }", "decides nothing"),
            ("{ stage: { format: e-mail } }", "not valid"),
            ("{ stage: { not: { enum: [] } } }", "decides nothing"),
            ("{ stage: { not: { enum: [~] } } }", "decides nothing"),
            ("{ stage: { not: { const: lve } } }", r#"can never be "lve". Did you mean "live"?"#),
            ("{ lines: { not: { contains: { required: [skus] } } } }", r#"no property "skus""#),
            ("{ lines: { items: { properties: {} } } }", "decides nothing"),
            ("{ lines: { items: { properties: { skus: { const: a } } } } }", r#"no property "skus""#),
        ],
    );
}

#[test]
fn tools() {
    assert_refused(
        tool,
        &[
            ("api: GET /x", "exactly one thing"),
            ("upstream: other", r#"no upstream "other""#),
            ("aliases: [t]", "already names"),
            ("aliases: [get_call_result]", "built-in"),
            ("read_only: true, annotations: { readOnlyHint: false }", "contradicts"),
            ("read_only: true, annotations: { destructiveHint: true }", "cannot be destructive"),
            ("read_only: true, dedupe: { window: 1h }", "does not apply"),
            ("cache: 1m", "is a write"),
            ("result: later", "not one of the choices"),
            ("result: none, jq: .", "does not apply"),
            ("timeout: 30", "not a duration"),
            ("timeout: 5M", "minutes or months"),
            ("timeout: 0s", "no time"),
            ("scopes: ", "missing"),
            ("jq: 'map('", "jq program"),
            ("jq: env", "not defined"),
            ("jq: $ENV", "not defined"),
            ("jq: input", "not defined"),
            ("output_schema: { type: string }", "an object or an array"),
            ("dedupe: ", "missing"),
            ("dedupe: { by: [] }", "empty"),
            ("dedupe: { by: [id] }", r#"no argument of t named "id""#),
            ("input: { id: { optional: true } }, dedupe: { by: [id] }", "may lack"),
            ("input: { id: { optional: true } }, lock: { order: id }", "may lack"),
            ("lock: { order: }", "missing"),
            ("requires: { tool: quote }", r#"no tool "quote""#),
            ("requires: { tool: t }", "circle"),
            ("requires: {}", "`tool` is missing"),
            ("fixed: { a: 1 }, from_claims: { a: org }", "both"),
            ("from_claims: { tenant: }", "missing"),
        ],
    );
}

#[test]
fn arguments() {
    assert_refused(
        tool,
        &[
            ("input: { a: int }", r#"Did you mean "integer"?"#),
            ("input: { a: bool }", r#"Did you mean "boolean"?"#),
            ("input: { a: String }", r#"Did you mean "string"?"#),
            ("input: { a: { type: text } }", "not valid"),
            ("input: { a: { type: number, maximun: 1 } }", r#"Did you mean "maximum"?"#),
            ("input: { a: { type: string, maximum: 1 } }", "does not fit"),
            ("input: { a: { type: string, required: false } }", "optional: true"),
            ("input: { a: { type: integer, minimum: 1, default: 0 } }", "default of \"a\" does not fit"),
            ("input: { a: { type: string, pattern: '(' } }", "not valid"),
            ("input: { repeat_of: string }", "uses the argument name"),
            ("input: { a: string }, input_schema: { type: object }", "both"),
            ("input_schema: { type: string }", "are an object"),
            ("input_schema: { properties: { a: { $ref: 'other.json' } } }", "Nothing is fetched"),
        ],
    );
}

#[test]
fn routes() {
    assert_refused(
        |webhook| format!("{N8N}tools:\n  t: {{ description: d, webhook: '{webhook}' }}"),
        &[
            ("FETCH orders", "not a method"),
            ("orders/{id}", r#"no argument of t named "id""#),
            ("orders/{id", "braces"),
            ("orders/:id", "n8n's way"),
            ("orders?a=1", "no query"),
            ("../rest/login", ".. segment"),
            ("%2e%2e/rest", ".. segment"),
            ("${PATH}", "not expanded"),
            ("/", "empty"),
        ],
    );
}

#[test]
fn server_and_upstreams() {
    assert_refused(
        beside_tools,
        &[
            ("server: { listen: '0.0.0.0:8787' }", "no default store"),
            ("server: { listen: 8787 }", "not an address"),
            ("server: { store: 'mysql://db/calls' }", "neither a file nor PostgreSQL"),
            ("server: { store: ':memory:' }", "neither a file nor PostgreSQL"),
            ("server: { allowed_hosts: ['*'] }", "not a host"),
            ("server: { allowed_origins: ['https://*.example.com'] }", "no wildcard"),
        ],
    );
    assert_refused(
        |keys| format!("upstreams:\n  n8n: {{ {keys} }}"),
        &[
            ("", "`url` is missing"),
            ("url: 'localhost:5678'", "not an HTTP URL"),
            ("url: 'http://u:p@localhost'", "user name or password"),
            ("url: 'http://localhost', signing_secret: s, headers: { authorization: x }", "Authorization header too"),
            ("url: 'http://localhost', headers: { Authorization: Bearer $TOKEN }", "looks like a variable"),
            ("url: 'http://localhost', headers: { X-Hookgate-Caller: x }", "for itself"),
            ("url: 'http://localhost', type: mcp, api_key: k", "does not apply"),
        ],
    );
}
