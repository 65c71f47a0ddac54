//! An MCP upstream: whether it answers, and whether each tool is still what the catalog says.

use serde_json::{Value, json};

use super::{
    Visit,
    finding::{
        Finding,
        Level::{Fault, Warning},
    },
};
use crate::{
    catalog::{Tool, Types, choices},
    domain::{Target, Upstream},
    upstream::{RemoteTool, mcp_tools},
};

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Arguments,
    Result,
}

pub async fn check(visit: &Visit<'_>) -> Vec<Finding> {
    let listed = match mcp_tools(visit.upstream, visit.redactor).await {
        Ok(listed) => listed,
        Err(trouble) => return vec![Finding::of_trouble(&trouble, "not_mcp").about(&visit.subject())],
    };
    let mut findings = Vec::from_iter(open_to_anyone(visit).await);
    for tool in visit.tools() {
        let subject = format!("tools.{}", tool.name);
        findings.extend(check_tool(tool, &listed).into_iter().map(|finding| finding.about(&subject)));
    }
    findings
}

/// A warning only, as a server may be public on purpose, or list its tools to anyone and run them for few.
async fn open_to_anyone(visit: &Visit<'_>) -> Option<Finding> {
    let url = visit.upstream.url.split('?').next()?.to_owned();
    let as_stranger = Upstream { url, headers: http::HeaderMap::new(), ..visit.upstream.clone() };
    mcp_tools(&as_stranger, visit.redactor).await.ok()?;
    let message = "It answers without a credential, so whoever knows its URL may call it around Hookgate.";
    let fix = "Turn on its authentication, and put the credential in `headers`.";
    Some(Warning.of("open_server", message, fix).about(&visit.subject()))
}

fn check_tool(tool: &Tool, listed: &[RemoteTool]) -> Vec<Finding> {
    let Target::Mcp(name) = &tool.target else { return Vec::new() };
    let Some(remote) = listed.iter().find(|remote| remote.name == *name) else {
        let fix = "Remove the tool or correct `mcp`. `hookgate import` prints those that the catalog lacks.";
        return vec![Fault.of("tool_gone", format!("The server lists no tool {name:?}."), fix)];
    };
    let mut findings = compare(tool, &remote.input_schema);
    if !tool.is_write() && remote.annotations["readOnlyHint"] == false {
        let message = "The catalog calls it read-only, and the server says that it is not.";
        findings.push(Fault.of("tool_changed", message, "Remove `read_only`, so that it is never sent twice."));
    }
    if let (Some(ours), Some(theirs), None) = (&tool.output, &remote.output_schema, &tool.jq) {
        let mut misfits = Vec::new();
        misfit(theirs, &Value::Object((**ours.schema()).clone()), "result", Flow::Result, &mut misfits);
        findings.extend(changed(&misfits, "Update `output_schema`."));
    }
    findings
}

/// A catalog may take less than the server does. It must not send what the server refuses.
pub fn compare(tool: &Tool, theirs: &Value) -> Vec<Finding> {
    let mut sent = Value::Object((**tool.input.schema()).clone());
    let mut certain = sent["required"].as_array().cloned().unwrap_or_default();
    let fixed = tool.fixed.iter().map(|(name, value)| (name, json!({ "const": value })));
    for (name, schema) in fixed.chain(tool.from_claims.keys().map(|name| (name, json!({})))) {
        sent["properties"][name] = schema;
        certain.push(name.as_str().into());
    }
    sent["required"] = certain.into();
    let mut misfits = Vec::new();
    misfit(&sent, theirs, "", Flow::Arguments, &mut misfits);
    Vec::from_iter(changed(&misfits, "Update the tool's arguments."))
}

fn changed(misfits: &[String], fix: &str) -> Option<Finding> {
    (!misfits.is_empty()).then(|| Fault.of("tool_changed", format!("It has changed: {}.", misfits.join("; ")), fix))
}

/// Notes how a value that fits `given` can fail `taken`, by names, types and choices.
fn misfit(given: &Value, taken: &Value, path: &str, flow: Flow, found: &mut Vec<String>) {
    let (giver, taker) = match flow {
        Flow::Arguments => ("the catalog", "the upstream"),
        Flow::Result => ("the upstream", "the catalog"),
    };
    let (given_types, taken_types) = (Types::stated(given), Types::stated(taken));
    if !given_types.overlaps(taken_types) {
        return found.push(format!("`{path}` is {given_types} for {giver} and {taken_types} for {taker}"));
    }
    let is_taken =
        |choice: &&Value| taken_types.admits(choice) && choices(taken).is_none_or(|all| all.contains(choice));
    if let Some(choice) = choices(given).unwrap_or_default().iter().find(|choice| !is_taken(choice)) {
        found.push(format!("{taker} does not take {choice} for `{path}`"));
    }
    if let (Some(given), Some(taken)) = (given.get("items"), taken.get("items")) {
        misfit(given, taken, &format!("{path}[]"), flow, found);
    }
    let properties = given["properties"].as_object();
    if properties.is_none() && !path.is_empty() {
        return;
    }
    let below = |name: &str| if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
    let is_certain = |name: &str| {
        given["required"].as_array().is_some_and(|required| required.contains(&name.into()))
            || given["properties"][name].get("default").is_some()
    };
    let required = taken["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    for name in required.filter(|name| !is_certain(name)) {
        found.push(format!("{taker} requires `{}`, which {giver} may leave out", below(name)));
    }
    // An argument that a server does not name is refused or ignored. A result may say more than was asked.
    let names_all = taken.get("additionalProperties").map_or(
        flow == Flow::Arguments && taken["properties"].is_object() && taken.get("patternProperties").is_none(),
        |others| others == false,
    );
    for (name, schema) in properties.into_iter().flatten() {
        match taken["properties"].get(name) {
            Some(theirs) => misfit(schema, theirs, &below(name), flow, found),
            None if names_all => found.push(format!("{taker} knows no `{}`", below(name))),
            None => {}
        }
    }
}
