//! Drafts for an MCP server's tools.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    Found,
    draft::{Draft, kept_or_snake_case},
};
use crate::{
    catalog::Catalog,
    domain::{Target, Upstream},
    upstream::RemoteTool,
};

pub fn find(catalog: &Catalog, upstream: &Upstream, listed: Vec<RemoteTool>) -> Found {
    let ours = catalog.tools.values().filter(|tool| tool.upstream.name == upstream.name);
    let served: HashSet<_> =
        ours.filter_map(|tool| if let Target::Mcp(name) = &tool.target { Some(name) } else { None }).collect();
    let (known, new): (Vec<_>, Vec<_>) = listed.into_iter().partition(|tool| served.contains(&tool.name));
    Found { drafts: new.into_iter().map(draft).collect(), known: known.len(), remarks: Vec::new() }
}

/// The server's hints are not copied: they decide what may be sent twice, and are only its own word.
fn draft(tool: RemoteTool) -> Draft {
    let description = tool.description.as_deref().filter(|text| !text.trim().is_empty());
    let mut draft = Draft::new(kept_or_snake_case(&tool.name), description.unwrap_or(&tool.name));
    draft.notes.extend(description.is_none().then(|| "The server gives no description. Write one.".into()));
    draft.notes.extend((tool.annotations["readOnlyHint"] == true).then(|| "The server calls it read-only.".into()));
    draft.title =
        tool.title.or(tool.annotations["title"].as_str().map(str::to_owned)).filter(|it| !it.trim().is_empty());
    draft.target.insert("mcp".into(), tool.name.into());
    for (key, schema) in [("input_schema", Some(tool.input_schema)), ("output_schema", tool.output_schema)] {
        draft.schemas.extend(schema.filter(Value::is_object).map(|schema| (key.to_owned(), without_dialect(schema))));
    }
    draft
}

/// Some clients choke on `$schema`. It stays only where a keyword means something else in the default dialect.
fn without_dialect(mut schema: Value) -> Value {
    let text = schema.to_string();
    let older = [r#""items":["#, r#""dependencies":"#, r#""exclusiveMinimum":true"#, r#""exclusiveMaximum":true"#];
    if let Some(keywords) = schema.as_object_mut().filter(|_| !older.iter().any(|form| text.contains(form))) {
        keywords.shift_remove("$schema");
    }
    schema
}
