//! Warns of names and schemas that MCP allows, but that some clients are reported to drop or refuse.

use indexmap::IndexSet;
use serde_json::Value;

use crate::catalog::{
    Tool,
    report::{Place, Report},
    schema::{Types, keywords::descendants},
    written::ToolEntry,
};

/// Clients join the server's name to the tool's, and models take names of at most 64 characters.
const MAX_JOINED_NAME: usize = 60;

/// What some clients refuse, and what to write in its place.
type Snag = (&'static str, &'static str);

pub fn check(at: Place, tool: &Tool, entry: &ToolEntry, server_name: &str, report: &mut Report) {
    let length = server_name.chars().count() + tool.name.len();
    if length > MAX_JOINED_NAME {
        let message = format!("The names of server and tool have {length} characters. Some clients drop the tool.");
        report.warn(at, message, format!("Keep them to {MAX_JOINED_NAME} together; `aliases` keeps the old name."));
    }
    if tool.name.contains('.') {
        report.warn(at, "Some clients refuse a dot in a tool's name.", "Use _ or -.");
    }
    for (name, argument) in entry.input.entries() {
        check_argument_name(name.at, name, report);
        warn(name.at, descendants(&argument.schema).flat_map(snags), report);
    }
    if let Some((at, schema)) = entry.input_schema.given() {
        let names = schema.0["properties"].as_object().into_iter().flatten();
        names.for_each(|(name, _)| check_argument_name(at, name, report));
        warn(at, descendants(&schema.0).flat_map(snags), report);
    }
    // A client checks results against it, but does not pass it to the model.
    if let Some((at, schema)) = entry.output_schema.given() {
        warn(at, old_dialect(&schema.0).into_iter(), report);
    }
}

fn check_argument_name(at: Place, name: &str, report: &mut Report) {
    if !super::is_plain(name) || name.len() > 64 {
        let fix = "Use up to 64 of A-Z, a-z, 0-9, _, - and the dot.";
        report.warn(at, format!("Some clients refuse the argument name {name:?}."), fix);
    }
}

fn warn(at: Place, snags: impl Iterator<Item = Snag>, report: &mut Report) {
    for (what, fix) in snags.collect::<IndexSet<_>>() {
        report.warn(at, format!("Some clients refuse {what}."), fix);
    }
}

fn snags(schema: &Value) -> impl Iterator<Item = Snag> {
    let has = |keyword| schema.get(keyword).is_some();
    let is_array = Types::stated(schema) == Types::named("array");
    let all = [
        (has("$ref"), ("`$ref`", "Write the schema out; a YAML anchor shares it as well.")),
        (has("anyOf") || has("oneOf"), ("`anyOf` and `oneOf`", "Give each argument one type, and make it optional.")),
        (schema["type"].is_array(), ("a list of types", "Give it one type. An optional argument takes null too.")),
        (is_array && !has("items"), ("an array without `items`", "Add them, as in items: { type: string }.")),
        (is_array && has("enum"), ("`enum` on an array", "Put the choices under `items`.")),
        (
            schema["exclusiveMinimum"].is_i64(),
            ("an integer as `exclusiveMinimum`", "Use `minimum` with the lowest value, such as 1 or 0.01."),
        ),
    ];
    all.into_iter().filter(|(applies, _)| *applies).map(|(_, snag)| snag).chain(old_dialect(schema))
}

fn old_dialect(schema: &Value) -> Option<Snag> {
    let is_old = schema["$schema"].as_str().is_some_and(|dialect| !dialect.contains("2020-12"));
    is_old.then_some(("a `$schema` other than 2020-12", "Remove `$schema`."))
}
