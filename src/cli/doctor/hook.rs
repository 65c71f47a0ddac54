//! Whether a Webhook node or a Hookgate Trigger is set up for the way the catalog calls it.

use http::header::{AUTHORIZATION, USER_AGENT};

use super::finding::{
    Finding,
    Level::{Fault, Unchecked, Warning},
};
use crate::{
    domain::{ResultMode, Upstream},
    upstream::n8n::{Hook, Responds},
};

pub struct Calling<'a> {
    pub upstream: &'a Upstream,
    /// None for an approval's `notify`, which any answer serves.
    pub result: Option<ResultMode>,
    pub attached_tool: Option<&'a str>,
}

pub fn check(hook: &Hook, calling: &Calling) -> Vec<Finding> {
    let is_response = calling.result == Some(ResultMode::Response) && !hook.runs_attached_tools();
    let findings = [
        open_to_anyone(hook),
        way_around(hook),
        credential(hook, calling.upstream),
        respond_node(hook),
        wiring(hook, calling.attached_tool),
        calling.result.and_then(|result| respond_mode(hook, result)),
        callback(hook).filter(|_| calling.result == Some(ResultMode::Callback)),
        pause(hook).filter(|_| is_response),
        lost_rows(hook).filter(|_| is_response),
        lost_errors(hook).filter(|_| is_response),
        calling.result.and_then(|_| misplaced_arguments(hook)),
    ];
    findings.into_iter().flatten().collect()
}

fn named(hook: &Hook) -> String {
    format!("The node {:?} of {:?}", hook.node.name, hook.workflow.name)
}

fn is_open(hook: &Hook) -> bool {
    !hook.is_hookgate_trigger() && hook.authentication() == "none"
}

fn open_to_anyone(hook: &Hook) -> Option<Finding> {
    let fix = "Set its Authentication to JWT Auth, with the upstream's `signing_secret` as the passphrase.";
    let has_allowlist = hook.option("ipWhitelist").as_str().is_some_and(|list| !list.trim().is_empty());
    let (level, who) = if has_allowlist { (Warning, "anyone at an allowed address") } else { (Fault, "anyone") };
    let message = format!("{} checks no credential, so {who} can call it around Hookgate.", named(hook));
    is_open(hook).then(|| level.of("open_webhook", message, fix))
}

fn way_around(hook: &Hook) -> Option<Finding> {
    let leads_here =
        |other: &Hook| other.node.name != hook.node.name && is_open(other) && hook.shares_steps_with(other);
    if let Some(other) = hook.workflow.hooks().into_iter().find(leads_here) {
        let message = format!("{} checks no credential, and leads to the same nodes as this tool.", named(&other));
        return Some(Fault.of("open_webhook", message, "Give it an Authentication, or remove it."));
    }
    (hook.workflow.settings["availableInMCP"] == true).then(|| {
        let message = format!("n8n's own MCP server can run {:?}, around Hookgate.", hook.workflow.name);
        Warning.of("open_in_mcp", message, "Turn off \"Available in MCP\" in the workflow's settings.")
    })
}

/// Whether the upstream sends a credential of the right kind. Only a call can tell whether it is the right one.
fn credential(hook: &Hook, upstream: &Upstream) -> Option<Finding> {
    let is_signed = upstream.signing_secret.is_some();
    let has = |header| upstream.headers.contains_key(header);
    let (lacks, fix) = match hook.authentication() {
        _ if hook.is_hookgate_trigger() && !is_signed => ("a signed request", "Give the upstream a `signing_secret`."),
        "jwtAuth" if !is_signed && !has(AUTHORIZATION) => ("a JWT", "Give the upstream a `signing_secret`."),
        "basicAuth" | "n8nOAuth2" if !has(AUTHORIZATION) => {
            ("a credential of its own", "Add Authorization to the upstream's `headers`, or use JWT Auth.")
        }
        "headerAuth" if upstream.headers.is_empty() => ("a header", "Add it to the upstream's `headers`."),
        _ if *hook.option("ignoreBots") == true && !has(USER_AGENT) => {
            ("a browser's User-Agent", "Turn off its option Ignore Bots.")
        }
        _ => return None,
    };
    Some(Fault.of("credential_missing", format!("{} wants {lacks}, which Hookgate does not send.", named(hook)), fix))
}

fn respond_node(hook: &Hook) -> Option<Finding> {
    match hook.responds() {
        Responds::Streaming => None,
        Responds::ByRespondNode => (!hook.has_respond_node()).then(|| {
            let message = format!("{} responds by a Respond to Webhook node, and leads to none.", named(hook));
            Fault.of("no_respond_node", message, "Add one, or set Respond to \"When Last Node Finishes\".")
        }),
        Responds::Immediately | Responds::WhenLastNodeFinishes => hook.own_respond_node().map(|node| {
            let message = format!("{} does not use the Respond node {:?} after it.", named(hook), node.name);
            let fix = match hook.is_hookgate_trigger() {
                true => "Remove that node: it works only after n8n's own triggers.",
                false => "Set Respond to \"Using 'Respond to Webhook' Node\", or remove that node.",
            };
            Fault.of("unused_respond_node", message, fix)
        }),
    }
}

fn wiring(hook: &Hook, attached_tool: Option<&str>) -> Option<Finding> {
    let (what, fix) = match (attached_tool, hook.runs_attached_tools()) {
        (None, false) => return None,
        (None, true) => ("runs attached tools, and the catalog names none".into(), "Add `attached_tool`.".into()),
        (Some(_), false) => (
            "runs no attached tools".into(),
            "Remove `attached_tool`, or use a Hookgate Trigger with Runs set to \"Attached Tools\".".into(),
        ),
        (Some(name), true) => {
            let names: Vec<_> = hook.attached_tools().into_iter().map(|tool| tool.name).collect();
            match names.iter().filter(|attached| *attached == name).count() {
                1 => return None,
                0 => (format!("has no tool {name:?}"), format!("Attach it. It has: [{}].", names.join(", "))),
                _ => (format!("has several tools named {name:?}"), "Rename all but one.".into()),
            }
        }
    };
    Some(Fault.of("attached_tool", format!("{} {what}.", named(hook)), fix))
}

fn respond_mode(hook: &Hook, result: ResultMode) -> Option<Finding> {
    let (what, fix) = match (result, hook.responds()) {
        // It answers as each call's token says.
        _ if hook.is_hookgate_trigger() => return None,
        (ResultMode::Response, Responds::Immediately) => (
            "responds immediately, so no call gets a result",
            "Set Respond to \"When Last Node Finishes\", or give the tool `result: none` or `result: callback`.",
        ),
        (ResultMode::Response, Responds::WhenLastNodeFinishes) if hook.response_data() == "noData" => {
            ("responds with no body, so no call gets a result", "Set Response Data to \"All Entries\".")
        }
        (ResultMode::Response, _) | (_, Responds::Immediately | Responds::ByRespondNode) => return None,
        (_, Responds::WhenLastNodeFinishes) if hook.pausing_node().is_some() || hook.response_data() == "noData" => {
            return None;
        }
        (_, Responds::WhenLastNodeFinishes | Responds::Streaming) => (
            "responds with the workflow's result, which this tool takes for a mere receipt",
            "Set Respond to \"Immediately\", or remove `result` from the tool.",
        ),
    };
    Some(Fault.of("respond_mode", format!("{} {what}.", named(hook)), fix))
}

fn callback(hook: &Hook) -> Option<Finding> {
    let level = if hook.runs_other_workflows() { Unchecked } else { Fault };
    let message = format!("The tool waits for a callback, and no node of {:?} sends one.", hook.workflow.name);
    let fix = "End the workflow with Hookgate Result, or with a POST to the URL in the header X-Hookgate-Callback.";
    (!hook.uses_callback() && !hook.runs_attached_tools()).then(|| level.of("no_callback", message, fix))
}

fn pause(hook: &Hook) -> Option<Finding> {
    let node = hook.pausing_node().filter(|_| hook.responds() == Responds::WhenLastNodeFinishes)?;
    let message = format!(
        "The node {:?} of {:?} can pause it, and n8n then answers at once, with that node's input for a result.",
        node.name, hook.workflow.name
    );
    Some(Fault.of("pauses", message, "Give the tool `result: callback`, and have the workflow send its result."))
}

fn lost_rows(hook: &Hook) -> Option<Finding> {
    let node = hook.node_losing_rows()?;
    let message = format!(
        "The node {:?} of {:?} may give several items, and only the first is sent.",
        node.name, hook.workflow.name
    );
    // On a Hookgate Trigger it is not the default, so somebody chose it.
    let (level, all) = match hook.responds() {
        _ if hook.is_hookgate_trigger() => (Warning, "the trigger's Respond With to \"All Items\""),
        Responds::ByRespondNode => (Fault, "the Respond node's Respond With to \"All Incoming Items\""),
        _ => (Fault, "the Webhook node's Response Data to \"All Entries\""),
    };
    Some(level.of("first_entry", message, format!("Set {all}, or put a Limit node after it if one item is meant.")))
}

fn lost_errors(hook: &Hook) -> Option<Finding> {
    let node = hook.node_dropping_errors()?;
    let message = format!(
        "The error output of the node {:?} of {:?} leads nowhere, so its failure may read as a success.",
        node.name, hook.workflow.name
    );
    Some(Warning.of("lost_errors", message, "Connect that output, or set the node's On Error to \"Stop Workflow\"."))
}

fn misplaced_arguments(hook: &Hook) -> Option<Finding> {
    let names = Vec::from_iter(hook.reads().never_sent);
    let (read, sent) = if hook.has_body() { ("query", "body") } else { ("body", "query") };
    (!names.is_empty()).then(|| {
        let message = format!("The workflow {:?} reads {names:?} from the request's {read}.", hook.workflow.name);
        Warning.of(
            "missing_argument",
            message,
            format!("Read from `{sent}`, where a {} has the arguments.", hook.method),
        )
    })
}
