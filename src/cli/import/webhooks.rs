//! Drafts for n8n's published Webhook nodes and Hookgate Triggers.

use std::collections::HashMap;

use futures::{StreamExt, stream};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    Found,
    draft::{Draft, kept_or_snake_case, snake_case},
};
use crate::{
    catalog::Catalog,
    cli::doctor::{Calling, check_hook},
    domain::{Object, ResultMode, Route, Target, Upstream},
    upstream::{
        Redactor, Trouble,
        n8n::{self, AttachedTool, Hook, Reads, Responds},
    },
};

const REQUESTS_AT_ONCE: usize = 4;

pub async fn find(catalog: &Catalog, upstream: &Upstream, redactor: &Redactor) -> Result<Found, Trouble> {
    let workflows = n8n::workflows(upstream, redactor).await?;
    let mut hooks: Vec<_> = workflows.iter().filter(|it| it.is_published).flat_map(|it| it.hooks()).collect();
    hooks.sort_by(|a, b| (&a.path, a.method).cmp(&(&b.path, b.method)));
    let mut found = Found::default();
    for hook in hooks.extract_if(.., |hook| hook.is_computed()) {
        found
            .remarks
            .push(format!("Left out {:?}: its webhook's path or method is an expression.", hook.workflow.name));
    }

    let in_use = routes_in_use(catalog, upstream);
    let is_known = |hook: &Hook, attached: Option<&str>| {
        in_use.iter().any(|(route, tool)| *tool == attached && route.method == hook.method && hook.is_at(route))
    };
    let mut new = Vec::new();
    for hook in &hooks {
        let attached = hook.attached_tools().into_iter().map(Some).filter(|_| hook.runs_attached_tools());
        for tool in attached.chain((!hook.runs_attached_tools()).then_some(None)) {
            match is_known(hook, tool.as_ref().map(|tool| &*tool.name)) {
                true => found.known += 1,
                // As a tool, it would let a model page people with a made-up request.
                false if hook.reads().arguments.contains_key("decision_url") => {
                    found.remarks.push(format!("Left out {}: it is for an approval's `notify`.", hook.path));
                }
                false => new.push((hook, tool)),
            }
        }
    }

    let mut methods = HashMap::new();
    hooks.iter().for_each(|hook| *methods.entry(&hook.path).or_insert(0) += 1);
    let draft = async |(hook, tool): (&Hook, Option<AttachedTool>)| match tool {
        Some(tool) => of_attached_tool(hook, tool, upstream),
        None => {
            // A key may list workflows and not read one, and a draft can do without.
            let description = n8n::workflow_description(upstream, &hook.workflow.id, redactor).await;
            of_workflow(hook, name(hook, methods[&hook.path] > 1), description.ok().flatten(), upstream)
        }
    };
    found.drafts = stream::iter(new).map(draft).buffered(REQUESTS_AT_ONCE).collect().await;
    Ok(found)
}

fn routes_in_use<'a>(catalog: &'a Catalog, upstream: &Upstream) -> Vec<(&'a Route, Option<&'a str>)> {
    let tools = catalog.tools.values().filter(|tool| tool.upstream.name == upstream.name);
    let of_tools = tools.filter_map(|tool| match &tool.target {
        Target::Webhook { route, attached_tool } => Some((route, attached_tool.as_deref())),
        _ => None,
    });
    let notices = catalog.approvals.values().filter_map(|rule| rule.notify.as_ref());
    of_tools.chain(notices.filter(|it| it.upstream.name == upstream.name).map(|it| (&it.route, None))).collect()
}

/// From the path, or from the workflow's name where the path is only the id that n8n made up.
fn name(hook: &Hook, shares_path: bool) -> String {
    let is_telling = |segment: &&str| !segment.starts_with('{') && Uuid::try_parse(segment).is_err();
    let segments: Vec<_> = hook.path.split('/').filter(is_telling).collect();
    let words = if segments.is_empty() { hook.workflow.name.clone() } else { segments.join(" ") };
    snake_case(&if shares_path { format!("{} {words}", hook.method) } else { words })
}

fn of_workflow(hook: &Hook, name: String, description: Option<String>, upstream: &Upstream) -> Draft {
    let described = [hook.node.notes.clone(), description].into_iter().flatten().find(|text| !text.trim().is_empty());
    let by_default = format!("Runs the workflow \"{}\".", hook.workflow.name);
    let mut draft = Draft::new(name, described.as_ref().unwrap_or(&by_default));
    draft.title = Some(hook.workflow.name.trim().to_owned()).filter(|title| !title.is_empty());
    aim(&mut draft, hook, &Calling { upstream, result: Some(result_mode(hook)), attached_tool: None });
    let reads = hook.reads();
    let untyped = reads.arguments.iter().filter(|(_, it)| it.r#type.is_none()).map(|(name, _)| name.as_str());
    let untyped = Some(untyped.collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty());
    draft.notes.extend(untyped.map(|names| format!("The workflow does not show the type of: {names}.")));
    if reads.takes_all {
        draft.notes.push("The workflow uses the arguments as a whole, so any are taken. List them in `input`.".into());
        draft.schemas.insert("input_schema".into(), open_schema(&reads));
    } else if !reads.arguments.is_empty() {
        draft.schemas.insert("input".into(), reads.input().into_iter().map(shortest).collect());
    }
    draft
}

fn of_attached_tool(hook: &Hook, tool: AttachedTool, upstream: &Upstream) -> Draft {
    let by_default = format!("Runs the tool {} of the workflow \"{}\".", tool.name, hook.workflow.name);
    let mut draft = Draft::new(kept_or_snake_case(&tool.name), tool.description.unwrap_or(&by_default));
    aim(&mut draft, hook, &Calling { upstream, result: Some(ResultMode::Response), attached_tool: Some(&tool.name) });
    draft.schemas.insert("input_schema".into(), tool.input_schema);
    draft
}

fn aim(draft: &mut Draft, hook: &Hook, calling: &Calling) {
    let webhook = match hook.method {
        "POST" if !hook.path.contains(' ') => hook.path.clone(),
        method => format!("{method} {}", hook.path),
    };
    draft.target.insert("webhook".into(), webhook.into());
    draft.target.extend(calling.attached_tool.map(|name| ("attached_tool".to_owned(), name.into())));
    let result = calling.result.filter(|result| *result != ResultMode::default());
    draft.target.extend(result.map(|result| ("result".to_owned(), json!(result))));
    draft.notes.extend(check_hook(hook, calling).into_iter().map(|it| format!("{} {}", it.message, it.fix)));
}

fn result_mode(hook: &Hook) -> ResultMode {
    let answers_early = match hook.responds() {
        Responds::Immediately => true,
        Responds::WhenLastNodeFinishes => hook.pausing_node().is_some() || hook.response_data() == "noData",
        Responds::ByRespondNode | Responds::Streaming => false,
    };
    match hook.uses_callback() {
        true if answers_early || hook.is_hookgate_trigger() || hook.responds() == Responds::ByRespondNode => {
            ResultMode::Callback
        }
        _ if answers_early => ResultMode::None,
        _ => ResultMode::Response,
    }
}

/// `sku: string` for `sku: { type: string }`.
fn shortest((name, schema): (String, Value)) -> (String, Value) {
    let only_type = schema.get("type").filter(|_| schema.as_object().is_some_and(|keywords| keywords.len() == 1));
    (name, only_type.unwrap_or(&schema).clone())
}

fn open_schema(reads: &Reads) -> Value {
    let (mut properties, mut required): (Object, Vec<_>) = (reads.input(), Vec::new());
    for (name, schema) in &mut properties {
        let is_optional = schema.as_object_mut().and_then(|keywords| keywords.shift_remove("optional")).is_some();
        required.extend((!is_optional).then(|| name.clone()));
    }
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": true })
}
