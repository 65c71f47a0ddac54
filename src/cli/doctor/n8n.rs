//! An n8n upstream: whether it answers, and whether each webhook of the catalog is there.

use std::slice::from_ref;

use futures::{StreamExt, stream};

use super::{
    Visit,
    finding::{Finding, Level},
    hook::{self, Calling},
};
use crate::{
    catalog::Tool,
    domain::{Piece, Route, Target, json::as_text},
    upstream::{
        Trouble, in_path,
        n8n::{self, Hook, Workflow},
    },
};

const PREFLIGHTS_AT_ONCE: usize = 8;
const MOST_SPELLINGS: usize = 50;

/// A webhook that the catalog calls.
struct Called<'a> {
    subject: String,
    route: Route,
    /// None for an approval's `notify`.
    tool: Option<&'a Tool>,
}

pub async fn check(visit: &Visit<'_>) -> Vec<Finding> {
    let called = called(visit);
    let any_path = Route { method: http::Method::POST, path: vec![Piece::Literal("hookgate-doctor".into())] };
    let first = n8n::methods_at(visit.upstream, called.first().map_or(&any_path, |it| &it.route)).await;
    let mut findings = Vec::new();
    match &first {
        Err(trouble @ Trouble::Unreachable(_)) => {
            return vec![Finding::of_trouble(trouble, "not_n8n").about(&visit.subject())];
        }
        Err(Trouble::WrongServer(what)) if !called.is_empty() => {
            let fix = "Check `url` and `webhook_prefix`, and that a proxy before n8n passes OPTIONS requests on.";
            findings.push(Level::Fault.of("not_n8n", what, fix));
        }
        Err(trouble) if !called.is_empty() => {
            let fix = "Let OPTIONS requests through, to check that n8n serves each webhook.";
            findings.push(Level::Unchecked.of("no_preflight", trouble.to_string(), fix));
        }
        _ => {}
    }
    let workflows = workflows(visit, !called.is_empty()).await.map_err(|finding| findings.extend(finding)).ok();
    let mut findings: Vec<_> = findings.into_iter().map(|finding| finding.about(&visit.subject())).collect();

    let hooks: Option<Vec<_>> = workflows.as_ref().map(|all| all.iter().flat_map(Workflow::hooks).collect());
    let check_one = async |called: &Called| {
        let served = match first.is_ok() {
            true => Some(n8n::methods_at(visit.upstream, &called.route).await),
            false => None,
        };
        let found = check_webhook(visit, called, served, hooks.as_deref());
        found.into_iter().map(|finding| finding.about(&called.subject)).collect::<Vec<_>>()
    };
    findings.extend(stream::iter(&called).map(check_one).buffered(PREFLIGHTS_AT_ONCE).concat().await);
    findings.dedup();
    findings
}

fn called<'a>(visit: &'a Visit) -> Vec<Called<'a>> {
    let tools = visit.tools().flat_map(|tool| {
        let routes =
            if let Target::Webhook { route, .. } = &tool.target { spelled_out(route, tool) } else { Vec::new() };
        routes.into_iter().map(|route| Called { subject: format!("tools.{}", tool.name), route, tool: Some(tool) })
    });
    let notices = visit.catalog.approvals.values().filter_map(|rule| {
        let notify = rule.notify.as_ref().filter(|notify| notify.upstream.name == visit.upstream.name)?;
        Some(Called { subject: format!("approvals.{}.notify", rule.name), route: notify.route.clone(), tool: None })
    });
    tools.chain(notices).collect()
}

/// `erp/{kind}` with a fixed or listed `kind` may stand for several webhooks that have no parameter.
fn spelled_out(route: &Route, tool: &Tool) -> Vec<Route> {
    let choices = |piece: &Piece| {
        let Piece::Argument(name) = piece else { return None };
        let listed = || tool.input.schema().get("properties")?[name]["enum"].as_array().cloned();
        let values = tool.fixed.get(name).map(|value| vec![value.clone()]).or_else(listed)?;
        Some(values.iter().map(|value| Piece::Literal(in_path(&as_text(value)))).collect())
    };
    let paths = route.path.iter().fold(vec![Vec::new()], |paths: Vec<Vec<Piece>>, piece| {
        let choices: Vec<_> = choices(piece).unwrap_or_else(|| vec![piece.clone()]);
        let longer =
            |path: &Vec<Piece>| choices.iter().map(|it| [&path[..], from_ref(it)].concat()).collect::<Vec<_>>();
        paths.iter().flat_map(longer).take(MOST_SPELLINGS).collect()
    });
    paths.into_iter().map(|path| Route { method: route.method.clone(), path }).collect()
}

async fn workflows(visit: &Visit<'_>, has_webhooks: bool) -> Result<Vec<Workflow>, Option<Finding>> {
    let unchecked = |why: &str| {
        let message = format!(
            "{why} So these were not checked: who may call each webhook, its respond mode, lost rows, pauses, \
             Respond nodes, attached tools and arguments."
        );
        let fix = "Set `api_key` to a key of n8n's API with the scope workflow:list.";
        has_webhooks.then(|| Level::Unchecked.of("no_api_key", message, fix))
    };
    if visit.upstream.api_key.is_none() {
        return Err(unchecked("It has no `api_key`."));
    }
    n8n::workflows(visit.upstream, visit.redactor).await.map_err(|trouble| match trouble {
        Trouble::Forbidden(why) => unchecked(&why),
        other => Some(Finding::of_trouble(&other, "not_n8n")),
    })
}

/// `served` is what the preflight said, and `hooks` what the API did. Either may be missing.
fn check_webhook(
    visit: &Visit,
    called: &Called,
    served: Option<Result<Vec<String>, Trouble>>,
    hooks: Option<&[Hook]>,
) -> Vec<Finding> {
    let (method, path) = (called.route.method.as_str(), called.route.template());
    let at_path: Vec<_> = hooks.into_iter().flatten().filter(|hook| hook.is_at(&called.route)).collect();
    let published = || at_path.iter().filter(|hook| hook.workflow.is_published);
    let methods = match served {
        Some(Ok(methods)) => methods,
        Some(Err(trouble)) => return vec![Finding::of_trouble(&trouble, "not_n8n")],
        None if hooks.is_none() => return Vec::new(),
        None => published().map(|hook| hook.method.to_owned()).collect(),
    };
    if methods.is_empty() {
        return vec![unpublished(&path, &at_path)];
    }
    if !methods.iter().any(|served| served == method) {
        let message =
            format!("n8n serves {path} on {}, and the catalog calls it with {method}.", methods.join(" and "));
        let fix = format!("Write \"{} {path}\" in the catalog, or change the node's HTTP Method.", methods[0]);
        return vec![Level::Fault.of("wrong_method", message, fix)];
    }
    if hooks.is_none() {
        return Vec::new();
    }
    let Some(hook) = published().find(|hook| hook.method == method) else {
        let message = format!("n8n serves {path}, but the `api_key` sees no Webhook node or Hookgate Trigger there.");
        return vec![Level::Unchecked.of("workflow_not_seen", message, "Use a key that may read its workflow.")];
    };
    let attached_tool = called.tool.and_then(|tool| tool.target.attached_tool());
    let calling = Calling { upstream: visit.upstream, result: called.tool.map(|tool| tool.result), attached_tool };
    let mut findings = hook::check(hook, &calling);
    findings.extend(called.tool.into_iter().flat_map(|tool| check_arguments(hook, tool, attached_tool)));
    findings
}

fn unpublished(path: &str, at_path: &[&Hook]) -> Finding {
    let (message, fix) = match at_path.iter().max_by_key(|hook| hook.workflow.is_published).map(|hook| hook.workflow) {
        Some(Workflow { name, is_published: true, .. }) => {
            (format!("The workflow {name:?} is published, but n8n does not serve {path}."), "Publish it again.")
        }
        Some(Workflow { name, .. }) => {
            (format!("The workflow {name:?}, with {path}, is not published."), "Publish it.")
        }
        None => (format!("n8n has no published webhook at {path}."), "Publish its workflow, or correct the path."),
    };
    Level::Fault.of("unpublished", message, fix)
}

fn check_arguments(hook: &Hook, tool: &Tool, attached_tool: Option<&str>) -> Vec<Finding> {
    if let Some(name) = attached_tool {
        let attached = hook.attached_tools().into_iter().find(|attached| attached.name == name);
        return attached.map(|attached| super::mcp::compare(tool, &attached.input_schema)).unwrap_or_default();
    }
    let is_missing = |name: &&String| !tool.input.may_send(name) && !hook.path_parameters().any(|it| it == *name);
    let reads = hook.reads();
    let needed = reads.arguments.iter().filter(|(_, argument)| !argument.is_optional).map(|(name, _)| name);
    let warn = |name| {
        let message = format!("The workflow {:?} reads the argument {name:?}, which no call has.", hook.workflow.name);
        Level::Warning.of("missing_argument", message, "Add it to `input` or `fixed`.")
    };
    needed.filter(is_missing).map(warn).collect()
}
