//! Catalogs and programs that would take without end are refused, and large honest ones are not.

use std::{fs::File, process::Command};

use hookgate::catalog::{Diff, Impact, Version};

use super::{Folder, N8N, object, tool};
use crate::support::{Output, Value, assert_contains, json};

/// Under caps on memory and processor time, which a runaway would die of.
async fn refusal(catalog: String) -> String {
    let folder = Folder::of(catalog);
    let mut command = Command::new("/bin/sh");
    let script = "ulimit -d 2000000; ulimit -t 60; exec \"$0\" validate";
    command.args(["-c", script, env!("CARGO_BIN_EXE_hookgate")]).current_dir(folder.path(""));
    let output = Output::of(command).await;
    assert_eq!(output.code, Some(1), "{output:#?}");
    output.stderr
}

fn chain(count: usize, link: impl Fn(usize) -> String) -> String {
    (0..count).map(link).collect()
}

#[tokio::test]
async fn an_alias_bomb() {
    let levels = chain(30, |level| format!("a{0}: &a{0} [*a{level}, *a{level}, *a{level}, *a{level}]\n", level + 1));
    assert_contains(&refusal(format!("a0: &a0 x\n{levels}")).await, "aliases expand to over a million values");
    let long_text = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a, ".repeat(10_000));
    assert_contains(&refusal(long_text).await, "aliases expand");
    assert_contains(&refusal("a: &a [*a]".into()).await, "inside its own anchor");
}

#[tokio::test]
async fn deep_nesting() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    assert_contains(&refusal(tool(&format!("fixed: {{ a: {deep} }}"))).await, "deeper than 64 levels");
    let by_aliases = chain(100, |level| format!("a{0}: &a{0} [*a{level}]\n", level + 1));
    assert_contains(&refusal(format!("a0: &a0 x\n{by_aliases}")).await, "deeper than 64 levels");
    let (key, tables) = ("a.".repeat(70), "{ a = ".repeat(70));
    let mixed = format!("[{key}a]\n{key}a = {}1{}", format!("{{ {key}a = ").repeat(70), " }".repeat(70));
    for toml in [
        format!("a = {deep}"),
        format!("[{}a]", "a.".repeat(100_000)),
        format!("a = {tables}1{}", " }".repeat(70)),
        mixed,
    ] {
        assert_contains(&Folder::empty().with("hookgate.toml", toml).errors(), "deeper than 64 levels");
    }
}

#[tokio::test]
async fn a_schema_that_refers_to_itself_or_multiplies() {
    let schema = |defs: &str| {
        tool(&format!("input_schema: {{ properties: {{ a: {{ $ref: '#/$defs/d0' }} }}, $defs: {{ {defs} }} }}"))
    };
    for defs in [
        "d0: { $ref: '#' }",
        "d0: { items: { $ref: '#/$defs/d0' } }",
        "d0: { $ref: '#/$defs/d1' }, d1: { $ref: '#/$defs/d0' }",
    ] {
        assert_contains(&refusal(schema(defs)).await, "refers to itself");
    }
    assert_contains(&refusal(schema("d0: { $dynamicRef: '#a' }")).await, "not supported");
    assert_contains(&refusal(tool("output_schema: { $ref: '#' }")).await, "refers to itself");
    let doubling = chain(28, |level| {
        format!("d{level}: {{ anyOf: [{{ $ref: '#/$defs/d{0}' }}, {{ $ref: '#/$defs/d{0}' }}] }}, ", level + 1)
    });
    assert_contains(&refusal(schema(&format!("{doubling}d28: {{ type: string }}"))).await, "too large");
}

#[test]
fn a_file_over_32_mib() {
    let folder = Folder::empty();
    File::create(folder.path("hookgate.yaml")).unwrap().set_len(1 << 30).unwrap();
    assert_contains(&folder.errors(), "larger than 32 MiB");
}

#[tokio::test]
async fn one_line_with_thousands_of_problems() {
    let tools = chain(10_000, |index| format!("t{index}: {{ description: d, webhook: t, timeout: never{index} }}, "));
    let errors = refusal(format!("{N8N}tools: {{ {tools} }}")).await;
    assert_contains(&errors, "timeout: never9999 }");
    assert_contains(&errors, "10000 errors");
    assert_contains(&refusal(chain(50_000, |index| format!("s{index}: x\n"))).await, "50000 errors");
}

fn admit(schema: &str, argument: Value) -> Result<(), String> {
    let catalog = Folder::of(tool(&format!("input: {{ a: {schema} }}"))).loaded();
    catalog.tools["t"].input.admit(object(json!({ "a": argument }))).map(drop)
}

#[tokio::test]
async fn a_slow_pattern() {
    let almost = || json!(format!("{}!", "a".repeat(5000)));
    assert_contains(&admit("{ type: string, pattern: '^(a+)+$' }", almost()).unwrap_err(), "does not match");
    assert_contains(&admit(r"{ type: string, pattern: '^(a|aa)+\1$' }", almost()).unwrap_err(), "takes too long");
    assert_contains(
        &refusal(tool("input: { a: { type: string, pattern: '((a{999}){999}){999}' } }")).await,
        "not valid",
    );
}

#[test]
fn arguments_that_nest_too_deep() {
    let nested = |depth| (0..depth).fold(json!(1), |inner, _| json!([inner]));
    assert_eq!(admit("array", nested(99)), Ok(()));
    assert_contains(&admit("array", nested(100)).unwrap_err(), "deeper than 100 levels");
    assert_contains(&admit("array", "[".repeat(100_000).into()).unwrap_err(), "got string");
}

fn jq(program: &str, input: Value) -> Result<Value, String> {
    Folder::of(tool(&format!("jq: {}", json!(program)))).loaded().tools["t"].jq.as_ref().unwrap().run(&input)
}

#[test]
fn a_jq_program_that_never_ends_or_grows_without_end() {
    let shared = "reduce range(60) as $i (1; [., .])";
    let programs = [
        "def f: f; f",
        "def f: 1 + f; f",
        "[repeat(1)]",
        "last(range(1e18))",
        "try until(false; .) catch 1",
        r#""a" * 100000000000"#,
        r#"reduce range(60) as $i ("a"; . + .)"#,
        r#"reduce range(60) as $i ("a"; "\(.)\(.)")"#,
        r#"reduce range(60) as $i ("a"; [., .] | add)"#,
        r#"reduce range(60) as $i ("a"; [., .] | join(""))"#,
        "reduce range(60) as $i (3; . * .)",
        "reduce range(500) as $i (1; [.])",
        shared,
        &format!("{shared} | tojson"),
        &format!("{shared} | tostring"),
        &format!("{shared} | @base64"),
        &format!("{shared} | flatten"),
    ];
    for program in programs {
        let refusal = jq(program, json!(null)).expect_err(program);
        assert!(
            ["too long", "too deeply", "too large", "deeper than"].iter().any(|cause| refusal.contains(cause)),
            "{refusal}"
        );
    }
}

#[test]
fn the_guards_leave_jq_as_it_is() {
    let rows = json!([{ "id": 1, "n": 2 }, { "id": "b", "n": 3 }]);
    let cases = [
        (r#"map("\(.id): \(.n * 2)") | join(", ")"#, json!("1: 4, b: 6")),
        ("map(.n) | add", json!(5)),
        (".[0].n += 1 | .[0] | tojson", json!(r#"{"id":1,"n":3}"#)),
        (r#".[0] | @uri "q=\([.n])""#, json!("q=%5B2%5D")),
        (r#".[1] | { "k\(.id)": .n } | .["k\("b")"]"#, json!(3)),
        (r#".[0] | del(."\("n")") | with_entries(.key += "s")"#, json!({ "ids": 1 })),
    ];
    for (program, result) in cases {
        assert_eq!(jq(program, rows.clone()), Ok(result), "{program}");
    }
}

#[tokio::test]
async fn a_jq_program_that_is_too_long_or_nests_deep() {
    assert_contains(&refusal(tool(&format!("jq: '{}.'", ". | ".repeat(5000)))).await, "longer than 16 KiB");
    assert_contains(&refusal(tool(&format!("jq: '{}'", "[".repeat(16_000)))).await, "jq program");
    assert_eq!(jq(&format!("{}1{}", "(".repeat(8000), ")".repeat(8000)), json!(null)), Ok(json!(1)));
    let sum = jq(&format!("0{}", "+1".repeat(8000)), json!(null));
    assert!(sum == Ok(json!(8000)) || sum.unwrap_err().contains("too deeply"));
}

#[test]
fn ten_thousand_tools_on_one_anchor_load_and_compare() {
    let version = |count| {
        let tools = chain(count, |index| format!("  t{index}: {{ <<: *usual, webhook: w{index} }}\n"));
        let clients = chain(1000, |index| format!("  c{index}: {{ key: k{index}, tools: ['*'] }}\n"));
        let first = "  first: &usual { description: d, webhook: w, input: { id: string } }";
        Version::load(&Folder::of(format!("{N8N}clients:\n{clients}tools:\n{first}\n{tools}")).source("")).unwrap()
    };
    let diff = Diff::between(&version(10_000), &version(10_001));
    assert_eq!((diff.count(Impact::Wider), diff.changes.len()), (1000, 1001));
    assert_eq!(diff.changes[999].tools, ["t10000"]);
}
