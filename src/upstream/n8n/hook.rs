//! A Webhook node or a Hookgate Trigger, on one of its methods.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{Node, Workflow};
use crate::{
    domain::{Route, takes_body},
    upstream::route,
};

#[derive(Clone, Debug)]
pub struct Hook<'a> {
    pub workflow: &'a Workflow,
    pub node: &'a Node,
    pub method: &'a str,
    /// Below the webhook prefix, as a catalog writes it.
    pub path: String,
    /// A Webhook node with several methods has an output for each.
    output: usize,
}

/// The Webhook node's Respond setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Responds {
    Immediately,
    WhenLastNodeFinishes,
    ByRespondNode,
    Streaming,
}

impl Workflow {
    pub fn hooks(&self) -> Vec<Hook<'_>> {
        let of_node = |node| {
            let (methods, path) = registration(node).unwrap_or_default();
            let path = self.full_path(node, path.trim().trim_matches('/'));
            let hook = move |(output, method)| Hook { workflow: self, node, method, path: path.clone(), output };
            methods.into_iter().enumerate().map(hook)
        };
        self.nodes().iter().filter(|node| node.is_enabled()).flat_map(of_node).collect()
    }

    fn full_path(&self, node: &Node, path: &str) -> String {
        let braced = |segment: &str| segment.strip_prefix(':').map_or(segment.into(), |name| format!("{{{name}}}"));
        let written = path.split('/').map(braced).collect::<Vec<_>>().join("/");
        match &node.webhook_id {
            Some(id) if path.is_empty() => id.clone(),
            Some(id) if written != path => format!("{id}/{written}"),
            Some(_) => written,
            // n8n stores the name escaped, and compares it with the request's path unescaped.
            None => format!("{}/{}/{written}", self.id, route::in_path(&route::in_path(&node.name.to_lowercase()))),
        }
    }
}

/// The methods and the path that a node registers, if it is a hook.
fn registration(node: &Node) -> Option<(Vec<&str>, &str)> {
    match node.kind() {
        "webhook" => {
            let methods = match &node.parameters["httpMethod"] {
                Value::Array(methods) => methods.iter().filter_map(Value::as_str).collect(),
                Value::String(method) => vec![method.as_str()],
                _ if node.parameters["multipleMethods"] == true => vec!["GET", "POST"],
                _ => vec!["GET"],
            };
            Some((methods, node.text("path", "")))
        }
        "hookgateTrigger" => {
            let written = node.text("webhook", "").trim();
            let (method, path) = written.split_once(char::is_whitespace).unwrap_or(("POST", written));
            Some((vec![method], path))
        }
        _ => None,
    }
}

impl<'a> Hook<'a> {
    pub fn is_hookgate_trigger(&self) -> bool {
        self.node.kind() == "hookgateTrigger"
    }

    pub fn runs_attached_tools(&self) -> bool {
        self.is_hookgate_trigger() && self.node.text("runs", "workflow") == "tools"
    }

    /// Only n8n can tell what its path or method comes to.
    pub fn is_computed(&self) -> bool {
        self.path.starts_with('=') || self.method.starts_with('=')
    }

    /// Whether a call of `route` may come to this path, whatever the method.
    pub fn is_at(&self, route: &Route) -> bool {
        let theirs = route.template();
        let fits = |(ours, theirs): (&str, &str)| {
            ours.starts_with('{') || percent_decode_str(ours).eq(percent_decode_str(theirs))
        };
        self.path.split('/').count() == theirs.split('/').count()
            && self.path.split('/').zip(theirs.split('/')).all(fits)
    }

    pub fn has_body(&self) -> bool {
        self.method.parse().is_ok_and(|method| takes_body(&method))
    }

    pub fn path_parameters(&self) -> impl Iterator<Item = &str> {
        self.path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'))
    }

    pub fn responds(&self) -> Responds {
        match self.node.text("responseMode", "onReceived") {
            _ if self.is_hookgate_trigger() => Responds::WhenLastNodeFinishes,
            "lastNode" => Responds::WhenLastNodeFinishes,
            "responseNode" => Responds::ByRespondNode,
            "streaming" => Responds::Streaming,
            _ => Responds::Immediately,
        }
    }

    /// What "When Last Node Finishes" sends, in n8n's words.
    pub fn response_data(&self) -> &str {
        match self.is_hookgate_trigger() {
            true => self.node.text("respondWith", "allEntries"),
            false => self.node.text("responseData", "firstEntryJson"),
        }
    }

    /// A Webhook node's setting, in n8n's words.
    pub fn authentication(&self) -> &str {
        self.node.text("authentication", "none")
    }

    pub fn option(&self, name: &str) -> &Value {
        &self.node.parameters["options"][name]
    }

    pub fn pausing_node(&self) -> Option<&'a Node> {
        self.workflow.first_pausing(self.steps())
    }

    pub fn node_dropping_errors(&self) -> Option<&'a Node> {
        self.steps().into_iter().find(|node| self.workflow.drops_errors_of(node))
    }

    pub fn has_respond_node(&self) -> bool {
        self.steps().iter().any(|node| node.kind() == "respondToWebhook")
    }

    /// One that n8n objects to unless the hook responds by it: on any method, even disabled, unless it is a Wait's.
    pub fn own_respond_node(&self) -> Option<&'a Node> {
        let all = self.workflow.reach(self.workflow.next(self.node, None), |_| true);
        let responds_itself = |node: &&Node| {
            node.kind() == "wait"
                && node.is_enabled()
                && matches!(node.text("resume", ""), "webhook" | "form")
                && node.text("responseMode", "") == "responseNode"
        };
        let after_waits = self.workflow.reach(all.iter().copied().filter(responds_itself).collect(), |_| true);
        let is_own = |node: &&Node| !after_waits.iter().any(|other| other.name == node.name);
        all.into_iter().filter(|node| node.kind() == "respondToWebhook").find(is_own)
    }

    /// Whether a node names the callback URL, or is a Hookgate Result that settles the call.
    pub fn uses_callback(&self) -> bool {
        let names_it = |script: &str| {
            script.to_lowercase().contains("x-hookgate-callback")
                || (script.contains("callback") && (script.contains("jwtPayload") || script.contains("_call")))
        };
        self.steps().iter().any(|node| {
            (node.kind() == "hookgateResult" && node.text("operation", "") != "progress")
                || node.scripts().iter().any(|(script, _)| names_it(script))
        })
    }

    pub fn runs_other_workflows(&self) -> bool {
        self.steps().iter().any(|node| node.kind() == "executeWorkflow")
    }

    /// Whether a call of `other` can run a node that a call of this one does.
    pub fn shares_steps_with(&self, other: &Hook) -> bool {
        let theirs = other.steps();
        self.steps().iter().any(|ours| theirs.iter().any(|theirs| std::ptr::eq(*ours, *theirs)))
    }

    /// The nodes that a call reaches through those that `goes_on` lets pass.
    pub(super) fn reach(&self, goes_on: impl Fn(&Node) -> bool) -> Vec<&'a Node> {
        self.workflow.reach(self.workflow.next(self.node, Some(self.output)), goes_on)
    }

    /// The enabled nodes that a call can run.
    pub(super) fn steps(&self) -> Vec<&'a Node> {
        self.reach(|_| true).into_iter().filter(|node| node.is_enabled()).collect()
    }
}
